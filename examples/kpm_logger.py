"""Logs whatever a network measures of its cells and UEs to SQLite, under the TS 28.552 name where there is one."""

import sqlite3

from ric.sdk import CellReport, UeReport, XApp, on


class KpmLogger(XApp):
    database: str = "kpm.sqlite"

    @on.start
    def connect(self) -> None:
        self.db = sqlite3.connect(self.database)
        self.db.execute("CREATE TABLE IF NOT EXISTS kpm (time_ms REAL, cell INTEGER, name TEXT, value REAL)")
        self.db.execute("CREATE TABLE IF NOT EXISTS ue_kpm (time_ms REAL, ue INTEGER, name TEXT, value REAL)")

    @on.cells(period_ms=1000)  # It names no measurements, so it gets those that the network has.
    def log(self, cells: CellReport) -> None:
        self.insert("kpm", cells)

    @on.ues(period_ms=1000, cell_measurements=[])
    def log_ues(self, ues: UeReport) -> None:
        self.insert("ue_kpm", ues)

    def insert(self, table: str, report: CellReport | UeReport) -> None:
        """An unknown value becomes NULL. Columns of vectors, such as the neighbours', are left out."""
        rows = [
            (report.time_ms, row_id, name, value)
            for name in map(report.measurement, report.columns)
            if name != "id" and report[name].ndim == 1
            for row_id, value in zip(report.id.tolist(), report[name].tolist(), strict=True)
        ]
        with self.db:
            self.db.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", rows)

    @on.stop
    def close(self) -> None:
        self.db.close()
