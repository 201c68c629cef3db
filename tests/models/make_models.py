"""Puts the models that the tests and the benchmark run in a folder, unless they are there.

Usage: python make_models.py FOLDER
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

MINILM = "Xenova/all-MiniLM-L6-v2"


def download(repository: str, file: str, target: Path) -> None:
    with tempfile.TemporaryDirectory(dir=target.parent) as cache:
        shutil.copyfile(hf_hub_download(repository, file, cache_dir=cache), target)


def resnet18(target: Path) -> None:
    """The graph of published weights, with each batch norm folded in as an exporter would."""
    download("timm/resnet18.a1_in1k", "model.safetensors", target)
    state = load_file(target)
    nodes: list[onnx.NodeProto] = []
    weights = {name: state[name] for name in ("fc.weight", "fc.bias")}

    def op(kind: str, *inputs: str, **attrs: Any) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"t{len(nodes)}"], **attrs))
        return nodes[-1].output[0]

    def conv(x: str, name: str, norm: str, stride: int) -> str:
        scale = state[f"{norm}.weight"] / np.sqrt(state[f"{norm}.running_var"] + 1e-5)
        w, b = f"{name}.weight", f"{name}.bias"
        weights[w] = state[w] * scale[:, None, None, None]
        weights[b] = state[f"{norm}.bias"] - state[f"{norm}.running_mean"] * scale
        return op("Conv", x, w, b, strides=[stride] * 2, pads=[state[w].shape[-1] // 2] * 4)

    x = op("Relu", conv("x", "conv1", "bn1", 2))
    x = op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer in range(1, 5):
        for block in range(2):
            at, stride = f"layer{layer}.{block}", 2 if layer > 1 and block == 0 else 1
            y = op("Relu", conv(x, f"{at}.conv1", f"{at}.bn1", stride))
            y = conv(y, f"{at}.conv2", f"{at}.bn2", 1)
            if stride == 2:
                x = conv(x, f"{at}.downsample.0", f"{at}.downsample.1", 2)
            x = op("Relu", op("Add", x, y))
    x = op("Flatten", op("GlobalAveragePool", x))
    nodes.append(helper.make_node("Gemm", [x, "fc.weight", "fc.bias"], ["y"], transB=1))
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, "height", "width"])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["n", 1000])],
        [numpy_helper.from_array(w.astype(np.float32), name) for name, w in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    target.write_bytes(model.SerializeToString())


FILES: dict[str, Callable[[Path], None]] = {
    "minilm.onnx": partial(download, MINILM, "onnx/model.onnx"),
    "minilm_quantized.onnx": partial(download, MINILM, "onnx/model_quantized.onnx"),
    "vocab.txt": partial(download, MINILM, "vocab.txt"),
    "tokenizer.json": partial(download, MINILM, "tokenizer.json"),
    "piper.onnx": partial(
        download, "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    ),
    "resnet18.onnx": resnet18,
}


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in FILES.items():
        if not (folder / name).exists():
            unfinished = folder / f"{name}.part"
            make(unfinished)
            unfinished.rename(folder / name)


if __name__ == "__main__":
    main()
