"""The options that say where a service listens, and which of its links are encrypted."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from e2proto.addresses import Endpoint, Trust
from e2proto.encryption import Certificate, Peer
from riclab.deploy import keys

Secrets = Annotated[Path, typer.Option(help="The folder that `riclab serve secrets` filled.")]
Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback is encrypted.")]
Plaintext = Annotated[bool, typer.Option("--plaintext", help="Encrypt no link, even off loopback.")]


def print_ready(**ports: int) -> None:
    print(json.dumps(ports), flush=True)


@dataclass(frozen=True)
class LinkSecurity:
    """A link off loopback is encrypted, unless the user has said otherwise."""

    secrets: Path
    plaintext: bool

    def certificate(self, link: keys.TlsLink, own: Endpoint) -> Certificate | None:
        return keys.read_certificate(self.secrets, link) if self._encrypts(own) else None

    def curve_key(self, own: Endpoint) -> str | None:
        return keys.read_curve_key(self.secrets) if self._encrypts(own) else None

    def e2(self, address: str) -> Peer:
        return self._peer(Endpoint.parse(address, "E2"), partial(keys.read_trust, self.secrets, keys.E2))

    def lab(self, address: str) -> Peer:
        return self._peer(Endpoint.parse(address, "Lab"), partial(keys.read_trust, self.secrets, keys.LAB))

    def bus(self, address: str) -> Peer:
        return self._peer(Endpoint.parse(address, "bus"), partial(keys.read_bus_trust, self.secrets))

    def _encrypts(self, endpoint: Endpoint) -> bool:
        return not self.plaintext and not endpoint.is_loopback

    def _peer(self, endpoint: Endpoint, read_trust: Callable[[], Trust]) -> Peer:
        if self.plaintext:
            return Peer(endpoint)
        if endpoint.is_loopback:  # It may listen there alone, or on every address.
            return Peer(endpoint, read_trust)
        return Peer(endpoint.trusting(read_trust()))
