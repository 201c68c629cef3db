//! Reports a panic to the host, without allocating.
#![allow(unsafe_code)]

use std::fmt::{self, Write};
use std::panic::{Location, PanicHookInfo};

use crate::host::imports;

pub(super) fn hook(info: &PanicHookInfo) {
    report(info.payload_as_str().unwrap_or("a value that is not text"), info.location());
}

/// Ends the call.
#[cold]
pub(crate) fn report(text: &str, location: Option<&Location>) -> ! {
    let mut at = Line { bytes: [0; 512], len: 0 };
    if let Some(location) = location {
        // A location that does not fit is reported as far as it got.
        let _ = write!(at, "{location}");
    }
    // SAFETY: the host reads within the string and the array.
    unsafe { imports::panic(text.as_ptr(), text.len(), at.bytes.as_ptr(), at.len) }
}

struct Line {
    bytes: [u8; 512],
    len: usize,
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let room = self.bytes.get_mut(self.len..self.len + text.len()).ok_or(fmt::Error)?;
        room.copy_from_slice(text.as_bytes());
        self.len += text.len();
        Ok(())
    }
}
