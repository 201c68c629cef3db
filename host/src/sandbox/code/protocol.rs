//! What a process and its compiler say to each other. The order is a line of JSON and the module;
//! the answer is a magic number, a byte for its kind, a little-endian `u64` length, and the rest.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, sandbox::Settings, text::size};

/// The last argument of the compiler's command.
pub const SUBCOMMAND: &str = "compile-module";
pub const MAGIC: &[u8; 8] = b"tpcode1\0";

pub mod answer {
    pub const CODE: u8 = 0;
    /// The rest is a message, as for `FAILED`.
    pub const INVALID_MODULE: u8 = 1;
    pub const OUT_OF_MEMORY: u8 = 2;
    pub const FAILED: u8 = 3;
}

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub settings: Settings,
    /// Of the guests' memory.
    pub capacity: usize,
    pub guard: usize,
    /// That of the engine which will load the code.
    pub fingerprint: String,
    pub memory: u64,
    pub timeout: Duration,
    pub length: u64,
}

pub fn out_of_memory(limit: u64) -> Error {
    let facts = format!("compiling the module needs more than {} of memory", size(limit));
    Error::limit(facts, "compile_memory")
}
