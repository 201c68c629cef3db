"""Operators, indexing and conversions, beside NumPy's."""

import copy
import operator
import random

import numpy as np
import pytest
import tensorpen as tp
from support import close, floats, guest, same

NUMERIC = "add sub mul truediv floordiv mod pow lt le gt ge eq ne"
CASES = [
    *[(name, dtype) for name in NUMERIC.split() for dtype in ("f4", "f8", "i4", "u1")],
    *[(name, dtype) for name in ["and_", "or_", "xor"] for dtype in ("?", "i2")],
    *[(name, dtype) for name in ["lshift", "rshift"] for dtype in ("i4", "u2")],
]
GRID = np.arange(120).reshape(4, 5, 6)


@pytest.mark.parametrize(("name", "dtype"), CASES)
def test_binary_operators_agree_with_numpy(local, name, dtype):
    apply, low = getattr(operator, name), 0 if dtype[0] == "u" or name == "pow" else -7
    a = np.arange(low, 8).astype(dtype)[:, None]
    b = np.array([1, 2, 3] if low == 0 or "shift" in name else [-3, -1, 2, 5]).astype(dtype)
    x, y, number = local.tensor(a), local.tensor(b), b[-1].item()
    for result in (apply(x, y), apply(x, b), apply(a, y), apply(x, b.tolist())):
        assert isinstance(result, tp.TensorHandle)
        close(result, apply(a, b))
    close(apply(x, number), apply(a, number))
    close(apply(number, y), apply(number, b))
    close(apply(b[-1], y).numpy(), apply(b[-1], b))


def test_floor_division_of_floats_is_exact(local):
    a, b = np.float64([[1], [-1], [0], [5.5]]), np.float64([0.1, -0.1, 0, np.inf, 2])
    with np.errstate(all="ignore"):
        same(local.tensor(a) // b, a // b)


def test_unary_operators_products_and_methods(ctx):
    a, b = floats(2, 3, 4), floats(4, 5)
    x = ctx.tensor(a)
    same(-x, -a), same(+x, a), same(abs(x), abs(a)), same(~(x > 0), a <= 0)
    same(~ctx.tensor(GRID), ~GRID)
    close(x @ b, a @ b), close(b.T @ x[0].T, b.T @ a[0].T)
    same(x.reshape(6, -1), a.reshape(6, -1)), same(x.reshape((24,)), a.ravel())
    same(x[0, 0, :1].reshape(()), a[0, 0, 0])
    same(x.astype(np.float16), a.astype(np.float16))
    assert (x.ndim, x.size, len(x), (x + 1).device) == (3, 24, 2, x.device)
    close(np.sum(x, axis=0), a.sum(axis=0))


def random_index(rng):
    def bound():
        return rng.choice([None, rng.randint(-8, 8), 10**20])

    def item(size):
        return rng.choice(
            [
                rng.randint(-size, size - 1),
                slice(bound(), bound(), rng.choice([None, 1, 2, -1, -3, 10**20])),
                slice(None),
            ]
        )

    items = [item(size) for size in GRID.shape]
    if rng.random() < 0.3:
        axis = rng.randrange(3)
        items = [i if isinstance(i, slice) else slice(1, None) for i in items]
        mask = np.arange(GRID.shape[axis]) % 2 == 0
        items[axis] = rng.choice([[2, -1, 2], np.uint8([[0], [1]]), mask, []])
    start = rng.randint(0, 3)
    end = rng.randint(start, 3)
    items = rng.choice([items[:end], [*items[:start], ..., *items[end:]]])
    for _ in range(rng.randint(0, 2)):
        items.insert(rng.randint(0, len(items)), None)
    return tuple(items)


def test_indexing_agrees_with_numpy(local):
    handle, rng = local.tensor(GRID), random.Random(1)
    for index in [random_index(rng) for _ in range(1000)] + [-1, (1, [0, 2]), np.int8(2)]:
        np.testing.assert_array_equal(handle[index], GRID[index], str(index), strict=True)
    same(handle[handle[0, 0, :2]], GRID[:2])


@pytest.mark.parametrize(
    "index", [4, (0, 0, 0, 0), (..., ...), [9], 1.0, "a", True, ([0], [0]), (0, ..., [0]), GRID > 3]
)
def test_a_bad_or_unsupported_index_raises(local, index):
    with pytest.raises(IndexError):
        local.tensor(GRID)[index]


def test_conversions_to_pythons_own_types(ctx):
    three = ctx.tensor(3)
    assert (int(three), float(three), three.item(), "abcd"[three], f"{three:02}") == (
        3,
        3,
        3,
        "d",
        "03",
    )
    assert three and not three - 3 and three != None  # noqa: E711
    assert [row.tolist() for row in ctx.tensor([[1], [2]])] == [[1], [2]]
    assert copy.deepcopy(three) is three and 3 in ctx.tensor([[2, 3]])
    with pytest.raises(ValueError, match="ambiguous"):
        bool(ctx.tensor([1, 2]))
    with pytest.raises(TypeError):
        iter(three)
    with pytest.raises(TypeError):
        three[()] = 1


def test_repr_shows_what_is_known_and_never_waits_or_raises():
    with tp.Context(asynchronous=True) as ctx:
        step, ready = ctx.register(guest("probe"))["step"], ctx.tensor([1.5, 2])
        place = "device='/job:localhost/replica:0/task:0/device:CPU:0'"
        assert repr(ready) == f"TensorHandle([1.5, 2. ], shape=(2,), dtype=float32, {place})"
        assert repr(step(0, script="sleep")) == f"TensorHandle(<pending>, {place})"
        failed = step(0, script="fail no luck")
        with pytest.raises(tp.FailedError):
            failed.numpy()
        assert repr(failed) == "TensorHandle(<FailedError: no luck>)"
    assert "ClosedError" in repr(ready)


def test_dropped_handles_give_their_memory_back():
    with tp.Context() as ctx:
        before, handles = ctx.memory_used, [ctx.tensor(floats(1 << 18)) for _ in range(4)]
        assert ctx.memory_used - before >= 4 << 20
        del handles
        assert ctx.memory_used == before
