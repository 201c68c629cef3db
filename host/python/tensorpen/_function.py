"""Functions, and the calls that were started of them."""

import contextlib
import copy
import functools
import inspect
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from . import _attrs, _native, _pickling, _placement, _results, _settings, _signature
from ._arguments import Binder, items_of, plain_inputs
from ._errors import Error, InvalidArgumentError
from ._handle import TensorHandle
from ._operand import Operand
from ._options import Options
from ._placement import scopes
from ._records import CallRecord, Part
from ._settings import Amount
from ._values import Data

if TYPE_CHECKING:
    from ._context import Context
    from ._module import Module

T = TypeVar("T")


class Function:
    """A function of a module, or an operator, with what was bound to it and its options.

    Call it with handles, variables, arrays, lists or scalars, by position or by name, and with
    attributes by name. One result comes as a handle, and several as a named tuple.
    """

    def __init__(
        self,
        context: "Context",
        native: _native.Function,
        source: "Module | str | None",
        bindings: Sequence[tuple[str, Any]] = (),
    ) -> None:
        """`source` is its module, the name of a built-in one, or `None` for a fallback operator."""
        self._context, self._native = context, native
        self._source, self._bindings = source, tuple(bindings)
        self._instantiation: _native.Instantiation | None = None
        self.signature = _signature.from_fields(native.signature())
        """What it takes and returns, as declared."""
        self.hash = native.hash()
        """The hash of its module, its name and what was bound to it."""
        self.handler = native.handler()
        """For an operator: `registered`, `builtin` or `fallback`."""
        self.__name__ = self.__qualname__ = self.signature.name
        self.__doc__ = f"{self.signature}\n\n{self.signature.doc}".strip()
        bound = {n: v.layout()[0] if isinstance(v, _native.Tensor) else None for n, v in bindings}
        self._binder = Binder(self.signature, bound, takes_any_attr=source is None)
        self._set_options(Options())

    def _set_options(self, options: Options) -> None:
        self._options, self._native_options = options, options.to_native()
        results = self.signature.results
        self._gives_one = len(results) == 1 and not results[0].is_list and not options.numpy

    @functools.cached_property
    def __signature__(self) -> inspect.Signature:
        return _signature.for_inspect(self.signature, dict(self._bindings))

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._run(args, kwargs, None)

    def _run(self, args: Sequence[Any], kwargs: Mapping[str, Any], near: Operand | None) -> Any:
        handles = self._submit(self._native.run, args, kwargs, near)
        if self._gives_one:
            return TensorHandle(self._context, handles[0])
        return self._pack(handles)

    def _submit(
        self,
        submit: Callable[..., T | _native.Pending[T]],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        near: Operand | None,
    ) -> T:
        context, names, attrs = self._context, None, None
        inputs = None if kwargs else plain_inputs(args)
        if inputs is None:
            inputs, names, attrs = self._binder.arrange(args, kwargs)
        device = policy = None
        if context._has_choice or self._options.device or scopes.get():
            device, policy = self._place(near), _placement.current(context).policy
        details = (names, attrs, device, policy) if names or attrs or device or policy else None
        try:
            return context._wait(submit(inputs, self._native_options, details))
        except InvalidArgumentError as error:
            self._binder.explain(error, args, kwargs)
            raise

    def _place(self, near: Operand | None = None) -> str | None:
        context, asked = self._context, self._options.device
        if _placement.current(context).device is None:
            if near is not None:
                return near.device
            if self._source is None:
                # The context's default may be a worker, and the fallback is here.
                return asked
        return _placement.choose(context, asked)

    def _values(self, natives: list[_native.Handle]) -> list[Any]:
        handles = [TensorHandle(self._context, native) for native in natives]
        return _results.by_result(self.signature, handles, self._options.numpy)

    def _pack(self, natives: list[_native.Handle]) -> Any:
        values = self._values(natives)
        if self._source is not None:
            return _results.pack(self.signature, values)
        # A fallback operator declares nothing, so its results go by their number.
        return values[0][0] if len(values[0]) == 1 else tuple(values[0])

    def start(self, /, *args: Any, **kwargs: Any) -> "Call":
        """Queues a call and returns at once, in any context. A full queue raises `BusyError`."""
        return Call(self, self._submit(self._native.start, args, kwargs, None))

    def prepare(self) -> None:
        """Calls nothing, and returns when the next call on its device will be warm."""
        self._context._wait(self._native.prepare(self._native_options, self._place() or ""))

    def parts(self) -> list[Part]:
        """What a worker needs to run it: itself, its callees, their modules and bound tensors."""
        return [Part(kind=k, hash=h, name=n, size=s) for k, h, n, s in self._native.parts()]

    def options(
        self,
        *,
        device: str | None = None,
        timeout: Amount | None = None,
        cpu_time: Amount | None = None,
        memory: Amount | None = None,
        threads: int | None = None,
        fresh: bool | None = None,
        labels: Mapping[str, str] | None = None,
        numpy: bool | None = None,
    ) -> "Function":
        """This function with other options. Those that are left out stay as they are.

        Times are seconds or text such as `"500ms"`; `memory` is bytes or text such as `"64MiB"`.
        They and `threads` only lower the context's limits. `fresh` gives each call a new instance.
        `labels` are added to its records. `numpy` gives results as arrays, `str` and `bytes`.
        """
        old, changed = self._options, copy.copy(self)
        limits = _settings.limits({"timeout": timeout, "cpu_time": cpu_time, "memory": memory})
        options = Options(
            old.device if device is None else _placement.checked(device),
            tuple(dict(old.limits + limits).items()),
            old.threads if threads is None else _settings.count("threads", threads),
            old.fresh if fresh is None else bool(fresh),
            tuple(dict(old.labels + _settings.labels(labels or {})).items()),
            old.numpy if numpy is None else bool(numpy),
        )
        changed._set_options(options)
        return changed

    def bind(self, /, **values: Any) -> "Function":
        """This function with parameters, attributes or callees filled in.

        The new function's hash covers them, and they ship and pickle with it. A variable is
        bound as the value that it has now.
        """
        bindings, tensors = self._sort(values)
        params, data = [param for param, _ in tensors], self._binder.convert(tensors)
        bindings += [(param.name, _local(value)) for param, value in zip(params, data, strict=True)]
        native = self._native
        try:
            for name, value in bindings:
                bound = value._native if isinstance(value, Function) else value
                native = self._context._wait(native.bind(name, bound))
        except InvalidArgumentError as error:
            self._binder.advise(error, params, data)
            raise
        return self._derive(native, [*self._bindings, *bindings], self._options)

    def _sort(
        self, values: Mapping[str, Any]
    ) -> tuple[list[tuple[str, Any]], list[tuple[_signature.Param, Any]]]:
        """The callees and attributes among them, and the tensors."""
        binder, others, tensors = self._binder, [], []
        for key, value in values.items():
            name = binder.real_name(key)
            if isinstance(value, Function):
                others.append((name, value))
            elif name in binder.params:
                tensors += [(binder.params[name], v) for v in items_of(binder.params[name], value)]
            elif name in binder.attrs:
                others.append((name, _attrs.convert(name, value, binder.attrs[name].type)))
            elif name in self.signature.callees:
                raise InvalidArgumentError(f"`{name}` is a callee, so bind a function to it")
            else:
                known = ", ".join([*binder.params, *binder.attrs, *self.signature.callees])
                message = f"`{self.__name__}` has no {name!r} to bind; it has: {known or 'none'}"
                raise InvalidArgumentError(message)
        return others, tensors

    def _derive(
        self, native: _native.Function, bindings: Sequence[tuple[str, Any]], options: Options
    ) -> "Function":
        derived = Function(self._context, native, self._source, bindings)
        derived._set_options(options)
        return derived

    def __repr__(self) -> str:
        bound = ", ".join(dict(self._bindings))
        return f"<Function {self.signature}{f', bound: {bound}' if bound else ''}>"

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickling.Parcel.open, (_pickling.Parcel.of(self),)

    def __dask_tokenize__(self) -> tuple[str, ...]:
        return "tensorpen", self.hash, repr(self._options), repr(_pickling.Terms.of(self._context))


def _local(value: Operand | Data) -> _native.Tensor:
    return value._fetch() if isinstance(value, Operand) else _native.Tensor(value)


class Call:
    """A call that `Function.start` made. Awaiting it gives what `result` does.

    Dropping it does not cancel the call. An interrupted or cancelled wait for it does.
    """

    def __init__(self, function: Function, native: _native.Call) -> None:
        self._function, self._native = function, native

    def result(self) -> Any:
        """Waits, and gives what calling the function gives, or raises its error."""
        with self._cancel_if_interrupted():
            natives = self._function._context._wait(self._native.results())
        return self._function._pack(natives)

    def __await__(self) -> Generator[Any, None, Any]:
        courier = self._function._context._courier
        with self._cancel_if_interrupted():
            natives = yield from courier.wait_async(self._native.results()).__await__()
        return self._function._pack(natives)

    def record(self) -> CallRecord:
        """Waits, and gives the call's record, whether it failed or not."""
        with contextlib.suppress(Error), self._cancel_if_interrupted():
            self._function._context._wait(self._native.results())
        return CallRecord(**self._native.record())

    def cancel(self) -> None:
        """Stops the call, whether it is queued, compiling or running, unless it has ended."""
        self._native.cancel()

    @contextlib.contextmanager
    def _cancel_if_interrupted(self) -> Iterator[None]:
        try:
            yield
        except Error:
            raise
        except BaseException:
            self.cancel()
            raise
