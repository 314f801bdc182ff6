"""A dictionary with some items that are worked out only when they may be needed. Gymnasium insists on a real dict."""

from collections.abc import Callable, Mapping
from typing import Any

# All that may see an item which they do not name. Python's own code, as in dict() and json, calls these for a subclass.
_OF_EVERY_ITEM = (
    *("__eq__", "__ne__", "__iter__", "__len__", "__or__", "__ror__", "__repr__", "__reversed__", "__delitem__"),
    *("clear", "copy", "items", "keys", "pop", "popitem", "setdefault", "values"),
)


class LazyDict(dict[str, Any]):
    def __init__(self, known: Mapping[str, Any], late_keys: tuple[str, ...], late: Callable[[str], Any]) -> None:
        super().__init__(known)
        self._late_keys = late_keys
        self._late = late

    def __missing__(self, key: str) -> Any:
        if key not in self._late_keys:
            raise KeyError(key)
        self._fill()
        return self[key]

    def __contains__(self, key: object) -> bool:
        return key in self._late_keys or super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy or a pickle is a plain dictionary."""
        return dict, (dict(self),)

    def _fill(self) -> None:
        for key in self._late_keys:
            super().setdefault(key, self._late(key))
        self._late_keys = ()


def _filling_first(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        for argument in arguments:
            if isinstance(argument, LazyDict):
                argument._fill()
        return method(*arguments)

    return call


for _name in _OF_EVERY_ITEM:
    setattr(LazyDict, _name, _filling_first(getattr(dict, _name)))
