"""Writes the model of one operator that a work of `runtimes.rs` describes.

Usage: python operator_model.py WORK
"""

import json
import math
import sys
from typing import Any

import numpy as np


def values(spec: dict[str, Any]) -> np.ndarray:
    index = np.arange(math.prod(spec["shape"])).reshape(spec["shape"])
    if spec["ramp"]:
        return spec["ramp"][0] + index * spec["ramp"][1]
    return (index * 37 % 251 / 125 - 1).astype(np.float32)


def main() -> None:
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    work = json.loads(sys.argv[1])
    first, *others = work["inputs"]
    attrs = {"pads": [1] * 4} if work["op"] == "Conv" else {}
    # The further inputs are weights, so that the runtime may pack them once.
    graph = helper.make_graph(
        [helper.make_node(work["op"], [spec["name"] for spec in work["inputs"]], ["Y"], **attrs)],
        work["op"],
        [helper.make_tensor_value_info(first["name"], TensorProto.FLOAT, first["shape"])],
        [helper.make_tensor_value_info("Y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(values(spec), spec["name"]) for spec in others],
    )
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), work["model"])


if __name__ == "__main__":
    main()
