"""An E2 agent in plain grpcio, with nothing of riclab but the bindings of e2.proto: two cells, and a CPU quota each.

python plain_agent.py HOST:PORT TOKEN [CA_FILE]

A broker that encrypts needs the last: agent/ca.crt in its secrets.
"""

import queue
import random
import struct
import sys
import threading
import time
from pathlib import Path

import grpc

from e2proto.v1 import e2_pb2 as e2
from e2proto.v1 import e2_pb2_grpc, table_pb2

STEP_US = 100_000
FORMATS = {table_pb2.DATA_TYPE_INT64: "q", table_pb2.DATA_TYPE_FLOAT32: "f", table_pb2.DATA_TYPE_FLOAT64: "d"}
QUOTA = [{"name": "cell", "entity": e2.ENTITY_CELL}, {"name": "quota_pct", "unit": "%"}]
NEED_PCT = {1: 40.0, 2: 70.0}


class Agent:
    def __init__(self):
        self.quota_pct = dict.fromkeys(NEED_PCT, 100.0)
        self.subscriptions = {}
        self.outcomes = []
        self.measurements = {
            "VR.VCpuUsageMean": lambda cell: min(NEED_PCT[cell], self.quota_pct[cell]),
            "cpu_throttled_pct": lambda cell: max(NEED_PCT[cell] - self.quota_pct[cell], 0),
            "cpu_quota_pct": self.quota_pct.get,
        }

    def setup(self, token):
        network = e2.Network(
            name="plain",
            epoch=random.getrandbits(63),
            cells=[{"plmn": "00101", "nci": cell} for cell in NEED_PCT],
            measurements=[{"table": "cells", "name": name, "unit": "%"} for name in self.measurements],
            controls=[{"name": "CpuQuota", "key": "cell", "parameters": QUOTA}],
        )
        return e2.AgentMessage(setup={"protocol_version": 1, "token": token, "network": network})

    def receive(self, message):
        if message.HasField("subscription_request"):
            request = message.subscription_request
            self.subscriptions[request.id] = request.subscription
            return e2.AgentMessage(subscription_response={"id": request.id})
        if message.HasField("subscription_delete"):
            del self.subscriptions[message.subscription_delete.id]
        elif message.HasField("control_request"):
            self.control(message.control_request)
        elif message.HasField("error"):
            sys.exit(message.error.detail)
        return None

    def control(self, request):
        table = request.control.table
        columns = {c.name: struct.unpack(f"<{table.rows}{FORMATS[c.type]}", c.data) for c in table.columns}
        for row, (cell, quota_pct) in enumerate(zip(columns["cell"], columns["quota_pct"], strict=True)):
            if cell not in NEED_PCT:
                cause = e2.CAUSE_UNKNOWN_CELL
            elif not 0 <= quota_pct <= 100:
                cause = e2.CAUSE_OUT_OF_RANGE
            else:
                self.quota_pct[cell] = quota_pct
                cause = e2.CAUSE_APPLIED
            self.outcomes.append(e2.Outcome(control=request.id, rows=[row], cause=cause))

    def step(self, time_us):
        step = e2.Step(time_us=time_us, outcomes=self.outcomes)
        self.outcomes = []
        for number, subscription in self.subscriptions.items():
            if time_us // subscription.period_us > (time_us - STEP_US) // subscription.period_us:
                table = table_pb2.Table(rows=len(NEED_PCT))
                table.columns.add(name="id", type=table_pb2.DATA_TYPE_INT64, data=struct.pack("<2q", *NEED_PCT))
                for name in subscription.selections[0].measurements:
                    data = struct.pack("<2f", *map(self.measurements[name], NEED_PCT))
                    table.columns.add(name=name, type=table_pb2.DATA_TYPE_FLOAT32, data=data)
                report = e2.Report(time_us=time_us, tables={"cells": table})
                step.indications.add(subscription=number, report=report.SerializeToString())
        return e2.AgentMessage(step=step)


def channel(address, ca_file):
    if ca_file is None:
        return grpc.insecure_channel(address)
    credentials = grpc.ssl_channel_credentials(Path(ca_file).read_bytes())
    # A certificate from `riclab serve secrets` is for this name, whatever the host.
    return grpc.secure_channel(address, credentials, [("grpc.ssl_target_name_override", "riclab")])


def main(address, token, ca_file=None):
    agent = Agent()
    outbox = queue.Queue()
    inbox = queue.Queue()
    outbox.put(agent.setup(token))
    stream = e2_pb2_grpc.E2ServiceStub(channel(address, ca_file)).Connect(iter(outbox.get, None))

    def read():
        for message in stream:
            inbox.put(message)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    time_us = 0
    while reader.is_alive() or not inbox.empty():
        time.sleep(STEP_US / 1e6)
        while not inbox.empty():
            if answer := agent.receive(inbox.get()):
                outbox.put(answer)
        time_us += STEP_US
        outbox.put(agent.step(time_us))


if __name__ == "__main__":
    main(*sys.argv[1:])
