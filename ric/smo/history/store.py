"""All runs together, within a limit of size and of files."""

import logging
import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from e2proto.errors import InputError, RunError
from ric.smo.history.runs import ANSWERED, Run
from ric.smo.history.streams import Part, Stream, on_disk

log = logging.getLogger(__name__)

MOST_RUNS = 100
MOST_FILES = 4000
RESERVE_BYTES = 64 * 2**20  # Of the disk, for the SMO's own state.
MOST_WAITING_BYTES = 64 * 2**20  # In memory, while nothing can be written.
_LEAST_ROLLING_BYTES = 16 * 2**20  # A smaller history is not given up for newer rows when the disk runs short.
_FULL_FILES = 128  # So many make the limit, since the oldest rows go a file at a time.
_MOST_FULL_BYTES = 4 * 2**20
_RUN_BYTES = on_disk(1) * 16  # Its manifest, its progress and its folders.
_FOOTER_BYTES = 32 * 2**10  # What a file may take besides its rows.
_ANSWERED_WEIGHT = 4  # They get this much less room than the rest, since the nearest report can stand in.

_Loss = tuple[float, float]  # From and to, in ms.


class HistoryStore:
    """One thread changes it, and any may read `runs`."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.runs: tuple[Run, ...] = ()
        """The oldest first. It is replaced and never changed."""
        self.error = ""
        """Why nothing can be written, while that is so."""
        self._folder = folder
        self._most_bytes = most_bytes
        self._full_bytes = min(most_bytes // _FULL_FILES, _MOST_FULL_BYTES)
        self._losses: defaultdict[Run, dict[str, _Loss]] = defaultdict(dict)
        self._held_bytes: int | None = None  # Its size when the disk ran short.
        found = []
        for path in folder.glob("*/*/"):
            try:
                found.append(Run.found_in(path))
            except (InputError, OSError) as error:
                log.warning("history leaves %s as it is: %s", path, error)
        self.runs = tuple(sorted(filter(None, found), key=lambda run: run.progress.started_at))

    def runs_of(self, network: str) -> list[Run]:
        return sorted((run for run in self.runs if run.network == network), key=lambda run: run.number)

    def current(self) -> dict[str, Run]:
        """By network: the run that is connected, or else the latest."""
        return {run.network: run for run in sorted(self.runs, key=lambda run: (run.is_connected, run.number))}

    def find(self, network: str, epoch: int) -> Run | None:
        return next((run for run in reversed(self.runs_of(network)) if run.epoch == epoch), None)

    def start_run(self, network: str, epoch: int) -> Run:
        number = max((run.number for run in self.runs_of(network)), default=0) + 1
        run = Run.new(self._folder / network, number, epoch)
        self.runs = (*self.runs, run)
        return run

    def save(self) -> bool:
        """Writes the rows that wait, and says whether it could. Otherwise they wait on, within a bound."""
        self._shed_waiting(self._most_bytes // 4)  # More would not fit under the limit.
        try:
            self._make_room()
            for run in self.runs:
                if not run.is_saved:
                    run.save()
                if run in self._losses:  # Only now that there is room, or each try would mark its own.
                    self._mark_losses(run)
                    run.save()
            current = self.current()
            for run in self.runs:
                run.tidy(self._full_bytes, has_ended=run is not current[run.network])
        except (RunError, OSError) as error:
            if not self.error:
                log.warning("history is not being saved: %s. All else goes on, and it resumes when it can.", error)
            self.error = str(error)
            self._shed_waiting(MOST_WAITING_BYTES)
            return False
        if self.error:
            log.warning("history is being saved again")
        self.error = ""
        return True

    def _make_room(self) -> None:
        """Before writing, so that the limit holds at every moment."""
        while len(self.runs) > MOST_RUNS or len(self.runs) * _RUN_BYTES > self._most_bytes / 4:
            self._remove_run(self._least_needed())
        streams = self._streams()
        size = sum(part.size for stream in streams for part in stream.parts)
        files = sum(len(stream.parts) for stream in streams)
        coming = sum(on_disk(_waiting_bytes(stream) + _FOOTER_BYTES) for stream in streams if stream.waiting)
        if not coming:
            return
        merging = 2 * self._full_bytes + coming  # A merge's file stands beside those that it replaces.
        allowed = self._most_bytes - len(self.runs) * _RUN_BYTES - coming - min(merging, self._most_bytes // 4)
        allowed = min(allowed, self._allowed_by_disk(size, coming))
        while files and (size > allowed or files > MOST_FILES):
            size -= self._remove_oldest_of_largest(streams, by_size=size > allowed).size
            files -= 1

    def _allowed_by_disk(self, size: int, coming: int) -> int:
        """When the disk runs short, history grows no more: new rows take the place of old ones, or else they wait."""
        if shutil.disk_usage(self._folder.parent).free - coming >= RESERVE_BYTES:
            self._held_bytes = None
            return size
        if self._held_bytes is None:
            self._held_bytes = size
        if self._held_bytes < max(_LEAST_ROLLING_BYTES, 2 * coming):
            raise RunError(f"the disk of {self._folder} has less than {RESERVE_BYTES // 2**20} MB free")
        return self._held_bytes - coming

    def _remove_oldest_of_largest(self, streams: list[Stream], *, by_size: bool) -> Part:
        """Each table, and each xApp's controls, may take an equal share. So the small ones reach furthest back."""
        shares: defaultdict[tuple[str, str], int] = defaultdict(int)
        for stream in streams:
            weight = _ANSWERED_WEIGHT if stream.table == ANSWERED else 1
            amount = weight * sum(part.size for part in stream.parts) if by_size else len(stream.parts)
            shares[stream.table, stream.xapp] += amount
        largest = max(shares, key=lambda key: shares[key])
        oldest = next(stream for stream in streams if (stream.table, stream.xapp) == largest and stream.parts)
        part = oldest.parts[0]
        oldest.remove(part)
        return part

    def _streams(self) -> list[Stream]:
        """Those of runs that have ended come first."""
        current = self.current()
        runs = sorted(self.runs, key=lambda run: run is current[run.network])
        return [stream for run in runs for stream in run.streams.values()]

    def _least_needed(self) -> Run:
        return min(self.runs, key=lambda run: (run.is_connected, run.progress.seen_at))

    def _remove_run(self, gone: Run) -> None:
        self.runs = tuple(run for run in self.runs if run is not gone)
        self._losses.pop(gone, None)
        shutil.rmtree(gone.folder, ignore_errors=True)
        with suppress(OSError):  # It has other runs.
            gone.folder.parent.rmdir()

    def _shed_waiting(self, most_bytes: int) -> None:
        owners = {stream: run for run in self.runs for stream in run.streams.values()}
        while sum(map(_waiting_bytes, owners)) > most_bytes:
            largest = max(owners, key=_waiting_bytes)
            oldest = largest.waiting[0]
            largest.remove(oldest)
            losses = self._losses[owners[largest]]
            from_ms, to_ms = losses.get(largest.table, (oldest.extent.from_ms, oldest.extent.to_ms))
            losses[largest.table] = (min(from_ms, oldest.extent.from_ms), max(to_ms, oldest.extent.to_ms))

    def _mark_losses(self, run: Run) -> None:
        for table, (from_ms, to_ms) in self._losses.pop(run).items():
            run.note_gap([table], round(from_ms * 1000), round(to_ms * 1000), "there was no room to save them")


def _waiting_bytes(stream: Stream) -> int:
    return sum(int(waiting.rows.estimated_size()) for waiting in stream.waiting)
