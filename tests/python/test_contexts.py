"""Devices, variables, operators' handlers, folders and traces."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorpen as tp
from support import ROOT, close, floats, guest, same, until


def test_scopes_nest_and_belong_to_one_thread_and_context(local):
    with tp.Context(devices=3) as ctx, ThreadPoolExecutor(1) as other:
        first, second, third = ctx.devices
        neg = ctx.ops.Neg
        with ctx.device("CPU:1"):
            kept = ctx.tensor(1)
            assert [kept.device, neg(1).device, ctx.variable(1).device] == [second] * 3
            assert neg.options(device="/cpu:2")(1).device == third
            assert other.submit(neg, 1).result().device == local.ops.Neg(1).device == first
            with ctx.device("/job:localhost"):
                assert neg(1).device == second
            with ctx.device(third):
                assert (kept + 1).device == third
        assert [neg(kept).device, (-kept).device] == [first, second]


def test_copy_policies_and_soft_placement(caplog):
    with tp.Context(devices=2, copy_policy="explicit", soft_placement=True) as ctx:
        away, neg = ctx.tensor(1, device="CPU:1"), ctx.ops.Neg
        with pytest.raises(tp.InvalidArgumentError, match="copy_to"):
            neg(away)
        same(neg.options(device="CPU:7")(away.copy_to("CPU:0")), np.int64(-1))
        with ctx.copy_policy("warn"):
            neg(away)
    (warning,) = caplog.records
    assert (warning.name, warning.levelname) == ("tensorpen", "WARNING")
    assert warning.message.endswith("so it is copied")


def test_variables(ctx, probe, tmp_path):
    counts = alias = ctx.variable([0, 0, 0])
    counts.add([1, 1, 1])
    snapshot = counts.read()
    ctx.save_variables(tmp_path / "saved.npz", {"counts": counts})
    counts.scatter_add([2, 2], [5, 5])
    probe["bump"](counts, [1, 0, 0])
    counts *= 2
    counts -= [2, 2, 2]
    counts += [1, 1, 1]
    same(alias, np.array([3, 1, 21]))
    same(counts * 2, np.array([6, 2, 42]))
    probe["transfer"](from_=counts, to=ctx.variable([0, 0, 0]), amount=[3, 1, 1])
    same(counts[2], np.int64(20))

    ctx.restore_variables(tmp_path / "saved.npz", {"counts": counts})
    for ones in (counts, snapshot, np.load(tmp_path / "saved.npz")["counts"]):
        same(ones, np.array([1, 1, 1]))
    with pytest.raises(tp.InvalidArgumentError, match="`value`"):
        counts.assign(np.ones(3))


def test_operators_are_functions_like_any_other(ctx):
    x = floats(3, 4)
    softmax = ctx.ops.Softmax.bind(axis=0).options(timeout=60)
    close(softmax(x), np.exp(x) / np.exp(x).sum(axis=0))
    assert (softmax.handler, "Softmax" in dir(ctx.ops)) == ("builtin", True)
    same(ctx.ops.TopK([1.0, 3, 2], [2]).Indices, np.array([1, 2]))
    same(ctx.ops.ReduceMax(x, [1], keepdims=False), x.max(axis=1))
    assert not hasattr(ctx.ops, "Sofmax")
    with pytest.raises(tp.NotFoundError, match="Softmax"):
        ctx.op("Sofmax")


def test_a_registered_operator_comes_before_a_built_in_one():
    with tp.Context() as ctx:
        five = ctx.tensor(5)
        assert int(-five) == -5
        ctx.register_op("Neg", ctx.register(guest("probe"))["step"].bind(plus=100))
        assert (int(-five), int(ctx.ops.Neg(1)), ctx.ops.Neg.handler) == (105, 101, "registered")
        ctx.remove_op("Neg")
        assert int(-five) == -5


def test_a_python_callable_serves_the_remaining_operators():
    def fallback(call):
        match call.op:
            case "Sort":
                return np.sort(call.inputs[0], **call.attrs)
            case "Both":
                return ctx.ops.Sort(call.inputs[0]), len(call.inputs)
            case "Picky":
                raise tp.RejectedError("not that")
            case "Broken":
                return {}["key"]
            case "Odd":
                return "text"
        return NotImplemented

    with tp.Context(fallback=fallback) as ctx:
        x = floats(3, 4)
        same(ctx.ops.Sort(x, axis=0), np.sort(x, axis=0))
        assert [part.tolist() for part in ctx.ops.Both([2, 1], 0)] == [[1, 2], 2]
        assert (ctx.ops.Sort.handler, ctx.ops.Neg.handler) == ("fallback", "builtin")
        with pytest.raises(tp.RejectedError, match="not that"):
            ctx.ops.Picky()
        with pytest.raises(tp.FailedError, match=r"(?s)in fallback.*KeyError: 'key'"):
            ctx.ops.Broken()
        with pytest.raises(tp.InvalidArgumentError, match="the fallback's result"):
            ctx.ops.Odd()
        with pytest.raises(tp.NotFoundError, match="Other"):
            ctx.ops.Other()
    until(lambda: all(thread.name != "tensorpen-fallback" for thread in threading.enumerate()))


def test_a_fallback_learns_that_its_call_was_cancelled():
    seen = []

    def fallback(call):
        seen.append("started")
        try:
            while True:
                call.check()
                time.sleep(0.001)
        except tp.Error as error:
            seen.append(error.kind)

    with tp.Context(fallback=fallback) as ctx:
        call = ctx.ops.Slow.start()
        until(lambda: seen)
        call.cancel()
        with pytest.raises(tp.CancelledError):
            call.result()
        until(lambda: seen == ["started", "Cancelled"])


def test_only_granted_folders_can_be_read(tmp_path):
    (tmp_path / "open").mkdir()
    for name in ("open/a", "b"):
        (tmp_path / name).write_text("words")
    with tp.Context(dirs=str(tmp_path / "open")) as ctx:
        file = ctx.register(guest("sdk"))["file"].options(numpy=True)
        assert file(action="read", path=str(tmp_path / "open/a")) == "words"
        for action, name in [("read", "b"), ("write", "open/a")]:
            with pytest.raises(tp.Error):
                file(action=action, path=str(tmp_path / name))


def test_limits_read_back_and_a_trace_is_saved(tmp_path):
    with tp.Context(limits={"timeout": 90, "memory": 64 << 20}, trace=True) as ctx:
        assert (ctx.limits["timeout"], ctx.limits["memory"]) == ("1m 30s", "64.0 MiB")
        tp.Context(limits=ctx.limits).close()
        ctx.ops.Exp(1)
        ctx.save_trace(tmp_path / "trace.json")
    assert "Exp" in json.dumps(json.loads((tmp_path / "trace.json").read_text()))


def test_threads_share_a_context(probe):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda n: int(probe["step"](n, times=n)), range(400))
    assert list(results) == [n * n for n in range(400)]


def test_the_native_product_is_off_unless_asked_for(local):
    def is_on(ctx):
        return bool(ctx.register(ROOT / "tests/guests/wat/native.wat")["is_on"]().numpy())

    a, b = floats(70, 600), floats(600, 50, seed=1)
    with tp.Context(native_matmul=True) as ctx, tp.local_cluster(1, native_matmul=True) as cluster:
        assert [is_on(local), is_on(ctx), is_on(cluster)] == [False, True, True]
        np.testing.assert_allclose(ctx.ops.MatMul(a, b).numpy(), a.astype("f8") @ b, atol=1e-3)
