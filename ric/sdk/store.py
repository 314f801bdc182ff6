"""An xApp's own small key-value store."""

import json
import logging
from collections.abc import Iterator, MutableMapping
from typing import Any

import numpy as np

from e2proto import MAX_STORE_BYTES
from e2proto.v1 import bus_pb2 as bus

log = logging.getLogger("ric.sdk")


def to_json(data: Any) -> str:
    def plain(value: object) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        raise TypeError(f"only what JSON can hold, and arrays, can be sent or stored, not {type(value).__name__}")

    return json.dumps(data, default=plain)


class Store(MutableMapping[str, Any]):
    """It lives in the xApp's memory, and a copy leaves with each tick that changed it. So nothing ever waits for it.

    Reading gives a copy: assign a value again to change it.

    A new version on trial sends nothing, and receives what the old one writes. It keeps the keys that it has written
    itself, and takes all the others.
    """

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._bytes = 1  # The opening brace. Each entry counts the comma or the brace that follows it.
        self._version = 0
        self._must_send_again = False
        self._unsent_keys: set[str] = set()  # Set or deleted here.
        self._received: dict[str, str] = {}
        self._displaced: dict[str, str] = {}  # What the old version wrote meanwhile, and is not kept.

    def __getitem__(self, key: str) -> Any:
        return json.loads(self._texts[key])

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"the store's keys are text, not {type(key).__name__}")
        text = to_json(value)
        size = self._size_with(key, text)
        if size > MAX_STORE_BYTES:
            raise ValueError(f"with '{key}' the store would hold {size:,} bytes, over the limit of {MAX_STORE_BYTES:,}")
        self._texts[key] = text
        self._bytes = size
        self._unsent_keys.add(key)

    def __delitem__(self, key: str) -> None:
        self._bytes -= _entry_bytes(key, self._texts.pop(key))
        self._unsent_keys.add(key)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._texts))  # A loop over the keys may add others.

    def __len__(self) -> int:
        return len(self._texts)

    def receive(self, store: bus.Store) -> None:
        if store.version <= self._version:
            return
        before = self._received
        self._received = {key: json.dumps(value) for key, value in json.loads(store.json).items()}
        self._version = store.version
        self._texts = {key: text for key, text in self._texts.items() if key in self._unsent_keys}
        self._bytes = 1 + sum(_entry_bytes(key, text) for key, text in self._texts.items())
        for key, text in self._received.items():
            if key in self._unsent_keys:
                if text != before.get(key):
                    self._displaced[key] = text
            elif (size := self._size_with(key, text)) > MAX_STORE_BYTES:
                self._displaced[key] = text
            else:
                self._texts[key] = text
                self._bytes = size
                self._displaced.pop(key, None)

    def send_again(self) -> None:
        self._must_send_again = self._version > 0

    def news(self) -> bus.Store | None:
        """What the broker has not yet been told."""
        if self._unsent_keys:
            self._version += 1
            self._log_displaced()
        elif not self._must_send_again:
            return None
        self._unsent_keys.clear()
        self._must_send_again = False
        return bus.Store(version=self._version, json=_as_object(self._texts))

    def _size_with(self, key: str, text: str) -> int:
        if key in self._texts:
            return self._bytes + len(text) - len(self._texts[key])
        return self._bytes + _entry_bytes(key, text)

    def _log_displaced(self) -> None:
        lost = {key: text for key, text in self._displaced.items() if text != self._texts.get(key)}
        self._displaced.clear()
        if lost:
            log.warning(
                "both versions wrote to the store during the upgrade. This one's values count, and the store no "
                "longer has these of the old one: %s",
                _as_object(lost),
            )


class ShardStore(Store):
    """Shards would each have a store where the whole xApp has one, and so act differently. They have none."""

    def __getitem__(self, key: str) -> Any:
        raise self._refusal()

    def __setitem__(self, key: str, value: Any) -> None:
        raise self._refusal()

    def __delitem__(self, key: str) -> None:
        raise self._refusal()

    def __iter__(self) -> Iterator[str]:
        raise self._refusal()

    def __len__(self) -> int:
        raise self._refusal()

    def _refusal(self) -> RuntimeError:
        return RuntimeError(
            "an xApp with shards cannot use self.store: all its objects share one store, and shards run apart. "
            "Run it without shards, or keep a file for each self.group in self.data_dir"
        )


def _entry_bytes(key: str, text: str) -> int:
    return len(json.dumps(key)) + len(text) + len(":,")


def _as_object(texts: dict[str, str]) -> str:
    return "{" + ",".join(f"{json.dumps(key)}:{text}" for key, text in texts.items()) + "}"
