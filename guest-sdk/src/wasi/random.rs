//! The custom back end of `getrandom`.
#![allow(unsafe_code)]

/// Versions 0.3 and 0.4 both look for this name, and their errors are the same non-zero integer.
#[unsafe(no_mangle)]
unsafe extern "Rust" fn __getrandom_v03_custom(
    out: *mut u8,
    len: usize,
) -> Result<(), getrandom::Error> {
    super::sys::check_outside_task();
    // SAFETY: `getrandom` passes `len` bytes that may be written.
    match unsafe { super::sys::random_get(out, len) } {
        0 => Ok(()),
        errno => Err(getrandom::Error::new_custom(errno as u16)),
    }
}
