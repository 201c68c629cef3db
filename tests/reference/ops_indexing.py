"""Cases for the operators that pad, index, scatter, accumulate and search."""

from itertools import product

import numpy as np
import onnx
from ops_data import (
    ALL,
    FLOATS,
    I64,
    INTEGERS,
    NUMBERS,
    SIGNED_INTEGERS,
    Case,
    edges,
    ints,
    is_float,
    random_shape,
    rng,
    small,
)

f32 = np.float32


def code(dtype):
    return int(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def some_index():
    return [np.int32, np.int64][rng.integers(2)]


def filled_shape(rank):
    return [max(size, 1) for size in random_shape(rank)]


def pads():
    for dtype in ALL * 3:
        x = small(dtype, *random_shape(rng.integers(1, 5)))
        widths = [rng.integers(-(size // 2), 4) for size in x.shape * 2]
        yield Case("Pad", [x, ints(*widths), small(dtype)])
        yield Case("Pad", [x, ints(1, 18), None, ints(-1, dtype=some_index())])
        axis, size = int(rng.integers(-x.ndim, x.ndim)), rng.integers(9)
        yield Case("CenterCropPad", [x, ints(size, dtype=some_index())], {"axes": [axis]})
        yield Case("CenterCropPad", [x, rng.integers(1, 7, x.ndim)])
        x = small(dtype, *filled_shape(rng.integers(1, 4)))
        for mode in ["edge", "reflect", "wrap"]:
            # ONNX's evaluator refuses to reflect more than once.
            widths = rng.integers(0, 8, (2, x.ndim))
            formula = lambda x, widths, mode=mode: np.pad(x, widths.reshape(2, -1).T, mode)  # noqa: E731
            yield Case("Pad", [x, widths.ravel()], {"mode": mode}, numpy=formula)
    x = small(f32, 5, 7)
    for mode in ["constant", "edge", "reflect", "wrap"]:
        yield Case("Pad", [x, ints(-1, 2, 2, -3)], {"mode": mode})
        yield Case("Pad", [small(f32, 9, 131, 250), ints(0, 1, 2, 0, 3, 1)], {"mode": mode})
    yield Case("Pad", [x, ints(-9, 0, 6, 0), f32(3)])
    yield Case("Pad", [x, ints(0, I64.max, 0, -I64.max)], numpy=lambda x, _: np.zeros_like(x))
    yield Case("Pad", [small(f32, 0, 2), ints(1, 1, 1, 1), f32(3)])
    yield Case("Pad", [x, ints(1, 1, 1, 1), small(f32, 0)], numpy=lambda x, *_: np.pad(x, 1))
    yield Case("Pad", [small(f32), ints()], numpy=lambda x, _: x)


def element_indices(x, axis):
    shape = [rng.integers(1, size + 1) for size in x.shape]
    shape[axis] = rng.integers(6)
    return rng.integers(-x.shape[axis], x.shape[axis], shape, some_index())


def tuples(sizes, *shape):
    columns = [rng.integers(-size, size, shape) for size in sizes]
    return np.stack(columns, -1).astype(some_index())


def gathers():
    for dtype in ALL * 3:
        x = small(dtype, *filled_shape(rng.integers(1, 5)))
        axis = int(rng.integers(-x.ndim, x.ndim))
        yield Case("GatherElements", [x, element_indices(x, axis)], {"axis": axis})
        batch = int(rng.integers(x.ndim))
        sizes = x.shape[batch : rng.integers(batch, x.ndim) + 1]
        yield Case("GatherND", [x, tuples(sizes, *x.shape[:batch], 3)], {"batch_dims": batch})
        yield Case("Compress", [x, small(np.bool_, x.shape[axis])], {"axis": axis})
        yield Case("Compress", [x, small(np.bool_, x.size // 2)])
        x, lens = small(dtype, 4, 4, 3), rng.integers(0, 5, 4)
        yield Case("ReverseSequence", [x, lens])
        yield Case("ReverseSequence", [x[:3], lens[:3]], {"batch_axis": 0, "time_axis": 1})
    x = small(f32, 301, 700)
    yield Case("GatherElements", [x, rng.integers(700, size=(301, 333))], {"axis": 1})
    yield Case("GatherND", [x, tuples([301], 400)])
    yield Case("GatherND", [x, tuples([301], 0)], numpy=lambda x, _: x[:0])
    yield Case("GatherND", [small(f32, 2, 0), ints(1)], numpy=lambda x, _: x[1])


def scatters():
    for dtype in ALL:
        for reduction in ["none", "add", "mul", "max", "min", "mean"]:
            if dtype is np.bool_ and reduction == "mean":
                continue
            x, attrs = small(dtype, *filled_shape(rng.integers(1, 4))), {"reduction": reduction}
            axis = int(rng.integers(-x.ndim, x.ndim))
            indices = element_indices(x, axis)
            inputs = [x, indices, small(dtype, *indices.shape)]
            yield Case("ScatterElements", inputs, attrs | {"axis": axis}, scale=0)
            width = rng.integers(1, x.ndim + 1)
            inputs = [x, tuples(x.shape[:width], 2, 3), small(dtype, 2, 3, *x.shape[width:])]
            yield Case("ScatterND", inputs, attrs, scale=0)
        cache, update = small(dtype, 2, 3, 5, 4), small(dtype, 2, 3, 2, 4)
        yield Case("TensorScatter", [cache, update, ints(3, 1)])
        yield Case("TensorScatter", [cache, update, ints(4, 11)], {"mode": "circular"})
        yield Case("TensorScatter", [cache, cache[..., 2:]], {"axis": 3})
    for dtype, reduction in product([np.int64, np.uint64, np.float64], ["max", "min", "mean"]):
        x = edges(dtype)
        inputs = [x, np.arange(len(x))[:, None], np.roll(x, 1)]
        yield Case("ScatterND", inputs, {"reduction": reduction})
    yield Case(
        "ScatterND", [np.full(1, 1e308), ints([0]), np.full(1, 1e308)], {"reduction": "mean"}
    )
    yield Case("ScatterND", [small(f32, 3), ints([], []), small(f32, 2, 3)])
    yield Case("ScatterND", [small(f32, 1024, 600), ints([5]), small(f32, 1, 600)])


def patterns():
    for dtype in ALL:
        x = small(dtype, 2, 4, 5)
        for k, upper in product([None, -9, -1, 2], [0, 1]):
            yield Case("Trilu", [x, None if k is None else np.array(k)], {"upper": upper})
        yield Case("EyeLike", [x[0]], {"k": int(rng.integers(-5, 6))})
        yield Case("EyeLike", [small(f32, 3, 2)], {"dtype": code(dtype)}, dtypes=[dtype])
        for axis in [-1, 0, 1]:
            inputs = [rng.integers(-6, 6, (2, 3)), ints(4), edges(dtype)[:2]]
            yield Case("OneHot", inputs, {"axis": axis}, dtypes=[dtype], numpy=one_hot(axis))
        for mode in ["DCR", "CRD"]:
            yield Case("DepthToSpace", [small(dtype, 2, 18, 2, 5)], {"blocksize": 3, "mode": mode})
            yield Case("SpaceToDepth", [small(dtype, 2, 3, 4, 6)], {"blocksize": 2, "mode": mode})
        for to in NUMBERS:
            if np.dtype(to).itemsize == np.dtype(dtype).itemsize:
                view = lambda _, x=x, to=to: x.view(to)  # noqa: E731
                yield Case("BitCast", [x], {"to": code(to)}, dtypes=[to], numpy=view)
    yield Case("BitCast", [ints(0, 1, dtype="u1")], {"to": code(np.bool_)})
    yield Case("Trilu", [small(f32, 3, 0)])
    yield Case("Trilu", [small(f32, 2, 2), np.array(I64.max)], {"upper": 0}, numpy=lambda x, _: x)
    for dtype in NUMBERS:
        inputs = [abs(small(dtype, 7)), np.array(3, dtype), np.array([2, 5], f32)]
        yield Case("OneHot", inputs, dtypes=[f32], numpy=one_hot(-1))
    off = lambda *_: ints([0, 0])  # noqa: E731
    yield Case("OneHot", [ints(2**64 - 1, dtype="u8"), ints(2), ints(0, 1)], numpy=off)
    for dtype in FLOATS + SIGNED_INTEGERS:
        for bounds in [(1, 9, 2), (10, -4, -3), (3, 3, 1), (3, 3, -1), (5, 1, 1), (1, 5, -1)]:
            yield Case("Range", [np.array(bound, dtype) for bound in bounds], scale=0)
    yield Case("Range", [f32(0.1), f32(100), f32(0.3)], scale=0)
    bounds = [I64.min, I64.max, 2**62]
    yield Case("Range", list(map(np.array, bounds)), numpy=lambda *_: ints(*range(*bounds)))
    for dtype, axis in product(FLOATS, [0, 1, -1]):
        yield Case("Hardmax", [small(np.int8, 3, 4, 5).astype(dtype)], {"axis": axis})
    yield Case("Hardmax", [small(f32, 3, 0)])


def one_hot(axis):
    """ONNX's evaluator does not cut floats to integers first, as the text asks."""

    def formula(indices, depth, values):
        indices, places = indices.astype(int)[..., None], np.arange(depth.item())
        hot = (indices == places) | (indices == places - len(places))
        return np.moveaxis(np.where(hot, values[1], values[0]), -1, axis)

    return formula


def accumulations():
    for op, dtype in product(["CumSum", "CumProd"], NUMBERS):
        for exclusive, reverse in product([0, 1], [0, 1]):
            inputs = [small(dtype, 2, 4, 3), np.array(rng.integers(-3, 3), some_index())]
            attrs = {"exclusive": exclusive, "reverse": reverse}
            yield Case(op, inputs, attrs, scale=1, dtypes=[dtype])
        if dtype in INTEGERS:
            yield Case(op, [edges(dtype), np.array(0)], dtypes=[dtype])
    yield Case("CumSum", [small(f32, 3, 0), np.array(1)])
    # Adding in f32 would drift.
    yield Case("CumSum", [np.full(300_000, 0.1, f32), np.array(0)], scale=0)
    specials = [[1, np.nan, 2], [np.inf, np.inf, 2], [-np.inf, -np.inf, 1], [1000, 1000, -1000]]
    for dtype in FLOATS:
        for x, axis in product([small(dtype, 4, 9), np.array(specials).astype(dtype)], [0, -1]):
            yield Case("LogCumSumExp", [x], {"axis": axis}, scale=1)
        for shape in [(1, 1), (5, 5), (2, 3, 4, 4), (0, 2, 2), (2, 0, 0)]:
            yield Case("Det", [small(dtype, *shape)], scale=10)
    yield Case("Det", [np.ones((3, 3), f32)])
    yield Case("Det", [np.diag([1e200, 1e200, 1e-300])], scale=0, numpy=lambda _: 1e100)


def searches():
    for dtype in ALL:
        x = small(dtype, 6, 2, 2)
        x = x.astype("f8").round().astype(dtype)[rng.integers(6, size=9)]
        yield Case("NonZero", [x])
        yield Case("NonZero", [edges(dtype)])
        for attrs in [{}, {"sorted": 0}, {"axis": 0}, {"axis": 0, "sorted": 0}, {"axis": -1}]:
            yield Case("Unique", [x], attrs, outputs=4)
        if not is_float(dtype):
            yield Case("Unique", [edges(dtype)[::-1]], outputs=4)
    yield Case("Unique", [np.tile(edges(f32), 2)], outputs=4)
    yield Case("Unique", [small(f32, 0)], outputs=4)
    yield Case("NonZero", [small(f32, 2, 0)])
    yield Case("NonZero", [f32(1)], numpy=lambda _: np.zeros((0, 1), np.int64))
    pool = [0, 1, 2, *(0, 1), *(1, 1), *(2, 0), *(0, 1, 2), *(1, 1, 0)]
    for mode, (least, most), skips in product(["TF", "IDF", "TFIDF"], [(1, 3), (2, 2)], [0, 2]):
        attrs = {"mode": mode, "min_gram_length": least, "max_gram_length": most}
        attrs |= {"max_skip_count": skips, "pool_int64s": pool, "ngram_counts": [0, 3, 9]}
        attrs |= {"ngram_indexes": rng.permutation(8).tolist(), "weights": [0.5, 2.0] * 4}
        for shape in [(20,), (3, 7)]:
            x = rng.integers(0, 4, shape, some_index())
            yield Case("TfIdfVectorizer", [x], attrs, dtypes=[f32])


def packings():
    layouts = [{"bits": bits} for bits in [1, 3, 8]]
    layouts += [{"radix": radix, "group_size": size} for radix, size in [(3, 5), (3, 39), (255, 7)]]
    for layout, word, axis in product(layouts, [np.uint8, np.uint32], [0, -1]):
        radix = layout.get("radix") or 2 ** layout["bits"]
        x, attrs = rng.integers(0, radix, (5, 43), np.uint8), layout | {"axis": axis}
        yield Case("Pack", [x], attrs | {"output_type": code(word)})
        node = onnx.helper.make_node("Pack", ["x"], ["y"], output_type=code(word), **attrs)
        [words] = onnx.reference.ReferenceEvaluator(node).run(None, {"x": x})
        yield Case("Unpack", [words, np.array(x.shape[axis])], attrs, numpy=lambda *_, x=x: x)
    yield Case("Pack", [small(np.uint8, 0, 9)], {"bits": 3})


GROUPS = [pads, gathers, scatters, patterns, accumulations, searches, packings]
