"""Published models, against native onnxruntime and the model's own tokenizer."""

import random

import isolation
import numpy as np
import tensorpen as tp
from onnx_models import MODELS
from support import check_examples, floats, same
from tokenizers import Tokenizer

TEXTS = [
    "The quick brown fox can't jump—it's 42.5% too slow!",
    "",
    "Crème brûlée, İstanbul, STRASSE ß, ΟΔΟΣ; naïve résumé",
    "東京タワー 和 한국어 텍스트 हिन्दी мир",
    "tab\tand\nline\u00a0space\u200bzero\x00null\ufffd\u0085 😀 $3+4^2 «quoted» ¿qué?",
    "unaffable antidisestablishmentarianism " + "x" * 100 + " " + "y" * 101,
]


def reference(name):
    isolation.require()
    import onnxruntime

    return onnxruntime.InferenceSession(MODELS / name, providers=["CPUExecutionProvider"])


def check(model, session, inputs, tolerance):
    """Gives the difference. Like the tolerance, that is relative to the largest output."""
    (expected,), actual = session.run(None, inputs), model(**inputs).numpy()
    largest = np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, 0, tolerance * largest, strict=True)
    return np.abs(actual - expected).max() / largest


def tokens(batch, length):
    """Rows after the first are padded."""
    rng = np.random.default_rng(length)
    mask = np.arange(length) < np.array([length, *rng.integers(1, length + 1, batch - 1)])[:, None]
    return {
        "input_ids": rng.integers(1000, 30000, mask.shape) * mask,
        "attention_mask": mask.astype(np.int64),
        "token_type_ids": rng.integers(0, 2, mask.shape),
    }


def encode(texts):
    tokenizer = Tokenizer.from_file(str(MODELS / "tokenizer.json"))
    tokenizer.enable_truncation(256)
    tokenizer.enable_padding()
    rows = tokenizer.encode_batch(texts)
    return np.array([row.ids for row in rows]), np.array([row.attention_mask for row in rows])


def tokenize(ctx):
    return ctx.builtin("examples")["tokenize"].bind(vocabulary=(MODELS / "vocab.txt").read_bytes())


def test_minilm(ctx):
    model, session = ctx.load(MODELS / "minilm.onnx"), reference("minilm.onnx")
    for batch, length in [(1, 128), (3, 17), (1, 1), (8, 32), (1, 301)]:
        check(model, session, tokens(batch, length), 1e-5)


def test_quantised_minilm(local):
    name = "minilm_quantized.onnx"
    model, session = local.load(MODELS / name), reference(name)
    # One value that rounds to the other integer moves all that follow, as it does between
    # onnxruntime's own levels of optimisation. Short inputs often have none.
    shapes = [(1, 64), (3, 17), *((1, length) for length in range(1, 9))]
    differences = sorted(check(model, session, tokens(*shape), 0.1) for shape in shapes)
    assert differences[2] < 1e-5


def test_resnet18(ctx):
    model, session = ctx.load(MODELS / "resnet18.onnx"), reference("resnet18.onnx")
    for shape in [(1, 3, 224, 224), (3, 3, 65, 97)]:
        check(model, session, {"x": floats(*shape)}, 1e-5)


def test_the_native_product_on_a_worker():
    with tp.local_cluster(1, native_matmul=True) as cluster:
        for name, inputs in [
            ("minilm.onnx", tokens(3, 67)),
            ("resnet18.onnx", {"x": floats(2, 3, 129, 224)}),
        ]:
            check(cluster.load(MODELS / name), reference(name), inputs, 1e-5)


def test_piper_speaks():
    def noise(call):
        return floats(*call.inputs[0].shape) if call.op == "RandomNormalLike" else NotImplemented

    phonemes = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 2]])
    # The first and the last scale the noise.
    scales = np.float32([0, 1, 0])
    inputs = {"input": phonemes, "input_lengths": np.array([15]), "scales": scales}
    with tp.Context(fallback=noise) as context:
        check(context.load(MODELS / "piper.onnx"), reference("piper.onnx"), inputs, 1e-3)


def test_the_tokenizer_gives_the_ids_of_the_models_own(local):
    rng = random.Random(0)
    blocks = [(0, 0x80), (0x61, 0x7B), (0x80, 0x530), (0x2000, 0x2060), (0x3041, 0x3097)]
    letters = [chr(code) for block in blocks for code in range(*block)] + [*"etaoin  "] * 300
    noise = ["".join(rng.choices(letters, k=rng.randrange(80))) for _ in range(500)]
    for texts in [TEXTS, noise, ["many words " * 300]]:
        for actual, expected in zip(tokenize(local)(texts), encode(texts), strict=True):
            same(actual, expected)


def test_text_becomes_embeddings(ctx):
    parts = {"tokenize": tokenize(ctx), "model": ctx.load(MODELS / "minilm.onnx")}
    ids, mask = encode(TEXTS[:3])
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
    means = (reference("minilm.onnx").run(None, inputs)[0] * mask[..., None]).sum(1)
    expected = means / np.linalg.norm(means, axis=1, keepdims=True)
    actual = ctx.builtin("examples")["embed"].bind(**parts)(TEXTS[:3])
    np.testing.assert_allclose(actual, expected, 0, 1e-5)


def test_the_manuals_page(monkeypatch):
    monkeypatch.chdir(MODELS.parent)
    check_examples("docs/onnx.md")
