"""Cases whose results come from onnxruntime, where ONNX's evaluator is slow or incomplete."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when the library loads.

import numpy as np
import onnxruntime
from onnx import helper
from ops_data import Case, is_float


def peer_case(op: str, inputs: list, attrs: dict, outputs: int = 1, scale: float = 20) -> Case:
    """It computes in f32, so the first case of an operator should not be one of these."""

    def run(*given: np.ndarray | None) -> tuple:
        names = ["" if x is None else f"x{index}" for index, x in enumerate(given)]
        feeds = {
            name: np.array(x, "f4" if is_float(x.dtype) else x.dtype, order="C")
            for name, x in zip(names, given, strict=True)
            if x is not None
        }
        results = [f"y{index}" for index in range(outputs)]
        graph = helper.make_graph(
            [helper.make_node(op, names, results, **attrs)],
            op,
            [
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), None)
                for name, x in feeds.items()
            ],
            [helper.make_empty_tensor_value_info(name) for name in results],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        return tuple(session.run(None, feeds))

    return Case(op, inputs, attrs, scale, numpy=run)
