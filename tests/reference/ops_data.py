"""Seeded inputs for the operators, and the form of a case."""

from collections.abc import Callable
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

SIGNED_INTEGERS = [np.int8, np.int16, np.int32, np.int64]
INTEGERS = [*SIGNED_INTEGERS, np.uint8, np.uint16, np.uint32, np.uint64]
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]
NUMBERS = INTEGERS + FLOATS
ALL = [np.bool_, *NUMBERS]
DTYPES = dict(zip("bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64".split(), ALL, strict=True))  # noqa: SIM905
I64 = np.iinfo(np.int64)
rng = np.random.default_rng(3)


@dataclass
class Case:
    op: str
    inputs: list
    attrs: dict = field(default_factory=dict)
    # None asks for equal values. Otherwise the error is relative to the result's size plus this.
    scale: float | None = None
    outputs: int = 1
    # The results' dtypes, unless floats have that of the first input and the rest their own.
    dtypes: list | None = None
    # Stands in where ONNX's evaluator lacks a dtype, loses precision or departs from the text.
    numpy: Callable | None = None
    # A part of the message with which the call is rejected.
    error: str | None = None


def is_float(dtype):
    return dtype in FLOATS


def ints(*values, dtype=np.int64):
    return np.array(values, dtype)


def small(dtype, *shape):
    """Values near zero, with many ties among the integers."""
    if is_float(dtype):
        return rng.normal(0, 2, shape).astype(dtype)
    if dtype is np.bool_:
        return np.asarray(rng.random(shape) < 0.5)
    return rng.integers(-5 if dtype in SIGNED_INTEGERS else 0, 6, shape, dtype)


def edges(dtype):
    """The values at which arithmetic most often goes wrong, and a few others."""
    if dtype is np.bool_:
        return np.array([False, True])
    if is_float(dtype):
        sizes = [0, 1e-20, 1e-3, 0.5, 1, 1.5, 2, 2.5, 3, 7.25, 30, 100, 1000, np.inf]
        return np.array([*sizes, *(-np.array(sizes)), np.nan]).astype(dtype)
    limits = np.iinfo(dtype)
    values = [limits.min, limits.min + 1, -7, -2, -1, 0, 1, 2, 3, 7, 64, limits.max - 1, limits.max]
    return np.array([value for value in values if value >= limits.min], dtype)


def pairs(dtype):
    """Two tensors that broadcast to every pair of edges."""
    return [edges(dtype)[:, None], edges(dtype)]


def random_shape(rank=None):
    rank = rng.integers(5) if rank is None else rank
    return [
        int(size) for size in rng.choice([0, 1, 2, 3, 5, 17], rank, p=[0.04, 0.21, *[0.1875] * 4])
    ]


def thinned(shape):
    """A shape that broadcasts to this one."""
    return [1 if rng.random() < 0.4 else size for size in shape[rng.integers(len(shape) + 1) :]]
