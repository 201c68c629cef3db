"""Cases for the convolutions, and the finer points of Gemm and LogSoftmax."""

import numpy as np
from ops_data import FLOATS, Case, rng, small

f32 = np.float32


def window(rank):
    """Attributes with every kind of padding, and the least input that they take."""
    kernel = rng.integers(1, 4, rank)
    attrs = {"strides": rng.integers(1, 4, rank), "dilations": rng.integers(1, 3, rank)}
    least = (kernel - 1) * attrs["dilations"] + 1
    attrs = {name: values.tolist() for name, values in attrs.items()}
    return kernel, least, attrs | {"pads": rng.integers(0, 3, 2 * rank).tolist()}


def convolutions():
    for dtype in FLOATS:
        inputs = [small(dtype, 2, 4, 6, 7), small(dtype, 6, 2, 3, 2), small(dtype, 6)]
        yield Case("Conv", inputs, {"group": 2, "pads": [1, 0, 2, 1]}, scale=30)
    for rank in [1, 2, 3] * 8:
        kernel, least, attrs = window(rank)
        group, channels, filters = rng.integers(1, [4, 3, 7]).tolist()
        x = small(f32, 2, group * channels, *(least + rng.integers(0, 30 // rank**2, rank)))
        w = small(f32, group * filters, channels, *kernel)
        yield Case("Conv", [x, w], attrs | {"group": group}, scale=30)
    # Winograd's method, depthwise filters, single taps, and more than one block of windows.
    for x, w, attrs in [
        ((2, 19, 14, 11), (33, 19, 3, 3), {"pads": [1] * 4}),
        ((1, 16, 47, 45), (16, 16, 3, 3), {}),
        ((1, 8, 21, 19), (8, 1, 3, 3), {"group": 8, "pads": [1] * 4}),
        ((1, 8, 21, 19), (16, 1, 5, 5), {"group": 8, "pads": [2] * 4, "strides": [2, 2]}),
        ((1, 40, 17, 18), (24, 40, 1, 1), {}),
        ((1, 3, 45, 47), (12, 3, 7, 7), {"pads": [3] * 4, "strides": [2, 2]}),
    ]:
        yield Case("Conv", [small(f32, *x), small(f32, *w), small(f32, w[0])], attrs, scale=500)


def spread(group, strides, dilations, pads, output_padding):
    """ConvTranspose by its definition, since ONNX's evaluator mistakes groups."""

    def run(x, w, bias):
        rank, places = x.ndim - 2, np.array(x.shape[2:])
        reach = (places - 1) * strides + 1
        full = reach + (np.array(w.shape[2:]) - 1) * dilations + output_padding
        y = np.zeros((len(x), group, w.shape[1], *full))
        x = x.reshape(len(x), group, -1, *places)
        w = w.reshape(group, -1, *w.shape[1:])
        for tap in np.ndindex(w.shape[3:]):
            start = np.multiply(tap, dilations)
            terms = np.einsum("ngc...,gcm->ngm...", x, w[..., *tap])
            y[..., *map(slice, start, start + reach, strides)] += terms
        y = y[..., *map(slice, pads[:rank], full - pads[rank:])]
        return y.reshape(len(x), len(bias), *y.shape[3:]) + bias.reshape(-1, *[1] * rank)

    return run


def transposed_convolutions():
    for dtype, rank in [(dtype, rank) for dtype in [*FLOATS, f32, f32] for rank in [1, 2, 3]]:
        kernel, _, attrs = window(rank)
        group, channels, filters = rng.integers(1, 4, 3).tolist()
        attrs |= {"group": group, "output_padding": rng.integers(attrs["strides"]).tolist()}
        x = small(dtype, 2, group * channels, *rng.integers(5, 8, rank))
        inputs = [
            x,
            small(dtype, group * channels, filters, *kernel),
            small(dtype, group * filters),
        ]
        yield Case("ConvTranspose", inputs, attrs, scale=30, numpy=spread(**attrs))
    for auto_pad in ["SAME_UPPER", "SAME_LOWER", "VALID"]:
        attrs = {"auto_pad": auto_pad, "strides": [2, 3]}
        yield Case(
            "ConvTranspose", [small(f32, 1, 2, 4, 5), small(f32, 2, 3, 3, 4)], attrs, scale=30
        )


def finer_points():
    for shape, turned in [((7,), 0), ((7,), 1), ((2, 3, 7), 0), ((2, 1, 7, 3), 1), ((0, 3, 7), 0)]:
        inputs = [small(f32, *shape), small(f32, 7, 5), small(f32, 5)]
        yield Case("Gemm", inputs, {"transA": turned, "alpha": 0.5}, scale=10)
    # A likely class has a logarithm far smaller than the rounding error of 1.
    rows = np.array([[0, -20, -25], [3, 3, -20], [-40, 1, -30]], f32)
    yield Case("LogSoftmax", [rows], scale=0)


def refusals():
    x, w = np.zeros((1, 4, 5, 5), f32), np.zeros((4, 4, 3, 3), f32)
    for op in ["Conv", "ConvTranspose"]:
        yield Case(op, [x, w[0]], error="the same number of dimensions")
        yield Case(op, [x, w], {"group": 3}, error="a divisor of the 4 channels")
        yield Case(op, [x, w[:3, :3]], error="`W` has the shape [3, 3, 3, 3]")
        yield Case(op, [x, w, np.zeros(3, f32)], error="`B` must have the shape [4]")
        yield Case(op, [x, w], {"strides": [0, 1]}, error="`strides` must have 2 numbers")
    yield Case("Conv", [x, w], {"dilations": [3, 1]}, error="the window spans 7 places")
    yield Case("ConvTranspose", [x, w], {"pads": [4] * 4}, error="would have -1 places")
    yield Case("ConvTranspose", [x, w], {"output_shape": [7]}, error="`output_shape` must have 2")


GROUPS = [convolutions, transposed_convolutions, finer_points, refusals]
