"""Writes small ONNX models to a folder. Usage: small_models.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

GRAPHS = {
    "scale": "(float[n] x) => (float[n] y) <float w = {10}> { y = Mul(x, w) }",
    "odd": """(float[n] "a=b:0", float[n] "in/1") => (float[n] "y 0")
        { "y 0" = Sub("a=b:0", "in/1") }""",
    "custom": "(float[n] x) => (float[n] y) { z = my.Twice(x)  y = my.Other(z) }",
    # Element (i, j) of the table is i + j.
    "table": "(float[n, 2048] x) => (float[n, 4096] y) { y = MatMul(x, table) }",
    "empty": """(float[n, 4] x) => (float[2, n, 2] y, float[n, 8] wide, float[n] most)
        <int64[3] shape = {2, 0, 2}, int64[1] one = {1}> {
        y = Reshape <allowzero = 1> (x, shape)
        wide = Concat <axis = 1> (x, x)
        most = ReduceMax <keepdims = 0> (x, one)
    }""",
    "endless": """(bool go) => (bool y) {
        y = Loop <body = b (int64 i, bool c, bool v) => (bool d, bool w)
            { d = Identity(c)  w = Not(v) }> ("", go, go)
    }""",
}

folder = Path(sys.argv[1])
for name, graph in GRAPHS.items():
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21, "my" : 1]> g {graph}')
    if name == "table":
        table = np.add.outer(np.arange(2048), np.arange(4096)).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(table, "table"))
    onnx.save(model, folder / f"{name}.onnx")
