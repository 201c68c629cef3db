"""Modules, and the operators of a context."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from . import _native, _pickling
from ._errors import NotFoundError
from ._function import Function

if TYPE_CHECKING:
    from ._context import Context


class Module:
    """A WebAssembly module that is registered with a context. `module[name]` is a function."""

    def __init__(self, context: "Context", native: _native.Module, builtin: str | None) -> None:
        self._context, self._native, self._builtin = context, native, builtin
        self.hash = native.hash()
        """The SHA-256 hash of the binary."""

    @property
    def binary(self) -> bytes:
        """The module in the binary format."""
        return self._native.binary()

    @property
    def imports(self) -> list[tuple[str, str]]:
        """The module and the name of each import."""
        return self._native.imports()

    def keys(self) -> list[str]:
        """The names of its functions."""
        return self._native.names()

    def __getitem__(self, name: str) -> Function:
        self._context._native.check_open()
        return Function(self._context, self._native.function(name), self)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.keys())

    def __repr__(self) -> str:
        return f"<Module {self.hash[:12]}>"

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.open_module, (_pickling.Terms.of(self._context), _pickling.code_of(self))


class _NoSuchOperator(NotFoundError, AttributeError):
    pass


class Operators:
    """`ctx.ops.Name` is `ctx.op("Name")`."""

    __slots__ = ("_context",)

    def __init__(self, context: "Context") -> None:
        self._context = context

    def __getattr__(self, name: str) -> Function:
        # Notebooks and debuggers probe for such names, and a fallback would claim them all.
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self._context.op(name)
        except NotFoundError as error:
            raise _NoSuchOperator(error.message) from None

    def __dir__(self) -> list[str]:
        return [*{*self._context.builtin("ops"), *self._context._registered}]
