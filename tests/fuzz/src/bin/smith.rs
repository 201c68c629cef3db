#![no_main]

use tensorpen_fuzz::{check, prepare};
use tensorpen_smith::module;

libfuzzer_sys::fuzz_target!(init: prepare(c"smith"), |input: &[u8]| {
    module(input).inspect(|wasm| check(wasm));
});
