"""Checks the values of attributes."""

import reprlib
from typing import Any

import numpy as np

from ._errors import InvalidArgumentError

_TYPES = {"bool": bool, "int": int, "float": float, "string": str}


def convert(name: str, value: Any, declared: str | None) -> Any:
    """`declared` is a type such as `ints`. A fallback operator declares none."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    is_list = isinstance(value, list | tuple | range)
    items = [i.item() if isinstance(i, np.generic) else i for i in value] if is_list else [value]
    if declared is None:
        fitting = (kind for kind in _TYPES.values() if all(_fits(item, kind) for item in items))
        kind = next(fitting, None)
    else:
        kind = _TYPES[declared.removesuffix("s")] if declared.endswith("s") == is_list else None
    if kind is None or not all(_fits(item, kind) for item in items):
        wanted = declared or "a number, a bool, a string or a list of one of those"
        shown = "that number" if isinstance(value, int) and value >> 128 else reprlib.repr(value)
        raise InvalidArgumentError(f"the attribute `{name}` takes {wanted}, not {shown}")
    return [kind(item) for item in items] if is_list else kind(value)


def _fits(item: object, kind: type) -> bool:
    if isinstance(item, str):
        return kind is str and (item.isascii() or item.encode(errors="replace").decode() == item)
    if isinstance(item, int) and kind is int:
        return -(2**63) <= item < 2**63
    if isinstance(item, int) and kind is float:
        return abs(item) <= 2**53
    return isinstance(item, kind)
