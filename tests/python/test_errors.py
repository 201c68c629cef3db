"""Typed exceptions, mistakes in calls and settings, and closed contexts."""

import re

import numpy as np
import pytest
import tensorpen as tp
from support import ROOT, floats, guest, same

X, W = floats(2, 3), floats(3)


def test_every_kind_in_the_manual_has_its_class():
    page = (ROOT / "docs/sandbox.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| \d+ \| (\w+) \| (No|Yes|Unknown) \|", page, re.MULTILINE)
    assert len(rows) == len(tp._native.error_kinds())
    for kind, fault, ran in rows:
        found = getattr(tp, f"{kind}Error")
        assert issubclass(found, tp.Error)
        assert (found.kind, found.fault, found.ran) == (kind, fault.lower(), ran.lower())


def test_a_panic_brings_its_text_backtrace_and_record(probe):
    with pytest.raises(tp.PanicError) as caught:
        probe["step"](0, script="say before; panic out of \x1b luck")
    error = caught.value
    assert "out of \\u{1b} luck" in error.message and "script.rs" in error.message
    assert any("script::run" in frame for frame in error.backtrace)
    assert "`step`" in str(error) and error.backtrace[0] in str(error)
    assert (error.record.error, error.record.log.splitlines()[0]) == ("Panic", "before")
    same(probe["step"](1), np.int64(1))


MISTAKES = {
    "no argument is given for `weights`": lambda f: f(X),
    "3 arguments are given by position": lambda f: f(X, W, [1]),
    "no parameter or attribute 'wieghts'": lambda f: f(X, wieghts=W),
    "d is 3 in `x`": lambda f: f(X, W[:2]),
    "`scale` takes float, not 'big'": lambda f: f(X, W, scale="big"),
    r"`scale` takes float, not \[1\]": lambda f: f(X, W, scale=[1]),
    "`scale` takes float, not that number": lambda f: f(X, W, scale=10**5000),
    "`scale` is bound": lambda f: f.bind(scale=2)(X, W, scale=3),
    "has no 'bias' to bind; it has: x, weights, scale": lambda f: f.bind(bias=W),
    "`timeout` takes a time": lambda f: f.options(timeout=-1),
    "`cpu_time` takes a time": lambda f: f.options(cpu_time=float("nan")),
    "`memory` takes a size": lambda f: f.options(memory="lots"),
    "`threads` takes a whole number": lambda f: f.options(threads=0),
    "a device is named as in": lambda f: f.options(device=0),
    "no device matches": lambda f: f.options(device="/job:nobody")(X, W),
    "another context": lambda f: f(X, tp.Context().tensor(W)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_in_a_call_is_named(score, message):
    with pytest.raises(tp.InvalidArgumentError, match=message):
        MISTAKES[message](score)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threads": -1}, "`threads` takes"),
        ({"devices": "2"}, "`devices` takes"),
        ({"limits": {"timeuot": 1}}, "no limit is named `timeuot`"),
        ({"copy_policy": "loud"}, "no copy policy; there are: silent"),
        ({"cluster": "127.0.0.1:7070"}, "lists of addresses"),
        ({"cluster": {"worker": "127.0.0.1:7070"}}, "lists of addresses"),
        ({"fallback": 3}, "takes a callable"),
        ({"dirs": "/no/such/folder"}, "cannot grant the folder /no/such/folder"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(tp.Error, match=message):
        tp.Context(**settings)
    with pytest.raises(tp.Error), tp.local_cluster(1, **settings):
        pass


def test_what_is_no_module_is_named(local, tmp_path):
    with pytest.raises(tp.NotFoundError, match="absent.wasm"):
        local.register(tmp_path / "absent.wasm")
    with pytest.raises(tp.InvalidModuleError):
        local.register(guest("score").read_bytes()[:1000])
    with pytest.raises(tp.InvalidArgumentError, match="encode"):
        local.register("(module)")


def test_all_of_a_closed_context_raises():
    with tp.Context() as ctx:
        module, handle, variable = ctx.register(guest("score")), ctx.tensor(W), ctx.variable(W)
        score, neg = module["score"], ctx.ops.Neg
    ctx.close()
    uses = [
        *[handle.numpy, variable.read, ctx.sync, ctx.__enter__, score.prepare],
        lambda: score(X, W),
        lambda: score.start(X, W),
        lambda: score.bind(scale=1),
        lambda: neg(1),
        lambda: handle + 1,
        lambda: handle.shape,
        lambda: variable.add(W),
        lambda: module["score"],
        lambda: ctx.ops.Neg,
        lambda: ctx.tensor(1),
        lambda: ctx.register(guest("score")),
        lambda: ctx.device("CPU:0"),
        lambda: tp.Context().ops.Neg(handle),
    ]
    for use in uses:
        with pytest.raises(tp.ClosedError, match="closed"):
            use()


def test_modules_compile_under_the_contexts_caps():
    with tp.Context(limits={"compile_timeout": "1ms"}, cache_dir=False) as ctx:
        # A section of its own makes it a module that nothing has compiled.
        module = ctx.register(guest("probe").read_bytes() + b"\0\5\4caps")
        with pytest.raises(tp.LimitExceededError, match="compile_timeout"):
            module["step"](0)
