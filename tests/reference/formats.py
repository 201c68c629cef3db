"""Tensor files as NumPy and safetensors write and read them.

formats.py good FOLDER     writes every form of file, and prints what each holds
formats.py bad FOLDER      writes files that hold no tensors
formats.py read FILE...    prints what each file holds
formats.py printed FILE    saves arrays as `xs.0`, `xs.1`, ..., and prints how NumPy prints them
formats.py json FILE       prints what the results in the output of `--json` hold
"""

import hashlib
import io
import json
import os
import pickle
import struct
import sys
import zipfile
from pathlib import Path
from unittest import mock

import ml_dtypes
import numpy as np
import safetensors.numpy

NUMPY = {
    "bool": np.bool_,
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
}
DTYPES = {**NUMPY, "bf16": ml_dtypes.bfloat16}
NAMES = {np.dtype(dtype).name: name for name, dtype in DTYPES.items()}
rng = np.random.default_rng(13)


def random(name, shape):
    """Every bit pattern, NaNs included."""
    dtype = np.dtype(DTYPES[name])
    count = int(np.prod(shape)) * dtype.itemsize
    data = rng.integers(2 if name == "bool" else 256, size=count, dtype=np.uint8)
    return data.view(dtype).reshape(shape)


def big_endian(array):
    return array.byteswap().view(array.dtype.newbyteorder(">"))


def load(path):
    if path.suffix == ".safetensors":
        return safetensors.numpy.load_file(path)
    loaded = np.load(path)
    return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)


def summary(array):
    native = array.byteswap() if array.dtype.byteorder == ">" else array
    digest = hashlib.sha256(native.tobytes(order="C")).hexdigest()
    return {"dtype": NAMES[array.dtype.name], "shape": array.shape, "sha256": digest}


def read(paths):
    held = {str(path): {k: summary(v) for k, v in load(Path(path)).items()} for path in paths}
    print(json.dumps(held))


def npy_bytes(array, version=None):
    out = io.BytesIO()
    np.lib.format.write_array(out, array, version)
    return out.getvalue()


def npy_with_header(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def safetensors_with_header(header, data, padding=0):
    text = json.dumps(header).encode() + b" " * padding
    return struct.pack("<Q", len(text)) + text + data


def write_zip(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


class Unseekable(io.BytesIO):
    """Makes zipfile put each member's sizes after its data, as it does for a pipe."""

    def seek(self, *args):
        raise OSError


def good_npy():
    for name in NUMPY:
        array = random(name, (3, 4, 5))
        np.save(f"{name}.npy", array)
        np.save(f"{name}-fortran.npy", np.asfortranarray(array))
        np.save(f"{name}-big.npy", big_endian(array))
        np.save(f"{name}-scalar.npy", random(name, ()))
    for number in range(40):
        shape = tuple(rng.integers(0, 6, size=rng.integers(1, 6)))
        np.save(f"shape-{number}.npy", big_endian(random("i32", shape)).T)
    for major in (1, 2, 3):
        Path(f"version-{major}.npy").write_bytes(npy_bytes(random("f32", (2, 3)), (major, 0)))
    np.save("rank-64.npy", random("f32", (2,) + (1,) * 62 + (3,)).T)
    np.save("large.npy", random("f32", (701, 1033)))
    np.save("large-fortran-big.npy", big_endian(random("f64", (7, 211, 307))).T)
    np.save("tall-fortran.npy", random("f32", (3, 1, 300_001)).T)
    Path("two-saves.npy").write_bytes(npy_bytes(np.arange(3)) + npy_bytes(np.arange(5)))
    header = """{"shape":(2L,1L),u'fortran_order':False,'descr':'=u1'}\n"""
    Path("python-2.npy").write_bytes(npy_with_header(header, b"\x07\x09"))


def good_npz():
    arrays = {name: random(name, (2, 3)) for name in NUMPY}
    arrays |= {
        "größe/数": random("f32", (4, 3)).T,
        "x.npy": np.float32(1),
        "none": np.zeros((0, 2)),
    }
    np.savez("stored.npz", **arrays)
    np.savez_compressed("deflated.npz", **arrays, zeros=np.zeros(3 << 20))
    np.savez("positional.npz", np.arange(3), np.ones(2))
    np.savez("no-members.npz")
    write_zip("no-suffix.npz", {"x": npy_bytes(np.arange(4)), "y.npy": npy_bytes(np.ones(2))})
    with mock.patch("zipfile.ZIP64_LIMIT", 1), mock.patch("zipfile.ZIP_FILECOUNT_LIMIT", 1):
        np.savez("zip64.npz", **arrays)
    assert b"PK\x06\x06" in Path("zip64.npz").read_bytes()
    for name, save in (("stored", np.savez), ("deflated", np.savez_compressed)):
        save(stream := Unseekable(), **arrays)
        Path(f"streamed-{name}.npz").write_bytes(stream.getvalue())


def good_safetensors():
    arrays = {name: random(name, (3, 5)) for name in DTYPES}
    arrays |= {"scalar": random("f64", ()), "none": np.zeros((0, 2)), "größe": np.zeros((2, 0))}
    safetensors.numpy.save_file(arrays, "all.safetensors", metadata={"format": "np"})
    safetensors.numpy.save_file({}, "no-members.safetensors")
    header = {
        "wide": {"dtype": "F64", "shape": [2], "data_offsets": [3, 19]},
        "narrow": {"dtype": "U8", "shape": [3], "data_offsets": [0, 3]},
    }
    # These lengths start like a pickle, a gzip file and JSON.
    lookalikes = [length - len(json.dumps(header)) for length in (0x0480, 0x8B1F, 0x017B)]
    for padding in [*range(8), *lookalikes]:
        content = safetensors_with_header(header, rng.bytes(19), padding)
        Path(f"padded-{padding}.safetensors").write_bytes(content)


def bad():
    np.save("objects.npy", np.array([{}, 1], dtype=object))
    np.save("records.npy", np.zeros(2, dtype=[("a", "f4"), ("b", "i2")]))
    np.save("strings.npy", np.array(["a", "bc"]))
    np.save("complex.npy", np.ones(2, np.complex64))
    np.save("dates.npy", np.array(["2020-01-01"], "datetime64[D]"))
    np.save("bf16.npy", random("bf16", (2,)))
    np.savez("mixed.npz", x=np.ones(2), names=np.array(["a"]))
    safetensors.numpy.save_file({"z": np.ones(2, np.complex64)}, "complex.safetensors")
    np.savetxt("table.npy", np.ones((2, 2)), delimiter=",")
    write_zip("model.pt", {"model/data.pkl": pickle.dumps({})})
    write_zip("notes.zip", {"notes.txt": "nothing but words"})
    write_zip("twice.npz", {"x": npy_bytes(np.ones(1)), "x.npy": npy_bytes(np.ones(1))})
    write_zip("bzip2.npz", {"x.npy": npy_bytes(np.ones(1))}, zipfile.ZIP_BZIP2)

    def claiming(shape):
        return npy_with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}")

    write_zip("huge.npz", {"x.npy": claiming((1 << 29,))}, zipfile.ZIP_DEFLATED)
    with zipfile.ZipFile("huge-member.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", claiming((1 << 29,)))
        archive.getinfo("x.npy").file_size += 1 << 31
    np.savez("checksum.npz", x=np.full(8, 0x55, np.uint8))
    huge = {"x": {"dtype": "F32", "shape": [1 << 40], "data_offsets": [0, 1 << 42]}}
    misfit = {"x": {"dtype": "F32", "shape": [3], "data_offsets": [0, 8]}}
    contents = {
        "pickle.npy": pickle.dumps(np.ones(2)),
        "module.npy": b"\0asm\x01\0\0\0",
        "empty.npy": b"",
        "huge.npy": claiming((1 << 20, 1 << 20)),
        "overflow.npy": claiming((1 << 40, 1 << 40)),
        "negative.npy": claiming((-1,)),
        "rank-65.npy": claiming((1,) * 65) + bytes(4),
        "version-4.npy": b"\x93NUMPY\x04\x00" + bytes(60),
        "huge-header.npy": b"\x93NUMPY\x02\x00\xff\xff\xff\xff{",
        "checksum.npz": Path("checksum.npz").read_bytes().replace(b"\x55" * 8, b"\x56" * 8),
        "huge.safetensors": safetensors_with_header(huge, b""),
        "misfit.safetensors": safetensors_with_header(misfit, bytes(8)),
        "huge-header.safetensors": struct.pack("<Q", 1 << 60) + b'{"x":1}',
    }
    for name, content in contents.items():
        Path(name).write_bytes(content)


def printed(path):
    arrays = [random(name, shape) for name in NUMPY if name[0] != "f" for shape in [(40,), (2, 3)]]
    for shape in [(0,), (2, 0, 3), (1000,), (1001,), (40, 50), (7, 2, 90), (2, 2, 2, 30)]:
        arrays += [rng.integers(-99, 1000, shape), rng.normal(size=shape).astype(np.float32)]
    for dtype in (np.float16, np.float32, np.float64):
        limits = np.finfo(dtype)
        special = [[np.nan, np.inf], [1.5, -np.inf, np.nan], [0.0, -0.0], [1e-5, np.inf, 2]]
        special += [[limits.max, limits.min, limits.tiny, limits.smallest_subnormal]]
        arrays += [np.array(values, dtype) for values in special]
        for scale in (1e-3, 1, 20, 5e3):
            for decimals in (0, 2, 12):
                values = rng.uniform(0.2, 3, (3, 9)) * rng.choice([-1, 1], (3, 9))
                arrays.append((values.round(decimals) * scale).astype(dtype))
    safetensors.numpy.save_file({f"xs.{n}": array for n, array in enumerate(arrays)}, path)
    print(json.dumps([[str(array), summary(array)] for array in arrays]))


def from_json(path):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    def array(result):
        values = np.array(result["data"], dtype=object).ravel()
        values = [float(value) if isinstance(value, str) else value for value in values]
        return np.array(values, DTYPES[result["dtype"]]).reshape(result["shape"])

    results = json.loads(Path(path).read_text(), parse_constant=refuse)["results"]
    print(json.dumps([summary(array(result)) for result in results.values()]))


match sys.argv[1:]:
    case ["good", folder]:
        os.chdir(folder)
        good_npy()
        good_npz()
        good_safetensors()
        read(sorted(Path.cwd().iterdir()))
    case ["bad", folder]:
        os.chdir(folder)
        bad()
    case ["read", *paths]:
        read(paths)
    case ["printed", path]:
        printed(path)
    case ["json", path]:
        from_json(path)
    case _:
        sys.exit(__doc__)
