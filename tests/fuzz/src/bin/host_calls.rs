#![no_main]

use tensorpen_fuzz::{check, prepare};

libfuzzer_sys::fuzz_target!(init: prepare(c"host_calls"), |input: &[u8]| check(input));
