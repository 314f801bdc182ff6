"""A hash of all that has happened in a replay."""

import hashlib

from e2proto.v1 import e2_pb2 as e2


class ReplayDigest:
    """It covers the reports and the controls, but not the ids of either, which differ between modes."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add_step(self, step: e2.Step) -> None:
        self._hash.update(step.time_us.to_bytes(8))
        for report in sorted(indication.report for indication in step.indications):
            self._hash.update(report)

    def add_control(self, request: e2.ControlRequest) -> None:
        self._hash.update(request.control.name.encode() + request.control.table.SerializeToString())

    def text(self) -> str:
        return self._hash.hexdigest()[:32]
