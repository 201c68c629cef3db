"""Arrays in every layout, literals, bad values, and results as NumPy and DLPack see them."""

import array
import gc

import ml_dtypes
import numpy as np
import pytest
import tensorpen as tp
from support import floats, guest, same

DTYPES = [*"?bhilBHILefd", ml_dtypes.bfloat16]
GRID = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def unaligned(values):
    moved = np.frombuffer(bytearray(values.nbytes + 1), values.dtype, offset=1)
    moved[:] = values.ravel()
    assert not moved.flags.aligned
    return moved.reshape(values.shape)


LAYOUTS = {
    "transposed": GRID.transpose(2, 0, 1),
    "fortran": np.asfortranarray(GRID),
    "reversed": GRID[::-1, :, ::-2],
    "broadcast": np.broadcast_to(GRID[0, 0], (3, 4)),
    "read-only": np.frombuffer(GRID.tobytes(), np.float32),
    "unaligned": unaligned(GRID),
    "big-endian": GRID.astype(">f4"),
    "big-endian and strided": GRID.astype(">i2").T,
    "0-d": np.array(3, np.float32),
    "0-d big-endian": np.array(3, ">f8"),
    "scalar": np.uint16(3),
    "empty": np.zeros((0, 4), np.float32),
    "long long": np.arange(3, dtype=np.longlong),
    "masked with no gap": np.ma.array(GRID),
    "large and strided": floats(1500, 1000).T,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_keeps_its_values_and_shape(ctx, sdk, layout):
    value = LAYOUTS[layout]
    expected = np.array(value.tolist(), value.dtype.name).reshape(value.shape)
    same(sdk["same"](value), expected)
    same(ctx.tensor(value), expected)


@pytest.mark.parametrize("dtype", DTYPES, ids=lambda dtype: np.dtype(dtype).name)
def test_every_dtype_goes_in_and_out(ctx, sdk, dtype):
    expected = np.array([[0, 1, 1]]).astype(dtype)
    result = sdk["same"](expected)
    assert (result.dtype, result.shape, result.nbytes) == (dtype, (1, 3), expected.nbytes)
    same(result, expected)
    same(ctx.tensor([[0, 1, True]], dtype), expected)


def test_a_handle_does_not_change_with_its_array(ctx):
    values = np.ones(1 << 20, np.float32)
    handle = ctx.tensor(values)
    values[:] = 2
    same(handle, np.ones(1 << 20, np.float32))


def test_other_arrays_are_taken_through_their_protocols(local):
    class OnlyDlpack:
        __dlpack__, __dlpack_device__ = GRID.__dlpack__, GRID.__dlpack_device__

    same(local.tensor(OnlyDlpack()), GRID)
    same(local.tensor(array.array("h", [1, 2])), np.int16([1, 2]))
    same(local.tensor([GRID[0], local.tensor(GRID[1])]), GRID)
    same(local.tensor([np.float16(1), 2]), np.float16([1, 2]))


def test_literals_take_the_dtype_of_the_parameter_or_of_a_peer_or_a_default(local):
    add = local.ops.Add
    same(add(np.uint8([1]), 2.0), np.uint8([3]))
    same(add(0.1, np.float64(0)), np.float64(0.1))
    same(add(1, [2]), np.int64([3]))
    same(add(1, [0.5]), np.float32([1.5]))
    same(local.ops.Sqrt(4), np.float32(2))
    same(local.tensor([[True], [False]]), np.array([[True], [False]]))
    same(local.tensor([[], []]), np.zeros((2, 0), np.float32))
    same(local.tensor(range(3)), np.arange(3))
    same(local.tensor([2**64 - 1, 2**63 + 1], np.uint64), np.uint64([2**64 - 1, 2**63 + 1]))
    same(local.tensor([np.inf, np.nan], np.float16), np.float16([np.inf, np.nan]))


def endless():
    cycle = []
    cycle += [cycle, cycle]
    return cycle


BAD_VALUES = {
    "objects": (np.array([None, 1]), "Python objects; give a numeric array"),
    "strings": (np.array(["a"]), "strings; give numbers"),
    "complex": (np.ones(3, np.complex64), "complex numbers; give `.real`"),
    "times": (np.zeros(3, "M8[s]"), "times; give them as numbers"),
    "records": (np.zeros(3, "f4,f4"), "convert it"),
    "long doubles": (np.zeros(3, np.longdouble), "convert it"),
    "masked": (np.ma.array(np.float32([1, 2, 3]), mask=[0, 1, 0]), r"give `.filled"),
    "float64": (np.ones(3), r"give `weights` as `.astype\('float32'\)`"),
    "strided float64": (np.ones(6)[::2], r"\.astype\('float32'\)"),
    "float64 in a list": ([np.float64(1)] * 3, r"\.astype\('float32'\)"),
    "mixed list": ([np.float32(1), np.int8(1), 1], "mixes f32 and i8; convert"),
    "ragged": ([[1, 2], [3]], "ragged; pad"),
    "ragged deeper": ([1, [2], 3], "ragged; pad"),
    "ragged shallower": ([[1], 2], "ragged; pad"),
    "ragged arrays": ([np.ones(2), np.ones(3)], "ragged; pad"),
    "endless": (endless(), "too deep or too long"),
    "strings in a list": (["1", "2", "3"], "not a `str`; give an array"),
    "None in a list": ([1, None, 3], "not a `NoneType`; give an array"),
    "complex number": (1j, "complex numbers"),
    "text": ("1, 2, 3", "not a `str`; give an array"),
    "generator": ((x for x in [1]), "not a `generator`; give an array"),
    "too large": ([1e39, 0, 0], "too large for that; use a wider dtype"),
    "far too large": ([10**5000, 0, 0], "too large for any float"),
}


@pytest.mark.parametrize("case", BAD_VALUES)
def test_a_bad_value_is_refused_with_the_parameter_and_the_fix(score, case):
    value, fix = BAD_VALUES[case]
    for attempt in (lambda: score(floats(2, 3), value), lambda: score.bind(weights=value)):
        with pytest.raises(tp.InvalidArgumentError, match=fix) as caught:
            attempt()
        assert "`weights`" in str(caught.value)


@pytest.mark.parametrize("number", [0.5, 256, -1, float("nan"), float("inf"), 10**5000], ids=type)
def test_a_number_that_does_not_fit_an_integer_is_refused(local, number):
    with pytest.raises(tp.InvalidArgumentError, match="`B` takes u8, but"):
        local.ops.Add(np.uint8(1), [1, number])


def test_tensors_of_two_dtypes_are_not_promoted(ctx):
    with pytest.raises(tp.InvalidArgumentError, match=r"give `B` as `.astype\('float32'\)`"):
        ctx.tensor(1.0) + ctx.tensor(1)
    with pytest.raises(tp.InvalidArgumentError, match=r"is float64; give it as `.astype"):
        ctx.tensor(np.ones(2), np.float32)


@pytest.mark.parametrize("size", [3, 3 << 20])
def test_numpy_is_a_read_only_view_that_outlives_all_else(size):
    values = floats(size)
    with tp.Context() as ctx:
        handle = ctx.register(guest("bench"))["double"](values)
        view = handle.numpy()
        assert np.shares_memory(view, handle.numpy()) and np.shares_memory(view, np.asarray(handle))
        with pytest.raises(ValueError, match="read-only"):
            view[0] = 1
        with pytest.raises(ValueError):
            view.flags.writeable = True
        # Used again, a large tensor is lent or moved to shared pages.
        for _ in range(3):
            same(handle + handle, values * 4)
    del ctx, handle
    gc.collect()
    same(view, values * 2)


def test_array_copies_or_converts_when_asked(local):
    handle = local.tensor(GRID)
    np.array(handle)[:] = 0
    same(np.asarray(handle, np.int8), GRID.astype(np.int8))
    with pytest.raises(ValueError):
        np.asarray(handle, np.int8, copy=False)


def test_dlpack_is_marked_read_only_or_else_copied(ctx, local):
    same(np.from_dlpack(ctx.tensor(GRID)), GRID)
    handle = local.tensor(GRID)
    shared = np.from_dlpack(handle)
    assert np.shares_memory(shared, handle.numpy()) and not shared.flags.writeable

    class BeforeVersion1:
        def __dlpack__(self, stream=None):
            return handle.__dlpack__()

    copied = np.from_dlpack(BeforeVersion1())
    same(copied, GRID)
    assert not np.shares_memory(copied, handle.numpy())
    with pytest.raises(BufferError):
        handle.__dlpack__(copy=False)


@pytest.mark.parametrize("name", ["a.npz", "a.safetensors"])
def test_tensor_files(tmp_path, name):
    tp.write_tensors(tmp_path / name, {"grid": GRID.T, "ids": [1, 2]})
    same(tp.read_tensors(tmp_path / name)["grid"], GRID.T)
    assert tp.describe_tensors(tmp_path / name)["ids"] == (np.int64, (2,))
    if name.endswith(".npz"):
        same(np.load(tmp_path / name)["grid"], GRID.T)
