"""Turns arrays, lists and scalars into what the extension copies. Nothing is cast silently."""

import itertools
import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _dtypes
from ._dtypes import Array
from ._errors import Error, InvalidArgumentError

Data: TypeAlias = tuple[int, Array]
"""A dtype's code, and a C-contiguous array of such elements in this machine's byte order."""

_MAX_RANK = 64
_MAX_ITEMS = 1 << 27
_SEQUENCES = (list, tuple, range)
_SORTS = (bool, int, float)
# For each sort of number, the dtypes that it takes where the choice is open.
_PREFERRED = (
    ("bool", "i64", "f32"),
    ("i64", "f32", "i32", "f64", "u64"),
    ("f32", "f64", "f16", "bf16", "i64"),
)
_UNFIT = {
    "O": "Python objects; give a numeric array, as from `np.stack` or `.astype(np.float32)`",
    "c": "complex numbers; give `.real` and `.imag` separately",
    **dict.fromkeys("SUT", "strings; give numbers, or a `str` where the function takes text"),
    **dict.fromkeys("mM", "times; give them as numbers, as from `.astype(np.int64)`"),
}


@dataclass
class Literal:
    """Python's own numbers, which have no dtype yet."""

    shape: tuple[int, ...]
    numbers: list[Any]
    sort: int
    """The index in `_SORTS` of the widest."""

    def to_data(self, code: int, what: str) -> Data:
        dtype, name = _dtypes.from_code(code), _dtypes.name_of(code)
        if dtype.kind in "biu":
            array, misfit = _whole_numbers(self, dtype)
        else:
            array, misfit = _floats(self, dtype)
        if misfit:
            raise InvalidArgumentError(f"{what} takes {name}, but {misfit}")
        return code, array.reshape(self.shape)


def _whole_numbers(literal: Literal, dtype: _dtypes.DType) -> tuple[Array, str]:
    numbers, nothing = literal.numbers, np.empty(0)
    if _SORTS[literal.sort] is float:
        for number in numbers:
            if isinstance(number, float) and not (number.is_integer() and abs(number) <= 2**53):
                fix = "round it, or convert the other tensors with `.astype`"
                return nothing, f"{number} is no exact whole number; {fix}"
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for number in (min(numbers, default=0), max(numbers, default=0)):
        if not low <= number <= high:
            return nothing, f"{_brief(number)} is outside {low} to {high}; use a wider dtype"
    return np.array(numbers, dtype), ""


def _floats(literal: Literal, dtype: _dtypes.DType) -> tuple[Array, str]:
    try:
        wide = np.array(literal.numbers, np.float64)
    except OverflowError:
        return np.empty(0), "a number is too large for any float"
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        array = wide.astype(dtype)
        overflows = np.isinf(array) != np.isinf(wide)
    if overflows.any():
        return array, f"{wide[overflows][0]} is too large for that; use a wider dtype"
    return array, ""


def _brief(number: float) -> str:
    return str(number) if abs(number) < 1e30 else "a number"


def preferred_code(literals: Iterable[Literal], admitted: Sequence[str] | None = None) -> int:
    """The dtype of numbers that no tensor beside them decides."""
    preferred = _PREFERRED[max(literal.sort for literal in literals)]
    names = preferred if admitted is None else [n for n in preferred if n in admitted]
    return _dtypes.code_named(names[0] if names else (admitted or preferred)[-1])


def read(value: object, what: str) -> Data | Literal:
    """`what` names the value in errors."""
    if isinstance(value, np.ndarray | np.generic):
        return _of_array(value, what)
    if isinstance(value, _SORTS):
        return Literal((), [value], _sort_of(type(value)))
    if isinstance(value, _SEQUENCES):
        return _of_sequence(value, what)
    if isinstance(value, str | bytes | dict | set) or value is None:
        raise _no_tensor(type(value), what)
    try:
        is_only_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
        array = np.from_dlpack(value) if is_only_dlpack else np.asarray(value)  # type: ignore[arg-type]
    except Error:
        raise
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise InvalidArgumentError(f"{what} cannot become a NumPy array: {error}") from error
    if array.dtype.kind == "O" and array.ndim == 0:
        raise _no_tensor(type(value), what)
    return _of_array(array, what)


def read_alone(value: object, what: str, dtype: DTypeLike | None = None) -> Data:
    """A value that has no parameter. An array must already have `dtype`, if that is given."""
    code = None if dtype is None else _dtypes.checked_code(dtype)
    data = read(value, what)
    if isinstance(data, Literal):
        return data.to_data(code or preferred_code([data]), what)
    if code not in (None, data[0]):
        wanted = _dtypes.numpy_name(_dtypes.name_of(code or 0))
        raise InvalidArgumentError(f"{what} is {data[1].dtype}; give it as `.astype({wanted!r})`")
    return data


def of_bytes(value: str | bytes | bytearray, what: str) -> Data:
    try:
        encoded = value.encode() if isinstance(value, str) else value
    except UnicodeEncodeError as error:
        raise InvalidArgumentError(f"{what} is no valid Unicode: {error}") from None
    return _dtypes.code_named("u8"), np.frombuffer(encoded, np.uint8)


def _no_tensor(kind: type, what: str) -> InvalidArgumentError:
    fix = "give an array, a handle, a number or a list of numbers"
    return InvalidArgumentError(f"{what} takes numbers, not a `{kind.__name__}`; {fix}")


def _of_array(value: Array | np.generic, what: str) -> Data:
    masked = sys.modules.get("numpy.ma")
    if masked and masked.is_masked(value):
        raise InvalidArgumentError(f"{what} has masked elements; give `.filled(value)`")
    dtype = value.dtype if value.dtype.isnative else value.dtype.newbyteorder()
    code = _dtypes.code_of(dtype)
    if code is None:
        unfit = _UNFIT.get(dtype.kind, f"{dtype}; convert it, as with `.astype(np.float64)`")
        raise InvalidArgumentError(f"{what} holds {unfit}")
    # Unlike `ascontiguousarray`, this keeps a rank of 0.
    return code, np.asarray(value, dtype, order="C")


def _sort_of(kind: type) -> int:
    return next(index for index, sort in enumerate(_SORTS) if issubclass(kind, sort))


def _of_sequence(value: Sequence[Any], what: str) -> Data | Literal:
    ragged = InvalidArgumentError(f"{what} is ragged; pad its rows to the same length")
    shape: list[int] = []
    first: Any = value
    while isinstance(first, _SEQUENCES):
        shape.append(len(first))
        first = first[0] if first else None
        if len(shape) > _MAX_RANK or math.prod(shape) > _MAX_ITEMS:
            raise InvalidArgumentError(f"{what} is nested too deep or too long; give an array")
    items: list[Any] = [value]
    for size in shape:
        if not all(isinstance(row, (*_SEQUENCES, np.ndarray)) for row in items):
            raise ragged
        if any(getattr(row, "ndim", 1) == 0 or len(row) != size for row in items):
            raise ragged
        items = list(itertools.chain.from_iterable(items))
    kinds = set(map(type, items))
    plain = {k for k in kinds if issubclass(k, _SORTS) and not issubclass(k, np.generic)}
    if kinds == plain:
        return Literal(tuple(shape), items, max(map(_sort_of, kinds), default=len(_SORTS) - 1))
    if any(issubclass(kind, _SEQUENCES) for kind in kinds):
        raise ragged

    # NumPy's scalars and arrays keep their dtype inside a list too.
    parts = [read(item, what) for item in items]
    code, *others = sorted({part[0] for part in parts if isinstance(part, tuple)})
    if others:
        names = " and ".join(map(_dtypes.name_of, [code, *others]))
        raise InvalidArgumentError(f"{what} mixes {names}; convert its items with `.astype`")
    arrays = [(p.to_data(code, what) if isinstance(p, Literal) else p)[1] for p in parts]
    if len({array.shape for array in arrays}) > 1:
        raise ragged
    return code, np.stack(arrays).reshape(*shape, *arrays[0].shape)
