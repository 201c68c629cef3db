//! NumPy's file for one array: a magic string, a version, a header and the elements.

use std::io::{self, Read, Write};

use super::{bad_file, elements::Load, npy_header, read_array, read_header};
use crate::{Result, Tensor};

pub const MAGIC: &[u8; 6] = b"\x93NUMPY";
const MAX_HEADER: u64 = 1 << 20;
/// NumPy starts the elements at a multiple of this, for those who map the file.
const ALIGNMENT: usize = 64;

/// `len` is the length of the file, where that is known.
pub fn read<T: Load>(mut reader: impl Read, len: Option<u64>) -> Result<T> {
    if read_array(&mut reader)? != *MAGIC {
        return Err(bad_file("this is not a NumPy array"));
    }
    let (header_len, header_start) = match read_array(&mut reader)? {
        [1, 0] => (u16::from_le_bytes(read_array(&mut reader)?).into(), 10),
        [2 | 3, 0] => (u32::from_le_bytes(read_array(&mut reader)?).into(), 12),
        [major, minor] => {
            return Err(bad_file(format!(
                "the .npy format has the versions 1.0, 2.0 and 3.0, not {major}.{minor}"
            )));
        }
    };
    let header = read_header(&mut reader, header_len, MAX_HEADER)?;
    let (description, layout) = npy_header::parse(&String::from_utf8_lossy(&header))?;

    let needed = description.byte_len()?;
    let held = len.map_or(needed, |len| len.saturating_sub(header_start + header_len));
    if held < needed {
        let (dtype, shape) = (description.dtype, description.shape);
        return Err(bad_file(format!(
            "the file is cut short: {dtype}{shape:?} takes {needed} bytes, and {held} are there"
        )));
    }
    if held > needed {
        // NumPy reads such a file too: it is what several calls of `save` on one file leave.
        tracing::warn!("ignoring {} bytes after the first array of an .npy file", held - needed);
    }
    T::load(description, layout, reader)
}

pub fn write(mut writer: impl Write, tensor: &Tensor) -> io::Result<()> {
    let header = npy_header::format(tensor.dtype(), tensor.shape());
    let start = MAGIC.len() + 4;
    // The header of the highest rank takes under 2 KiB, so version 1 always serves.
    let len = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start;
    writer.write_all(MAGIC)?;
    writer.write_all(&[1, 0])?;
    writer.write_all(&(len as u16).to_le_bytes())?;
    writer.write_all(format!("{header:width$}\n", width = len - 1).as_bytes())?;
    writer.write_all(tensor.as_bytes())
}
