"""Serves any Lab over gRPC, with each method of lab.proto behind the token."""

import threading
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from e2proto import rpc
from e2proto.credentials import matches
from e2proto.errors import InputError, RunError
from e2proto.lab import SERVICE, Lab, python_name


def lab_service(lab: Lab, token: str, lock: threading.Lock) -> grpc.GenericRpcHandler:
    """Each call holds the lock."""
    methods = {method.name: _handler(lab, method, token, lock) for method in SERVICE.methods}
    return grpc.method_handlers_generic_handler(SERVICE.full_name, methods)


def _handler(lab: Lab, method: MethodDescriptor, token: str, lock: threading.Lock) -> "grpc.RpcMethodHandler[Any, Any]":
    answer = getattr(lab, python_name(method))

    def handle(request: Message, context: grpc.ServicerContext) -> Any:
        given = dict(context.invocation_metadata()).get("authorization", "")
        if not matches(str(given), f"Bearer {token}"):
            context.abort(grpc.StatusCode.UNAUTHENTICATED, "the Lab's credential is missing or wrong")
        try:
            with lock:
                return answer(request)
        except InputError as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, rpc.fit_detail(str(error)))
        except RunError as error:
            context.abort(grpc.StatusCode.ABORTED, rpc.fit_detail(str(error)))

    request_type = GetMessageClass(method.input_type)
    response_type = GetMessageClass(method.output_type)
    return grpc.unary_unary_rpc_method_handler(handle, request_type.FromString, response_type.SerializeToString)
