"""The Lab's KPIs as plain values."""

from collections.abc import Iterable

from e2proto.v1 import lab_pb2 as lab

Kpis = dict[str, float | None]


def encode_kpis(kpis: Kpis) -> list[lab.Kpi]:
    encoded = []
    for name, value in kpis.items():
        if value is None:
            encoded.append(lab.Kpi(name=name))
        elif isinstance(value, int):
            encoded.append(lab.Kpi(name=name, count=value))
        else:
            encoded.append(lab.Kpi(name=name, amount=value))
    return encoded


def decode_kpis(kpis: Iterable[lab.Kpi]) -> Kpis:
    decoded: Kpis = {}
    for kpi in kpis:
        kind = kpi.WhichOneof("value")
        decoded[kpi.name] = getattr(kpi, kind) if kind else None
    return decoded
