"""Functions and modules in other processes. They travel as WebAssembly, never as native code.

Stored pickles name `open_module`, the classes here, `Options`, `Packed` and `_results._make`. So
those keep their names and modules, and a new field needs a default on its class.
"""

import contextlib
import copy
import os
import threading
import weakref
from collections import OrderedDict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _dtypes, _native
from ._errors import Error
from ._model import Packed
from ._options import Options

if TYPE_CHECKING:
    from ._context import Context
    from ._function import Function
    from ._module import Module

# An engine sends the same function with each task, so the latest are kept, with their warm
# instances and bound tensors.
_KEPT = 8


@dataclass(frozen=True)
class Terms:
    """The settings of a context that follow its functions. Folders, workers and hooks do not."""

    limits: tuple[tuple[str, str], ...]
    threads: int | None
    deterministic: bool

    @classmethod
    def of(cls, context: "Context") -> "Terms":
        settings = context._settings
        return cls(settings.limits, settings.threads, settings.deterministic)


@dataclass(frozen=True)
class Recipe:
    code: bytes | str
    """A module's binary, or the name of a built-in one."""
    name: str
    bindings: tuple[tuple[str, Any], ...]
    model: Packed | None

    @classmethod
    def of(cls, function: "Function", codes: dict[int, bytes | str]) -> "Recipe":
        """`codes` makes callees of one module share its bytes, which pickle then writes once."""
        from ._function import Function

        def portable(value: Any) -> Any:
            if isinstance(value, Function):
                return cls.of(value, codes)
            return _dtypes.view(value) if isinstance(value, _native.Tensor) else value

        source = function._source
        if source is None:
            raise TypeError(f"`{function.__name__}` is a fallback operator, and cannot be pickled")
        if id(source) not in codes:
            codes[id(source)] = source if isinstance(source, str) else code_of(source)
        bindings = tuple((name, portable(value)) for name, value in function._bindings)
        return cls(codes[id(source)], function.__name__, bindings, Packed.of(function))

    def make(self, terms: Terms) -> "Function":
        module = open_module(terms, self.code)
        function = self.model.make(module) if self.model else module[self.name]
        for name, value in self.bindings:
            bound = value.make(terms) if isinstance(value, Recipe) else value
            function = function.bind(**{name: bound})
        return function


@dataclass(frozen=True)
class Parcel:
    """All that another process needs to call a function."""

    terms: Terms
    recipe: Recipe
    hash: str
    options: Options

    @classmethod
    def of(cls, function: "Function") -> "Parcel":
        terms, options = Terms.of(function._context), function._options.portable()
        return cls(terms, Recipe.of(function, {}), function.hash, options)

    def open(self) -> "Function":
        key, kept = (self.terms, self.hash), _process.functions
        with _process.lock:
            if key not in kept:
                kept[key] = self.recipe.make(self.terms)
            kept.move_to_end(key)
            function = copy.copy(kept[key])
            if len(kept) > _KEPT:
                kept.popitem(last=False)
        function._set_options(self.options)
        return function


def code_of(module: "Module") -> bytes | str:
    return module._builtin or module.binary


def open_module(terms: Terms, code: bytes | str) -> "Module":
    """Equal terms share a context, so that one function can take another's results."""
    from ._context import Context

    with _process.lock:
        context = _process.contexts.get(terms)
        if context is None:
            context = _process.contexts[terms] = Context(
                limits=dict(terms.limits), threads=terms.threads, deterministic=terms.deterministic
            )
            context._is_hidden = True
    if isinstance(code, str):
        return context.builtin(code)
    module = context._register(code)
    weakref.finalize(module, _remove, weakref.ref(context), module._native).atexit = False
    return module


def _remove(owner: "weakref.ref[Context]", module: _native.Module) -> None:
    context = owner()
    with contextlib.suppress(Error):
        if context is not None:
            context._wait(context._native.remove(module))


class _Process:
    def __init__(self) -> None:
        self.reset()
        os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.lock = threading.RLock()
        self.contexts: weakref.WeakValueDictionary[Terms, Context] = weakref.WeakValueDictionary()
        self.functions: OrderedDict[tuple[Terms, str], Function] = OrderedDict()


_process = _Process()
