"""The cases in which ns-3's event A3 was recorded, for testing ours against."""

from typing import NamedTuple

from tests.support import read_csv


class A3Case(NamedTuple):
    leads_db: dict[int, float]
    """The neighbour's lead, from each time in ms on."""
    offset_db: float
    hysteresis_db: float
    ttt_ms: float
    fired_ms: list[int]
    """The first report of each stretch that meets the condition."""

    def first_of_each_stretch(self, times_ms):
        """Ours try again after each refusal, so only their first tries compare."""
        breaks = [ms for ms, lead in self.leads_db.items() if lead - self.hysteresis_db <= self.offset_db]
        return sorted({sum(at <= ms for at in breaks): ms for ms in reversed(times_ms)}.values())


def a3_cases(reference):
    inputs = read_csv(reference / "a3_ns3_piecewise2_input.csv")
    leads_db = {int(row["t_ms"]): float(row["neighbour_minus_serving_db"]) for row in inputs}
    cases = []
    for row in read_csv(reference / "a3_ns3_piecewise2.csv"):
        offset_db, hysteresis_db, ttt_ms = (float(row[key]) for key in ("offset_db", "hysteresis_db", "ttt_ms"))
        reports = [int(ms) for ms in row["expected_report_times_ms"].split()]
        leaving = [ms for ms in reports if row["report_on_leave"] == "1" and leads_db.get(ms, 0) < -hysteresis_db]
        fired = [ms for ms in reports if ms - int(row["report_interval_ms"]) not in reports and ms not in leaving]
        cases.append(A3Case(leads_db, offset_db, hysteresis_db, ttt_ms, fired))
    assert len(cases) == 6
    return cases
