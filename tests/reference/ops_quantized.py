"""Cases for the operators of quantised models."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from ops_data import FLOATS, Case, edges, ints, rng, small
from ops_layers import random_window

f32 = np.float32
BYTES = [np.uint8, np.int8]


def spanning(dtype: type, *shape: int) -> np.ndarray:
    return np.asarray(rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True))


def powers(dtype: type, *shape: int, around: int = 0) -> np.ndarray:
    """Scales by which every dtype divides exactly, and which make ties."""
    return np.asarray(2.0 ** rng.integers(around, around + 3, shape)).astype(dtype)


def conversions() -> Iterator[Case]:
    layouts = [((), {}), ((3,), {"axis": 0}), ((7,), {}), ((3, 4, 5), {"block_size": 2})]
    for (shape, attrs), dtype in product(layouts, [*BYTES, np.uint16, np.int16]):
        for real in [np.int32, *FLOATS[:3]]:
            x, zero = (small(f32, 3, 7, 5) * 100).round().astype(real), spanning(dtype, *shape)
            yield Case("QuantizeLinear", [x, powers(real, *shape), zero], attrs)
        for real, whole in product(FLOATS[:3], [dtype, np.int32]):
            zero = spanning(dtype, *shape).astype(whole)
            inputs = [spanning(dtype, 3, 7, 5).astype(whole), powers(real, *shape, around=-5), zero]
            yield Case("DequantizeLinear", inputs, attrs, dtypes=[real])
    x, one = edges(f32)[:-1], np.array(1, f32)
    yield Case(
        "QuantizeLinear",
        [x, one],
        {"output_dtype": 3},
        numpy=lambda x, _: x.round().clip(-128, 127).astype("i1"),
    )
    yield Case("QuantizeLinear", [x, one], numpy=lambda x, _: x.round().clip(0, 255).astype("u1"))

    def dynamic(x: np.ndarray) -> tuple:
        x = x.astype(f32)
        least, most = x.min(initial=0), x.max(initial=0)
        scale = (most - least) / f32(255) or f32(1)
        zero = np.rint(-least / scale)
        return (np.rint(x / scale) + zero).clip(0, 255).astype("u1"), scale, zero.astype("u1")

    for x in [
        small(f32, 5, 7),
        abs(small(f32, 9)),
        -abs(one),
        one * 0,
        small(f32, 0),
        small(f32, 401, 503),
    ]:
        yield Case("DynamicQuantizeLinear", [np.asarray(x)], numpy=dynamic)


def centred_product(
    a: np.ndarray, b: np.ndarray, a_zero: np.ndarray | int = 0, b_zero: np.ndarray | int = 0
) -> np.ndarray:
    a_zero = a_zero[:, None] if np.ndim(a_zero) == 1 else a_zero
    return ((a.astype("f8") - a_zero) @ (b.astype("f8") - b_zero)).astype("i4")


def products() -> Iterator[Case]:
    shapes = [[(5, 7), (7, 9)], [(7,), (2, 7, 3)], [(2, 4, 7), (7,)], [(2, 1, 4, 33), (3, 33, 17)]]
    shapes += [[(3, 0), (0, 2)], [(0, 3), (3, 4)], [(2, 33, 131), (131, 403)]]
    shapes += [[(m, k), (k, n)] for m, k, n in rng.integers(1, 70, (8, 3))]
    for (a, b), left, right in product(shapes, BYTES, BYTES):
        inputs = [spanning(left, *a), spanning(right, *b)]
        zeros = [[], [(), ()]]
        if len(a) > 1 and len(b) > 1:
            zeros += [[a[-2:-1], b[-1:]], [(*a[:-1], 1), (*b[:-2], 1, b[-1])]]
        for sizes in zeros:
            given = [
                spanning(dtype, *shape) for dtype, shape in zip([left, right], sizes, strict=False)
            ]
            yield Case("MatMulInteger", inputs + given, numpy=centred_product)
    extremes = [
        np.full((4, 999), 255, "u1"),
        np.full((999, 8), -128, "i1"),
        np.uint8(0),
        np.int8(127),
    ]
    yield Case("MatMulInteger", [np.asarray(x) for x in extremes], numpy=centred_product)
    for left, right, real in product(BYTES, BYTES, FLOATS[:3]):
        inputs = [spanning(left, 2, 5, 7), powers(real), spanning(left)]
        inputs += [spanning(right, 7, 9), powers(real, 9), spanning(right, 9)]
        yield Case("QLinearMatMul", [*inputs, powers(real, around=9), spanning(left)])


def convolutions() -> Iterator[Case]:
    for rank, left, right, group in product([2, 1, 3], BYTES, BYTES, [1, 2]):
        attrs = random_window(rank) | {"group": group}
        x = spanning(left, 2, 4, *rng.integers(7, 10, rank))
        w = spanning(right, 6, 4 // group, *attrs["kernel_shape"])
        each = (6,) if rank == 2 else ()
        yield Case("ConvInteger", [x, w, spanning(left), spanning(right, *each)], attrs)
        inputs = [x, powers(f32), spanning(left), w, powers(f32, *each), spanning(right, 6)]
        # ONNX's evaluator rounds after it adds the zero point, which is the same if that is even.
        inputs += [powers(f32, around=11), np.asarray(spanning(right) & ~right(1))]
        yield Case("QLinearConv", [*inputs, spanning(np.int16, 6).astype("i4")], attrs)
    inputs = [spanning(np.uint8, 1, 16, 40, 40), spanning(np.int8, 24, 16, 3, 3)]
    yield Case("ConvInteger", inputs, {"auto_pad": "SAME_UPPER"})


def refusals() -> Iterator[Case]:
    x, a, one = small(f32, 2, 3), spanning(np.uint8, 2, 3), np.array(1, f32)
    image = spanning(np.uint8, 1, 4, 3, 3)
    for op, inputs, attrs, error in [
        ("QuantizeLinear", [x, powers(f32, 2)], {}, "`y_scale` must have the shape [3]"),
        ("QuantizeLinear", [x, one], {"output_dtype": 22}, "no dtype's code"),
        ("QuantizeLinear", [x, one, ints(0, dtype="u1")], {"output_dtype": 3}, "is of u8"),
        ("DequantizeLinear", [a, x], {"block_size": 2}, "`x_scale` must have the shape [2, 2]"),
        ("MatMulInteger", [a, a], {}, "cannot multiply the shapes [2, 3] and [2, 3]"),
        ("MatMulInteger", [np.zeros((2**20, 0), "u1"), np.zeros((0, 2**20), "u1")], {}, "too many"),
        ("MatMulInteger", [a, a.T, a[0]], {}, "`a_zero_point` has the shape"),
        ("ConvInteger", [image, image], {"group": 2}, "with 4 channels in 2 groups"),
    ]:
        yield Case(op, inputs, attrs, error=error)


GROUPS = [conversions, products, convolutions, refusals]
