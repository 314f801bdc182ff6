"""The store's limit and cost, and its refusal in shards."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2proto import MAX_STORE_BYTES
from e2proto.v1 import bus_pb2 as bus
from ric.sdk import XApp, on
from ric.sdk.store import Store
from riclab import RunError, Testbed


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["a", "ü", '"']), st.none() | st.text(max_size=5))))
def test_the_limit_is_exact_after_any_changes(changes):
    store, expected = Store(), {}
    for key, value in changes:
        for mapping in (store, expected):
            if value is None:
                mapping.pop(key, None)
            else:
                mapping[key] = value
    expected["fill"] = ""
    expected["fill"] = "x" * (MAX_STORE_BYTES - len(json.dumps(expected, separators=",:")))
    with pytest.raises(ValueError, match="over the limit"):
        store["fill"] = expected["fill"] + "x"
    store["fill"] = expected["fill"]
    sent = store.news().json
    assert (len(sent), json.loads(sent)) == (MAX_STORE_BYTES, expected)


def test_a_write_encodes_no_other_key(monkeypatch):
    store, encoded, dumps = Store(), [], json.dumps
    monkeypatch.setattr(json, "dumps", lambda value, **options: encoded.append(value) or dumps(value, **options))
    for ue in range(1000):
        store[str(ue)] = ue
    assert len(encoded) == 2000


def test_two_versions_that_overfill_the_store_lose_nothing_unsaid(caplog):
    half = "x" * (MAX_STORE_BYTES // 2)
    store = Store()
    store["new"] = half
    store.receive(bus.Store(version=5, json=json.dumps({"old": half, "small": 1})))
    news = store.news()
    assert (news.version, json.loads(news.json)) == (6, {"new": half, "small": 1})
    assert f'"old":"{half}"' in caplog.text


class Tally(XApp):
    per = "site"

    @on.cells(period_ms=100, measurements=[])
    def count(self, cells):
        self.store["reports"] = self.store.get("reports", 0) + 1


def test_shards_are_refused_the_store_that_they_could_not_share():
    with pytest.raises(RunError, match=r"with shards cannot use self\.store"), Testbed("hex", [Tally(shards=2)]) as bed:
        bed.run(0.2)


def test_an_older_copy_from_the_broker_undoes_nothing():
    store = Store()
    store.receive(bus.Store(version=3, json='{"a": 3}'))
    store.receive(bus.Store(version=2, json='{"a": 2}'))
    assert dict(store) == {"a": 3}
