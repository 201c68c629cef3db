"""What the example functions should give, by NumPy and Pillow.

examples.py FUNCTION FOLDER writes CASE.npz and CASE.expected.npz for each case, and prints the
attributes of each as JSON.
"""

import io
import json
import sys
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

DIGITS = dict(np.load(Path(__file__).parents[2] / "functions/examples/data/digits.npz"))
rng = np.random.default_rng(5)


def squared_distances(point, rows):
    return ((rows.astype(np.float64) - point) ** 2).sum(axis=1)


def nearest(train, labels, queries, k):
    def vote(query):
        order = np.argsort(squared_distances(query, train), kind="stable")
        values, counts = np.unique(labels[order[:k]], return_counts=True)
        return values[counts.argmax()]

    return {"predicted": np.array([vote(query) for query in queries], np.int64)}


def nearest_cases():
    def normal(*shape):
        return rng.normal(size=shape)

    def two_far_groups(count, width):
        return normal(count, width) + rng.choice([-3e5, 3e5], size=(count, 1))

    makers = {
        "normal": normal,
        "ties": lambda *shape: rng.integers(3, size=shape),
        "far": lambda *shape: normal(*shape) + 1e6,
        "groups": two_far_groups,
        "huge": lambda *shape: rng.uniform(-3.4e38, 3.4e38, size=shape),
        "tiny": lambda *shape: normal(*shape) * 1e-23,
        "mixed": lambda n, d: normal(n, d) * 10.0 ** rng.integers(-25, 25, size=(n, 1)),
    }
    sizes = [(1, 1, 1, 1), (9, 0, 3, 2), (5, 3, 0, 1), (33, 7, 17, 33), (1100, 19, 530, 1)]
    sizes += [(520, 2, 40, 6), (2300, 3, 460, 2290)]
    for name, make in makers.items():
        for n, d, m, k in sizes[: None if name == "ties" else -1]:
            inputs = {
                "train": make(n, d).astype(np.float32),
                # With a label to each row, any wrong neighbour shows.
                "labels": rng.permutation(n) - 3 if k == 1 else rng.integers(-2, 4, size=n),
                "queries": make(m, d).astype(np.float32),
            }
            yield f"{name}-{n}x{d}-{m}", inputs, {"k": k}
    yield "digits", DIGITS, {"k": 5}


def kmeans(train, k, steps):
    taken, gaps = [], np.full(len(train), np.inf)
    for _ in range(k):
        taken.append(gaps.argmax())
        gaps = np.minimum(gaps, squared_distances(train[taken[-1]], train))
    centres = train[taken]

    def assign():
        return np.stack([squared_distances(centre, train) for centre in centres]).argmin(axis=0)

    for _ in range(steps):
        clusters = assign()
        for cluster in np.unique(clusters):
            centres[cluster] = train[clusters == cluster].mean(axis=0, dtype=np.float64)
    return {"centres": centres, "clusters": assign()}


def kmeans_cases():
    yield "digits", {"train": DIGITS["train"]}, {"k": 10, "steps": 100}
    far = (rng.normal(size=(3000, 2)) + 1e4).astype(np.float32)
    yield "far-and-unfinished", {"train": far}, {"k": 7, "steps": 3}
    yield "empty-clusters", {"train": np.ones((5, 3), np.float32)}, {"k": 3, "steps": 2}


def train(train, labels, queries, steps, rate):
    unit = np.abs(train).max()
    x = np.c_[train.astype(np.float64) / unit, np.ones(len(train))]
    targets = np.eye(labels.max() + 1)[labels]
    weights, losses = np.zeros((x.shape[1], targets.shape[1])), []
    for _ in range(steps):
        odds = np.exp(x @ weights)
        probabilities = odds / odds.sum(axis=1, keepdims=True)
        losses.append(-(targets * np.log(probabilities)).sum() / len(x))
        weights -= rate * x.T @ (probabilities - targets) / len(x)
    weights[:-1] /= unit
    predicted = (queries @ weights[:-1] + weights[-1]).argmax(axis=1)
    return {"weights": np.float32(weights), "loss": np.float32(losses), "predicted": predicted}


def train_cases():
    yield "digits", DIGITS, {"steps": 200, "rate": 1.0}
    x = np.float32([[1, -2], [-3, 0.5]])
    inputs = {"train": x, "labels": np.int64([2, 0]), "queries": x}
    yield "fewer-rows-than-devices", inputs, {"steps": 5, "rate": 0.5}


def decode_jpeg(jpeg, height, width):
    photo = ImageOps.exif_transpose(Image.open(io.BytesIO(jpeg.tobytes()))).convert("RGB")
    return {"pixels": np.asarray(photo.resize((width, height), Image.Resampling.BILINEAR))}


def decode_jpeg_cases():
    y, x = np.mgrid[:157, :203]
    channels = [x * 1.2, 128 + 100 * np.sin(x / 9) * np.cos(y / 7), y * 1.6]
    photo = Image.fromarray(np.uint8(np.stack(channels, axis=-1)))
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    forms = {
        "smaller": ("RGB", {}, 40, 64),
        "larger-progressive": ("RGB", {"progressive": True, "subsampling": 0}, 300, 250),
        "grey": ("L", {}, 157, 203),
        "turned": ("RGB", {"exif": turned}, 64, 48),
        "cmyk": ("CMYK", {}, 50, 50),
    }
    for name, (mode, options, height, width) in forms.items():
        file = io.BytesIO()
        photo.convert(mode).save(file, "JPEG", quality=90, **options)
        inputs = {"jpeg": np.frombuffer(file.getvalue(), np.uint8)}
        yield name, inputs, {"height": height, "width": width}


def score(x, weights, scale):
    return {"result": np.float32(x.astype(np.float64) @ weights * scale)}


def score_cases():
    for n, d in [(0, 3), (3, 0), (1, 1), (37, 53), (3000, 200)]:
        x, weights = rng.normal(size=(n, d)), rng.normal(size=d)
        yield f"{n}x{d}", {"x": np.float32(x), "weights": np.float32(weights)}, {"scale": -0.5}


def main(function, folder):
    all_attrs = {}
    for name, inputs, attrs in globals()[f"{function}_cases"]():
        np.savez(Path(folder, f"{name}.npz"), **inputs)
        np.savez(Path(folder, f"{name}.expected.npz"), **globals()[function](**inputs, **attrs))
        all_attrs[name] = attrs
    print(json.dumps(all_attrs))


if __name__ == "__main__":
    main(*sys.argv[1:])
