//! The small text files that describe and secure a cluster.

use std::{fs::File, io::Read, path::Path};

use crate::{Error, ErrorKind, Result, text::size};

const MAX_FILE: u64 = 16 << 20;

pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes));
    read.map_err(|error| Error::io(format_args!("read {}", path.display()), error))?;
    if bytes.len() as u64 > MAX_FILE {
        let most = size(MAX_FILE);
        let message =
            format!("it has over {most}, the most for a file of settings; check its name");
        return Err(Error::new(ErrorKind::InvalidFile, message).about(path.display()));
    }
    decode(&bytes).map_err(|error| error.about(path.display()))
}

/// Windows PowerShell writes UTF-16, and Notepad a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::from_be_bytes),
        _ => String::from_utf8(bytes.to_vec()).ok(),
    };
    let text = text.map(|text| text.trim_start_matches('\u{feff}').to_owned());
    text.ok_or_else(|| Error::new(ErrorKind::InvalidFile, "it is not text; save it as UTF-8"))
}

/// The number of the line that holds this byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}
