"""What the broker keeps for history, and what it says of the controls that it could not keep."""

from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from ric.broker import chronicle
from ric.broker.chronicle import HISTORY_LEASE_S, Chronicle


def send(kept, sent_us, epoch=1):
    kept.note_control(e2.Network(name="net", epoch=epoch), bus.AuditRecord(sender="x.1", sent_us=sent_us))


def records(kept):
    page, _ = kept.after(0)
    return [bus.HistoryRecord.FromString(data) for data in page]


def test_controls_that_are_pushed_out_before_they_are_fetched_are_told_as_lost(monkeypatch):
    kept = Chronicle()
    kept.want(0)
    with monkeypatch.context() as patch:
        patch.setattr(chronicle, "MOST_BYTES", 400)
        for sent_us in range(1, 6):
            send(kept, sent_us)
    *controls, last = records(kept)
    assert [record.control.sent_us for record in controls] == [4, 5]
    assert last.lost == bus.LostControls(xapp="x", from_us=1, to_us=3)


def test_nothing_counts_as_lost_before_an_operator_has_wanted_history():
    kept = Chronicle()
    send(kept, 1)
    kept.want(0)
    assert records(kept) == []


def test_after_the_lease_it_remembers_the_losses_of_only_the_latest_runs(monkeypatch):
    monkeypatch.setattr(chronicle, "_MOST_LOSSES", 2)
    kept = Chronicle()
    kept.want(0)
    kept.pass_time(HISTORY_LEASE_S + 1)
    for epoch in (1, 2, 3):
        send(kept, 1, epoch)
    kept.want(HISTORY_LEASE_S + 2)
    assert [(record.epoch, record.WhichOneof("kind")) for record in records(kept)] == [(2, "lost"), (3, "lost")]
