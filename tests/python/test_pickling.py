"""Functions, modules and errors in other processes."""

import multiprocessing
import operator
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import tensorpen as tp
from support import close, floats, guest, same

X, W = floats(4, 3), floats(3, seed=1)


def again(value):
    return pickle.loads(pickle.dumps(value))


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_a_function_crosses_to_another_process_with_what_was_bound(pool, score, probe):
    result = pool.submit(score.bind(weights=W, scale=2), X).result()
    assert type(result) is np.ndarray
    close(result, X @ W * 2)
    both = probe["compose"].bind(first=probe["step"].bind(plus=1), second=probe["step"])
    same(pool.submit(both, [1, 2]).result(), np.array([2, 3]))
    assert pool.submit(probe["unpack"], [7]).result().items == [7]


def test_a_module_and_an_error_cross_too(pool, probe):
    step = pool.submit(operator.getitem, probe, "step").result()
    assert step.hash == probe["step"].hash
    with pytest.raises(tp.PanicError, match="far away") as caught:
        pool.submit(step, 0, script="panic far away").result()
    assert caught.value.backtrace and caught.value.record.function == "step"


def test_a_pickle_holds_the_webassembly_once_and_little_else(probe):
    binary = guest("probe").read_bytes()
    pickled = pickle.dumps(probe["compose"].bind(first=probe["step"], second=probe["step"]))
    assert binary in pickled and len(pickled) < len(binary) + 2000


def test_limits_and_options_follow_a_function_and_folders_do_not(tmp_path):
    (tmp_path / "file").write_text("words")
    with tp.Context(limits={"memory": "8MiB"}, dirs=[tmp_path], devices=2) as ctx:
        step = again(ctx.register(guest("probe"))["step"].options(device="CPU:1", cpu_time=0.05))
        file = again(ctx.register(guest("sdk"))["file"])
    with pytest.raises(tp.LimitExceededError, match="`memory`"):
        step(0, script="hoard 32")
    with pytest.raises(tp.LimitExceededError, match="`cpu_time`"):
        step(0, script="spin")
    with pytest.raises(tp.Error, match="file"):
        file(action="read", path=str(tmp_path / "file"))


def test_unpickled_functions_share_handles_and_stay_warm(local, score):
    model, neg = score.bind(weights=W), again(local.ops.Neg)
    close(neg(again(model)(X)), -(X @ W))
    assert again(model).start(X).record().warm


def test_unpickling_many_functions_keeps_only_the_latest(local):
    add, size = local.ops.Add, 1 << 20
    context = again(add)._context
    for number in range(40):
        again(add.bind(A=np.full(size, number, np.uint8)))
    assert 8 * size < context.memory_used < 20 * size


def test_what_lives_in_a_context_refuses_with_advice(local):
    fallback = tp.Context(fallback=print).ops.Mine
    advice = [(local.tensor(1), "numpy"), (local.variable(1), "numpy"), (local, "its functions")]
    for value, words in [*advice, (fallback, "fallback")]:
        with pytest.raises(TypeError, match=words):
            pickle.dumps(value)
