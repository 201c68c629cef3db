"""Damaged models, and external data."""

import contextlib
import os
import random

import numpy as np
import pytest
import tensorpen as tp
from onnx import TensorProto
from onnx_models import load, parse
from support import same

WEIGHTS = np.float32([1, 10]).tobytes()


def with_data_in(location, **more):
    """A model that multiplies by two weights."""
    proto = parse("(float[2] x) => (float[2] y) { y = Mul(x, w) }")
    weights = proto.graph.initializer.add(
        name="w", data_type=TensorProto.FLOAT, dims=[2], data_location=TensorProto.EXTERNAL
    )
    for key, value in {"location": location, **more}.items():
        weights.external_data.add(key=key, value=str(value))
    return proto.SerializeToString()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def check(model):
    same(model([2, 3]), np.float32([2, 30]))


def test_external_data_comes_from_the_folder_or_as_bytes(ctx, tmp_path, monkeypatch):
    content, data = with_data_in("data/w.bin", offset=3, length=8), b"abc" + WEIGHTS + b"z"
    write(tmp_path / "data/w.bin", data)
    monkeypatch.chdir(tmp_path)
    from_file = ctx.load(write(tmp_path / "m.onnx", content).name)
    from_bytes = ctx.load(content, external_data={"data/w.bin": data})
    assert from_file.hash == from_bytes.hash
    (tmp_path / "data/w.bin").unlink()
    check(from_file)
    with pytest.raises(tp.NotFoundError, match=r"external data in data/w\.bin; give the bytes"):
        ctx.load(content)
    with pytest.raises(tp.NotFoundError, match=r"m\.onnx: cannot read its data in data/w\.bin"):
        ctx.load("m.onnx")


def test_a_hubs_cache_of_links_loads(ctx, tmp_path):
    snapshot = tmp_path / "snapshots/abc/onnx"
    snapshot.mkdir(parents=True)
    for name, blob, content in [("m.onnx", "1", with_data_in("m.data")), ("m.data", "2", WEIGHTS)]:
        write(tmp_path / "blobs" / blob, content)
        (snapshot / name).symlink_to(f"../../../blobs/{blob}")
    check(ctx.load(snapshot / "m.onnx"))


@pytest.mark.parametrize("location", ["../w.bin", "in/../../w.bin", "{}/w.bin", "link", "up/w.bin"])
def test_data_outside_the_folder_is_refused(local, tmp_path, location):
    write(tmp_path / "w.bin", WEIGHTS)
    path = write(tmp_path / "model/m.onnx", with_data_in(location.format(tmp_path)))
    (path.parent / "in").mkdir()
    (path.parent / "link").symlink_to(tmp_path / "w.bin")
    (path.parent / "up").symlink_to("..")
    with pytest.raises(tp.InvalidFileError, match="folder"):
        local.load(path)


def test_data_in_a_pipe_or_a_folder_is_refused(local, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "folder").mkdir()
    for location in ["pipe", "folder"]:
        with pytest.raises(tp.InvalidFileError, match="not a regular file"):
            local.load(write(tmp_path / "m.onnx", with_data_in(location)))


@pytest.mark.parametrize(
    "span", [{"offset": 1}, {"length": 4}, {"length": 12}, {"offset": 2**64 - 4}, {"offset": -1}]
)
def test_data_that_does_not_fit_its_file_is_refused(local, tmp_path, span):
    write(tmp_path / "w.bin", WEIGHTS)
    with pytest.raises(tp.InvalidFileError, match=r"m\.onnx: .*(`w`|bad offset)"):
        local.load(write(tmp_path / "m.onnx", with_data_in("w.bin", **span)))


def test_data_counts_against_the_budget_before_it_is_read(tmp_path):
    os.truncate(write(tmp_path / "w.bin", WEIGHTS), 1 << 30)
    path = write(tmp_path / "m.onnx", with_data_in("w.bin", length=8))
    small = tp.Context(limits={"memory_budget": "256MiB"})
    with small, pytest.raises(tp.LimitExceededError, match="memory_budget"):
        small.load(path)


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("a = Add(x, y)  y = Neg(a)", "cycle"),
        ("y = Add(x, ghost)", "`ghost`"),
        ("z = Neg(x)", "`y`"),
    ],
)
def test_a_broken_graph_is_explained(local, nodes, cause):
    with pytest.raises(tp.InvalidFileError, match=cause):
        load(local, f"(float x) => (float y) {{ {nodes} }}")


def test_a_name_that_the_runner_uses_is_refused(local):
    with pytest.raises(tp.InvalidFileError, match="`_weights` is reserved"):
        load(local, "(float _weights) => (float y) { y = Neg(_weights) }")


def test_a_cut_or_damaged_file_is_refused_or_is_another_model(local):
    graph = """(float[n, 2] x) => (float[n, 2] y) <float[2, 2] w = {1, 2, 3, 4}>
        { p = Gemm <alpha = 2.0> (x, w)  y = Softmax <axis = 1> (p) }"""
    content, rng = parse(graph).SerializeToString(), random.Random(0)
    # What follows the graph is only a list of opsets.
    for length in range(len(content) - 20):
        with pytest.raises(tp.InvalidFileError):
            local.load(content[:length])
    refusals = (tp.InvalidFileError, tp.InvalidModuleError, tp.UnsupportedError)
    for _ in range(300):
        damaged = bytearray(content)
        damaged[rng.randrange(len(content))] = rng.randrange(256)
        with contextlib.suppress(*refusals, tp.InvalidArgumentError, tp.RejectedError):
            local.load(damaged)(np.ones((1, 2), np.float32))


def test_what_is_no_model_is_explained(local, tmp_path):
    with pytest.raises(tp.NotFoundError, match=r"absent\.onnx"):
        local.load(tmp_path / "absent.onnx")
    with pytest.raises(tp.InvalidArgumentError, match="SerializeToString"):
        local.load(parse("() => () {}"))
    with pytest.raises(tp.InvalidModuleError, match="looks like an ONNX model"):
        local.register(with_data_in("w.bin"))
    for content in [b"", b"version https://git-lfs.github.com/spec/v1\n", b"\0asm\1\0\0\0"]:
        with pytest.raises(tp.InvalidFileError, match=r"m\.onnx: "):
            local.load(write(tmp_path / "m.onnx", content))
