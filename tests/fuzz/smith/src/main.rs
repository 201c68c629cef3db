//! Writes the module that standard input stands for, so that tests need not link wasm-smith.

use std::io::{self, Read, Write};

fn main() -> io::Result<()> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    io::stdout().write_all(&tensorpen_smith::module(&input).unwrap_or_default())
}
