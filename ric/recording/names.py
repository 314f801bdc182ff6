"""The names of measurements in recordings, which are those that xApps know them by."""

import numpy as np

from ric.sdk.reports import REPORTS

_COLUMNS = {
    (table, column.measurement): name for table, report in REPORTS.items() for name, column in report.typed.items()
}


def column_name(table: str, measurement: str) -> str:
    """`goodput_mbps` for DRB.UEThpDl."""
    return _COLUMNS.get((table, measurement), measurement)


def id_columns(table: str) -> set[str]:
    """Those whose values name something, and are no amounts."""
    typed = REPORTS[table].typed if table in REPORTS else {}
    return {name for name, column in typed.items() if column.dtype is np.int64}
