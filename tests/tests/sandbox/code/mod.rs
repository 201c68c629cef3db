//! Where compiled code comes from: the caches, other workers and the compiler.

mod bounds;
mod command;
mod compiler;
mod folder;
mod peers;
mod service;
mod validation;

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use tensorpen::{Call, Context};
use tensorpen_tests::{Node, Run, WorkerProcess, scratch, tensorpen};

use crate::{guest::Guest, support::*};

const KEY: &str = "the key of the workers in these tests";

/// Its function `f` gives `answer`.
fn module(answer: i64) -> Guest {
    Guest::of(&format!("(call $give_i32 #{answer})"))
}

/// The same, with this much data, all of which is part of its compiled code.
fn padded(answer: i64, bytes: usize) -> Guest {
    module(answer)
        .pages(2 + bytes / 65536)
        .field(&format!("(data #1024 \"{}\")", "x".repeat(bytes)))
}

/// The compiler's time and memory grow faster than the number of loops in one function.
fn loops(answer: i64, count: usize) -> Guest {
    let each = "loop local.get 0 i32.load local.tee 0 br_if 0 end ";
    module(answer).field(&format!("(func (export \"slow\") (param i32) {})", each.repeat(count)))
}

fn runaway() -> Guest {
    loops(0, 100_000)
}

/// A call of `f` on the context's last device, which is the worker's if it has one.
fn call(context: &Context, guest: &Guest) -> Call {
    let function = context.register(guest.text()).unwrap().function("f").unwrap();
    function.call().device(&context.devices().last().unwrap().to_string())
}

/// Checks the answer, and tells whether the compiler ran.
#[track_caller]
fn compiles(context: &Context, guest: &Guest, answer: i64) -> bool {
    let outputs = call(context, guest).run().unwrap();
    let compiled = outputs.record().usage.compiled;
    assert_eq!(outputs.ints(), [answer]);
    compiled
}

fn entry_files(cache: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(cache).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|suffix| suffix == "entry")).collect()
}

/// Runs `tensorpen cache` on the folder, and gives the entries that it reports.
#[track_caller]
fn cache_command(cache: &Path, args: &[&str]) -> Vec<serde_json::Value> {
    let mut command = tensorpen();
    command.env("TENSORPEN_CACHE_DIR", cache).current_dir(cache.parent().unwrap());
    let stdout = command.arg("cache").args(args).arg("--json").succeeds().stdout;
    let report: serde_json::Value = serde_json::from_str(&stdout).unwrap();
    report["entries"].as_array().unwrap().clone()
}

/// The live processes whose parent is `parent`, and the dead ones that it has not waited for.
fn children(parent: u32) -> Vec<u32> {
    let ids =
        fs::read_dir("/proc").unwrap().filter_map(|e| e.ok()?.file_name().to_str()?.parse().ok());
    ids.filter(|&id| process_state(id).is_some_and(|(_, of)| of == parent)).collect()
}

/// Its state, such as `Z` for dead, and its parent.
fn process_state(id: u32) -> Option<(String, u32)> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.to_owned(), fields.next()?.parse().ok()?))
}

/// A worker that has the tests' key, and asks these peers.
fn asking(peers: &[&str]) -> Node {
    Node::start(KEY, &["--cache-from", &peers.join(",")])
}

trait Compiling {
    fn compilers(&self) -> Vec<u32>;
    /// In a new context.
    fn compiles(&self, guest: &Guest, answer: i64) -> bool;
}

impl Compiling for Node {
    fn compilers(&self) -> Vec<u32> {
        children(self.process.child.id())
    }

    #[track_caller]
    fn compiles(&self, guest: &Guest, answer: i64) -> bool {
        compiles(&self.context(), guest, answer)
    }
}
