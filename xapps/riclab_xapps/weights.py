"""Trained weights: their files, and inference in NumPy."""

import glob
import os
import secrets
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors
import safetensors.numpy

from e2proto.errors import InputError, check_format, listing
from e2proto.files import read_unpacked
from ric.sdk import Array, Values

FORMAT_VERSION = 1
_MAX_FILE_MB = 32

Weights = dict[str, Array]
Shapes = Mapping[str, tuple[int, ...]]


def write_weights(path: Path, model: str, weights: Mapping[str, Array], recipe: str) -> None:
    """Replaces the file in one step, so that a kill, a power cut, a full disk or a second writer leaves a whole one."""
    tensors = {name: np.ascontiguousarray(values) for name, values in weights.items()}
    tensors[f"riclab_{model}_version"] = np.array([FORMAT_VERSION])
    unfinished = path.with_name(f"{path.name}.{secrets.token_hex(4)}.part")
    try:
        with unfinished.open("wb") as file:
            file.write(safetensors.numpy.save(tensors, {"recipe": recipe}))
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def remove_unfinished(path: Path) -> None:
    """Removes what a process left behind if it was killed while it wrote that file."""
    for unfinished in path.parent.glob(f"{glob.escape(path.name)}.*.part"):
        unfinished.unlink(missing_ok=True)


def read_weights(path: Path, model: str, shapes: Shapes, most_mb: int = _MAX_FILE_MB) -> Weights:
    """The file's tensors, if it is one of that model with at least those shapes."""
    try:
        tensors = safetensors.numpy.load(read_unpacked(path, most_mb))
    except (safetensors.SafetensorError, KeyError):
        raise InputError(f"{path} is not a safetensors file, or is damaged") from None
    version = tensors.pop(f"riclab_{model}_version", None)
    if version is None:
        raise InputError(f"{path} does not hold weights of {model}: `riclab train` writes them")
    check_format(path, listing(version.ravel()), FORMAT_VERSION)
    for name, shape in shapes.items():
        if name not in tensors or tensors[name].shape != shape or not np.isfinite(tensors[name]).all():
            raise InputError(f"{path}: {name} should be finite numbers of shape {shape}")
    return tensors


def nested(**parts: Mapping[str, Array]) -> Weights:
    """Several sets of tensors as one, for a checkpoint."""
    return {f"{part}/{name}": values for part, tensors in parts.items() for name, values in tensors.items()}


def part_of(saved: Mapping[str, Array], part: str) -> Weights:
    return {name.removeprefix(f"{part}/"): values for name, values in saved.items() if name.startswith(f"{part}/")}


def initial_weights(name: str, sizes: Sequence[int], rng: np.random.Generator) -> Weights:
    """Those of an untrained Mlp: drawn as torch draws them, but from `rng` and not from a global seed."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        weight = rng.uniform(-1, 1, (outputs, inputs)) / np.sqrt(inputs)
        bias = rng.uniform(-1, 1, outputs) / np.sqrt(inputs)
        weights[tensor_name(name, layer, "weight")] = weight.astype(np.float32)
        weights[tensor_name(name, layer, "bias")] = bias.astype(np.float32)
    return weights


def tensor_name(network: str, layer: int, part: Literal["weight", "bias"]) -> str:
    """As torch names it in a Sequential, where each ReLU takes a number too."""
    return f"{network}.{2 * layer}.{part}"


class Mlp:
    """Linear layers with ReLU between them."""

    def __init__(self, weights: Mapping[str, Array], name: str) -> None:
        self._layers: list[tuple[Values, Values]] = []
        while tensor_name(name, len(self._layers), "weight") in weights:
            layer = len(self._layers)
            weight = weights[tensor_name(name, layer, "weight")]
            bias = weights[tensor_name(name, layer, "bias")]
            self._layers.append((weight.T, bias))

    @staticmethod
    def shapes(name: str, sizes: Sequence[int]) -> dict[str, tuple[int, ...]]:
        shapes: dict[str, tuple[int, ...]] = {}
        for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
            shapes[tensor_name(name, layer, "weight")] = (outputs, inputs)
            shapes[tensor_name(name, layer, "bias")] = (outputs,)
        return shapes

    def __call__(self, inputs: Values) -> Values:
        """(..., outputs) from (..., inputs)."""
        values = inputs.astype(np.float32, copy=False)
        for weight, bias in self._layers[:-1]:
            values = np.maximum(values @ weight + bias, 0)
        weight, bias = self._layers[-1]
        return np.asarray(values @ weight + bias)
