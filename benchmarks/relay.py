"""The least that gRPC and ZeroMQ can do: bytes from a stream go to an echo in another process, and its answer back."""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import zmq

ANSWER_BYTES = 150  # About those of a control.


def relay():
    router = zmq.Context().socket(zmq.ROUTER)
    print(router.bind_to_random_port("tcp://127.0.0.1"), flush=True)
    peer, _ = router.recv_multipart()

    def connect(requests, _):
        for data in requests:
            router.send_multipart([peer, data])
            yield router.recv_multipart()[1]

    methods = {"Connect": grpc.stream_stream_rpc_method_handler(connect)}
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("e2proto.v1.E2Service", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    server.wait_for_termination()


def echo(port):
    dealer = zmq.Context().socket(zmq.DEALER)
    dealer.connect(f"tcp://127.0.0.1:{port}")
    dealer.send(b"")
    while True:
        dealer.send(dealer.recv()[:ANSWER_BYTES])


if __name__ == "__main__":
    if len(sys.argv) > 1:
        echo(port=sys.argv[1])
    else:
        relay()
