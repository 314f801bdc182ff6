"""Whatever a peer with a credential sends, and in whatever order, the cores answer and carry on."""

import pytest
from google.protobuf import message_factory
from google.protobuf.descriptor import FieldDescriptor as Field
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from e2proto import MAX_MESSAGE_BYTES, tables
from e2proto.credentials import peer_token
from e2proto.v1 import bus_pb2 as bus
from e2proto.v1 import e2_pb2 as e2
from e2sim.inputs.scenarios import load_scenario
from e2sim.lab.emulator import Emulator
from ric.sdk import Control, TxPower
from tests.broker.bench import Bench

WORDS = [
    "",
    "a",
    "ue",
    "ues",
    "cells",
    "Poke",
    "Handover",
    "TxPower",
    "target_cell",
    "power_w",
    "rsrp_dbm",
    "*",
    "x.1",
    "\0/",
]
SCALARS = {
    Field.CPPTYPE_STRING: st.sampled_from(WORDS),
    Field.CPPTYPE_BOOL: st.booleans(),
    Field.CPPTYPE_DOUBLE: st.floats(),
    Field.CPPTYPE_ENUM: st.integers(0, 50),
    Field.CPPTYPE_INT32: st.sampled_from([0, 1, -(2**31)]),
    Field.CPPTYPE_UINT32: st.sampled_from([0, 1, 2, 2**32 - 1]),
    Field.CPPTYPE_INT64: st.sampled_from([0, 1, 20, -1, 2**63 - 1, -(2**63)]),
    Field.CPPTYPE_UINT64: st.sampled_from([0, 1, 2, 3, 2**64 - 1]),
}
THOROUGH = settings(max_examples=150, suppress_health_check=[HealthCheck.too_slow])


def messages(descriptor):
    """Any message of a type, with values that are likely to mean something or to lie on a limit."""

    def values(field):
        if field.message_type:
            one = st.deferred(lambda: messages(field.message_type))
        else:
            one = (
                st.sampled_from([b"", b"\1", bytes(8), b"\xff" * 16])
                if field.type == Field.TYPE_BYTES
                else SCALARS[field.cpp_type]
            )
        return st.lists(one, max_size=2) if field.is_repeated else one

    fields = {
        f.name: values(f) for f in descriptor.fields if not (f.message_type and f.message_type.GetOptions().map_entry)
    }
    kind = message_factory.GetMessageClass(descriptor)
    if "kind" in descriptor.oneofs_by_name:
        return st.one_of([st.builds(kind, **{name: strategy}) for name, strategy in fields.items()])
    return st.fixed_dictionaries({}, optional=fields).map(lambda chosen: kind(**chosen))


@THOROUGH
@given(
    st.lists(
        st.one_of(messages(bus.PeerMessage.DESCRIPTOR), messages(e2.AgentMessage.DESCRIPTOR), st.none()), max_size=8
    )
)
def test_the_broker_carries_on(sent):
    bench = Bench()
    bench.network("hostile")
    bench.hello(b"rogue")
    for message in sent:
        if message is None:
            bench.broker.from_peer(b"rogue", bytes(MAX_MESSAGE_BYTES + 1), 0)
            assert bench.take(b"rogue", "error")[-1].cause == e2.CAUSE_TOO_LARGE
        elif isinstance(message, e2.AgentMessage):
            bench.broker.from_agent("hostile", message.SerializeToString(), 0)
        else:
            if message.HasField("hello"):
                message.hello.MergeFrom(bus.Hello(protocol_version=1, name="rogue", token=peer_token("key", "rogue")))
            if message.HasField("done"):
                message.done.epoch = bench.epoch
            bench.broker.from_peer(b"rogue", message.SerializeToString(), 0)
    bench.operate(audit_after=0)
    bench.broker.agent_left("hostile", 0)
    bench.network()
    bench.hello(b"x", priority=2**31 - 1)
    bench.done(b"x", [7])
    assert bench.forwarded() == [[7]]


SCENARIO = load_scenario("campus-base", {"ues.count": 3})
NUMBERS = st.lists(st.one_of(st.sampled_from([10_001, 101, 108]), st.floats()), min_size=2, max_size=2)
CONTROLS = st.builds(
    lambda names, a, b: e2.RicMessage(
        control_request={"id": 5, "control": Control(names[0], **{names[1]: a, names[2]: b}).encode()}
    ),
    st.sampled_from(
        [("Handover", "ue", "target_cell"), ("TxPower", "ue", "power_w"), ("CpuQuota", "cell", "quota_pct")]
    ),
    NUMBERS,
    NUMBERS,
)


@pytest.mark.slow
@THOROUGH
@given(st.lists(st.one_of(messages(e2.RicMessage.DESCRIPTOR), CONTROLS), max_size=6))
def test_the_agent_answers_each_request_and_carries_on(sent):
    emulator = Emulator(SCENARIO, "net", 1, {}, lockstep=True)
    answered = set()
    probe = e2.RicMessage(control_request={"id": 99, "control": TxPower(ue=10_007, power_w=0.5).encode()})
    for message in [*sent, probe, *[e2.RicMessage()] * 8]:
        assert (emulator.adapter.receive(message) is not None) == message.HasField("subscription_request")
        step = emulator.step_freely().step
        answered |= {(outcome.control, outcome.cause) for outcome in step.outcomes}
        for indication in step.indications:
            assert all(
                "id" in tables.decode(table) for table in e2.Report.FromString(indication.report).tables.values()
            )
    assert (99, e2.CAUSE_APPLIED) in answered
    asked = {message.control_request.id for message in sent if message.control_request.control.table.rows}
    assert asked - {0} <= {control for control, _ in answered}
