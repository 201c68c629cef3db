//! What a run on workers shows while it lasts, and how it is stopped.

use std::{
    fs,
    io::Write,
    process::{Child, Command, Output, Stdio},
    thread,
    time::Duration,
};

use serde_json::Value;
use tensorpen::{Tensor, read_tensors, write_tensors};
use tensorpen_tests::{Proxy, Run, Way, WorkerProcess, python, signal};

use crate::{
    Folder,
    workers::{processes_in, wait_until},
};

const SPIN: &str = "run guest.wat:create_and_spin running";

/// The same command on a terminal, whose keyboard is stdin and whose screen is stdout.
fn on_a_terminal(command: &Command) -> Command {
    let script =
        "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    let mut terminal = python();
    terminal.args(["-c", script]).arg(command.get_program()).args(command.get_args());
    terminal.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    terminal.env("TERM", "xterm").current_dir(command.get_current_dir().unwrap());
    terminal
}

fn start(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// Its status and all that it printed. Its stdin stays open until it has ended.
fn finish(mut child: Child) -> (Option<i32>, String) {
    wait_until(|| child.try_wait().unwrap().is_some());
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    (status.code(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

fn is_idle(worker: &WorkerProcess) -> bool {
    let ticks = || -> u64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", worker.child.id())).unwrap();
        let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        times.map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    };
    let before = ticks();
    thread::sleep(Duration::from_millis(300));
    ticks() == before
}

#[test]
fn a_long_transfer_shows_its_progress_on_a_terminal_only() {
    let (folder, worker) = (Folder::new(), WorkerProcess::start(&[]));
    let proxy = Proxy::to(&worker.address);
    let x = Tensor::from_fn(&[16 << 20], |index| index as i32).unwrap();
    write_tensors(folder.path("x.npy"), &[(String::new(), x)]).unwrap();
    let run = |input| format!("run guest.wat:same {input} -o y.npy --connect {}", proxy.address);
    let slowly = |mut command: Command| {
        for way in [Way::Up, Way::Down] {
            proxy.stall_after(way, 16 << 20);
        }
        let child = start(&mut command);
        for way in [Way::Up, Way::Down] {
            wait_until(|| proxy.is_stalled(way));
            thread::sleep(Duration::from_millis(700));
            proxy.resume(way);
        }
        let (status, printed) = finish(child);
        assert_eq!(status, Some(0), "{printed}");
        printed
    };
    assert_eq!(slowly(folder.command(&run("x.npy"))), "wrote `x` to y.npy\n");

    let screen = slowly(on_a_terminal(&folder.command(&run("x.npy"))));
    for (verb, way) in [("sending ", "to"), ("receiving ", "from")] {
        let line = screen.split('\r').find(|line| line.contains(verb)).expect(&screen);
        assert!(line.contains(" of 64.0 MiB ("), "{line}");
        assert!(line.contains(&format!("%) {way} {}", proxy.address)), "{line}");
    }
    assert!(screen.ends_with("\r\x1b[Kwrote `x` to y.npy\r\n"), "{screen:?}");
    let (_, quick) = finish(start(&mut on_a_terminal(&folder.command(&run("1")))));
    assert_eq!(quick, "wrote `x` to y.npy\r\n");
}

#[test]
fn a_signal_stops_the_call_on_its_worker() {
    let folder = Folder::new();
    let worker = WorkerProcess::start(&[format!("--writable-dir={}", folder.path("").display())]);
    for (name, status) in [("INT", 130), ("TERM", 143)] {
        let args = format!("{SPIN} --json --trace trace.json --connect {}", worker.address);
        let run = start(&mut folder.command(&args));
        wait_until(|| folder.path("running").exists());
        assert!(!is_idle(&worker));
        signal(&run, name);
        let (code, printed) = finish(run);
        assert_eq!(code, Some(status), "{printed}");
        let report = printed.strip_suffix("interrupted\n").expect(&printed);
        assert!(serde_json::from_str::<Value>(report).unwrap()["error"].is_object());
        wait_until(|| is_idle(&worker));
        for file in ["running", "trace.json"] {
            fs::remove_file(folder.path(file)).unwrap();
        }
    }
}

#[test]
fn ctrl_c_on_a_terminal_ends_a_run_and_the_workers_that_it_started() {
    for flags in ["", " --workers 2"] {
        let folder = Folder::new();
        let run = folder.command(&format!("{SPIN} --writable-dir .{flags}"));
        let mut terminal = start(&mut on_a_terminal(&run));
        wait_until(|| folder.path("running").exists());
        terminal.stdin.as_mut().unwrap().write_all(b"\x03").unwrap();
        assert_eq!(finish(terminal), (Some(130), "^Cinterrupted\r\n".to_owned()));
        wait_until(|| processes_in(&folder) == 0);
    }
}

#[test]
fn a_signal_ends_a_run_that_is_stuck_and_a_second_does_so_at_once() {
    let (folder, worker) = (Folder::new(), WorkerProcess::start(&[]));
    let proxy = Proxy::to(&worker.address);
    for (second, status) in [(None, 130), (Some("TERM"), 143)] {
        let args = format!("run guest.wat:bytes @/dev/stdin --connect {}", proxy.address);
        let mut run = start(&mut folder.command(&args));
        // It is more than the pipe holds, so the run has begun to read.
        run.stdin.as_mut().unwrap().write_all(&vec![0; 2 << 20]).unwrap();
        proxy.stall(Way::Down);
        proxy.take_traffic();
        signal(&run, "INT");
        if let Some(second) = second {
            wait_until(|| proxy.traffic().up > 40);
            signal(&run, second);
        }
        assert_eq!(finish(run).0, Some(status));
        proxy.heal();
    }
}

#[test]
fn training_on_three_workers_gives_the_local_result_on_one_timeline() {
    let folder = Folder::new();
    let train = |flags: &str| {
        let args = format!("run examples:train digits.npz --attr steps=40 -o model.npz{flags}");
        folder.command(&args).succeeds();
        read_tensors(folder.path("model.npz")).unwrap()
    };
    let (local, remote) = (train(""), train(" --workers 3 --trace trace.json"));
    for ((name, local), (_, remote)) in local.iter().zip(&remote).take(2) {
        let pairs = local.as_slice::<f32>().unwrap().iter().zip(remote.as_slice::<f32>().unwrap());
        assert!(pairs.into_iter().all(|(a, b)| (a - b).abs() < 1e-4), "{name}");
    }
    assert_eq!((local[2].0.as_str(), &local[2]), ("predicted", &remote[2]));

    let trace: Value =
        serde_json::from_slice(&fs::read(folder.path("trace.json")).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);
    let span = |event: &Value| {
        let start = event["ts"].as_f64().unwrap();
        start..start + event["dur"].as_f64().unwrap()
    };
    let whole = named("train").next().unwrap();
    for task in 0..3 {
        let device = format!("/job:worker/replica:0/task:{task}/device:CPU:0");
        let process = named("process_name").find(|event| event["args"]["name"] == *device).unwrap();
        let steps: Vec<_> =
            named("gradient").filter(|step| step["pid"] == process["pid"]).collect();
        assert_eq!(steps.len(), 40, "{device}");
        for step in steps {
            assert_eq!(step["args"]["parent"], whole["args"]["id"]);
            assert!(span(whole).contains(&span(step).start), "{step} is outside {whole}");
        }
    }
}
