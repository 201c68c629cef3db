"""Cases for the operators on images and sound."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from ops_data import Case, ints, rng, small
from ops_layers import normal, random_window
from ops_peer import peer_case

f32 = np.float32
COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"]
COORDINATES += ["asymmetric", "tf_crop_and_resize"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def number(value: float, dtype: type = np.int64) -> np.ndarray:
    return np.array(value, dtype)


def resizes() -> Iterator[Case]:
    x, roi = small(f32, 2, 8, 16), np.array([0, 0.125, -0.25, 1, 0.75, 1.125], f32)
    attrs = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 1.0}
    yield Case("Resize", [x, roi, None, ints(2, 5, 9)], attrs)
    yield Case("Resize", [x > 0, None, None, ints(2, 16, 16)], numpy=lambda x, *_: x.repeat(2, 1))
    modes = [{"nearest_mode": rounding} for rounding in ROUNDINGS]
    modes += [
        {"mode": mode, "antialias": flag} for mode, flag in product(["linear", "cubic"], [0, 1])
    ]
    for coordinates, mode in product(COORDINATES, modes):
        attrs = mode | {"coordinate_transformation_mode": coordinates}
        if "mode" in mode:
            attrs |= {"exclude_outside": int(rng.integers(2)), "cubic_coeff_a": -0.5}
        region = roi if "crop" in coordinates else None
        scales = np.array([1, *rng.choice([0.25, 0.375, 0.75, 1.25, 2, 2.5], 2)], f32)
        yield Case("Resize", [x, region, scales], attrs, 5)
        yield Case(
            "Resize", [x, region, None, ints(2, *rng.choice([1, 2, 4, 16, 32], 2))], attrs, 5
        )
    for policy in ["not_larger", "not_smaller"]:
        attrs = {"mode": "linear", "axes": [2, 1], "keep_aspect_ratio_policy": policy}
        yield Case("Resize", [x, None, None, ints(7, 11)], attrs, 5)
    image, empty = rng.integers(256, size=(1, 9, 7, 3), dtype="u1"), np.zeros(0, f32)
    yield Case("Resize", [image, None, np.array([1, 2, 2, 1], f32)], {"mode": "cubic"})
    yield peer_case("Resize", [normal(1, 1, 10, 10), None, np.array([1, 1, 0.7, 1.3], f32)], {})
    for mode in ["nearest", "linear"]:
        inputs = [normal(1, 8, 64, 64), empty, empty, ints(1, 8, 128, 256)]
        yield peer_case("Resize", inputs, {"mode": mode})


def grids() -> Iterator[Case]:
    yield Case("GridSample", [small(f32, 2, 3, 4, 5), normal(2, 3, 2, 2)], {"mode": "nearest"})
    large = ints(2**62 + 1, 2**62 + 3).reshape(1, 1, 1, 2)
    grid = np.array([0.5, 0, -0.5, 0, 3, 0], f32).reshape(1, 1, 3, 2)
    yield Case(
        "GridSample",
        [large, grid],
        {"mode": "nearest"},
        numpy=lambda x, _: np.append(x[..., ::-1], 0).reshape(1, 1, 1, 3),
    )
    paddings = ["zeros", "border", "reflection"]
    for mode, padding, corners in product(["nearest", "linear", "cubic"], paddings, [0, 1]):
        attrs = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        yield peer_case("GridSample", [normal(2, 3, 4, 5), normal(2, 6, 7, 2) * 2], attrs)
        if mode != "cubic":
            yield peer_case("GridSample", [normal(1, 2, 3, 4, 5), normal(1, 2, 3, 4, 3)], attrs)

    def affine(theta: np.ndarray, size: np.ndarray) -> np.ndarray:
        lines = [(2 * np.arange(length) + 1) / length - 1 for length in size[2:]]
        places = np.meshgrid(*lines, indexing="ij")[::-1]
        return np.einsum("nij,j...->n...i", theta, [*places, np.ones(size[2:])])

    for size in [ints(2, 3, 4, 5), ints(2, 1, 3, 2, 4)]:
        inputs = [normal(2, len(size) - 2, len(size) - 1), size]
        yield Case("AffineGrid", inputs, {}, 5, numpy=affine)
        yield peer_case("AffineGrid", inputs, {"align_corners": 1})


def window_counts(sizes: list, window: dict) -> list:
    before, after = np.split(np.array(window["pads"]), 2)
    spans = (np.array(window["kernel_shape"]) - 1) * window["dilations"] + 1
    return ((sizes + before + after - spans) // window["strides"] + 1).tolist()


def columns() -> Iterator[Case]:
    def folded(x: np.ndarray, *_: np.ndarray) -> np.ndarray:
        image = np.zeros((2, 2, 4), x.dtype)
        image[..., :3] += x[:, 0::2]
        image[..., 1:] += x[:, 1::2]
        return image

    yield Case("Col2Im", [small(f32, 2, 4, 3), ints(4), ints(2)], {}, 5, numpy=folded)
    for rank in [1, 2, 2, 3]:
        window, sizes = random_window(rank), [7, 8, 9][:rank]
        count, block = np.prod(window_counts(sizes, window)), window.pop("kernel_shape")
        yield Case(
            "Col2Im", [normal(1, 2 * np.prod(block), count), ints(*sizes), ints(*block)], window, 10
        )

    def deformed(
        x: np.ndarray, w: np.ndarray, offset: np.ndarray, bias: np.ndarray, mask: np.ndarray
    ) -> np.ndarray:
        """With one tap, and in one dimension."""
        places = np.arange(5) + offset[0, 0]
        rows = [np.interp(places, np.arange(-1, 6), np.pad(row, 1)) for row in x[0]]
        return (w[..., 0] @ (rows * mask[0]) + bias[:, None])[None]

    inputs = [normal(1, 2, 5), normal(3, 2, 1), normal(1, 1, 5), normal(3), normal(1, 1, 5)]
    yield Case("DeformConv", inputs, {}, 10, numpy=deformed)
    for group, offset_group in product([1, 2], [1, 2]):
        window = random_window(2)
        taps, counts = offset_group * np.prod(window["kernel_shape"]), window_counts([7, 8], window)
        inputs = [normal(2, 4, 7, 8), normal(6, 4 // group, *window["kernel_shape"])]
        inputs += [normal(2, 2 * taps, *counts), normal(6), normal(2, taps, *counts)]
        yield peer_case(
            "DeformConv", inputs, window | {"group": group, "offset_group": offset_group}
        )


def detections() -> Iterator[Case]:
    x, corners = normal(2, 3, 9, 11), rng.uniform(-4, 16, (6, 2))
    rois, samples = (
        np.hstack([corners, corners + rng.uniform(0, 12, (6, 2))]).astype(f32),
        rng.integers(2, size=6),
    )
    for coordinates, mode, ratio in product(
        ["half_pixel", "output_half_pixel"], ["avg", "max"], [0, 2]
    ):
        attrs = {
            "coordinate_transformation_mode": coordinates,
            "mode": mode,
            "sampling_ratio": ratio,
        }
        attrs |= {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}
        yield Case("RoiAlign", [x, rois, samples], attrs, 5)
    numbered = np.column_stack([samples, rois]).astype(f32)
    yield peer_case(
        "MaxRoiPool", [x.round(), numbered], {"pooled_shape": [2, 3], "spatial_scale": 0.5}
    )
    boxes, scores = rng.uniform(0, 9, (2, 60, 4)).astype(f32), normal(2, 3, 60).round(1)
    for centred, most, least in product([0, 1], [5, 2**63 - 1, 0], [None, -0.5, 9]):
        limits = [ints(most), np.array([0.3], f32), least and np.array([least], f32)]
        yield Case("NonMaxSuppression", [boxes, scores, *limits], {"center_point_box": centred})


def spectra() -> Iterator[Case]:
    for length, parts, inverse in product([12, 1, 8, 17, 400], [1, 2], [0, 1]):
        x, attrs = normal(2, 13, 3, parts), {"inverse": inverse}
        yield Case("DFT", [x, number(length), number(1)], attrs, 20)
        if parts == 1 + inverse:
            yield Case("DFT", [x, number(length), number(-3)], attrs | {"onesided": 1}, 20)
    yield Case("DFT", [normal(40, 256, 2)], {}, 20)
    for onesided, parts in [(1, 1), (0, 2)]:
        signal, attrs = normal(2, 50, parts), {"onesided": onesided}
        yield Case("STFT", [signal, number(7), normal(12), number(12)], attrs, 20)
        yield Case("STFT", [signal, number(5), None, number(16)], attrs, 20)
    for op, periodic in product(["HannWindow", "HammingWindow", "BlackmanWindow"], [0, 1]):
        attrs = {"periodic": periodic, "output_datatype": 1}
        yield Case(op, [number(25)], attrs, 1, dtypes=[f32])
    for bands, length, rate, lower, upper in [(8, 16, 8192, 0, 4096), (80, 400, 16000, 20, 7600)]:
        inputs = [*map(number, [bands, length, rate]), number(lower, f32), number(upper, f32)]
        yield Case("MelWeightMatrix", inputs, {}, 1, dtypes=[f32])


def refusals() -> Iterator[Case]:
    x, twice = normal(1, 1, 3, 3), np.full(4, 2, f32)
    mel = [*map(number, [8, 16, 8000]), number(0, f32), number(9000, f32)]
    for op, inputs, attrs, error in [
        ("Resize", [x], {}, "either `scales` or `sizes`"),
        ("Resize", [x, None, twice[:2]], {}, "`scales` must have 4 numbers"),
        ("Resize", [x, None, -twice], {}, "must be positive"),
        ("Resize", [x, None, twice], {"mode": "area"}, '["nearest", "linear", "cubic"]'),
        ("Resize", [x[:0], None, None, ints(1, 1, 3, 3)], {}, "the empty shape"),
        ("GridSample", [x, x], {}, "`grid` must have the shape"),
        ("Col2Im", [x[0], ints(5), ints(3)], {"strides": [2]}, "must have the shape [1, 3, 2]"),
        ("RoiAlign", [x, twice[None], ints(1)], {}, "`batch_indices` holds 1"),
        ("RoiAlign", [x, twice[None] * f32("inf"), ints(0)], {}, "`rois` holds inf"),
        ("DFT", [x], {}, "1 or 2"),
        ("STFT", [normal(1, 4, 1), number(1), None, number(5)], {}, "has only 4"),
        ("MelWeightMatrix", mel, {}, "half of the sample rate"),
    ]:
        yield Case(op, inputs, attrs, error=error)


GROUPS = [resizes, grids, columns, detections, spectra, refusals]
