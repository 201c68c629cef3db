"""The node cases of the onnx package, through the backend interface."""

import pickle
import re
import warnings

import numpy as np
import pytest
import tensorpen as tp
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx_models import parse
from support import same
from tensorpen import backend

NAMES = "BOOL FLOAT16 FLOAT DOUBLE INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64"
PLAIN = {getattr(TensorProto, name) for name in NAMES.split()}
# As docs/onnx.md says. An operator that began to refuse a case would otherwise go unnoticed.
FEWEST_PASSES = 1921
# These cases expect NumPy's own rounding errors, which exceed their tolerances: 2e-7 where an
# inverse transform gives 0, and those of a softmax that rounds to f16 at each step.
WIDER = {
    "test_dft_inverse": {"atol": 1e-6},
    "test_dft_inverse_opset19": {"atol": 1e-6},
    "test_attention_4d_causal_fp16_expanded": {"rtol": 2e-3},
}


def is_plain(graph):
    return all(node.domain in ("", "ai.onnx") for node in graph.node) and all(
        value.type.tensor_type.elem_type in PLAIN for value in [*graph.input, *graph.output]
    )


def operators(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators(attribute.g)


def check(case):
    model = backend.prepare(case.model)
    tolerance = {"rtol": case.rtol, "atol": case.atol} | WIDER.get(case.name, {})
    for inputs, outputs in case.data_sets:
        for actual, wanted in zip(model.run(list(inputs)), outputs, strict=True):
            wanted = numpy_helper.to_array(wanted) if isinstance(wanted, TensorProto) else wanted
            if np.asarray(wanted).dtype.kind == "f":
                np.testing.assert_allclose(actual, wanted, **tolerance, strict=True)
            else:
                same(actual, wanted)


def test_each_case_passes_or_is_refused_by_its_operators_name():
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases(None) if is_plain(case.model.graph)]
    refused, wrong = {}, {}
    for case in cases:
        try:
            check(case)
        except (tp.UnsupportedError, tp.InvalidFileError, tp.RejectedError) as error:
            is_named = set(re.findall(r"\w+", error.message)) & set(operators(case.model.graph))
            (refused if is_named else wrong)[case.name] = error.message
        except (tp.Error, AssertionError, ValueError) as error:
            wrong[case.name] = " ".join(str(error).split())[:300]
    passes = len(cases) - len(refused) - len(wrong)
    print(*(f"{name}: {why}" for name, why in refused.items()), sep="\n")
    print(f"{passes} of {len(cases)} pass, and {len(refused)} are refused")
    assert not wrong, "\n".join(f"{name}: {why}" for name, why in wrong.items())
    assert passes >= FEWEST_PASSES


def test_inputs_and_outputs_go_by_position_or_by_name(ctx):
    model = parse("(float[n] a, float[n] b) => (float[n] s, float[n] d) {s=Add(a,b) d=Sub(a,b)}")
    a, b = np.float32([5, 6]), np.float32([1, 2])
    prepared = backend.prepare(model, context=ctx)
    for outputs in [prepared.run([a, b]), prepared.run({"b": b, "a": a}, timeout=60)]:
        same(outputs[0], a + b)
        same(pickle.loads(pickle.dumps(outputs))["d"], a - b)
    with pytest.raises(KeyError):
        outputs["e"]


def test_a_node_runs_at_the_opset_that_is_asked_for():
    node, x = helper.make_node("Softmax", ["x"], ["y"]), np.zeros((1, 2, 2), np.float32)
    same(backend.run_node(node, [x])[0], x + 0.5)
    same(backend.run_node(node, [x], opset_version=11)[0], x + 0.25)


def test_it_says_what_it_can_run():
    known, unknown = (parse(f"(float x) => (float y) {{y={op}(x)}}") for op in ["Neg", "my.Neg"])
    assert backend.is_compatible(known)
    assert not backend.is_compatible(unknown)
    assert backend.supports_device("CPU")
    assert not backend.is_compatible(known, "CUDA")


def test_a_model_that_is_run_once_takes_the_options_of_a_call():
    with pytest.raises(tp.DeadlineExceededError):
        backend.run_model(parse("(float x) => (float y) {y=Neg(x)}"), np.float32(1), timeout=1e-9)
