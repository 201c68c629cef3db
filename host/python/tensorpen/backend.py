"""ONNX's backend interface, so that tools written for it run models in the sandbox.

It needs the `onnx` package: `pip install 'tensorpen[onnx]'`.
"""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, defs, helper, numpy_helper
from onnx.backend import base

from ._context import Context
from ._errors import InvalidFileError, UnsupportedError
from ._function import Function

__all__ = [
    "Backend",
    "PreparedModel",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]


class PreparedModel(base.BackendRep):
    """A loaded model."""

    def __init__(self, function: Function) -> None:
        self.function = function
        """The model as a function, with all that those can do."""

    def run(self, inputs: Any, **options: Any) -> tuple[Any, ...]:
        """Takes arrays in a list, by name in a mapping, or one alone.

        The options are those of `Function.options`. The results can be indexed by name too.
        """
        function = self.function.options(**options).options(numpy=True)
        if isinstance(inputs, Mapping):
            results = function(**{name: _array(value) for name, value in inputs.items()})
        else:
            listed = inputs if isinstance(inputs, list | tuple) else [inputs]
            results = function(*map(_array, listed))
        names = [result.name for result in function.signature.results]
        values = [results] if len(names) == 1 else results or []
        return _Outputs(names, values)


class _Outputs(tuple[Any, ...]):
    names: list[str]

    def __new__(cls, names: list[str], values: Sequence[Any]) -> "_Outputs":
        outputs = super().__new__(cls, values)
        outputs.names = names
        return outputs

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and key not in self.names:
            raise KeyError(key)
        return super().__getitem__(self.names.index(key) if isinstance(key, str) else key)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.names, list(self)


class Backend(base.Backend):
    """The module's functions are its methods. Each takes a `context`, or else shares one."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        """Only `CPU` is."""
        return device in ("CPU", "CPU:0")

    @classmethod
    def is_compatible(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether the model loads."""
        try:
            cls.prepare(model, device, **kwargs)
        except (InvalidFileError, UnsupportedError):
            return False
        return True

    @classmethod
    def prepare(cls, model: ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Loads the model. ONNX's checker is not run, since it would parse it in this process."""
        if not cls.supports_device(device):
            raise UnsupportedError(f"the device is {device!r}, and tensorpen has only 'CPU'")
        context = kwargs.get("context") or _shared_context(os.getpid())
        source = model.SerializeToString() if isinstance(model, ModelProto) else model
        return PreparedModel(context.load(source))

    @classmethod
    def run_model(
        cls, model: ModelProto, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        """Loads the model, and runs it once, with any options of `Function.options`."""
        options = {k: v for k, v in kwargs.items() if k not in ("context", "opset_version")}
        return cls.prepare(model, device, **kwargs).run(inputs, **options)

    @classmethod
    def run_node(
        cls,
        node: NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: object = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node, at the newest opset or at `opset_version`."""
        names = [name for name in node.input if name]
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(names, inputs, strict=True))
        arrays = {name: _array(value) for name, value in inputs.items()}
        params = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opsets = {node.domain: 1, "": kwargs.get("opset_version", defs.onnx_opset_version())}
        model = helper.make_model(
            helper.make_graph([node], node.op_type, params, results),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        )
        return cls.run_model(model, arrays, device, **kwargs)


def _array(value: Any) -> NDArray[Any]:
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


@functools.cache
def _shared_context(pid: int) -> Context:
    """A child of `fork` cannot use its parent's."""
    return Context()


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
