//! What is printed and saved, and where.

use std::{fs, io};

use serde_json::{Value, json};
use tensorpen_tests::{Run, reference};

use crate::Folder;

#[test]
fn tensors_print_as_in_numpy_and_json_keeps_every_bit() {
    let folder = Folder::new();
    let python = |mode: &str, file: &str| -> Vec<Value> {
        let finished = reference("formats.py").arg(mode).arg(folder.path(file)).succeeds();
        serde_json::from_str(&finished.stdout).unwrap()
    };
    let cases = python("printed", "xs.safetensors");
    let mut command = folder.command("run guest.wat:list xs.safetensors");
    let finished = command.succeeds();
    let printed: Vec<&str> = finished.stdout.split("xs.").skip(1).collect();
    assert_eq!(printed.len(), cases.len());
    for (printed, case) in printed.iter().zip(&cases) {
        let (header, elements) = printed.trim_end().split_once('\n').unwrap();
        assert_eq!(elements, case[0].as_str().unwrap(), "{header}");
    }
    assert!(finished.stderr.contains("summarised"));

    fs::write(folder.path("out.json"), command.arg("--json").succeeds().stdout).unwrap();
    let expected: Vec<Value> = cases.iter().map(|case| case[1].clone()).collect();
    assert_eq!(python("json", "out.json"), expected);
}

#[test]
fn json_has_the_record_and_errors_too() {
    let folder = Folder::new();
    let report = folder.json("run guest.wat:pair [0.1,nan] true --devices 2 --device CPU:1");
    let a = json!({"dtype": "f32", "shape": [2], "data": [0.1, "NaN"]});
    let b = json!({"dtype": "bool", "shape": [], "data": true});
    assert_eq!(report["results"], json!({"a": a, "b": b}));
    assert_eq!(report["record"]["function"], "pair");
    assert_eq!(report["record"]["device"], "/job:localhost/replica:0/task:0/device:CPU:1");
    assert_eq!(folder.json("run guest.wat:text hi")["results"]["words"]["text"], "hi");

    let failure = |args: &str, status| -> Value {
        serde_json::from_str(&folder.command(args).exits_with(status).stdout).unwrap()
    };
    let trapped = failure("run guest.wat:trap --json", 1);
    assert_eq!(trapped["error"]["kind"], "Trap");
    assert!(trapped["error"]["backtrace"][0].as_str().unwrap().contains("deep_inside"));
    assert_eq!(trapped["record"]["function"], "trap");
    assert_eq!(failure("inspect missing.npy --json", 1)["error"]["kind"], "NotFound");
    assert_eq!(failure("run --json", 2)["error"]["kind"], "Usage");
}

#[test]
fn a_guests_text_stays_text() {
    let folder = Folder::new();
    let words = "a\u{1b}[2J\u{9b}\u{202e}\nerror:forged";
    let logged = folder.command("run guest.wat:say").arg(words).succeeds();
    assert_eq!(logged.stdout, "");
    assert_eq!(logged.stderr, "log: a\\u{1b}[2J\\u{9b}\\u{202e}\nlog: error:forged\n");

    let mut command = folder.command("run guest.wat:text");
    assert!(command.arg(words).succeeds().stdout.contains("a\\u{1b}[2J\\u{9b}\\u{202e}\n"));
    let printed = command.arg("--json").succeeds().stdout;
    assert!(printed.trim_end().bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{printed}");
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap()["results"]["words"]["text"], words);
}

#[test]
fn a_limit_is_named_with_its_flag_locally_and_on_a_worker() {
    let folder = Folder::new();
    folder.prints("run guest.wat:grow", "");
    for place in ["", " --workers 1"] {
        for (args, causes) in [
            ("say_and_spin begun --timeout 2s", ["log: begun", "`--timeout TIME`"]),
            ("say_and_spin begun --limit cpu_time=20ms", ["LimitExceeded", "--limit cpu_time="]),
            ("grow --memory 16MiB", ["16.0 MiB", "`--memory SIZE`"]),
            ("recurse --limit stack=128KiB", ["128.0 KiB", "`--limit stack=VALUE`"]),
            ("trap", ["error: Trap in `trap` on /job:", "deep_inside"]),
        ] {
            let stderr =
                folder.command(&format!("run guest.wat:{args}{place}")).exits_with(1).stderr;
            assert!(causes.iter().all(|cause| stderr.contains(cause)), "{args}{place}\n{stderr}");
        }
    }
}

#[test]
fn a_bad_output_is_refused_before_the_call() {
    let folder = Folder::new();
    folder.fails("run guest.wat:trap -o out.npy", 1, "holds one tensor, not 2");
    folder.fails("run guest.wat:trap -o missing/out.npz", 1, "cannot write missing/out.npz");
    folder.fails("run guest.wat:trap --trace missing/t.json", 1, "cannot write missing/t.json");
    folder.fails("run guest.wat:as_bf16 1 -o out.npy", 1, "write a .safetensors file");
    folder.fails("run guest.wat:trap -o out.npz", 1, "Trap");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_trace_is_written_even_of_a_failed_call() {
    let folder = Folder::new();
    for (args, status, name) in [("same 1", 0, "same"), ("trap", 1, "trap")] {
        folder.command(&format!("run guest.wat:{args} --trace t.json")).exits_with(status);
        let trace: Value =
            serde_json::from_slice(&fs::read(folder.path("t.json")).unwrap()).unwrap();
        assert!(trace["traceEvents"].as_array().unwrap().iter().any(|event| event["name"] == name));
    }
}

#[test]
fn a_closed_pipe_is_no_failure_but_a_full_disk_is() {
    let folder = Folder::new();
    let closed = || io::pipe().unwrap().1;
    for args in ["run guest.wat:same 1", "run guest.wat:say hi --json", "inspect guest.wat"] {
        folder.command(args).stdout(closed()).stderr(closed()).succeeds();
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        let stderr = folder.command(args).stdout(full).exits_with(1).stderr;
        assert!(stderr.contains("cannot write to standard output"), "{stderr}");
    }
}
