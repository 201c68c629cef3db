"""Models as functions, and the graphs that runtimes often get wrong."""

import inspect
import pickle

import numpy as np
import pytest
import tensorpen as tp
from onnx import numpy_helper
from onnx_models import load, parse
from support import WORKER_0, close, floats, guest, run, same

ADD = "(float[n, 2] a, float[n, 2] b) => (float[n, 2] y) { y = Add(a, b) }"
STEP = "(int64[n] x) => (int64[n] y) { z = my.Step <times = 2, plus = 1> (x)  y = Neg(z) }"
ENDLESS = """(bool go, float[n] x) => (float[m] y) {
    y = Loop <body = b (int64 i, bool c, float[k] v) => (bool d, float[l] w) {
        d = Identity(c)  w = %s
    }> ("", go, x)
}"""


@pytest.fixture
def stepping(ctx, probe):
    """The context, with the operator `my.Step`."""
    ctx.register_op("my.Step", probe["step"])
    yield ctx
    ctx.remove_op("my.Step")


def test_a_model_has_its_own_signature(ctx):
    model = load(ctx, ADD)
    assert str(model.signature) == "model(a: f32[n, 2], b: f32[n, 2]) -> y: f32"
    assert "y[n, 2]" in model.signature.doc
    assert list(inspect.signature(model).parameters) == ["a", "b"]
    same(model.bind(a=[[1, 2]])(b=[[10, 20]]), np.float32([[11, 22]]))
    with pytest.raises(tp.InvalidArgumentError, match="no argument is given for `b`"):
        model(floats(1, 2))
    with pytest.raises(tp.InvalidArgumentError, match=r"`a` must be f32.*astype"):
        model(np.zeros((1, 2)), floats(1, 2))


def test_names_keep_all_their_characters(ctx):
    proto = parse("(float[n] a, float[n] b) => (float s, float d) { s = Add(a, b) d = Sub(a, b) }")
    names = {"a": 'in/put:0 "\\\n', "b": "weights", "s": "é.1", "d": "class"}
    for value in [*proto.graph.input, *proto.graph.output]:
        value.name = names[value.name]
    for node in proto.graph.node:
        node.input[:], node.output[:] = (map(names.get, [*p]) for p in (node.input, node.output))
    results = ctx.load(proto.SerializeToString())(**{names["b"]: [1], names["a"]: [3]})
    assert (results["é.1"].tolist(), results.class_.tolist()) == ([4], [2])


def test_dimensions_are_bound_for_each_call(ctx):
    proto = parse(ADD)
    for value in proto.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = "a+b"
    # An exporter that traced one example.
    proto.graph.output[0].type.tensor_type.shape.dim[0].dim_value = 1
    model = ctx.load(proto.SerializeToString())
    for batch in [1, 3, 1]:
        same(model(floats(batch, 2), floats(batch, 2)), 2 * floats(batch, 2))
    with pytest.raises(tp.InvalidArgumentError, match=r"`b` must be .* a\+b is 3 in `a`"):
        model(floats(3, 2), floats(1, 2))


@pytest.mark.parametrize("declared", ["1, 2", "n, n", "other, 7, 7"])
def test_the_shape_that_is_declared_for_an_inner_value_binds_nothing(ctx, declared):
    graph = f"""(float[n, 2] x) => (int64[2] y) <float[{declared}] inner>
        {{ inner = Neg(x)  y = Shape(inner) }}"""
    assert parse(graph).graph.value_info[0].name == "inner"
    model = load(ctx, graph)
    for batch in [1, 3, 1]:
        same(model(floats(batch, 2)), np.int64([batch, 2]))


@pytest.mark.parametrize(("opset", "axes"), [(11, (1, 2)), (13, 2)])
def test_softmax_follows_the_opset(ctx, opset, axes):
    x = floats(2, 3, 4)
    model = load(ctx, "(float[2,3,4] x) => (float[2,3,4] y) { y = Softmax(x) }", opset=opset)
    close(model(x), np.exp(x) / np.exp(x).sum(axes, keepdims=True))


@pytest.mark.parametrize("absent", ['""', "none"])
def test_an_optional_input_is_left_out_either_way(ctx, absent):
    graph = f"""(float[1,1,1,2] x) => (float[1,1,1,4] y)
        <float[0] none = {{}}, int64[4] sizes = {{1, 1, 1, 4}}, float top = {{1.5}}>
        {{ wide = Resize(x, {absent}, {absent}, sizes)  y = Clip(wide, "", top) }}"""
    same(load(ctx, graph, opset=13)([[[[-1, 2]]]]), np.float32([[[[-1, -1, 1.5, 1.5]]]]))


def test_zero_is_a_size(ctx):
    graph = """(float[n, 4] x) => (float[2,n,2] r, float[n,8] c, float[n] m, float[4] top)
        <int64[3] shape = {2, 0, 2}, int64[1] one = {1}, int64[1] zero = {0}> {
        r = Reshape <allowzero = 1> (x, shape)
        c = Concat <axis = 1> (x, x)
        m = ReduceMax <keepdims = 0> (x, one)
        top = ReduceMax <keepdims = 0> (x, zero)
    }"""
    results = load(ctx, graph)(floats(0, 4))
    expected = [floats(2, 0, 2), floats(0, 8), floats(0), np.full(4, -np.inf, np.float32)]
    for actual, wanted in zip(results, expected, strict=True):
        same(actual, wanted)


def test_slices_keep_64_bits(ctx):
    graph = f"""(float[n] x) => (float[m] tail, float[n] back) <int64[1] zero = {{0}},
        int64[1] one = {{1}}, int64[1] last = {{-1}},
        int64[1] most = {{{2**63 - 1}}}, int64[1] least = {{{1 - 2**63}}}>
        {{ tail = Slice(x, one, most)  back = Slice(x, last, least, zero, last) }}"""
    results, x = load(ctx, graph)(floats(5)), floats(5)
    same(results.tail, x[1:])
    same(results.back, x[::-1])


def test_a_shape_past_32_bits_is_refused(ctx):
    model = load(ctx, "(float[n] x, int64[k] shape) => (float[m] y) { y = Reshape(x, shape) }")
    for shape in [[2**32 + 2], [2**31 + 1, 2]]:
        with pytest.raises(tp.RejectedError, match="Reshape"):
            model([1, 2], shape)


def test_an_initializer_is_no_input(ctx):
    proto = parse("(float[2] w, float[2] x) => (float[2] y) { y = Mul(x, w) }", 8, ir_version=3)
    proto.graph.initializer.append(numpy_helper.from_array(np.float32([1, 10]), "w"))
    model = ctx.load(proto.SerializeToString())
    assert [param.name for param in model.signature.params] == ["x"]
    same(model([2, 3]), np.float32([2, 30]))
    with pytest.raises(tp.InvalidArgumentError, match=r"no parameter .*'w'"):
        model([2, 3], w=[1, 1])


def test_an_endless_loop_meets_the_deadline_and_can_be_cancelled(ctx):
    model = load(ctx, ENDLESS % "Neg(v)")
    model.prepare()
    with pytest.raises(tp.DeadlineExceededError):
        model.options(timeout=0.05)(True, [1])
    call = model.start(True, [1])
    call.cancel()
    with pytest.raises(tp.CancelledError):
        call.result()
    same(model(False, [1]), np.float32([1]))


def test_endless_allocation_meets_the_limit(ctx):
    model = load(ctx, ENDLESS % "Concat <axis = 0> (v, v)").options(memory="64MiB")
    with pytest.raises(tp.LimitExceededError, match="`memory`"):
        model(True, [1])
    same(model(False, [1]), np.float32([1]))


def test_a_huge_constant_meets_the_limit():
    graph = """() => (float[n] y) <int64[1] shape = {500000000}>
        { big = ConstantOfShape(shape)  y = Exp(big) }"""
    limits = {"memory": "64MiB"}
    with tp.Context(limits=limits) as small, pytest.raises(tp.LimitExceededError, match="`memory`"):
        load(small, graph)()


def test_all_unknown_operators_are_named_at_load(local):
    graph = """(float x, bool c) => (float y) {
        a = Nonesuch(x)
        y = If <then_branch = t () => (float b) { b = my.Gelu(a) },
                else_branch = e () => (float d) { d = Neg(a) }> (c)
    }"""
    with pytest.raises(tp.UnsupportedError, match=r"(Nonesuch, my.Gelu|my.Gelu, Nonesuch);"):
        load(local, graph)


def test_a_function_serves_as_an_operator(stepping):
    model = load(stepping, STEP)
    assert model.signature.callees == ("my.Step",)
    same(model([1, 2]), np.int64([-3, -5]))
    same(pickle.loads(pickle.dumps(model))([3]), np.int64([-7]))


def test_an_operators_failure_keeps_its_kind_and_origin(stepping):
    model = load(stepping, STEP.replace("plus = 1", 'script = "panic"'))
    with pytest.raises(tp.PanicError) as raised:
        model([1])
    assert raised.value.record.function == "step"


def test_an_operator_may_be_registered_without_its_domain():
    with tp.Context() as context:
        context.register_op("Step", context.register(guest("probe"))["step"])
        same(pickle.loads(pickle.dumps(load(context, STEP)))([1]), np.int64([-3]))


def test_the_fallback_serves_only_in_this_process():
    def fallback(call):
        assert (call.op, call.attrs) == ("my.Step", {"times": 2, "plus": 1})
        return call.inputs[0] * 100

    with tp.local_cluster(1, fallback=fallback) as context:
        model = load(context, STEP)
        same(model.options(device="/job:localhost")([1]), np.int64([-100]))
        with pytest.raises(tp.UnsupportedError, match=r"`my.Step` is the fallback's"):
            model.options(device=WORKER_0)([1])
        with pytest.raises(TypeError, match="fallback"):
            pickle.dumps(model)


def test_a_model_pickles_with_its_weights_and_bindings(local, tmp_path):
    proto = parse("(float[n, 900] x, float b) => (float[n] y) { p = MatMul(x, w) y = Add(p, b) }")
    proto.graph.initializer.append(numpy_helper.from_array(floats(900, 700), "w"))
    model = local.load(proto.SerializeToString()).bind(b=1)
    (tmp_path / "model").write_bytes(pickle.dumps(model))
    code = f"""
        import pickle
        model = pickle.loads(pickle.dumps(pickle.load(open({str(tmp_path / "model")!r}, "rb"))))
        print(model.hash, model(x=np.eye(2, 900, dtype="f"))[1, 5].item())
    """
    hashed, value = run(code).split()
    assert hashed == model.hash
    close(float(value), float(floats(900, 700)[1, 5] + 1))


def test_a_split_into_more_parts_than_outputs_is_refused(local):
    graph = "(float[6] x, int64[3] sizes) => (float[2] a, float[2] b) { a, b = Split(x, sizes) }"
    with pytest.raises(tp.RejectedError, match="3 outputs, not 2"):
        load(local, graph)(np.zeros(6, np.float32), [2, 2, 2])
