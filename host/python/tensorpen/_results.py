"""A call's results, in the form that its caller gets them."""

import collections
import functools
from typing import Any

from ._handle import TensorHandle
from ._signature import Param, Signature, spelled


def by_result(signature: Signature, handles: list[TensorHandle], as_numpy: bool) -> list[Any]:
    """One item for each declared result. That of a list is a list."""
    values: list[Any] = []
    for index, result in enumerate(signature.results):
        own: list[Any] = handles[index:] if result.is_list else [handles[index]]
        if as_numpy:
            own = [_fetch(result, handle) for handle in own]
        values.append(own if result.is_list else own[0])
    return values


def pack(signature: Signature, values: list[Any]) -> Any:
    if len(values) < 2:
        return values[0] if values else None
    return _make(tuple(result.name for result in signature.results), values)


def _fetch(result: Param, handle: TensorHandle) -> Any:
    if result.kind == "text":
        return handle.text()
    return bytes(handle) if result.kind == "bytes" else handle.numpy()


def _make(names: tuple[str, ...], values: list[Any]) -> Any:
    return _tuple_class(names)(*values)


@functools.lru_cache(maxsize=256)
def _tuple_class(names: tuple[str, ...]) -> Any:
    make: Any = collections.namedtuple
    made = make("Results", map(spelled, names), rename=True)
    # A model's names need not be Python's, so they serve as indices too.
    places = {name: place for place, name in enumerate(names)}
    made.__getitem__ = lambda self, key: tuple.__getitem__(
        self, places[key] if isinstance(key, str) else key
    )
    # No module has this class, so pickle could not find it.
    made.__reduce__ = lambda self: (_make, (names, list(self)))
    return made
