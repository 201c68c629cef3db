//! `worker`, `--workers` and `--connect`.

use std::{
    fs,
    io::{BufRead, BufReader, Read},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use tensorpen_tests::{Run, binary};

use crate::Folder;

/// A process that is killed on drop.
pub struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub fn start_worker(command: &mut Command) -> (Started, String) {
    let mut worker = Started(command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap());
    let line = BufReader::new(worker.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = line.strip_prefix("listening on ").unwrap().to_owned();
    (worker, address)
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}

/// The living processes whose working folder this is.
pub fn processes_in(folder: &Folder) -> usize {
    let folders = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path().join("cwd"));
    folders.filter(|cwd| fs::read_link(cwd).is_ok_and(|cwd| cwd == folder.path(""))).count()
}

#[test]
fn the_call_goes_to_the_first_worker_unless_a_device_is_named() {
    let folder = Folder::new();
    for (flag, device) in [
        ("", "/job:worker/replica:0/task:0/device:CPU:0"),
        (" --device CPU:1", "/job:worker/replica:0/task:0/device:CPU:1"),
        (" --device /task:1", "/job:worker/replica:0/task:1/device:CPU:0"),
        (" --device /job:worker/task:1/cpu:1", "/job:worker/replica:0/task:1/device:CPU:1"),
        (" --device /job:localhost", "/job:localhost/replica:0/task:0/device:CPU:0"),
    ] {
        let report = folder.json(&format!("run guest.wat:same 1 --workers 2 --devices 2{flag}"));
        assert_eq!(report["record"]["device"], device);
    }
    folder.fails("run guest.wat:same 1 --workers 1 --device /job:worker/task:1", 1, "task:0");
    assert_eq!(processes_in(&folder), 0);
}

#[test]
fn workers_end_when_their_run_is_killed() {
    let folder = Folder::new();
    let args = "run guest.wat:create_and_spin running --writable-dir . --workers 2";
    let run = Started(folder.command(args).spawn().unwrap());
    wait_until(|| folder.path("running").exists());
    assert_eq!(processes_in(&folder), 3);
    drop(run);
    wait_until(|| processes_in(&folder) == 0);
}

#[test]
fn folders_are_granted_read_only_unless_asked() {
    let folder = Folder::new();
    fs::create_dir(folder.path("-data")).unwrap();
    fs::write(folder.path("-data/old"), "").unwrap();
    for place in ["", " --workers 1"] {
        folder.fails(&format!("run guest.wat:open old{place}"), 1, "Trap");
        folder.prints(&format!("run guest.wat:open old --dir=-data{place}"), "");
        folder.fails(&format!("run guest.wat:create new --dir=-data{place}"), 1, "Trap");
        folder.prints(&format!("run guest.wat:create new --writable-dir=-data{place}"), "");
        fs::remove_file(folder.path("-data/new")).unwrap();
        folder.fails(&format!("run guest.wat:open old --dir missing{place}"), 1, "missing");
    }
}

#[test]
fn a_running_worker_serves_runs_within_its_own_limits_until_terminated() {
    let folder = Folder::new();
    let mut command = folder.command("worker --listen 127.0.0.1:0 --memory 16MiB");
    let (mut worker, address) = start_worker(command.stderr(Stdio::piped()));
    assert!(address.starts_with("127.0.0.1:") && !address.ends_with(":0"));
    let run = |args: &str| format!("run guest.wat:{args} --connect {address}");
    folder.prints(&run("same [1]"), "x: i64[1]\n[1]\n");
    folder.fails(&run("grow --memory 1GiB"), 1, "16.0 MiB");
    folder.fails(&run("grow --memory 8MiB"), 1, "8.0 MiB");
    folder.fails(&run("say_and_spin hi --timeout 100ms"), 1, "DeadlineExceeded");
    folder.fails(&run("same 1 --limit stack=1MiB"), 2, "`--limit stack` cannot go");
    folder.fails(&run("same 1 --limit stack=1"), 2, "must be from 65536");
    folder.fails(&run("same 1 --dir ."), 2, "`--dir` cannot go with `--connect`");
    folder.fails(&run("same 1 --workers 1"), 2, "cannot be used with");
    folder.fails(&format!("worker --listen {address}"), 1, "in use");
    assert!(
        folder.json(&format!("bench ops:Neg 1 --calls 3 --connect {address}"))["warm"].is_object()
    );

    Command::new("sh").arg("-c").arg(format!("kill -TERM {}", worker.0.id())).succeeds();
    assert!(worker.0.wait().unwrap().success());
    let mut stderr = String::new();
    worker.0.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
    assert_eq!(stderr, "");
}

#[test]
fn a_worker_raises_its_descriptor_limit() {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", "ulimit -n 900 && ulimit -Sn 100 && exec \"$0\" worker --listen 127.0.0.1:0"]);
    let (worker, _) =
        start_worker(shell.arg(binary()).env("TENSORPEN_CACHE_DIR", tensorpen_tests::cache_dir()));
    let limits = fs::read_to_string(format!("/proc/{}/limits", worker.0.id())).unwrap();
    let files = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap();
    assert_eq!(files.split_whitespace().next(), Some("900"));
}
