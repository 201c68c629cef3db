#![no_main]

use tensorpen_fuzz::{check, prepare};

libfuzzer_sys::fuzz_target!(init: prepare(c"configs"), |input: &[u8]| check(input));
