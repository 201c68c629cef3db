//! The way into the shared library that `tests/fuzz.sh` builds from `tests/fuzz-targets`.

use std::ffi::{CStr, c_char};

#[link(name = "tensorpen_fuzz_targets")]
unsafe extern "C" {
    fn tensorpen_fuzz_prepare(target: *const c_char);
    fn tensorpen_fuzz_check(input: *const u8, len: usize);
}

/// Picks the target, and writes its seeds.
pub fn prepare(target: &CStr) {
    // SAFETY: the pointer is that of a C string.
    unsafe { tensorpen_fuzz_prepare(target.as_ptr()) }
}

/// Aborts if the target finds a fault.
pub fn check(input: &[u8]) {
    // SAFETY: the pointer and the length are those of a slice.
    unsafe { tensorpen_fuzz_check(input.as_ptr(), input.len()) }
}
