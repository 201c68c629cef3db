"""NumPy's dtypes, and the codes and names that the library has for them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._errors import InvalidArgumentError, UnsupportedError

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_BF16 = 16
_TABLE = {
    "bool": (9, "bool"),
    "i8": (3, "int8"),
    "i16": (5, "int16"),
    "i32": (6, "int32"),
    "i64": (7, "int64"),
    "u8": (2, "uint8"),
    "u16": (4, "uint16"),
    "u32": (12, "uint32"),
    "u64": (13, "uint64"),
    "f16": (10, "float16"),
    "bf16": (_BF16, "bfloat16"),
    "f32": (1, "float32"),
    "f64": (11, "float64"),
}
_NAMES = {code: name for name, (code, _) in _TABLE.items()}
_DTYPES: dict[int, DType] = {
    code: np.dtype(name) for code, name in _TABLE.values() if code != _BF16
}

CODES: dict[DType, int] = {dtype: code for code, dtype in _DTYPES.items()}
"""NumPy's own dtypes, in this machine's byte order."""


def from_code(code: int) -> DType:
    if code == _BF16 and code not in _DTYPES:
        try:
            import ml_dtypes
        except ImportError:
            raise UnsupportedError(
                "NumPy has no bf16: install `tensorpen[bf16]`, or use `.astype(np.float32)` first"
            ) from None
        _DTYPES[code] = np.dtype(ml_dtypes.bfloat16)
    return _DTYPES[code]


def code_of(dtype: DType) -> int | None:
    return CODES.get(dtype) or (_BF16 if dtype.name == "bfloat16" else None)


def code_named(name: str) -> int:
    return _TABLE[name][0]


def name_of(code: int) -> str:
    return _NAMES[code]


def numpy_name(name: str) -> str:
    return _TABLE[name][1]


def checked_code(dtype: DTypeLike) -> int:
    """The code of a dtype that a user names."""
    if isinstance(dtype, str) and dtype in ("bf16", "bfloat16"):
        return _BF16
    try:
        code = code_of(np.dtype(dtype))
    except TypeError:
        code = None
    if code is None:
        known = ", ".join(name for _, name in _TABLE.values())
        raise InvalidArgumentError(f"a tensor cannot hold {dtype!r}; use one of {known}")
    return code


def view(tensor: _native.Tensor) -> Array:
    """A read-only array on the tensor's own memory."""
    code, shape = tensor.layout()
    return np.ndarray(shape, from_code(code), tensor)  # type: ignore[arg-type]
