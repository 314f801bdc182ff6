"""Copies objects that change their arrays in place. copy.deepcopy takes ten times as long, and would copy the map."""

from typing import Any, TypeVar

import numpy as np

_Whole = TypeVar("_Whole")


def frozen_copy(whole: _Whole, parts: tuple[type, ...]) -> _Whole:
    """It has its own arrays and lists, and such a copy of each attribute of those types. It shares the rest."""
    copies: dict[int, Any] = {}

    def copy_of(original: Any) -> Any:
        if id(original) not in copies:
            twin = object.__new__(type(original))
            copies[id(original)] = twin
            attributes = vars(twin)
            for name, value in vars(original).items():
                kind = type(value)
                if kind is np.ndarray or kind is list:
                    value = value.copy()
                elif kind in parts:
                    value = copy_of(value)
                attributes[name] = value
        return copies[id(original)]

    twin: _Whole = copy_of(whole)
    copies.clear()  # The function refers to itself, so its variables last until a garbage collection.
    return twin
