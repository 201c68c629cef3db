"""What handles and variables have of NumPy's arrays. Each operator is a call of the context's."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _dtypes, _indexing, _values
from ._dtypes import Array
from ._errors import InvalidArgumentError
from ._native import Tensor

if TYPE_CHECKING:
    from ._context import Context
    from ._handle import TensorHandle

_Binary = Callable[["Operand", Any, Any], "TensorHandle"]
_Method = Callable[["Operand", Any], "TensorHandle"]


def _op(name: str, for_bool: str | None = None, **attrs: Any) -> _Binary:
    def apply(near: "Operand", a: Any, b: Any) -> "TensorHandle":
        return near._apply(for_bool if for_bool and near._kind == "b" else name, a, b, **attrs)

    return apply


def _true_divide(near: "Operand", a: Any, b: Any) -> "TensorHandle":
    if near._kind != "f":
        # As in NumPy, whole numbers divide as float64.
        a, b = (x.astype(np.float64) if _is_whole(x) else x for x in (a, b))
    return near._apply("Div", a, b)


def _is_whole(value: Any) -> bool:
    if isinstance(value, Operand):
        return value._kind != "f"
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biu"


def _floor_divide(near: "Operand", a: Any, b: Any) -> "TensorHandle":
    quotient, rest = near._apply("Div", a, b), near._apply("Mod", a, b, fmod=1)
    if near._kind == "f":
        # The rounded quotient may have reached the next whole number, as that of 1 and 0.1 does.
        exact = near._apply("Round", near._apply("Div", near._apply("Sub", a, rest), b))
        quotient = near._apply("Where", near._apply("IsInf", quotient), quotient, exact)
    was_cut_upward = rest != near._apply("Mod", a, b)
    return quotient - near._apply("Cast", was_cut_upward, to=near._code)


def _power(near: "Operand", a: Any, b: Any) -> "TensorHandle":
    # Pow takes two dtypes, so a number would not follow the tensor's by itself.
    def typed(value: Any, name: str) -> Any:
        if isinstance(value, Operand):
            return value
        return _values.read_alone(value, name, _dtypes.from_code(near._code))[1]

    a, b = typed(a, "the base"), typed(b, "the exponent")
    if a.dtype != b.dtype:
        message = f"the exponent is {b.dtype}; give it as `.astype({a.dtype.name!r})`"
        raise InvalidArgumentError(message)
    return near._apply("Pow", a, b)


def _forward(apply: _Binary) -> _Method:
    return lambda self, other: apply(self, self, other)


def _both_ways(apply: _Binary) -> tuple[_Method, _Method]:
    return _forward(apply), lambda self, other: apply(self, other, self)


def _is_foreign(value: object) -> bool:
    return not (isinstance(value, int | float | list | tuple) or hasattr(value, "__array__"))


class Operand(ABC):
    __slots__ = ("__weakref__", "_context", "_native")
    _context: "Context"
    _native: Any

    # NumPy's operators then defer to ours. Its functions convert us, and run outside the sandbox.
    __array_priority__ = 100.0

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The size of each dimension."""

    @property
    @abstractmethod
    def _code(self) -> int: ...

    @abstractmethod
    def _fetch(self) -> Tensor: ...

    def numpy(self) -> Array:
        """Waits for the elements, and gives them as a read-only array. Local ones are shared."""
        return _dtypes.view(self._fetch())

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return _dtypes.from_code(self._code)

    @property
    def device(self) -> str:
        """The full name of the device that holds it."""
        name: str = self._native.device()
        return name

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes in the elements."""
        return self.size * self.dtype.itemsize

    @property
    def T(self) -> "TensorHandle":
        """The tensor with its axes reversed."""
        return self._apply("Transpose", self)

    @property
    def _kind(self) -> str:
        return _dtypes.name_of(self._code).replace("bf", "f")[0]

    def _apply(self, op: str, /, *operands: Any, **attrs: Any) -> "TensorHandle":
        """Runs an operator where this tensor is, unless a scope says otherwise."""
        result: TensorHandle = self._context.op(op)._run(operands, attrs, self)
        return result

    def astype(self, dtype: DTypeLike) -> "TensorHandle":
        """The elements converted. Floats saturate as integers, and NaN becomes 0."""
        return self._apply("Cast", self, to=_dtypes.checked_code(dtype))

    def reshape(self, *shape: int | Sequence[int]) -> "TensorHandle":
        """The same elements in another shape, in which one size may be -1."""
        sizes = np.array([operator.index(size) for size in np.ravel(shape)], np.int64)
        return self._apply("Reshape", self, sizes, allowzero=1)

    def item(self) -> Any:
        """Its only element, as one of Python's numbers."""
        return self.numpy().item()

    def tolist(self) -> Any:
        """The elements, as nested lists of Python's numbers."""
        return self.numpy().tolist()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        # Before version 1 there is no mark for read-only memory.
        if copy is None and (max_version is None or max_version[0] < 1):
            copy = True
        export = self.numpy().__dlpack__
        return export(stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)  # The CPU.

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __index__(self) -> int:
        return operator.index(self.numpy())

    def __format__(self, spec: str) -> str:
        return format(self.numpy(), spec) if spec else str(self)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor of rank 0 has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["TensorHandle"]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return value in self.numpy()

    def __getitem__(self, index: Any) -> "TensorHandle":
        return _indexing.take(self, index)

    def __neg__(self) -> "TensorHandle":
        return self._apply("Neg", self)

    def __pos__(self) -> "TensorHandle":
        return self._apply("Identity", self)

    def __abs__(self) -> "TensorHandle":
        return self._apply("Abs", self)

    def __invert__(self) -> "TensorHandle":
        return self._apply("Not" if self._kind == "b" else "BitwiseNot", self)

    def __eq__(self, other: object) -> "TensorHandle":  # type: ignore[override]
        return NotImplemented if _is_foreign(other) else self._apply("Equal", self, other)

    def __ne__(self, other: object) -> "TensorHandle":  # type: ignore[override]
        return NotImplemented if _is_foreign(other) else ~self._apply("Equal", self, other)

    # By identity, as `asyncio.gather` needs.
    __hash__ = object.__hash__
    __lt__ = _forward(_op("Less"))
    __le__ = _forward(_op("LessOrEqual"))
    __gt__ = _forward(_op("Greater"))
    __ge__ = _forward(_op("GreaterOrEqual"))
    __add__, __radd__ = _both_ways(_op("Add"))
    __sub__, __rsub__ = _both_ways(_op("Sub"))
    __mul__, __rmul__ = _both_ways(_op("Mul"))
    __mod__, __rmod__ = _both_ways(_op("Mod"))
    __matmul__, __rmatmul__ = _both_ways(_op("MatMul"))
    __truediv__, __rtruediv__ = _both_ways(_true_divide)
    __floordiv__, __rfloordiv__ = _both_ways(_floor_divide)
    __pow__, __rpow__ = _both_ways(_power)
    __and__, __rand__ = _both_ways(_op("BitwiseAnd", "And"))
    __or__, __ror__ = _both_ways(_op("BitwiseOr", "Or"))
    __xor__, __rxor__ = _both_ways(_op("BitwiseXor", "Xor"))
    __lshift__, __rlshift__ = _both_ways(_op("BitShift", direction="LEFT"))
    __rshift__, __rrshift__ = _both_ways(_op("BitShift", direction="RIGHT"))
