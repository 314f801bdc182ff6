"""A policy's body, read from a file."""

import pytest

from riclab import InputError
from riclab.cli.policy import read_policy


@pytest.mark.parametrize("text", ['{\n\t"scope": {"a": 1, "a": 2}}', "scope:\n  a: 1\n  a: 2\n"], ids=["JSON", "YAML"])
def test_a_repeated_key_is_refused(text, tmp_path):
    (tmp_path / "policy").write_text(text)
    with pytest.raises(InputError, match="'a' is set twice"):
        read_policy(tmp_path / "policy")


def test_a_key_may_stand_once_in_each_object(tmp_path):
    (tmp_path / "policy").write_text('{\n\t"a": {"a": 1}}')
    assert read_policy(tmp_path / "policy") == {"a": {"a": 1}}
