"""Tensor files and cluster files."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _dtypes, _native, _values
from ._dtypes import Array
from ._settings import Path
from ._waiting import Courier


def read_tensors(path: Path) -> dict[str, Array]:
    """The tensors of an `.npy`, `.npz` or `.safetensors` file, as read-only arrays."""
    return {name: _dtypes.view(data) for name, data in Courier().wait(_native.read_tensors(path))}


def describe_tensors(path: Path) -> dict[str, tuple[np.dtype[Any], tuple[int, ...]]]:
    """The dtype and the shape of each tensor in a file, without reading its elements."""
    rows = Courier().wait(_native.describe_tensors(path))
    return {name: (_dtypes.from_code(code), tuple(shape)) for name, code, shape in rows}


def write_tensors(path: Path, tensors: Mapping[str, Any]) -> None:
    """Writes the format that the extension names. The file appears whole or not at all."""
    rows = [(name, _values.read_alone(value, repr(name))) for name, value in tensors.items()]
    Courier().wait(_native.write_tensors(path, rows))


def read_cluster(path: Path | None = None) -> dict[str, list[str]]:
    """Each job's addresses, from a TOML or JSON file or, without one, from `TF_CONFIG`."""
    jobs: dict[str, list[str]] = {}
    for job, address in Courier().wait(_native.read_cluster(path)):
        jobs.setdefault(job, []).append(address)
    return jobs
