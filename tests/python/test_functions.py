"""Modules, signatures, arguments, results, options, bindings and records."""

import hashlib
import inspect
import pydoc

import numpy as np
import pytest
import tensorpen as tp
from support import close, floats, guest, same

X, W = floats(5, 3), floats(3, seed=1)


def test_arguments_go_by_position_or_name_as_handles_arrays_or_lists(ctx, score):
    close(score(X, W), X @ W)
    close(score(ctx.tensor(X), weights=W.tolist(), scale=0.5), X @ W / 2)
    close(score(W, x=X, scale=np.float32(2)), X @ W * 2)
    close(score(X, ctx.variable(W)), X @ W)


def test_a_module_comes_from_a_path_or_bytes_and_is_named_by_its_hash(local):
    binary = guest("score").read_bytes()
    for source in (guest("score"), str(guest("score")), binary, memoryview(binary)):
        module = local.register(source)
        assert (module.hash, module.binary) == (hashlib.sha256(binary).hexdigest(), binary)
    assert (list(module), len(module), "score" in module) == (["score"], 1, True)
    assert "tensorpen_v1" in dict(module.imports)
    with pytest.raises(tp.NotFoundError, match="no function `other`; it has: score"):
        module["other"]


def test_a_name_finds_the_latest_module_until_that_is_removed():
    with tp.Context() as ctx:
        first, second = ctx.register(guest("score")), ctx.register(guest("manual"))
        latest = ctx.function("score")
        assert latest.hash == second["score"].hash != first["score"].hash
        ctx.remove(second)
        assert ctx.function("score").hash == first["score"].hash
        with pytest.raises(tp.NotFoundError, match="removed"):
            latest(X, W)
        with pytest.raises(tp.NotFoundError, match="there are: score"):
            ctx.function("tokenize")


def test_a_function_shows_its_docstring_and_signature(score, probe):
    assert score.__name__ == "score"
    assert "Scores each row." in pydoc.render_doc(score)
    assert str(score.signature).startswith("score(x: f32[n, d], weights: f32[d], scale: float = 1")
    x = score.signature.params[0]
    assert (x.kind, x.dtypes, x.shape, x.optional) == ("tensor", ("f32",), "[n, d]", False)
    shown = "(x: 'f32[n, d]', weights: 'f32[d]', *, scale: 'float' = 1.0)"
    assert str(inspect.signature(score)).startswith(shown)
    assert list(inspect.signature(score.bind(weights=W)).parameters) == ["x", "scale"]
    assert list(inspect.signature(probe["transfer"]).parameters)[0] == "from_"
    assert probe["look_up"].signature.init.params[0].name == "rows"


def test_every_function_of_the_test_modules_has_a_python_signature(local):
    for module in (local.builtin("ops"), *map(local.register, [guest("sdk"), guest("probe")])):
        for name in module:
            declared = module[name].signature
            shown = inspect.signature(module[name]).parameters
            assert len(shown) == len(declared.params) + len(declared.attrs)


def test_results_come_as_nothing_a_handle_a_list_or_a_named_tuple(probe, sdk):
    assert sdk["Nothing"]() is None
    assert [word.text() for word in sdk["words"]("a é")] == ["a", "é"]
    count, items = results = probe["unpack"]([7, 8])
    assert (results._fields, int(count), [int(i) for i in items]) == (("count", "items"), 2, [7, 8])


def test_text_and_bytes_are_str_and_bytes(sdk):
    text, data = sdk["strings"]("é", "b", b"\0\xff", tail=bytearray(b"!"))
    assert (text.text(), bytes(data)) == ("Éb", b"\0\xff!")
    assert sdk["strings"].options(numpy=True)("", "", b"") == ("", b"")


def test_optional_and_list_parameters(ctx, sdk):
    def reverse(*args, **kwargs):
        return [part.tolist() for part in sdk["reverse_list"](*args, **kwargs).reversed]

    assert reverse() == []
    assert reverse([1], [2], [3, 4]) == [[3, 4], [2], [1]]
    assert reverse(None, [[2], np.int32([3])]) == reverse(rest=[[2], [3]]) == [[3], [2]]
    same(ctx.ops.Concat([X, ctx.tensor(X)], axis=1), np.hstack([X, X]))
    same(ctx.ops.Concat(X, X, axis=0), np.vstack([X, X]))
    same(ctx.ops.Clip(X, None, 0), np.minimum(X, 0))


def test_attributes_of_every_type(sdk):
    given = dict(int=np.int8(3), float=2, flag=np.True_, string="é", ints=np.arange(2), floats=(1,))
    shown = sdk["defaults"](**given, flags=[], strings=["a"]).text()
    assert shown == '3 2 true "é" [0, 1] [1.0] [] ["a"]'
    assert sdk["optionals"](type=1, axes=None).text() == "1 None None"


def test_options_lower_limits_and_accumulate(probe):
    step = probe["step"]
    with pytest.raises(tp.DeadlineExceededError):
        step.options(timeout=0.05).options(threads=1)(0, script="spin")
    with pytest.raises(tp.LimitExceededError, match="cpu_time"):
        step.options(cpu_time="50ms")(0, script="spin")
    with pytest.raises(tp.LimitExceededError, match="memory"):
        step.options(memory="8MiB")(0, script="hoard 32")
    same(step(1, script="hoard 32"), np.int64(1))


def test_init_runs_once_on_what_was_bound_unless_the_call_is_fresh(probe):
    look_up = probe["look_up"].bind(rows=[10, 20, 30])
    assert [look_up(row=1).tolist(), look_up(row=2).tolist()] == [[20, 1], [30, 2]]
    assert look_up.options(fresh=True)(row=0).tolist() == [10, 1]


def test_binding_takes_a_copy_and_changes_the_hash(ctx, score):
    weights = W.copy()
    model = score.bind(weights=weights, scale=2)
    weights[:] = 0
    close(model(X), X @ W * 2)
    assert model.hash == score.bind(scale=2.0).bind(weights=ctx.tensor(W)).hash != score.hash
    close(score.bind(weights=ctx.variable(W))(X), X @ W)


def test_functions_bind_as_callees(probe):
    first, second = probe["step"].bind(plus=1), probe["step"].bind(times=10)
    same(probe["compose"].bind(first=first, second=second)([1, 2]), np.array([20, 30]))


def test_a_bound_tensor_gives_literals_its_dtype(ctx):
    same(ctx.ops.Add.bind(A=np.int8([1, 2]))(3), np.int8([4, 5]))


def test_an_instantiation_is_warm_and_counted(ctx, score):
    model = ctx.instantiate(score.bind(weights=W * 7), scale=3)
    call = model.start(X)
    close(call.result(), X @ W * 21)
    assert call.record().warm
    ctx.release(model)
    with pytest.raises(tp.NotFoundError, match="released"):
        ctx.release(model)


def test_a_record_tells_what_ran_and_what_it_cost(ctx, probe):
    step = probe["step"].options(labels={"tenant": "blue"}).options(labels={"job": "7"})
    call = step.start(0, script="say hi; hoard 4; count 100000")
    record = call.record()
    assert (record.function, record.function_hash, record.error) == ("step", step.hash, None)
    assert (record.labels, record.log) == ({"tenant": "blue", "job": "7"}, "hi\n")
    assert record.device == call.result().device
    assert record.peak_memory > 4 << 20 and record.run_time > 0
    assert step.start(0, script="fail no").record().error == "Failed"


def test_on_record_has_seen_nested_and_failed_calls_when_the_call_returns():
    records = []
    with tp.Context(on_record=records.append) as ctx:
        relay = ctx.register(guest("probe"))["relay"]
        relay(1)
        inner, outer = records
        assert (inner.function, inner.parent, outer.function) == ("step", outer.id, "relay")
        with pytest.raises(tp.InvalidArgumentError):
            relay()
        assert records[2].error == "InvalidArgument"


def test_a_failing_hook_is_logged_and_fails_no_call(caplog):
    with tp.Context(on_record=lambda record: 1 / 0) as ctx:
        same(ctx.ops.Neg(1), np.int64(-1))
    assert "ZeroDivisionError" in caplog.text


def test_guest_logs_go_to_logging_line_by_line_as_text(probe, caplog):
    caplog.set_level("INFO", "tensorpen.guest")
    probe["relay"](1, inner="say 100%s \x1b[2J", script="say two")
    assert sorted(caplog.messages) == ["relay: 100%s \\u{1b}[2J", "relay: two"]
    assert {record.name for record in caplog.records} == {"tensorpen.guest"}
    assert caplog.records[0].call.function == "relay"
