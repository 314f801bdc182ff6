"""What an xApp has learnt while it runs, kept in its data folder.

A checkpoint is a file of weights with more tensors in it, so `weights=` takes it as it is.
"""

import hashlib
import logging
import secrets
from collections.abc import Callable, Mapping

import numpy as np

from e2proto.errors import check_format, listing
from ric.sdk import Array, InputError, XApp
from riclab_xapps.weights import Weights, read_weights, remove_unfinished, write_weights

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
SAVE_EVERY_MS = 10_000

_VERSION = "checkpoint/version"
_EPOCH = "checkpoint/epoch"
_CHECKSUM = "checkpoint/sha256"


class Checkpoint:
    """The file of one object of an xApp. No trouble with it ever stops the xApp."""

    def __init__(self, xapp: XApp, *, model: str, policy: str, start: Weights, state: Callable[[], Weights]) -> None:
        """`start` is the weights that learning began from, and `state` gives all that there is to save."""
        self._xapp = xapp
        self._model = model
        self._state = state
        self._unsaved = False
        self._saving_fails = False
        self._due_ms = xapp.now_ms
        # Other weights, another policy or another format get another folder. So none resumes from what does not fit
        # it or overwrites that, and a change that is undone finds its old state again.
        origin = _sha256(start | {_VERSION: np.array([FORMAT_VERSION])}).hex()[:8]
        network = xapp.served_network.name
        name = network if xapp.group is None else f"{network}.{xapp.group}"
        self.path = xapp.data_dir / f"{policy}-{origin}" / f"{name}.safetensors"

    def read(self) -> Weights | None:
        """The state to resume from, if there is one."""
        try:
            remove_unfinished(self.path)
            saved = self._checked_state()
        except OSError as error:
            log.warning("cannot resume from %s: %s", self.path, error.strerror)
            return None
        if saved is None:
            return None
        network = self._xapp.served_network
        if network.lockstep and saved[_EPOCH].item() == network.epoch:
            return None  # A run in lockstep never depends on whether its own saving worked.
        log.info("resuming from %s", self.path)
        return saved

    def note_learning(self) -> None:
        """Only an object that has learnt something writes, so an idle one never replaces the file of a busy one."""
        self._unsaved = True

    def save_if_due(self) -> None:
        if self._xapp.now_ms >= self._due_ms:
            self.save()

    def save(self) -> None:
        if not self._unsaved:
            return
        self._due_ms = self._xapp.now_ms + SAVE_EVERY_MS
        state = self._state()
        if not all(np.isfinite(values).all() for values in state.values()):
            self._warn("learning has diverged, and the weights are not finite")
            return
        epoch = np.array([self._xapp.served_network.epoch], np.uint64)
        state = state | {_VERSION: np.array([FORMAT_VERSION]), _EPOCH: epoch}
        state[_CHECKSUM] = np.frombuffer(_sha256(state), np.uint8)
        try:
            is_first = not self.path.exists()
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_weights(self.path, self._model, state, recipe="learnt while running")
        except OSError as error:
            self._warn(str(error.strerror))
            return
        if is_first or self._saving_fails:
            log.info("saving what is learnt in %s", self.path)
        self._unsaved = False
        self._saving_fails = False

    def _warn(self, cause: str) -> None:
        if not self._saving_fails:
            log.warning("cannot save what is learnt in %s: %s. It will keep trying.", self.path, cause)
        self._saving_fails = True

    def _checked_state(self) -> Weights | None:
        """A file that will not do is renamed, so that the next save does not destroy it."""
        if not self.path.exists():
            return None
        try:
            saved = read_weights(self.path, self._model, {})
            if _VERSION not in saved:
                raise InputError(f"{self.path} holds weights, but not the state of their learning")
            check_format(self.path, listing(saved[_VERSION].ravel()), FORMAT_VERSION)
            checksum = saved.pop(_CHECKSUM, np.empty(0))
            if checksum.tobytes() != _sha256(saved):
                raise InputError(f"{self.path} is damaged: its checksum is wrong")
        except InputError as error:
            aside = self.path.rename(self.path.with_suffix(f".unusable-{secrets.token_hex(4)}"))
            log.warning("%s. It is now called %s, and learning starts again.", error, aside.name)
            return None
        return saved


def _sha256(tensors: Mapping[str, Array]) -> bytes:
    digest = hashlib.sha256()
    for name, values in sorted(tensors.items()):
        digest.update(f"{name} {values.dtype} {values.shape}".encode())
        digest.update(values.tobytes())
    return digest.digest()
