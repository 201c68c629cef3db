"""What ONNX says that the built-in operators do.

ops.py cases FILE SIGNATURES  saves inputs and expected results in FILE, and prints the cases
ops.py spoilt FILE COUNT      does so for COUNT spoilt cases of each operator, which have no results
ops.py schemas NAME...        prints the newest definition of each operator
"""

import json
import sys
import warnings

import numpy as np
import onnx
import ops_axes
import ops_derived
import ops_elementwise
import ops_indexing
import ops_layers
import ops_products
import ops_quantized
import ops_refusals
import ops_signals
import safetensors.numpy
from onnx.reference import ReferenceEvaluator
from ops_data import DTYPES, is_float


def evaluate(case):
    """Works in f64, so that the expected value has no error of its own."""
    inputs = [x if x is None or not is_float(x.dtype) else x.astype("f8") for x in case.inputs]
    if case.numpy:
        results = case.numpy(*inputs)
        return list(results) if isinstance(results, tuple) else [results]
    names = ["" if x is None else f"x{index}" for index, x in enumerate(inputs)]
    outputs = [f"y{index}" for index in range(case.outputs)]
    node = onnx.helper.make_node(case.op, names, outputs, **case.attrs)
    feeds = {name: x for name, x in zip(names, inputs, strict=True) if name}
    return ReferenceEvaluator(node).run(None, feeds)


def expected(case):
    results = [np.asarray(result) for result in evaluate(case)]
    dtypes = case.dtypes or [
        case.inputs[0].dtype if is_float(y.dtype) else y.dtype for y in results
    ]
    return [result.astype(dtype) for result, dtype in zip(results, dtypes, strict=True)]


def written_cases():
    modules = [
        ops_elementwise,
        ops_axes,
        ops_indexing,
        ops_products,
        ops_layers,
        ops_quantized,
        ops_signals,
        ops_refusals,
    ]
    return [case for module in modules for group in module.GROUPS for case in group()]


def cases(path, signatures):
    written = written_cases()
    return saved(path, [*written, *ops_derived.other_dtypes(written, json.loads(signatures))], True)


def spoilt(path, count):
    return saved(path, ops_derived.spoilt(written_cases(), int(count)), False)


def saved(path, cases, with_results):
    tensors, listed = {}, []

    def save(array):
        if array is not None:
            tensors[str(len(tensors))] = np.array(array, order="C")
            return str(len(tensors) - 1)

    for case in cases:
        entry = {"op": case.op, "inputs": [save(x) for x in case.inputs], "attrs": case.attrs}
        if case.error:
            entry["error"] = case.error
        elif with_results:
            entry |= {"results": [save(y) for y in expected(case)], "scale": case.scale}
        listed.append(entry)
    safetensors.numpy.save_file(tensors, path)
    return listed


def type_text(dtype):
    code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return f"tensor({onnx.TensorProto.DataType.Name(code).lower()})"


def schema(name):
    definition = onnx.defs.get_schema(name)

    def value(param):
        dtypes = [name for name, dtype in DTYPES.items() if type_text(dtype) in param.types]
        return {"name": param.name, "option": param.option.name, "dtypes": dtypes}

    def attribute(attr):
        has_default = bool(attr.default_value.name)
        default = onnx.helper.get_attribute_value(attr.default_value) if has_default else None
        default = default.decode() if isinstance(default, bytes) else default
        if isinstance(default, list):
            default = [item.decode() if isinstance(item, bytes) else item for item in default]
        return {"type": attr.type.name.lower(), "default": default, "required": attr.required}

    return {
        "inputs": [value(param) for param in definition.inputs],
        "outputs": [value(param) for param in definition.outputs],
        "attrs": {key: attribute(attr) for key, attr in definition.attributes.items()},
    }


def schemas(*names):
    return [schema(name) for name in names]


if __name__ == "__main__":
    # Overflow, NaN and empty means are among the cases.
    warnings.simplefilter("ignore", RuntimeWarning)
    command, *arguments = sys.argv[1:]
    print(json.dumps({"cases": cases, "spoilt": spoilt, "schemas": schemas}[command](*arguments)))
