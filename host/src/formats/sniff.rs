//! Tells a file's kind from its first bytes.

use std::path::Path;

use super::{Format, bad_file, npy};
use crate::{Error, Result};

pub const HEAD_LEN: u64 = 512;

/// A kind of file that holds no tensors that we read.
#[derive(Clone, Copy)]
pub struct Kind {
    name: &'static str,
    remedy: &'static str,
}

const fn kind(name: &'static str, remedy: &'static str) -> Kind {
    Kind { name, remedy }
}

const SAVE: &str = "load it in Python and save it with `numpy.save`";
const UNPACK: &str = "unpack it first";
const AS_BYTES: &str = "a function takes such a file through a `bytes` parameter";

pub const PYTORCH: Kind =
    kind("a PyTorch checkpoint", "save it with `safetensors.torch.save_file`");
pub const OFFICE: Kind = kind("a spreadsheet or office document", SAVE);
const TABLE: Kind =
    kind("CSV or other text", "read it with `numpy.loadtxt` and save it with `numpy.save`");
const MODULE: Kind = kind("a WebAssembly module", "it holds functions");
const PICKLE: Kind = kind("a Python pickle", "if you trust it, load it and use `numpy.save`");
const JSON: Kind = kind("JSON text", SAVE);

const MAGICS: &[(&[u8], Kind)] = &[
    (b"\0asm", MODULE),
    (b"(module", MODULE),
    (b";;", MODULE),
    (b"\x80\x02", PICKLE),
    (b"\x80\x03", PICKLE),
    (b"\x80\x04", PICKLE),
    (b"\x80\x05", PICKLE),
    (b"cnumpy", PICKLE),
    (b"\x89HDF", kind("an HDF5 file", SAVE)),
    (b"PAR1", kind("a Parquet file", SAVE)),
    (b"ARROW1", kind("an Arrow file", SAVE)),
    (b"MATLAB", kind("a MATLAB file", SAVE)),
    (b"GGUF", kind("a GGUF model", "convert it to safetensors")),
    (b"\x1f\x8b", kind("a gzip file", UNPACK)),
    (b"BZh", kind("a bzip2 file", UNPACK)),
    (b"\xfd7zXZ", kind("an xz file", UNPACK)),
    (b"\x28\xb5\x2f\xfd", kind("a Zstandard file", UNPACK)),
    (b"\x89PNG", kind("a PNG image", AS_BYTES)),
    (b"\xff\xd8\xff", kind("a JPEG image", AS_BYTES)),
    (b"%PDF", kind("a PDF document", AS_BYTES)),
    (b"version https://git-lfs", kind("a Git LFS pointer", "fetch it with `git lfs pull`")),
    (b"<", kind("HTML or XML", "if it was downloaded, check the address")),
    (b"{", JSON),
    (b"[", JSON),
    (b"\xff\xfe", TABLE),
    (b"\xfe\xff", TABLE),
];

pub fn refusal(Kind { name, remedy }: Kind) -> Error {
    bad_file(format!("this is {name}, not an .npy, .npz or .safetensors file; {remedy}"))
}

pub(super) fn format_of(head: &[u8], path: &Path) -> Result<Format> {
    // A safetensors file has no magic, and its header's length can look like any other's.
    let json_follows = head.get(8..).is_some_and(|rest| rest.trim_ascii_start().starts_with(b"{"));
    if json_follows && head[4..8] == [0; 4] {
        return Ok(Format::Safetensors);
    }
    if head.is_empty() {
        return Err(bad_file("the file is empty"));
    }
    if head.starts_with(npy::MAGIC) || npy::MAGIC.starts_with(head) {
        return Ok(Format::Npy);
    }
    if head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06") {
        return Ok(Format::Npz);
    }
    let is_text = !head.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    let is_onnx = path.extension().is_some_and(|extension| extension == "onnx");
    Err(match MAGICS.iter().find(|(magic, _)| head.starts_with(magic)) {
        None if is_text => refusal(TABLE),
        Some((_, kind)) if is_text || !json_follows => refusal(*kind),
        _ if json_follows => return Ok(Format::Safetensors),
        _ if is_onnx => refusal(kind("an ONNX model", "it holds a function")),
        _ => refusal(kind("data of an unknown kind", "save raw numbers with `numpy.save`")),
    })
}
