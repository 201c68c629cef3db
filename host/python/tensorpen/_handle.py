"""Handles: tensors that a context holds."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from . import _dtypes, _placement
from ._dtypes import Array
from ._errors import Error
from ._native import Handle, Tensor
from ._operand import Operand

if TYPE_CHECKING:
    from ._context import Context

# `repr` fetches a tensor from a worker only up to this size.
_MAX_SHOWN = 1024


class TensorHandle(Operand):
    """A tensor on one of a context's devices. It never changes, and may still be being computed.

    It has NumPy's operators and indexing, which run in the sandbox on its device. Awaiting it gives
    what `numpy` does.
    """

    __slots__ = ()
    _native: Handle

    def __init__(self, context: "Context", native: Handle) -> None:
        self._context = context
        self._native = native

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each dimension. It waits for the tensor."""
        return tuple(self._context._wait(self._native.shape()))

    @property
    def _code(self) -> int:
        return self._context._wait(self._native.dtype())

    @property
    def is_ready(self) -> bool:
        """Whether the tensor or its error is there."""
        return self._native.is_ready()

    def _fetch(self) -> Tensor:
        return self._context._wait(self._native.fetch())

    def __await__(self) -> Generator[Any, None, Array]:
        fetching = self._context._courier.wait_async(self._native.fetch())
        return _dtypes.view((yield from fetching.__await__()))

    def __bytes__(self) -> bytes:
        return self.numpy().tobytes()

    def text(self) -> str:
        """A result that the function declares as text."""
        return bytes(self).decode()

    def copy_to(self, device: str) -> "TensorHandle":
        """The same tensor on another device. An async context does not wait for the copy."""
        name = _placement.choose(self._context, device) or ""
        return TensorHandle(self._context, self._context._wait(self._native.copy_to(name)))

    def __repr__(self) -> str:
        """It neither waits for a call, nor raises."""
        try:
            place = f"device={self.device!r}"
            if not self.is_ready:
                return f"TensorHandle(<pending>, {place})"
            shape, dtype = self.shape, _dtypes.numpy_name(_dtypes.name_of(self._code))
            values = "<not fetched>"
            if self.size <= _MAX_SHOWN or self.device.startswith(_placement.LOCAL):
                values = np.array2string(self.numpy(), separator=", ", prefix="TensorHandle(")
            return f"TensorHandle({values}, shape={shape}, dtype={dtype}, {place})"
        except Error as error:
            return f"TensorHandle(<{type(error).__name__}: {error.message.splitlines()[0]}>)"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce_ex__(self, protocol: Any) -> str | tuple[Any, ...]:
        if not self._context._is_hidden:
            raise TypeError(
                "a handle lives in its context and cannot be pickled; pickle `handle.numpy()`, "
                "or have the function give arrays with `.options(numpy=True)`"
            )
        # It came from an unpickled function, in a process that only works for another.
        return np.asarray, (self.numpy(),)
