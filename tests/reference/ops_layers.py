"""Cases for pooling, normalisations, attention, recurrent layers and losses."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from ops_data import FLOATS, NUMBERS, Case, ints, rng, small
from ops_peer import peer_case

f32 = np.float32


def normal(*shape: int) -> np.ndarray:
    return small(f32, *shape) / f32(2)


def random_window(rank: int) -> dict:
    kernel = rng.integers(1, 5, rank)
    return {
        "kernel_shape": kernel.tolist(),
        "strides": rng.integers(1, 4, rank).tolist(),
        "dilations": rng.integers(1, 3, rank).tolist(),
        "pads": rng.integers(0, [*kernel, *kernel]).tolist(),
    }


def pools() -> Iterator[Case]:
    x, window = normal(2, 3, 6, 7), {"kernel_shape": [3, 2], "strides": [2, 1], "dilations": [1, 2]}
    yield peer_case("MaxPool", [x], window | {"pads": [1, 0, 0, 1]}, 2)
    yield Case("AveragePool", [x], window | {"pads": [1, 0, 0, 1]}, 2)
    yield Case("LpPool", [x], window | {"p": 3}, 2)
    for op, attrs in [("GlobalMaxPool", {}), ("GlobalAveragePool", {}), ("GlobalLpPool", {"p": 3})]:
        yield from (Case(op, [y], attrs, 2) for y in [x, normal(2, 3, 70), normal(1, 2, 3, 4, 5)])
    for rank in [1, 2, 2, 2, 3] * 8:
        x = normal(2, 2, *rng.integers(7, 12, rank - 1), rng.integers(7, 60))
        window, flag = random_window(rank), int(rng.integers(2))
        rounded = window | {"ceil_mode": int(rng.integers(2))}
        yield peer_case("MaxPool", [x], rounded | {"storage_order": flag}, 2)
        yield peer_case("AveragePool", [x], rounded)
        yield peer_case("AveragePool", [x], window | {"count_include_pad": 1})
        yield peer_case("LpPool", [x], window | {"p": 1 + flag})
    for _ in range(24):
        kernel = rng.integers(1, 4, 2)
        window = {"kernel_shape": kernel.tolist(), "strides": rng.integers(1, 3, 2).tolist()}
        window |= {
            "pads": rng.integers(0, [*kernel, *kernel]).tolist(),
            "ceil_mode": int(rng.integers(2)),
        }
        x = normal(1, 2, rng.integers(3, 7), rng.integers(4, 40))
        yield peer_case("MaxPool", [x], window, 2)
        yield peer_case("AveragePool", [x], window)
    for auto_pad in ["SAME_UPPER", "SAME_LOWER", "VALID"]:
        window = {"kernel_shape": [3, 4], "strides": [2, 3], "auto_pad": auto_pad}
        yield peer_case("MaxPool", [normal(1, 2, 8, 9)], window, 2)
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    yield peer_case("MaxPool", [normal(1, 16, 112, 112)], window, 2)
    yield peer_case("MaxPool", [normal(0, 2, 5, 5)], window, 2)
    places = rng.permutation(32)[:8].reshape(1, 2, 2, 2)
    for shape in [None, ints(1, 2, 5, 4)]:
        window = {"kernel_shape": [2, 2], "strides": [2, 2]}
        yield Case("MaxUnpool", [normal(1, 2, 2, 2), places, shape], window)


def standardised(x: np.ndarray, groups: int, scale: np.ndarray, bias: np.ndarray) -> np.ndarray:
    rows = x.reshape(len(x), groups, -1)
    rows = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + f32(1e-5))
    return (rows.reshape(*x.shape[:2], -1) * scale[:, None] + bias[:, None]).reshape(x.shape)


def norms() -> Iterator[Case]:
    def inferred(
        x: np.ndarray, scale: np.ndarray, bias: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> tuple:
        return (
            (
                (x.T - mean[:, None]) / np.sqrt(variance + f32(1e-5))[:, None] * scale[:, None]
                + bias[:, None]
            ).T,
            mean,
            variance,
        )

    def rms(x: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return x / np.sqrt((x * x).mean((-2, -1), keepdims=True) + f32(1e-5)) * scale

    for shape in [(2, 6, 3, 5), (3, 6, 1), (2, 6, 131, 129)]:
        x, scale, bias, mean = normal(*shape) + f32(3), normal(6), normal(6), normal(6)
        for dtype in FLOATS if x.size < 100 else [f32]:
            inputs = [
                x.astype(dtype),
                scale,
                bias,
                mean.astype(dtype),
                (1 + abs(mean)).astype(dtype),
            ]
            yield Case("BatchNormalization", inputs, {}, 5, numpy=inferred)
        inputs, attrs = [x, scale, bias, mean, abs(mean)], {"training_mode": 1, "momentum": 0.75}
        yield Case("BatchNormalization", inputs, attrs, 20, 3)
        inputs = [x, scale, bias]
        yield Case(
            "InstanceNormalization",
            inputs,
            {},
            1000 if shape[2] == 1 else 10,
            numpy=lambda x, scale, bias: standardised(x, 6, scale, bias),
        )
        yield Case(
            "GroupNormalization",
            inputs,
            {"num_groups": 2},
            10,
            numpy=lambda x, scale, bias: standardised(x, 2, scale, bias),
        )
        yield Case(
            "MeanVarianceNormalization",
            [x],
            {"axes": [0, -1]},
            20,
            numpy=lambda x: (
                (x - x.mean((0, -1), keepdims=True)) / (x.std((0, -1), keepdims=True) + f32(1e-9))
            ),
        )
        yield Case("RMSNormalization", [x, normal(shape[-1])], {"axis": -2}, 2, numpy=rms)
        for axis, p in product([1, -1], [1, 2]):
            yield Case("LpNormalization", [x], {"axis": axis, "p": p}, 1)
    for dtype in FLOATS:
        inputs = [small(dtype, 2, 3, 5), small(dtype, 3, 1)]
        yield Case("RMSNormalization", inputs, {"axis": 1}, 2, numpy=rms)
    for size in [1, 4, 5]:
        attrs = {"size": size, "alpha": 0.3125 * size, "beta": 0.5, "bias": 2.0}
        yield Case("LRN", [normal(2, 6, 2, 3)], attrs, 1)


def attentions() -> Iterator[Case]:
    for dtype in FLOATS:
        q, k, v, past = (small(dtype, 2, heads, 3, 4) for heads in [4, 2, 2, 2])
        yield Case("Attention", [q, k, v, None, past, past], {"scale": 0.25}, 20, 4)
    q, k = normal(2, 4, 3, 4), normal(2, 2, 5, 4)
    yield Case("Attention", [q, k, k, normal(3, 5)], {"scale": 0.25}, 20, 4)
    for _ in range(40):
        queries, keys, past = (int(size) for size in rng.integers(1, 9, 3))
        cache, packed, mask = rng.integers([3, 2, 3])
        past *= cache == 1
        q, k, v = normal(2, 4, queries, 8), normal(2, 2, keys, 8), normal(2, 2, keys, 5)
        attrs = {
            "is_causal": int(rng.integers(2)),
            "left_window_size": int(rng.integers(-1, 4)),
            "right_window_size": int(rng.integers(-1, 3)),
            "qk_matmul_output_mode": int(rng.integers(1, 4)),
            "softcap": float(rng.choice([0, 2])),
        }
        if packed:
            q, k, v = (x.swapaxes(1, 2).reshape(2, x.shape[2], -1) for x in [q, k, v])
            attrs |= {"q_num_heads": 4, "kv_num_heads": 2}
        bias = normal(*rng.choice([1, 2], 1), *rng.choice([1, 4], 1), queries, keys + past)
        inputs = [q, k, v, [None, bias, bias > 0][mask]]
        if cache == 1:
            inputs += [normal(2, 2, past, 8), normal(2, 2, past, 5)]
        elif cache == 2:
            inputs += [None, None, rng.integers(0, keys + 1, 2)]
        yield Case("Attention", inputs, attrs, 5, 4)
    yield Case("Attention", [normal(1, 3, 150, 32) for _ in range(3)], {"is_causal": 1}, 5, 4)

    for interleaved, rotated in product([0, 1], [4, 0]):
        attrs, pairs = (
            {"interleaved": interleaved, "rotary_embedding_dim": rotated},
            rotated // 2 or 3,
        )
        caches = [normal(9, pairs), normal(9, pairs), rng.integers(9, size=(2, 5))]
        yield Case("RotaryEmbedding", [normal(2, 3, 5, 6), *caches], attrs, 5)
        caches = [normal(2, 5, pairs), normal(2, 5, pairs)]
        yield Case("RotaryEmbedding", [normal(2, 5, 18), *caches], attrs | {"num_heads": 3}, 5)


def stateful() -> Iterator[Case]:
    rules = ["gated_delta", "linear", "gated", "delta"]
    for dtype, rule, (q_heads, v_heads) in product(FLOATS[:3], rules, [(4, 0), (2, 6)]):
        heads = v_heads or 2
        inputs = [normal(2, 3, q_heads * 4), normal(2, 3, 8) / 2, normal(2, 3, heads * 5)]
        inputs.append(normal(2, heads, 4, 5))
        inputs.append(-abs(normal(2, 3, heads * rng.choice([1, 4]))) if "gated" in rule else None)
        inputs.append(normal(2, 3, rng.choice([1, heads])) if "delta" in rule else None)
        attrs = {"q_num_heads": q_heads, "kv_num_heads": 2, "v_num_heads": v_heads}
        inputs = [x if x is None else x.astype(dtype) for x in inputs]
        yield Case("LinearAttention", inputs, attrs | {"update_rule": rule}, 20, 3)

    def convolved(dilation: int, gated: bool) -> Callable:
        def run(x: np.ndarray, weight: np.ndarray, bias: np.ndarray, past: np.ndarray) -> tuple:
            joined = np.concatenate([past, x], 2)
            taps = [joined[..., tap * dilation :][..., : x.shape[2]] for tap in range(3)]
            y = np.einsum("tbcl,ct->bcl", taps, weight[:, 0]) + bias[:, None]
            return y / (1 + np.exp(-y)) if gated else y, joined[..., x.shape[2] :]

        return run

    for length, dilation, activation in [(7, 1, "silu"), (2, 3, "none"), (0, 2, "none")]:
        inputs = [normal(2, 4, length), normal(4, 1, 3), normal(4), normal(2, 4, 2 * dilation)]
        attrs, twin = (
            {"dilation": dilation, "activation": activation},
            convolved(dilation, activation == "silu"),
        )
        yield Case("CausalConvWithState", inputs, attrs, 5, numpy=twin)


def contractions() -> Iterator[Case]:
    for rows, (turned, term) in product([6, 0], enumerate(["kn", "nk"])):
        weights, chosen = normal(4, *[(5, 3), (3, 5)][turned]), rng.integers(4, size=(rows, 2))
        yield Case(
            "GroupedMatMul",
            [normal(rows, 5), weights, chosen, normal(4, 3)],
            {"transB": turned},
            10,
            numpy=lambda x, w, chosen, bias, term=term: (
                np.einsum(f"mk,ms{term}->msn", x, w[chosen]) + bias[chosen]
            ),
        )
    for dtype in NUMBERS:
        inputs = [small(dtype, 2, 3, 3), small(dtype, 3, 4, 2)]
        yield Case("Einsum", inputs, {"equation": "abb,bcd->ca"}, 50, dtypes=[dtype])
    sizes = {"a": 2, "b": 3, "c": 4, "d": 1, "e": 5, "Z": 2, "o": 0}
    equations = ["ab,bc->ac", "ba", "aa", "aab,bZ", "a,b", "ao,ob", "ab->", ",a", "abc,ce,eZ->Za"]
    for _ in range(40):
        terms = [
            "".join(rng.choice(list("abcdeZ"), rng.integers(4))) for _ in range(rng.integers(1, 4))
        ]
        used = rng.permutation(sorted(set("".join(terms))))
        equations.append(",".join(terms) + "->" + "".join(used[: rng.integers(len(used) + 1)]))
    shaped = [
        (text, [[sizes[letter] for letter in term] for term in text.split("->")[0].split(",")])
        for text in equations
    ]
    shaped += [
        ("...ij, ...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...i -> i...", [(3, 2, 4, 3)]),
        ("ij,ij->j", [(1, 4), (3, 4)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 70, 16), (2, 3, 90, 16)]),
    ]
    for text, shapes in shaped:
        yield Case(
            "Einsum",
            [normal(*shape) for shape in shapes],
            {"equation": text},
            20,
            numpy=lambda *inputs, text=text: np.einsum(text, *inputs),
        )


def recurrences() -> Iterator[Case]:
    for op, gates, count, states in [("RNN", 1, 1, 1), ("GRU", 3, 2, 1), ("LSTM", 4, 3, 2)]:
        for turn, direction in enumerate(["forward", "reverse", "bidirectional"] * 4):
            ways, width = 1 + (direction == "bidirectional"), 5 * gates
            inputs = [normal(4, 3, 2), normal(ways, width, 2), normal(ways, width, 5) / 2]
            inputs += [normal(ways, 2 * width), None, *(normal(ways, 3, 5) for _ in range(states))]
            inputs += [normal(ways, 15)] * (op == "LSTM")
            attrs = {"hidden_size": 5, "direction": direction}
            if turn < 3:
                yield Case(op, inputs, attrs, 10, 1 + states)
                swapped = [
                    x.swapaxes(0, 1) if at == 0 or 5 <= at <= 6 else x
                    for at, x in enumerate(inputs)
                ]
                yield Case(op, swapped, attrs | {"layout": 1}, 10, 1 + states)
                continue
            inputs[4] = ints(4, turn % 4, 2, dtype="i4")
            if turn >= 6:
                attrs |= {
                    "RNN": {},
                    "GRU": {"linear_before_reset": 1},
                    "LSTM": {"input_forget": turn % 2},
                }[op]
                attrs["clip"] = 1.5
            if turn >= 9:
                names = ["HardSigmoid", "Softsign", "ScaledTanh"][:count] * ways
                taken = [0.25, 0.5][: 1 + count // 3] * ways
                attrs |= {"activations": names, "activation_alpha": taken, "activation_beta": taken}
            yield peer_case(op, inputs, attrs, 1 + states)


def losses() -> Iterator[Case]:
    for shape, reduction in product([(4, 5, 3), (6, 5)], ["mean", "sum", "none"]):
        target = rng.integers(5, size=(shape[0], *shape[2:]))
        for weight, attrs in [(abs(normal(5)), {"ignore_index": 2}), (None, {})]:
            inputs, attrs = [normal(*shape), target, weight], attrs | {"reduction": reduction}
            yield Case("NegativeLogLikelihoodLoss", inputs, attrs, 5)
            yield Case("SoftmaxCrossEntropyLoss", inputs, attrs, 5, 2)


def refusals() -> Iterator[Case]:
    x, row, heads, matrix = normal(1, 4, 3, 3), normal(4), normal(1, 2, 3, 4), normal(2, 3)
    window, cell = {"kernel_shape": [2, 2]}, [normal(2, 1, 3), normal(1, 2, 3), normal(1, 2, 2)]
    for op, inputs, attrs, error in [
        ("MaxPool", [x], {"kernel_shape": [4, 2]}, "spans 4 places, but spatial axis 0 has only 3"),
        ("MaxPool", [x], {"kernel_shape": [2]}, "does not fit the spatial sizes [3, 3]"),
        ("MaxPool", [x], window | {"strides": [1, 0]}, "`strides` must have 2 numbers from 1"),
        ("MaxPool", [x], window | {"auto_pad": "SAME"}, '"SAME_UPPER"'),
        ("AveragePool", [x], window | {"auto_pad": "VALID", "pads": [1] * 4}, "not both"),
        ("GlobalAveragePool", [row], {}, "[batch, channels, ...]"),
        ("MaxUnpool", [x, np.full(x.shape, 64)], window, "`I` holds 64"),
        (
            "BatchNormalization",
            [x, row, row, row, row[:3]],
            {},
            "`input_var` must have the shape [4]",
        ),
        ("GroupNormalization", [x, row, row], {"num_groups": 3}, "does not divide the size 4"),
        ("LpNormalization", [x], {"p": 3}, "1 or 2"),
        ("Attention", [heads[0]] * 3, {}, "`q_num_heads` is needed"),
        ("Attention", [heads] * 3 + [normal(3, 4)], {}, "covers 4 keys, but there are 3"),
        ("Attention", [heads] * 3 + [None, heads], {}, "give both"),
        (
            "RotaryEmbedding",
            [heads, matrix.T, matrix.T, ints(0, 1, 3)],
            {},
            "`position_ids` holds 3",
        ),
        ("Einsum", [matrix, matrix], {"equation": "ij,jk"}, "differs"),
        ("Einsum", [matrix], {"equation": "ij->ii"}, "repeats a letter"),
        ("Einsum", [matrix], {"equation": "i..j"}, "only letters"),
        ("Einsum", [matrix], {"equation": "ij,j"}, "2 terms, but there are 1"),
        ("RNN", cell, {"activations": ["Gelu"]}, 'no activation "Gelu"'),
        ("RNN", [*cell, None, ints(3, dtype="i4")], {}, "`sequence_lens` holds 3"),
        ("LSTM", cell, {}, "`W` must have the shape [1, 8, 3]"),
        ("NegativeLogLikelihoodLoss", [matrix, ints(0, 3)], {}, "`target` holds 3"),
    ]:
        yield Case(op, inputs, attrs, error=error)


GROUPS = [pools, norms, attentions, stateful, contractions, recurrences, losses, refusals]
