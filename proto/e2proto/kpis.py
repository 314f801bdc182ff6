"""The Lab's KPIs as plain values."""

import math
from collections.abc import Iterable, Iterator, Sequence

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


def encode_results(results: Sequence[tuple[str, Kpis]]) -> lab.GetResultsResponse:
    """Each is a digest with its KPIs. A message for each KPI of each would take as long as working them out."""
    response = lab.GetResultsResponse(kpis=encode_kpis(results[0][1] if results else {}))
    for digest, kpis in results:
        response.results.add(digest=digest, values=[math.nan if value is None else value for value in kpis.values()])
    return response


def decode_results(response: lab.GetResultsResponse) -> Iterator[tuple[str, Kpis]]:
    names = [kpi.name for kpi in response.kpis]
    counts = [kpi.name for kpi in response.kpis if kpi.HasField("count")]
    for result in response.results:
        values = dict(zip(names, result.values[:], strict=True))
        kpis: Kpis = {name: None if math.isnan(value) else value for name, value in values.items()}
        kpis.update((name, int(values[name])) for name in counts)
        yield result.digest, kpis
