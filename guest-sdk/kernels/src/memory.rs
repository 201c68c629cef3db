//! Memory for results and scratch space, which is not filled before it is written.

use crate::{Error, ErrorKind, Result};

/// An empty vector with room for `len` elements.
pub(crate) fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    match vector.try_reserve_exact(len) {
        Ok(()) => Ok(vector),
        Err(_) => Err(refusal(len, size_of::<T>())),
    }
}

#[cold]
pub(crate) fn refusal(len: usize, size: usize) -> Error {
    let bytes = len as u128 * size as u128;
    if bytes > isize::MAX as u128 {
        let message = format_args!("{len} elements of {size} bytes are too many for one tensor");
        return Error::new(ErrorKind::Rejected, message);
    }
    Error::new(ErrorKind::OutOfMemory, format_args!("no memory for {} bytes", len * size))
}
