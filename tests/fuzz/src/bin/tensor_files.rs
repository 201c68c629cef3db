#![no_main]

use tensorpen_fuzz::{check, prepare};

libfuzzer_sys::fuzz_target!(init: prepare(c"tensor_files"), |input: &[u8]| check(input));
