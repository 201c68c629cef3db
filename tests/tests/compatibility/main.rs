//! Today's code takes what release 0.1 stored, and still offers all that it offered.

mod commands;
#[allow(dead_code)]
#[path = "../runtime/support.rs"]
mod expect;
mod files;
mod listing;
mod modules;
#[allow(dead_code)]
#[path = "../serving/support.rs"]
mod operator;
mod outputs;
mod protocol;
mod worker;

use std::path::PathBuf;

use tensorpen::{Context, Function};

fn fixture(name: &str) -> PathBuf {
    tensorpen_tests::repo_root().join("tests/data/v0.1").join(name)
}

/// A function of `abi.wat`.
#[track_caller]
fn function(context: &Context, name: &str) -> Function {
    context.register_file(fixture("abi.wat")).unwrap().function(name).unwrap()
}
