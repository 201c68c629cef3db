"""NumPy's indexing, as calls of Slice, Gather and Reshape."""

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from ._dtypes import Array

if TYPE_CHECKING:
    from ._handle import TensorHandle
    from ._operand import Operand

_BEFORE_FIRST = -(2**63)
_UNSUPPORTED = (
    "a handle takes integers, slices, `None`, `...` and one array of integers or one 1-D mask, "
    "which must stand next to the integers; for other indices, index `.numpy()`"
)


def take(tensor: "Operand", index: Any) -> "TensorHandle":
    items = [_plain(item) for item in (index if isinstance(index, tuple) else (index,))]
    _check_one_array(items)
    shape = tensor.shape
    # NumPy checks the index, on an array that takes no memory, and tells the result's shape.
    wanted = np.broadcast_to(np.empty((), np.dtype([])), shape)[tuple(items)].shape

    items = [item for item in items if item is not None]
    for at, item in enumerate(items):
        if item is Ellipsis:
            items[at : at + 1] = [slice(None)] * (len(shape) - len(items) + 1)
            break
    ranges, gather = [], None
    for axis, (item, size) in enumerate(zip(items, shape, strict=False)):
        if isinstance(item, np.ndarray):
            gather = axis, np.flatnonzero(item) if item.dtype == bool else item.astype(np.int64)
        else:
            taken = range(size)[item if isinstance(item, slice) else slice(item, item + 1 or None)]
            if taken != range(size):
                ranges.append((*_bounds(taken), axis))

    result: Any = tensor
    if ranges:
        starts, ends, steps, axes = np.array(ranges, np.int64).T.copy()
        result = tensor._apply("Slice", result, starts, ends, axes, steps)
    if gather is not None:
        result = tensor._apply("Gather", result, gather[1], axis=gather[0])
    is_shaped = ranges and gather is None and all(isinstance(item, slice) for item in items)
    if not is_shaped or len(wanted) != len(shape):
        result = tensor._apply("Reshape", result, np.array(wanted, np.int64), allowzero=1)
    handle: TensorHandle = result
    return handle


def _plain(item: Any) -> Any:
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    array: Array = np.asarray(item, np.int64 if isinstance(item, list) and not item else None)
    if array.dtype.kind not in "biu" or (array.dtype == bool and array.ndim != 1):
        raise IndexError(_UNSUPPORTED)
    return array if array.ndim else operator.index(array)


def _check_one_array(items: list[Any]) -> None:
    """NumPy broadcasts several arrays, and moves the axes of one that is apart from an integer."""
    arrays = sum(isinstance(item, np.ndarray) for item in items)
    places = [at for at, item in enumerate(items) if isinstance(item, int | np.ndarray)]
    if arrays > 1 or (arrays and places[-1] - places[0] >= len(places)):
        raise IndexError(_UNSUPPORTED)


def _bounds(taken: range) -> tuple[int, int, int]:
    if len(taken) < 2:
        return (taken[0], taken[0] + 1, 1) if taken else (0, 0, 1)
    return taken.start, taken.stop if taken.stop >= 0 else _BEFORE_FIRST, taken.step
