"""The emulators under one SMO. Each Lab says which network it is, and one that is down delays no other."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from dataclasses import dataclass

from e2proto.errors import InputError, RunError, listing, unknown
from e2proto.lab import Lab
from e2proto.v1 import lab_pb2

_PATIENCE_S = 0.5  # A later answer counts in the next round.

Cursors = Mapping[tuple[str, int], lab_pb2.GetBacklogRequest]  # What history has, by network and epoch.


class NoLabError(InputError):
    """The SMO has none for that network."""


@dataclass
class _Link:
    lab: Lab
    network: str = ""
    epoch: int = 0
    """Both as it last said."""
    is_up: bool = True
    fetching: Future[lab_pb2.GetBacklogResponse] | None = None

    def ask(self, request: lab_pb2.GetBacklogRequest) -> lab_pb2.GetBacklogResponse:
        response = self.lab.get_backlog(request)
        self.network = response.network
        self.epoch = response.epoch
        return response

    def fetch(self, cursors: Cursors) -> lab_pb2.GetBacklogResponse:
        while True:
            epoch = self.epoch
            response = self.ask(cursors.get((self.network, epoch), lab_pb2.GetBacklogRequest(epoch=epoch)))
            if response.epoch == epoch:
                return response


class Labs:
    def __init__(self, labs: Sequence[Lab]) -> None:
        self._links = [_Link(lab) for lab in labs]
        self._fetchers = ThreadPoolExecutor(max(len(labs), 1), "lab")

    def __len__(self) -> int:
        return len(self._links)

    @property
    def networks(self) -> list[str]:
        """Those that have said their names so far."""
        return sorted({link.network for link in self._links if link.network})

    def of(self, network: str | None) -> Lab:
        """With just one Lab, the name may be left out."""
        if not self._links:
            raise NoLabError("this SMO has no emulator")
        if network is not None:
            return self._named(network).lab
        if len(self._links) > 1:
            raise InputError(f"this SMO has several emulators: choose one with `network`, of {listing(self.networks)}")
        return self._links[0].lab

    def fetch_backlogs(self, cursors: Cursors) -> list[lab_pb2.GetBacklogResponse]:
        """Those that have come. It waits only for Labs that answered the last time. One thread may call it."""
        awaited = []
        for link in self._links:
            if link.fetching is None:
                link.fetching = self._fetchers.submit(link.fetch, cursors)
                if link.is_up:
                    awaited.append(link.fetching)
        wait(awaited, _PATIENCE_S)
        responses = []
        for link in self._links:
            if link.fetching and link.fetching.done():
                fetched = link.fetching
                link.fetching = None
                try:
                    responses.append(fetched.result())
                    link.is_up = True
                except (InputError, RunError):
                    link.is_up = False
        return responses

    def _named(self, network: str) -> _Link:
        if known := [link for link in self._links if link.network == network]:
            return max(known, key=lambda link: link.is_up)
        askers = ThreadPoolExecutor(len(self._links), "lab")
        asked = {askers.submit(link.ask, lab_pb2.GetBacklogRequest()): link for link in self._links}
        askers.shutdown(wait=False)
        for answer in as_completed(asked):
            if asked[answer].network == network:
                return asked[answer]
        for answer, link in asked.items():
            if not link.network:
                raise RunError(f"no emulator that answers is called '{network[:80]}', and {answer.exception()}")
        raise NoLabError(unknown("emulated network", network, self.networks))
