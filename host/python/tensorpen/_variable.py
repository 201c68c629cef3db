"""Variables: tensors that can change."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn, Self

from . import _dtypes, _values
from ._errors import Error
from ._handle import TensorHandle
from ._native import Tensor
from ._native import Variable as NativeVariable
from ._operand import Operand

if TYPE_CHECKING:
    from ._context import Context


def _in_place(apply: Callable[[Any, Any], Any]) -> Any:
    def update(variable: "Variable", value: Any) -> "Variable":
        variable.assign(apply(variable, value))
        return variable

    return update


class Variable(Operand):
    """A tensor that can change, with a fixed dtype and shape. Given as a tensor, it is read.

    Its methods take their turn with the calls that it is passed to. An async context does not wait
    for them, and reports a write that failed at `sync`.
    """

    __slots__ = ()
    _native: NativeVariable

    def __init__(self, context: "Context", native: NativeVariable) -> None:
        self._context = context
        self._native = native

    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each dimension."""
        return tuple(self._native.shape())

    @property
    def _code(self) -> int:
        return self._native.dtype()

    def read(self) -> TensorHandle:
        """A snapshot, which later writes do not change."""
        return TensorHandle(self._context, self._context._wait(self._native.read()))

    def _fetch(self) -> Tensor:
        return self.read()._fetch()

    def assign(self, value: Any) -> None:
        """Replaces the value by one of the same dtype and shape."""
        self._context._wait(self._native.assign(_input(value, "`value`", self._code)))

    def add(self, value: Any) -> None:
        """Adds a tensor of the same dtype and shape. Integers wrap."""
        self._context._wait(self._native.add(_input(value, "`value`", self._code)))

    def scatter_add(self, rows: Any, values: Any) -> None:
        """Adds `values[i]` to row `rows[i]`. The rows are int64, and may repeat."""
        rows = _input(rows, "`rows`", _dtypes.code_named("i64"))
        self._context._wait(self._native.scatter_add(rows, _input(values, "`values`", self._code)))

    # Otherwise `v += x` would leave the variable as it is, and make `v` a handle.
    def __iadd__(self, value: Any) -> Self:  # type: ignore[override]
        self.add(value)
        return self

    def __isub__(self, value: Any) -> Self:  # type: ignore[override]
        self.add(self._apply("Sub", self._context.tensor(0, self.dtype), value))
        return self

    # These read and then assign, so another thread's write can fall between.
    __imul__ = _in_place(operator.mul)
    __itruediv__ = _in_place(operator.truediv)
    __ifloordiv__ = _in_place(operator.floordiv)
    __imod__ = _in_place(operator.mod)
    __ipow__ = _in_place(operator.pow)
    __imatmul__ = _in_place(operator.matmul)
    __iand__ = _in_place(operator.and_)
    __ior__ = _in_place(operator.or_)
    __ixor__ = _in_place(operator.xor)
    __ilshift__ = _in_place(operator.lshift)
    __irshift__ = _in_place(operator.rshift)

    def __repr__(self) -> str:
        try:
            dtype = _dtypes.numpy_name(_dtypes.name_of(self._code))
            return f"Variable(shape={self.shape}, dtype={dtype}, device={self.device!r})"
        except Error as error:
            return f"Variable(<{type(error).__name__}>)"

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a variable lives in its context and cannot be pickled; pickle `variable.numpy()`, or "
            "use `Context.save_variables`"
        )


def _input(value: Any, what: str, code: int) -> Any:
    if isinstance(value, Operand):
        return value._native
    return _values.read_alone(value, what, _dtypes.from_code(code))
