"""The broker's core behind a real ZeroMQ socket, which the test reads only when it chooses."""

from functools import partial

import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

from e2proto import PROTOCOL_VERSION
from e2proto.credentials import peer_token
from e2proto.v1 import bus_pb2 as bus
from ric.broker.core import Broker, Rules
from ric.broker.server import send_to_peer, set_up_router

HELLO = bus.PeerMessage(
    hello=bus.Hello(protocol_version=PROTOCOL_VERSION, name="x", token=peer_token("key", "x"))
).SerializeToString()


@pytest.fixture
def context():
    context = zmq.Context()
    context.rcvtimeo = 10_000
    yield context
    context.destroy(linger=0)


def say_hello(context, port, routing_id):
    dealer = context.socket(zmq.DEALER)
    dealer.routing_id = routing_id
    dealer.connect(f"tcp://127.0.0.1:{port}")
    dealer.send(HELLO)
    return dealer


def test_a_hello_that_was_held_up_on_a_cut_link_does_not_take_the_name_from_its_own_xapp(context):
    router = context.socket(zmq.ROUTER)
    set_up_router(router)
    hang_ups = router.get_monitor_socket(zmq.EVENT_DISCONNECTED)
    port = router.bind_to_random_port("tcp://127.0.0.1")
    broker = Broker("agents", "key", lambda *_: None, partial(send_to_peer, router), Rules())

    # ZeroMQ gives the old connection another id once the new one has come, so the broker sees two peers.
    old = say_hello(context, port, b"old")
    late_hello = router.recv_multipart()
    old.close()
    recv_monitor_message(hang_ups)
    new = say_hello(context, port, b"new")
    broker.from_peer(*router.recv_multipart(), 0)
    broker.from_peer(*late_hello, 0)

    send_to_peer(router, b"new", bus.BrokerMessage(status=bus.Status()))
    kinds = [bus.BrokerMessage.FromString(new.recv()).WhichOneof("kind") for _ in range(2)]
    assert kinds == ["welcome", "status"]
    router.disable_monitor()
