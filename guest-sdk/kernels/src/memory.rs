//! Memory for results and scratch space, whose refusal is an error.

use crate::{Error, ErrorKind, Result, shape};

/// An empty vector with room for `len` elements.
pub(crate) fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    match vector.try_reserve_exact(len) {
        Ok(()) => Ok(vector),
        Err(_) => Err(refusal(len, size_of::<T>())),
    }
}

/// Fails, unlike `vec!`, if there is no memory.
#[inline(never)]
pub(crate) fn filled<T: Copy>(shape: &[usize], value: T) -> Result<Vec<T>> {
    let len = shape::count(shape)?;
    let mut data = reserve(len)?;
    data.resize(len.min(16), value);
    // Copies are much faster than a loop that checks the deadline.
    while data.len() < len {
        data.extend_from_within(..data.len().min(len - data.len()).min(4096));
    }
    Ok(data)
}

/// Fails, unlike `collect`, if there is no memory.
pub(crate) fn tabulate<T>(len: usize, element: impl FnMut(usize) -> T) -> Result<Vec<T>> {
    let mut data = reserve(len)?;
    data.extend((0..len).map(element));
    Ok(data)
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
