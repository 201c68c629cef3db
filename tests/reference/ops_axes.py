"""Cases for the operators that combine or move elements along axes."""

from itertools import product

import numpy as np
from ops_data import (
    ALL,
    FLOATS,
    I64,
    NUMBERS,
    Case,
    edges,
    ints,
    is_float,
    random_shape,
    rng,
    small,
)

f32 = np.float32


def products():
    shapes = [
        [(5, 7), (7, 9)],
        [(7,), (7,)],
        [(7,), (2, 7, 3)],
        [(2, 1, 4, 7), (3, 7, 5)],
        [(2, 4, 7), (7,)],
        [(3, 0), (0, 2)],
        [(0, 2, 3), (3, 4)],
    ]
    for dtype in NUMBERS:
        for a, b in shapes:
            yield Case("MatMul", [small(dtype, *a), small(dtype, *b)], scale=10)
        for trans_a, trans_b in product([0, 1], [0, 1]):
            a, b = small(dtype, 6, 7), small(dtype, 7, 9)
            attrs = {"transA": trans_a, "transB": trans_b}
            operands = [a.T if trans_a else a, b.T if trans_b else b]
            yield Case("Gemm", [*operands, small(dtype, 9)], attrs, scale=10, dtypes=[dtype])
        a, b = abs(small(dtype, 4, 2)), abs(small(dtype, 2, 3))
        for c, (alpha, beta) in product([None, (), (4, 1), (4, 3)], [(1.0, 1.0), (0.5, 2.0)]):
            inputs = [a, b, None if c is None else abs(small(dtype, *c))]
            yield Case("Gemm", inputs, {"alpha": alpha, "beta": beta}, scale=10, dtypes=[dtype])
    for dtype in [f32, np.float64, np.int32]:
        yield Case("MatMul", [small(dtype, 3, 67, 130), small(dtype, 3, 130, 75)], scale=100)


def reduction(op, x, axes, **attrs):
    """Floats are compared closely; integers wrap, except in a mean or a norm."""
    inputs = [x, None if axes is None else ints(*axes)]
    axis = tuple(axes) if axes or attrs.get("noop_with_empty_axes") else None
    options = {"axis": axis, "keepdims": bool(attrs.get("keepdims", 1))}
    formulas = {"ReduceLogSumExp": lambda x, _: np.logaddexp.reduce(x, **options)}
    if not is_float(x.dtype):
        formulas["ReduceMean"] = lambda x, _: np.mean(x.astype("f8"), **options)
        formulas["ReduceL2"] = lambda x, _: np.sqrt(np.sum(x.astype("f8") ** 2, **options))
    scale = None if op in ["ReduceMax", "ReduceMin"] else 1 if x.size < 1000 else 100
    return Case(op, inputs, attrs, scale=scale, dtypes=[x.dtype], numpy=formulas.get(op))


def reductions():
    numeric = ["Sum", "Prod", "Mean", "L1", "L2", "SumSquare"]
    classes = {"Max": ALL, "Min": ALL, "LogSum": FLOATS, "LogSumExp": FLOATS}
    for name, dtypes in (dict.fromkeys(numeric, NUMBERS) | classes).items():
        op = f"Reduce{name}"
        for dtype in dtypes:
            x = small(dtype, 2, 3, 5)
            x = abs(x) if name == "LogSum" else x
            for axes in [None, [], [0], [-1], [2, 0]]:
                yield reduction(op, x, axes, keepdims=int(rng.integers(2)))
            yield reduction(op, x, [], noop_with_empty_axes=1)
            yield reduction(op, small(dtype, 0, 4), [1])
            if is_float(dtype) or name != "Mean":
                yield reduction(op, small(dtype, 2, 0), [1])
            if is_float(dtype):
                specials = [[1, np.nan, 2], [np.inf, 1, 2], [-np.inf] * 3, [100, 100, 1]]
                yield reduction(op, np.array(specials).astype(dtype), [1])
    for _ in range(60):
        shape = random_shape()
        axes = [axis for axis in range(len(shape)) if rng.random() < 0.5]
        yield reduction("ReduceSum", small(np.int32, *shape), axes, keepdims=0)
    for shape, axes in [
        [(600_011,), [0]],
        [(70_001, 5), [0]],
        [(70_001, 5), [1]],
        [(131, 2_051), [0]],
        [(131, 2_051), [1]],
        [(7, 300, 3, 37), [1, 3]],
    ]:
        for op, dtype in [("ReduceSum", f32), ("ReduceMax", f32), ("ReduceSum", np.int16)]:
            yield reduction(op, small(dtype, *shape), axes)
    x = small(f32, 40, 40)
    np.fill_diagonal(x[:37], np.nan)
    for op, axis in product(["ReduceMax", "ReduceMin"], [0, 1]):
        yield reduction(op, x, [axis])
    # Adding one by one would drift by a percent.
    yield reduction("ReduceMean", np.full(3_000_000, 0.1, f32), None)
    yield reduction("ReduceMean", np.full(9, 100, np.int8), None)


def top_k(x, k, axis=-1, largest=1):
    """Ties go to the lower index, and NaN is the greatest."""

    def formula(x, _):
        ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
        order = np.argsort(-ranks if largest else ranks, axis, kind="stable")
        indices = order.take(range(k), axis)
        return np.take_along_axis(x, indices, axis), indices

    return Case("TopK", [x, ints(k)], {"axis": axis, "largest": largest}, numpy=formula)


def rankings():
    for dtype in NUMBERS:
        x = small(dtype, 3, 7, 40).astype("f8").round().astype(dtype)
        for op, axis, last in product(["ArgMax", "ArgMin"], [0, 1, -1], [0, 1]):
            attrs = {"axis": axis, "select_last_index": last, "keepdims": int(rng.integers(2))}
            yield Case(op, [x], attrs)
        for op in ["ArgMax", "ArgMin"]:
            yield Case(op, [edges(dtype)])
        for largest in [0, 1]:
            yield top_k(edges(dtype), len(edges(dtype)), largest=largest)
            for k, axis in [(1, 0), (4, 1), (9, -1), (0, 1)]:
                yield top_k(x, k, axis, largest)
    yield Case("TopK", [small(f32, 4, 9), ints(3)], outputs=2)
    yield Case("ArgMax", [small(f32, 0, 3)], {"axis": 1})
    yield top_k(small(f32, 0, 3), 2)
    for axis in [0, 1]:
        yield Case("ArgMax", [small(f32, 301, 1001)], {"axis": axis})
        yield top_k(small(f32, 301, 1001), 140, axis)


def layer_norm(x, scale, bias, axis=-1, epsilon=1e-5):
    def formula(x, scale, bias):
        options = {"axis": tuple(range(axis % x.ndim, x.ndim)), "keepdims": True}
        mean, inverse = x.mean(**options), (x.var(**options) + f32(epsilon)) ** -0.5
        return (x - mean) * inverse * scale + (0 if bias is None else bias), mean, inverse

    inputs = [x, small(x.dtype, *scale), None if bias is None else small(x.dtype, *bias)]
    attrs = {"axis": axis, "epsilon": epsilon}
    dtypes = [x.dtype, f32, f32]
    return Case("LayerNormalization", inputs, attrs, scale=4, dtypes=dtypes, numpy=formula)


def normalizations():
    def log_softmax(x):
        shifted = x - x.max(-1, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))

    extreme = [[1000, 1001, -1000], [0, -np.inf, 1], [1, np.nan, 2], [-np.inf] * 3, [np.inf, 0, 0]]
    for dtype in FLOATS:
        for op, axis in product(["Softmax", "LogSoftmax"], [0, 1, -1]):
            yield Case(op, [small(dtype, 3, 6, 23)], {"axis": axis}, scale=0.1 + (op != "Softmax"))
        yield Case("Softmax", [np.array(extreme).astype(dtype)], scale=0)
        yield Case("LogSoftmax", [np.array(extreme).astype(dtype)], scale=1, numpy=log_softmax)
        x = small(dtype, 4, 3, 23)
        for scale, bias in [[(23,), (23,)], [(23,), None], [(), (3, 1)], [(4, 1, 23), (23,)]]:
            yield layer_norm(x, scale, bias)
        yield layer_norm(x, (3, 23), (3, 23), axis=1, epsilon=0.5)
        yield layer_norm(x, (23,), None, axis=0)
    for shape in [*((2, cols) for cols in range(1, 22)), (0, 4), (701, 801), (2, 300_001)]:
        yield Case("Softmax", [small(f32, *shape)], scale=0.01)
        yield layer_norm(small(f32, *shape), shape[1:], shape[1:], epsilon=0.01)
    yield Case("Softmax", [small(f32, 4, 0)])
    inputs = [small(f32, 3, 9), small(f32, 9), small(f32, 9)]
    yield Case("LayerNormalization", inputs, scale=4, outputs=3)


def reshapes():
    for dtype in ALL:
        x = small(dtype, 2, 1, 3, 4)
        for op in ["Identity", "Flatten", "Squeeze", "Shape", "Size"]:
            yield Case(op, [x])
        yield Case("Reshape", [x, ints(0, -1, 2)])
        yield Case("Unsqueeze", [x, ints(-1, 0, 3)])
    x = small(f32, 1, 2, 1, 3)
    yield from (Case("Flatten", [x], {"axis": axis}) for axis in [0, -1, 4])
    yield Case("Squeeze", [x, ints(-2)])
    for attrs in [{"start": 1}, {"end": -1}, {"start": -9, "end": 9}, {"start": 3, "end": 1}]:
        yield Case(
            "Shape",
            [x],
            attrs,
            numpy=lambda x, a=attrs: ints(*x.shape[a.get("start") : a.get("end")]),
        )
    yield Case("Reshape", [small(f32, 1, 1), ints()])
    yield Case("Reshape", [small(f32, 0, 4), ints(4, 0)], {"allowzero": 1})
    yield Case("Reshape", [small(f32, 0, 4), ints(-1, 2)])
    yield Case("Reshape", [small(f32, 0, 4), ints(0, 2, 2)])
    yield Case("Reshape", [small(f32, 1024, 600), ints(-1)])


def moves(x):
    """One random case of each operator that copies elements."""
    dtype, rank = x.dtype.type, x.ndim
    axis = int(rng.integers(-rank, rank))
    size, index = x.shape[axis], [np.int32, np.int64][rng.integers(2)]
    yield Case("Transpose", [x])
    yield Case("Transpose", [x], {"perm": rng.permutation(rank).tolist()})
    yield Case("Tile", [x, rng.integers(0 if x.size < 50 else 1, 3, rank)])
    yield Case("Expand", [x, ints(2, *(3 if size == 1 else 1 for size in x.shape))])
    others = [small(dtype, *x.shape[:axis], more, *x.shape[axis:][1:]) for more in (0, 3)]
    yield Case("Concat", [x, *others, x], {"axis": axis})
    cut = int(rng.integers(size + 1))
    yield Case("Split", [x, ints(cut, 0, size - cut)], {"axis": axis}, outputs=3)
    yield Case("Split", [x], {"axis": axis, "num_outputs": 2}, outputs=2)
    for shape in [(), (2, 3), (0,), (size,)] if size else []:
        indices = rng.integers(-size, size, shape, index)
        yield Case("Gather", [x, indices], {"axis": axis}, numpy=lambda x, i: x.take(i, axis))
    axes = rng.permutation(rank)[: rng.integers(1, rank + 1)]
    # A start before the axis is where ONNX and NumPy part, if the step is negative.
    starts = [rng.integers(-x.shape[axis], x.shape[axis] + 3) for axis in axes]
    ends, steps = rng.integers(-20, 20, len(axes)), rng.choice([-3, -1, 1, 2], len(axes))
    yield Case("Slice", [x, *(ints(*list, dtype=index) for list in (starts, ends, axes, steps))])


def movements():
    for dtype in ALL * 5:
        yield from moves(small(dtype, *random_shape(rng.integers(1, 5))))
    for dtype, shape in [(f32, (517, 403)), (np.uint8, (5, 301, 131)), (np.int64, (3, 50_001))]:
        yield from moves(small(dtype, *shape))
    yield Case("Transpose", [small(f32)])
    for dtype, rows, cols in product([np.uint8, f32], [3, 4, 9, 301], [3, 5, 15, 301]):
        yield Case("Transpose", [small(dtype, rows, cols)])
    x = small(f32, 5, 6)
    for start, end, step in [
        (1, I64.max, 1),
        (I64.min, 2**32 + 1, 2),
        (I64.max, I64.min, -1),
        (1, I64.max, I64.max),
        (3, I64.min, I64.min),
        (0, 5, 2**32),
    ]:
        yield Case("Slice", [x, ints(start), ints(end), ints(1), ints(step)])
    yield Case("Slice", [x, ints(1, 2), ints(4, -1)])
    yield Case("Slice", [x, ints(1, 5), ints(4, 0), None, ints(2, -2)])
    inputs = [x, ints(-9), ints(-9), ints(0), ints(-1)]
    yield Case("Slice", inputs, numpy=lambda x, *_: x[:1])


GROUPS = [products, reductions, rankings, normalizations, reshapes, movements]
