import json

import pytest
from pydantic import Field

from ric.sdk import XApp
from ric.sdk.runner import config_schema
from riclab.catalogue import BUNDLED, build


def schema_of(cls):
    return json.loads(config_schema(cls))


@pytest.mark.parametrize("name", BUNDLED)
def test_a_bundled_xapp_describes_every_setting_and_lists_its_choices(name):
    schema = schema_of(type(build(name)))
    assert schema["description"].endswith(".")
    for key, setting in schema["properties"].items():
        assert setting["description"].endswith("."), key
        if setting.get("type") == "string":
            assert setting["default"] in setting["enum"], key


def test_a_users_docstrings_describe_their_settings():
    class Base(XApp):
        """Steers UEs.

        At length."""

        margin_db: float = Field(3, ge=0)
        """How much stronger
a neighbour must be."""
        wait_ms: float = 100
        """How long."""
        named: int = Field(1, description="From the field.")
        """From under it."""
        bare: int = 0

    class Hasty(Base):
        margin_db = 1
        wait_ms = 10
        """Not long."""

    schema = schema_of(Hasty)
    described = {key: setting.get("description") for key, setting in schema["properties"].items()}
    assert schema["description"] == "Steers UEs."
    assert described["margin_db"] == "How much stronger a neighbour must be."
    assert described["wait_ms"] == "Not long."
    assert described["named"] == "From the field."
    assert described["bare"] is None
    assert schema_of(Base)["properties"]["wait_ms"]["description"] == "How long."


def test_an_xapp_with_no_source_still_has_a_schema():
    typed_at_a_prompt = type("Prompted", (XApp,), {"__annotations__": {"margin_db": float}, "margin_db": 3})
    assert schema_of(typed_at_a_prompt)["properties"]["margin_db"]["default"] == 3
