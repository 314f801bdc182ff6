"""Notes each step, and works out the KPIs and the digest a block of steps at a time, and only if they are wanted."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby

from e2proto.kpis import Kpis
from e2sim.lab.digest import Digest
from e2sim.lab.kpis import Counters, Scores, Tally
from e2sim.ran.block import Block, Snapshot, snapshot
from e2sim.ran.network import Network

BLOCK_ROWS = 2**14  # Of UEs or cells over all its steps. It bounds the memory, and results do not depend on it.
_LEAST_ROWS = 32  # What a step counts as, however small the network.


class Span:
    """The steps of one call. If nobody keeps it, its KPIs are never worked out."""

    def __init__(self, settle: Callable[[], None]) -> None:
        self._settle = settle
        self.results: tuple[str, Kpis] | None = None

    def read(self) -> tuple[str, Kpis]:
        """The digest of every step from time 0 to its end, and its KPIs. One that it does not define is None."""
        if self.results is None:
            self._settle()
        assert self.results is not None
        return self.results


@dataclass(slots=True)
class _Stretch:
    """A span's steps that are not yet scored, and the tally of those that are."""

    before: Counters
    steps: list[Snapshot] = field(default_factory=list)
    tally: Tally | None = None
    after: Counters | None = None  # None while it is open.
    span: Callable[[], Span | None] = lambda: None

    def is_wanted(self) -> bool:
        return self.after is None or self.span() is not None


class Scorekeeper:
    def __init__(self, network: Network, *, has_digest: bool, observer: Callable[[Scores], None] | None = None) -> None:
        """`observer` sees each block that is scored."""
        self._network = network
        self._digest = Digest(network) if has_digest else None
        self._observer = observer
        self._open = _Stretch(Counters.of(network))
        self._open_rows = 0
        self._closed: list[_Stretch] = []
        self._closed_rows = 0

    def note_step(self) -> None:
        # Before the step is added, so that the span which it may end can still turn out to be unwanted.
        if self._open_rows >= BLOCK_ROWS:
            self.settle_all()
        step = self._network.latest
        self._open.steps.append(snapshot(step))
        self._open_rows += max(len(step.ue_ids), len(step.on_air), _LEAST_ROWS)

    def end_span(self) -> Span:
        """That of the steps since the last call."""
        if self._closed_rows >= BLOCK_ROWS:
            self._settle_closed()
        span = Span(self._settle_closed)
        stretch = self._open
        stretch.after = Counters.of(self._network)
        stretch.span = weakref.ref(span)
        self._closed.append(stretch)
        self._closed_rows += max(self._open_rows, _LEAST_ROWS)
        self._open = _Stretch(stretch.after)
        self._open_rows = 0
        return span

    def settle_all(self) -> None:
        self._settle_closed()
        self._score([self._open])
        self._open.steps = []
        self._open_rows = 0

    def _settle_closed(self) -> None:
        closed = self._closed
        self._closed = []
        self._closed_rows = 0
        for is_wanted, group in groupby(closed, _Stretch.is_wanted):
            stretches = list(group)
            if is_wanted:
                self._score(stretches)
            elif self._digest and (steps := _steps_of(stretches)):
                self._digest.add(self._digest.records(Block(steps, len(self._network.cells))))

    def _score(self, stretches: list[_Stretch]) -> None:
        digest = self._digest
        if steps := _steps_of(stretches):
            block = Block(steps, len(self._network.cells))
            scores = Scores(block, self._network)
            records = digest.records(block) if digest else []
            if self._observer:
                self._observer(scores)
        start = 0
        for stretch in stretches:
            stretch.tally = stretch.tally or Tally(self._network)
            if stretch.steps:
                own = slice(start, start + len(stretch.steps))
                start = own.stop
                stretch.tally.add(scores, own)
                if digest:
                    digest.add(records[own])
            if stretch.after and (span := stretch.span()):
                text = digest.text(stretch.after.mobility) if digest else ""
                span.results = text, stretch.tally.kpis(stretch.before, stretch.after)


def _steps_of(stretches: list[_Stretch]) -> list[Snapshot]:
    return [step for stretch in stretches for step in stretch.steps]
