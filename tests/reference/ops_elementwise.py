"""Cases for the operators that work on each element by itself."""

import math

import numpy as np
import onnx
from ops_data import (
    ALL,
    FLOATS,
    INTEGERS,
    NUMBERS,
    SIGNED_INTEGERS,
    Case,
    edges,
    is_float,
    pairs,
    random_shape,
    small,
    thinned,
)

f32 = np.float32
erf = np.vectorize(math.erf, otypes=[np.float64])


def exactly(function, dtype):
    """Applies a function of Python's integers, and wraps the result."""
    wrapped = np.frompyfunc(lambda a, b: function(int(a), int(b)) % 2**64, 2, 1)
    return lambda a, b: np.asarray(wrapped(a, b)).astype(np.uint64).astype(dtype)


def quotient(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def power(a, b):
    return pow(a, b, 2**64) if b >= 0 else quotient(1, a) ** -b


def arithmetic():
    for dtype in NUMBERS:
        a, b = pairs(dtype)
        for op in ["Add", "Sub", "Mul", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]:
            yield Case(op, [a, b])
        for op in ["Min", "Max", "Sum", "Mean"][: 4 if is_float(dtype) else 3]:
            yield Case(op, [a, b], scale=0)
            yield Case(op, [b])
            yield Case(op, [small(dtype, 2, 3), small(dtype, 2, 3), small(dtype, 3)], scale=4)
        yield Case("PRelu", [small(dtype, 4, 3, 5), small(dtype, 3, 1)])
        for low, high in [(1, 3), (None, 3), (1, None), (None, None), (3, 1)]:
            bounds = [None if x is None else np.array(x, dtype) for x in (low, high)]
            yield Case("Clip", [b, *bounds])
        if is_float(dtype):
            yield Case("Div", [a, b], numpy=np.divide)
            yield Case("Mod", [a, b], numpy=np.mod, scale=0)
            yield Case("Mod", [a, b], {"fmod": 1})
        else:
            b = b[b != 0]
            yield Case("Div", [a, b], numpy=exactly(quotient, dtype))
            yield Case("Mod", [a, b])
            yield Case("Mod", [a, b], {"fmod": 1})


def powers():
    for dtype in NUMBERS:
        for other in NUMBERS:
            x, y = edges(dtype)[:, None], edges(other)
            if is_float(dtype):
                yield Case("Pow", [x, y], scale=0, numpy=np.power)
            elif is_float(other):
                y = np.array([0, 0.5, 2]).astype(other)
                yield Case("Pow", [abs(small(dtype, 9, 1)), y], numpy=np.power, dtypes=[dtype])
            else:
                yield Case("Pow", [x[x[:, 0] != 0], y], numpy=exactly(power, dtype))
                yield Case("Pow", [x, y[y >= 0]], numpy=exactly(power, dtype))
        for y in [2, 3, [2], [[3]]] if is_float(dtype) else []:
            yield Case("Pow", [edges(dtype), np.array(y, dtype)], scale=0)


def logic():
    for op in ["And", "Or", "Xor"]:
        yield Case(op, pairs(np.bool_))
    yield Case("Not", [small(np.bool_, 37)])
    for dtype in ALL:
        yield Case("Equal", pairs(dtype))
        inputs = [small(np.bool_, 3, 1, len(edges(dtype))), *pairs(dtype)]
        yield Case("Where", inputs, dtypes=[dtype])
    for dtype in INTEGERS:
        for op in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
            yield Case(op, pairs(dtype))
        yield Case("BitwiseNot", [edges(dtype)])
        for direction in ["LEFT", "RIGHT"]:
            yield Case("BitShift", pairs(dtype), {"direction": direction})
    for dtype in FLOATS:
        yield Case("IsNaN", [edges(dtype)])
        for attrs in [{}, {"detect_negative": 0}, {"detect_positive": 0}]:
            yield Case("IsInf", [edges(dtype)], attrs)


def casts():
    def cast(x, to):
        code = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(to))
        return Case("Cast", [x], {"to": int(code)}, dtypes=[to])

    for dtype in ALL:
        for to in ALL:
            x = edges(dtype)
            if is_float(dtype) and to in INTEGERS:
                # ONNX leaves the rest undefined.
                x = x[(x >= (-100 if to in SIGNED_INTEGERS else 0)) & (x <= 100)]
            yield cast(x, to)
    # Rounding to f32 on the way would land on a tie.
    yield cast(np.array([1 + 2**-11 + 2**-40, -1 - 3 * 2**-11 + 2**-40]), np.float16)
    for dtype, to in [(f32, np.int32), (f32, np.float16), (np.uint8, f32), (f32, np.float64)]:
        yield cast(small(dtype, 300_001), to)


def tanh_gelu(x):
    return x * 0.5 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def selu(x):
    return f32(1.0507010221481323) * np.where(x < 0, f32(1.6732631921768188) * np.expm1(x), x)


# Each has the scale of its error, the formula if not ONNX's evaluator, and other attributes.
FUNCTIONS = {
    **dict.fromkeys(["Floor", "Ceil", "Round"], (None, None, {})),
    **dict.fromkeys(["Reciprocal", "Sqrt", "Exp", "Log", "Softsign"], (0, None, {})),
    **dict.fromkeys(["Sin", "Cos", "Tan", "Asin", "Acos", "Atan"], (0, None, {})),
    **dict.fromkeys(["Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh"], (0, None, {})),
    **dict.fromkeys(["Expm1", "Log1p"], (0, None, {})),
    "HardSwish": (1, lambda x: x * np.clip(x / 6 + 0.5, 0, 1), {}),
    "Erf": (0, erf, {}),
    "Sigmoid": (0, None, {}),
    "Softplus": (0, lambda x: np.logaddexp(x, 0), {}),
    "Mish": (1e-30, lambda x: x * np.tanh(np.logaddexp(x, 0)), {}),
    "Gelu": (2, lambda x: x * 0.5 * (1 + erf(x / math.sqrt(2))), {}),
    "LeakyRelu": (0, None, {"alpha": 0.3}),
    "ThresholdedRelu": (None, None, {"alpha": -2.0}),
    "HardSigmoid": (1, None, {"alpha": 0.25, "beta": 0.125}),
    "Swish": (1e-30, None, {"alpha": 0.5}),
    "Elu": (0.01, None, {"alpha": 2.0}),
    "Selu": (0.01, selu, {"alpha": 2.0, "gamma": 3.0}),
    "Celu": (0.01, None, {"alpha": 2.0}),
}


def functions():
    for dtype in FLOATS:
        x = np.concatenate([edges(dtype), small(dtype, 200)])
        for op, (scale, formula, attrs) in FUNCTIONS.items():
            yield Case(op, [x], scale=scale, numpy=formula)
            if attrs:
                yield Case(op, [x], attrs, scale=scale)
        yield Case("Gelu", [x], {"approximate": "tanh"}, scale=2, numpy=tanh_gelu)
        a, b = small(dtype, 3, 11), small(dtype, 3, 11)
        yield Case("SwiGLU", [a, b], {"alpha": 0.5}, scale=0)
        yield Case("GeGLU", [a, b], scale=4, numpy=lambda a, b: FUNCTIONS["Gelu"][1](a) * b)
        yield Case("GeGLU", [a, b], {"approximate": "tanh"}, scale=4)
    for dtype in NUMBERS:
        x = edges(dtype) if is_float(dtype) else small(dtype, 21)
        yield Case("Shrink", [x], {"bias": 1.5, "lambd": 2.0}, scale=0)
        signed = is_float(dtype) or dtype in SIGNED_INTEGERS
        for op in ["Abs", "Sign", "Neg", "Relu"][: 4 if signed else 2]:
            yield Case(op, [edges(dtype)])
    yield Case("Tanh", [small(f32, 700_001)], scale=0)
    yield Case("Exp", [small(f32, 0, 3)])
    yield Case("Exp", [small(f32)], scale=0)


def broadcasting():
    for dtype in [np.uint8, np.int16, f32, np.int64] * 25:
        shape = random_shape()
        a, b = small(dtype, *thinned(shape)), small(dtype, *thinned(shape))
        yield Case("Sub", [a, b])
        yield Case("Where", [small(np.bool_, *shape), a, b], dtypes=[dtype])
    # Rows that are short, long and longer than a block, on several threads and in regions.
    for rows, cols in [(90_001, 3), (2_003, 131), (211, 2_501)]:
        for other in [(rows, cols), (cols,), (rows, 1), ()]:
            yield Case("Sub", [small(f32, rows, cols), small(f32, *other)])
        yield Case("Sub", [small(f32, 1, cols), small(f32, rows, cols)])
        yield Case("Less", [small(f32, rows, 1), small(f32, cols)])
        yield Case("Sub", [small(np.int8, rows, 1), small(np.int8, rows, cols)])


GROUPS = [arithmetic, powers, logic, casts, functions, broadcasting]
