"""xApps that write files, for the tests of processes and of containers."""

from pathlib import Path

from ric.sdk import XApp, on

# Like 0.1's kpm_logger.py, it opens its database by a relative path.
LOGGER = """
import pathlib, sqlite3
import version
from ric.sdk import XApp, on

class Logger(XApp):
    table: pathlib.Path
    note: str = ""

    @on.start
    def connect(self):
        self.db = sqlite3.connect("kpm.sqlite")
        self.db.execute("CREATE TABLE IF NOT EXISTS seen (code, file, note)")
        (self.data_dir / version.NAME).touch()

    @on.cells(period_ms=100)
    def log(self, cells):
        with self.db:
            self.db.execute("INSERT INTO seen VALUES (?, ?, ?)", (version.NAME, self.table.read_text(), self.note))
"""


def write_logger(folder, version):
    """Returns what to deploy from that folder."""
    (folder / "logger.py").write_text(LOGGER)
    (folder / "version.py").write_text(f"NAME = {version!r}")
    (folder / "table.txt").write_text(version)
    return "logger.py,table=table.txt"


class Keeper(XApp):
    @on.start
    def begin(self):
        print("found", [file.name for file in self.data_dir.iterdir()])
        (self.data_dir / "kept").touch()

    @on.stop
    def end(self):
        Path("stopped").touch()


class Talker(XApp):
    @on.timer(period_ms=100)
    def talk(self):
        print("riclab: all is well")


class FailsToStop(Talker):
    @on.stop
    def fail(self):
        raise ValueError("no luck")
