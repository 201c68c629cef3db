//! What the programs in `tests/fuzz` call, when this crate is built as a shared library.
#![allow(unsafe_code)]

use std::{
    env,
    ffi::{CStr, c_char},
    fs, panic,
    path::Path,
    process, slice,
    sync::OnceLock,
};

use crate::{Target, target};

static CHOSEN: OnceLock<&Target> = OnceLock::new();

/// Writes the target's seeds to the folder `FUZZ_SEEDS`, if that is set.
#[unsafe(no_mangle)]
unsafe extern "C" fn tensorpen_fuzz_prepare(name: *const c_char) {
    // The host catches the panics of its own threads, which would hide them from the fuzzer.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::abort();
    }));
    // SAFETY: ignoring a signal runs no code. Rust's `main` does so too, but libFuzzer's does not.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    // SAFETY: the caller passes a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let target = CHOSEN.get_or_init(|| target(&name.to_string_lossy()));
    if let Some(folder) = env::var_os("FUZZ_SEEDS") {
        for (index, seed) in (target.seeds)().iter().enumerate() {
            fs::write(Path::new(&folder).join(format!("seed-{index}")), seed).unwrap();
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tensorpen_fuzz_check(input: *const u8, len: usize) {
    // SAFETY: the caller passes the parts of a slice.
    let input = unsafe { slice::from_raw_parts(input, len) };
    (CHOSEN.get().expect("a target was prepared").check)(input);
}
