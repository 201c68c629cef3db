"""Contexts."""

import os
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal, NoReturn, Self

from numpy.typing import DTypeLike

from . import _command, _fallback, _model, _native, _placement, _settings, _values
from ._errors import InvalidArgumentError, NotFoundError
from ._function import Function
from ._handle import TensorHandle
from ._module import Module, Operators
from ._records import CallRecord, Transfer
from ._settings import Amount, CopyPolicy, Jobs, Path, Settings, Tls
from ._variable import Variable
from ._waiting import Courier


class Context:
    """Devices, the functions that can run on them, and the tensors that they hold.

    Nothing of one context shows to another. Threads can share it. Closing it cancels its calls, as
    does the interpreter's exit; after that, its handles and functions raise `ClosedError`.

    Args:
        cluster: The addresses of running workers, by job. A list is the job `worker`.
        token: What the workers know this client by. The default is `TENSORPEN_TOKEN`.
        tls: How to speak TLS to them.
        device: Where calls run and tensors go by default, in place of the first local device.
        devices: The number of local devices, which share the cores and the memory.
        threads: The threads of one call. The default is the cores.
        limits: Limits by name, such as `{"timeout": 2.0, "memory": "64MiB"}`.
        asynchronous: Whether calls give pending handles at once.
        copy_policy: What a call does with a handle that is on another device.
        soft_placement: Whether a request that no device matches may take another of the same task.
        deterministic: Gives equal bits for any thread count and processor, at a cost in speed.
        native_matmul: Whether local guests may have the host multiply their `f32` matrices, which
            is faster but outside the sandbox. `deterministic` turns it off.
        dirs: Folders that local guests may read.
        writable_dirs: Folders that local guests may read and write.
        cache_dir: Where compiled code is kept, or `False` for nowhere.
        copy_tensors: Whether large tensors are always copied into and out of the sandbox.
        fallback: Runs the operators that are neither registered nor built in.
        on_record: Is given the record of every call, by a thread that waits for this context.
        on_transfer: Is likewise given the progress of uploads and downloads.
        trace: Whether to keep a timeline for `save_trace`.
    """

    def __init__(
        self,
        *,
        cluster: Jobs | Sequence[str] | None = None,
        token: str | None = None,
        tls: Tls | None = None,
        device: str | None = None,
        devices: int = 1,
        threads: int | None = None,
        limits: Mapping[str, Amount] | None = None,
        asynchronous: bool = False,
        copy_policy: CopyPolicy = "silent",
        soft_placement: bool = False,
        deterministic: bool = False,
        native_matmul: bool = False,
        dirs: Path | Iterable[Path] = (),
        writable_dirs: Path | Iterable[Path] = (),
        cache_dir: Path | Literal[False] | None = None,
        copy_tensors: bool = False,
        fallback: _fallback.Handler | None = None,
        on_record: Callable[[CallRecord], object] | None = None,
        on_transfer: Callable[[Transfer], object] | None = None,
        trace: bool = False,
    ) -> None:
        hooks = {"fallback": fallback, "on_record": on_record, "on_transfer": on_transfer}
        for name, hook in hooks.items():
            if hook is not None and not callable(hook):
                raise InvalidArgumentError(f"`{name}` takes a callable, not {hook!r}")
        self._settings = Settings(
            cluster=_settings.jobs(cluster or {}),
            devices=_settings.count("devices", devices),
            threads=None if threads is None else _settings.count("threads", threads),
            limits=_settings.limits(limits or {}),
            asynchronous=bool(asynchronous),
            copy_policy=_settings.copy_policy(copy_policy),
            soft_placement=bool(soft_placement),
            deterministic=bool(deterministic),
            native_matmul=bool(native_matmul),
            copy_tensors=bool(copy_tensors),
            dirs=_settings.folders(dirs),
            writable_dirs=_settings.folders(writable_dirs),
            cache=cache_dir is not False,
            cache_dir=os.fspath(cache_dir) if cache_dir else None,
            trace=bool(trace),
            token=token,
            tls=tls,
            compiler=_command.find(),
        )
        self._device = None if device is None else _placement.checked(device)
        # Whether a call that names no device can run anywhere but on the first.
        self._has_choice = bool(cluster or device or devices > 1)
        # Whether it is the context of unpickled functions, which no user holds.
        self._is_hidden = False
        self._modules: list[Module] = []
        self._ops: dict[str, Function] = {}
        self._registered: dict[str, Function] = {}
        self._courier = Courier(on_record, on_transfer)
        self._wait = self._courier.wait

        inbox, mailbox = None if fallback is None else _native.Inbox(), self._courier.mailbox
        opening = _native.Context.open(
            self._settings, mailbox, on_record is not None, on_transfer is not None, inbox
        )
        self._native: _native.Context = self._wait(opening)
        self._close = weakref.finalize(self, _close, self._native, self._courier, inbox)
        if inbox is not None and fallback is not None:
            _fallback.serve(inbox, fallback)

    def close(self) -> None:
        """Cancels its calls, and waits for them. Arrays that it gave stay valid."""
        self._close()
        for held in (self._modules, self._ops, self._registered):
            held.clear()

    def __enter__(self) -> Self:
        self._native.check_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def devices(self) -> list[str]:
        """The full names of its devices, local ones first."""
        return self._native.devices()

    @property
    def limits(self) -> dict[str, str]:
        """Every limit, in the form that the keyword takes."""
        return dict(line.split(" = ", 1) for line in self._native.limits().splitlines())

    @property
    def memory_used(self) -> int:
        """The bytes that count against its `memory_budget` now, in this process."""
        return self._native.memory_used()

    def join(self, task: str, address: str) -> None:
        """Adds the worker at `host:port`, as a task such as `/job:worker/task:3`."""
        self._has_choice = True
        self._wait(self._native.join(task, address))

    def leave(self, task: str) -> None:
        """Takes a worker out. Its calls, handles and variables raise `ContextExpiredError`."""
        self._wait(self._native.leave(task))

    def device(self, name: str) -> AbstractContextManager[None]:
        """A scope in which this thread or task calls, and puts tensors, on the device.

        The name may be partial, and is completed from the scope around it.
        """
        self._native.check_open()
        device = _placement.choose(self, _placement.checked(name))
        return _placement.entered(self, _placement.current(self)._replace(device=device))

    def copy_policy(self, policy: CopyPolicy) -> AbstractContextManager[None]:
        """A scope in which this thread or task calls under another copy policy."""
        scope = _placement.current(self)._replace(policy=_settings.copy_policy(policy))
        return _placement.entered(self, scope)

    def register(self, module: Path | bytes | bytearray | memoryview) -> Module:
        """Checks a module, from a path or from its bytes, in the binary or the text format.

        It is compiled at the first call on a device. Registering the same module again only counts.
        """
        registered = self._register(module)
        self._modules.append(registered)
        return registered

    def _register(self, module: Path | bytes | bytearray | memoryview) -> Module:
        if isinstance(module, bytes | bytearray | memoryview):
            return Module(self, self._wait(self._native.register(bytes(module))), None)
        if not isinstance(module, str | os.PathLike) or "(module" in str(module):
            raise InvalidArgumentError("`register` takes a path, or bytes such as `text.encode()`")
        return Module(self, self._wait(self._native.register_file(module)), None)

    def load(
        self,
        model: Path | bytes | bytearray | memoryview,
        *,
        external_data: Mapping[str, bytes | bytearray | memoryview] | None = None,
    ) -> Function:
        """An ONNX model, from a path or from its bytes, as a function of its own inputs.

        It is parsed in a sandbox. A file's external data is read from its folder; with bytes, give
        that by location. Operators that are not built in are taken from those registered now.
        """
        return _model.load(self, model, external_data or {})

    def remove(self, module: Module) -> None:
        """Undoes one `register`. After the last, calls in flight finish and later ones fail."""
        self._wait(self._native.remove(module._native))
        self._modules.remove(next(held for held in self._modules if held.hash == module.hash))

    def builtin(self, name: str) -> Module:
        """A module that comes with tensorpen: `ops` or `examples`."""
        return Module(self, self._wait(self._native.builtin(name)), name)

    def function(self, name: str) -> Function:
        """The function of this name in the latest module that has one."""
        self._native.check_open()
        for module in self._modules[::-1]:
            if name in module:
                return module[name]
        known = ", ".join(sorted({name for module in self._modules for name in module}))
        raise NotFoundError(f"no function {name!r} is registered; there are: {known or 'none'}")

    @property
    def ops(self) -> Operators:
        """Its operators, as in `ctx.ops.Softmax(x, axis=-1)`."""
        return Operators(self)

    def op(self, name: str) -> Function:
        """The operator of this name: a registered one, else a built-in one, else the fallback."""
        function = self._ops.get(name)
        if function is None:
            native, own = self._wait(self._native.op(name)), self._registered.get(name)
            if own is not None:
                function = own._derive(native, own._bindings, own._options)
            else:
                function = Function(self, native, "ops" if native.handler() == "builtin" else None)
            self._ops[name] = function
        return function

    def register_op(self, name: str, function: Function) -> None:
        """Makes a function the operator of this name, ahead of any built-in one."""
        if not isinstance(function, Function):
            raise InvalidArgumentError(
                "an operator is a `Function`; Python code goes to `fallback`"
            )
        self._native.register_op(name, function._native)
        self._registered[name] = function
        self._ops.pop(name, None)

    def remove_op(self, name: str) -> None:
        """Undoes `register_op`."""
        self._native.remove_op(name)
        self._registered.pop(name, None)
        self._ops.pop(name, None)

    def instantiate(self, function: Function, /, **attrs: Any) -> Function:
        """Binds attributes, fixes the device, and makes the function warm there. It is counted."""
        device = function._place() or ""
        fixed = function.bind(**attrs).options(device=device or self.devices[0])
        fixed._instantiation = self._wait(self._native.instantiate(fixed._native, device))
        return fixed

    def release(self, function: Function) -> None:
        """Undoes one `instantiate`. The last frees the instances that hold what was bound."""
        if function._instantiation is None:
            raise InvalidArgumentError("`release` takes a function that `instantiate` gave")
        self._wait(self._native.release(function._instantiation))

    def tensor(
        self, value: Any, dtype: DTypeLike | None = None, *, device: str | None = None
    ) -> TensorHandle:
        """A handle of a copy of an array, a list or a scalar.

        Python's numbers become `dtype`, or else float32, int64 or bool. An array keeps its own.
        """
        data, name = _data(value, dtype), _placement.choose(self, device)
        return TensorHandle(self, self._wait(self._native.tensor(data, name)))

    def variable(
        self, value: Any, dtype: DTypeLike | None = None, *, device: str | None = None
    ) -> Variable:
        """A variable with this first value, which is read as by `tensor`."""
        data, name = _data(value, dtype), _placement.choose(self, device)
        return Variable(self, self._wait(self._native.variable(data, name or "")))

    def save_variables(self, path: Path, variables: Mapping[str, Variable]) -> None:
        """Writes them, as they are after the calls so far, to a `.safetensors` or `.npz` file."""
        self._wait(self._native.save_variables(path, _named(variables)))

    def restore_variables(self, path: Path, variables: Mapping[str, Variable]) -> None:
        """Assigns each the tensor of its name in the file, or none if one does not fit."""
        self._wait(self._native.restore_variables(path, _named(variables)))

    def sync(self) -> None:
        """Waits for all calls. It raises the first error that nobody has read since the last."""
        self._wait(self._native.sync())

    async def sync_async(self) -> None:
        """As `sync`, without blocking the event loop."""
        await self._courier.wait_async(self._native.sync())

    def save_trace(self, path: Path) -> None:
        """Writes the timeline of a context with `trace=True`, which Perfetto opens."""
        self._wait(self._native.save_trace(path))

    def __repr__(self) -> str:
        return f"<Context, {'open' if self._close.alive else 'closed'}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a context cannot be pickled; pickle its functions, which need none")


def _close(native: _native.Context, courier: Courier, inbox: _native.Inbox | None) -> None:
    if inbox is not None:
        inbox.close()
    courier.wait(native.close())


def _data(value: Any, dtype: DTypeLike | None) -> _values.Data:
    if isinstance(value, str | bytes) and dtype is None:
        return _values.of_bytes(value, "the value")
    return _values.read_alone(value, "the value", dtype)


def _named(variables: Mapping[str, Variable]) -> list[tuple[str, _native.Variable]]:
    for name, variable in variables.items():
        if not isinstance(variable, Variable):
            raise InvalidArgumentError(f"{name!r} is no variable; `write_tensors` writes tensors")
    return [(name, variable._native) for name, variable in variables.items()]
