//! Puts real workers through faults and hard use, and checks every answer.
//!
//! The arguments are `[--full] [--seconds=N] [TRIAL...]`. Without `--full` each trial is brief.

mod bystander;
#[allow(dead_code)]
#[path = "../runtime/support.rs"]
mod expect;
mod faults;
mod footprint;
mod jobs;
mod network;
mod stage;
mod trials;
mod watchdog;

use std::{
    env, panic,
    process::{self, Command, ExitCode},
    time::{Duration, Instant},
};

use tensorpen_tests::scratch;
use trials::{Size, TRIALS, Trial};

/// Names the trial that a child process is to run.
const INSIDE: &str = "--inside=";
/// Only a trial that hangs takes this much longer than its seconds.
const OVERTIME: Duration = Duration::from_secs(3600);

fn main() -> ExitCode {
    let args: Vec<_> = env::args().skip(1).collect();
    let value = |flag| args.iter().rev().find_map(|arg| arg.strip_prefix(flag));
    let is_full = value("--full").is_some();
    let seconds = value("--seconds=").map(|text| text.parse().expect("it takes whole seconds"));
    let size = Size { is_full, length: seconds.map(Duration::from_secs) };
    if let Some(name) = value(INSIDE) {
        end_at_any_panic();
        (TRIALS.iter().find(|trial| trial.name == name).expect("the trial exists").run)(size);
        return ExitCode::SUCCESS;
    }

    let filters: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let is_chosen = |trial: &&Trial| match filters.is_empty() {
        true => is_full || !trial.has_own_network,
        false => filters.iter().any(|filter| trial.name.contains(*filter)),
    };
    let chosen: Vec<_> = TRIALS.iter().filter(is_chosen).collect();
    // `cargo test` gives every suite the filter that is meant for one.
    assert!(!(is_full && chosen.is_empty()), "no trial has such a name");
    let failed = chosen.iter().filter(|trial| !passes(trial, size, &args)).count();
    println!("{} trials passed, {failed} failed", chosen.len() - failed);
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Runs it in a process with namespaces of its own, so that its footprint is its own, it may mount
/// disks, and nothing that it starts outlives it.
fn passes(trial: &Trial, size: Size, args: &[String]) -> bool {
    println!("== {}", trial.name);
    let (start, home) = (Instant::now(), scratch());
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--pid", "--mount-proc", "--kill-child"]);
    command.args(trial.has_own_network.then_some("--net"));
    // Unlike most programs, `timeout` heeds Ctrl-C as the first process of a namespace.
    let most = OVERTIME + size.length.unwrap_or_default();
    command.args(["timeout", "--foreground", &most.as_secs().to_string()]);
    command.arg(env::current_exe().expect("the test has a path")).args(args);
    command.arg(format!("{INSIDE}{}", trial.name)).env("TMPDIR", home.path());
    let has_passed = command.status().expect("`unshare` is installed").success();
    let verdict = if has_passed { "passed" } else { "FAILED" };
    println!("{} {verdict} in {:.1?}\n", trial.name, start.elapsed());
    has_passed
}

fn end_at_any_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(1);
    }));
}
