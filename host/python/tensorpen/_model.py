"""ONNX models: the function `run` of the module `onnx`, with what its loader made bound to it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _dtypes, _native, _values
from ._errors import InvalidArgumentError
from ._settings import Path

if TYPE_CHECKING:
    from ._context import Context
    from ._function import Function
    from ._module import Module

Bytes = bytes | bytearray | memoryview


def load(context: "Context", model: Path | Bytes, external: Mapping[str, Bytes]) -> "Function":
    from ._function import Function
    from ._module import Module

    if isinstance(model, Bytes):
        data = [(str(location), bytes(content)) for location, content in external.items()]
        loading = context._native.load_bytes(bytes(model), data)
    elif not isinstance(model, str | os.PathLike):
        raise InvalidArgumentError("`load` takes a path, or bytes as `SerializeToString` gives")
    elif external:
        raise InvalidArgumentError("a model's file finds its `external_data` in its own folder")
    else:
        loading = context._native.load(model)
    native = context._wait(loading)
    # A plan suits only the very module that made it, so pickles carry that.
    module = Module(context, context.builtin("onnx")._native, None)
    known, operators = context._registered, []
    for name in native.signature()["callees"]:
        registered = known.get(name) or known.get(name.rpartition(".")[2])
        operators.append((name, registered or context.op(name)))
    return Function(context, native, module, operators)


@dataclass(frozen=True)
class Packed:
    """A loaded model, as it is pickled."""

    interface: str
    plan: Any
    weights: Any

    @classmethod
    def of(cls, function: "Function") -> "Packed | None":
        parts = function._native.model_parts()
        return parts and cls(parts[0], _dtypes.view(parts[1]), _dtypes.view(parts[2]))

    def make(self, module: "Module") -> "Function":
        from ._function import Function

        context = module._context
        native = context._wait(module._native.function("run").bind("_interface", self.interface))
        for name, array in (("_plan", self.plan), ("_weights", self.weights)):
            tensor = _native.Tensor(_values.read_alone(array, "the model", None))
            native = context._wait(native.bind(name, tensor))
        return Function(context, native, module)
