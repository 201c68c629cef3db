//! The twin of `linux.rs` for other systems. It refuses as an old Linux would, so tensors are
//! copied, and a memory is wiped by replacing its pages.

use std::{fs::File, io};

pub const NO_RESERVE: i32 = 0;

pub fn prefer_huge_pages(_start: *mut u8, _len: usize) {}

/// # Safety
/// As for its twin.
pub unsafe fn move_pages(_from: *mut u8, _to: *mut u8, _len: usize) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Only Linux promises that a discarded page reads as zeros.
///
/// # Safety
/// As for its twin.
pub unsafe fn zero_in_place(_start: *mut u8, _len: usize, _most: usize) -> io::Result<bool> {
    Ok(false)
}

pub fn memory_file() -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn trim_heap() {}

pub fn resident_memory() -> Option<u64> {
    None
}

pub fn ask_to_be_killed_first() {}

pub fn mapping_limit() -> Option<u64> {
    None
}

pub fn memory_limit() -> Option<u64> {
    None
}
