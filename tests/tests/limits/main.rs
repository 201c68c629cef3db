//! The table in `docs/limits.md`. Each check takes its figure and its kind of error from there.

mod calls;
mod elsewhere;
mod files;
#[allow(dead_code)]
#[path = "../sandbox/guest.rs"]
mod guest;
mod models;
mod modules;
#[path = "../../src/onnx_graph.rs"]
#[allow(dead_code)]
mod onnx_graph;
#[allow(dead_code)]
#[path = "../protocol/raw.rs"]
mod raw;
mod settings;
#[allow(dead_code)]
#[path = "../sandbox/support.rs"]
mod support;
mod table;
mod wire;
