"""Writes the ONNX models that fuzzing starts from. Usage: fuzz_models.py FOLDER"""

import sys
from pathlib import Path

import onnx
from onnx import parser

# Each with its opset.
GRAPHS = [
    (
        13,
        """(float[1, 1, 4, 4] x) => (float[1, 4] y)
        <float[1, 1, 2, 2] w = {1, 2, 3, 4}, float[1] b = {1}> {
            c = Conv <pads = [1, 1, 0, 0], strides = [1, 1], dilations = [1, 1]> (x, w, b)
            n = BatchNormalization(c, b, b, b, b)
            r = Relu(n)
            p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (r)
            y = Flatten <axis = 1> (p)
        }""",
    ),
    (
        18,
        """(float[n, 2, 2] x) => (float[n, 2, 2] y)
        <float[2, 2] w = {1, 2, 3, 4}, float[2] g = {1, 1}, float d = {2}> {
            q = MatMul(x, w)  t = Transpose <perm = [0, 2, 1]> (x)  s = MatMul(q, t)
            e = Div(s, d)  p = Softmax <axis = -1> (e)  a = MatMul(p, x)
            y = LayerNormalization <epsilon = 0.001> (a, g, g)
        }""",
    ),
    (
        9,
        """(float[2, 3] x) => (float[a, b] y, float[c] z) {
            p = Pad <pads = [0, 1, 1, 0], mode = "edge"> (x)
            s = Slice <starts = [0], ends = [2], axes = [1]> (p)
            u = Unsqueeze <axes = [0]> (s)  r = ReduceSum <axes = [0], keepdims = 0> (u)
            y = Clip <max = 5.0> (r)
            v, i = TopK <k = 1> (y)  z = Squeeze <axes = [1]> (v)
        }""",
    ),
    (
        21,
        """(int64[2] i, float[3, 2] x) => (float16[a, b] y, int64[c] k)
        <int64[2] shape = {-1, 2}, int64[2] times = {2, 1}> {
            g = Gather <axis = 0> (x, i)  r = Reshape(g, shape)  t = Tile(r, times)
            a, b = Split <num_outputs = 2> (t)  c = Concat <axis = 1> (a, b)
            y = Cast <to = 10> (c)  h = Shape(y)  o = ConstantOfShape(h)
            k = ArgMax <axis = 1, keepdims = 0> (o)
        }""",
    ),
    (
        18,
        """(bool c, float[2] x) => (float[2] y, float[n, 2] all)
        <int64 count = {3}, bool go = {1}> {
            v = If <then_branch = t () => (float[2] a) { a = Neg(x) },
                else_branch = e () => (float[2] b)
                    { b = Constant <value_floats = [1.0, 2.0]> () }> (c)
            y, all = Loop <body = l (int64 i, bool k, float[2] s)
                => (bool m, float[2] u, float[2] o)
                { m = Identity(k)  u = Add(s, v)  o = Identity(s) }> (count, go, x)
        }""",
    ),
    (
        18,
        """(float[3, 2] x) => (float[2] y, float[3, 2] z) <float[2] zero = {0, 0}> {
            y, r = Scan <num_scan_inputs = 1, body = b (float[2] s, float[2] e)
                => (float[2] t, float[2] o) { t = Add(s, e)  o = Identity(t) }> (zero, x)
            q = SplitToSequence(r)  z = ConcatFromSequence <axis = 0> (q)
        }""",
    ),
    (
        19,
        """(float[1, 1, 2, 2] x) => (float[1, 1, a, b] y)
        <float[4] scales = {1, 1, 2, 1.5}, float s = {0.5}, uint8 z = {3}> {
            r = Resize <mode = "linear"> (x, "", scales)
            q = QuantizeLinear(r, s, z)  d = DequantizeLinear(q, s, z)
            e = Einsum <equation = "abij->abji"> (d)  y = local.Leak <slope = 0.5> (e)
        }
        <domain: "local", opset_import: ["" : 19]>
        Leak <slope> (x) => (y) { y = LeakyRelu <alpha: float = @slope> (x) }""",
    ),
]

for index, (opset, graph) in enumerate(GRAPHS):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    onnx.save(parser.parse_model(f"{header} g {graph}"), Path(sys.argv[1]) / f"{index}.onnx")
