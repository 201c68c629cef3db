//! Nobody reads the worker's log. Then somebody does, and then the reader is gone for good.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    thread,
};

use tensorpen_tests::signal;

use super::Size;
use crate::{
    expect::{Yields, constant_module},
    stage::{FIRST, Settings, Stage},
    watchdog::watched,
};

const TENANT: &str = "noisy";

pub fn run(size: Size) {
    let settings = Settings::new(&[(TENANT, "")]);
    let mut stage = Stage::start(settings.worker().arg("--log=debug").stderr(Stdio::piped()));
    let mut lines = BufReader::new(stage.worker.child.stderr.take().unwrap()).lines();
    let context = stage.context(TENANT);
    let function = context.register(constant_module("f", 7)).unwrap().function("f").unwrap();
    // Each line has over 6 kB.
    let call = |text: &str| {
        let label = text.repeat(200);
        let begun = function.call().device(FIRST);
        let labelled =
            (0..16).fold(begun, |call, key| call.label(&format!("{key}{label}"), &label));
        assert_eq!(watched("a logged call", || labelled.int()), 7);
    };
    call("x");
    let before = stage.footprint();
    (0..size.pick(2000, 50_000)).for_each(|_| call("x"));
    signal(&stage.worker.child, "HUP");
    stage.bystander.goes_on();
    stage.regains(before);

    let mut read_until = |text: &str| {
        let found = watched("the log", || lines.any(|line| line.unwrap().contains(text)));
        assert!(found, "the log ends without {text:?}");
    };
    read_until("has lost lines");
    thread::scope(|scope| {
        scope.spawn(|| call("z"));
        read_until("zzzzzzzz");
    });

    drop(lines);
    (0..100).for_each(|_| call("x"));
    stage.bystander.goes_on();
}
