//! The `tensorpen` command, as a user runs it.

mod cluster;
mod crates;
mod guest;
mod inputs;
mod inspect;
mod output;
mod remote;
mod workers;

use std::{fs, path::PathBuf, process::Command};

use serde_json::Value;
use tempfile::TempDir;
use tensorpen::{Tensor, write_tensors};
use tensorpen_tests::{Run, repo_root, scratch, tensorpen};

/// A scratch folder that holds `guest.wat` and `digits.npz`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(scratch());
        fs::write(folder.path("guest.wat"), guest::text()).unwrap();
        fs::copy(data("digits.npz"), folder.path("digits.npz")).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn save(&self, name: &str, members: &[(&str, &[i32])]) {
        let tensor = |values: &[i32]| Tensor::from_slice(&[values.len()], values).unwrap();
        let members: Vec<_> = members.iter().map(|(n, v)| (n.to_string(), tensor(v))).collect();
        write_tensors(self.path(name), &members).unwrap();
    }

    /// `tensorpen` with these arguments, which single spaces separate.
    fn command(&self, args: &str) -> Command {
        let mut command = tensorpen();
        command.current_dir(&self.0).args(args.split(' '));
        command
    }

    #[track_caller]
    fn prints(&self, args: &str, expected: &str) {
        assert_eq!(self.command(args).succeeds().stdout, expected, "{args}");
    }

    #[track_caller]
    fn json(&self, args: &str) -> Value {
        serde_json::from_str(&self.command(args).arg("--json").succeeds().stdout).unwrap()
    }

    #[track_caller]
    fn fails(&self, args: &str, status: i32, cause: &str) {
        let finished = self.command(args).exits_with(status);
        assert!(finished.stderr.contains(cause), "{args}\n{}", finished.stderr);
        assert_eq!(finished.stdout, "", "{args}");
    }
}

fn data(name: &str) -> PathBuf {
    repo_root().join("functions/examples/data").join(name)
}

#[test]
fn the_digits_are_classified_locally_and_on_a_worker() {
    let folder = Folder::new();
    let expected = tensorpen::read_tensors(data("digits_expected.npz")).unwrap();
    let expected = expected.iter().find(|(name, _)| name == "predicted").unwrap();
    for (flags, job) in [("", "localhost"), (" --workers 1", "worker")] {
        for committed in [false, true] {
            let mut command = folder.command(&format!("run examples:nearest digits.npz{flags}"));
            if committed {
                command.env_remove("TENSORPEN_BUILTIN_DIR");
            }
            assert!(command.succeeds().stdout.starts_with("predicted: i64[500]\n["));
            let printed = command.args(["-o", "out.npz", "--json"]).succeeds().stdout;
            assert!(printed.contains(&format!("/job:{job}/replica:0/task:0/")), "{printed}");
            let saved = tensorpen::read_tensors(folder.path("out.npz")).unwrap();
            assert_eq!(saved, std::slice::from_ref(expected));
            fs::remove_file(folder.path("out.npz")).unwrap();
        }
    }
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = Folder::new();
    for (args, cause) in [
        ("frobnicate", "unrecognized subcommand"),
        ("run", "<FUNCTION>"),
        ("run ops:Add 1 -1e-3", "write PARAM=-1e-3"),
        ("run ops:Add 1 2 --device /job:", "--device"),
        ("run ops:Add 1 2 --timeout soon", "such as 500ms"),
        ("run ops:Add 1 2 --memory much", "such as 64MiB"),
        ("run ops:Add 1 2 --limit speed=1", "there are: timeout, "),
        ("run ops:Add 1 2 --attr k", "expected a name, `=` and a value"),
        ("run ops:Add 1 2 --threads 0", "--threads"),
        ("run ops:Add 1 2 --workers 0", "--workers"),
        ("run ops:Add 1 2 --connect nowhere", "HOST:PORT"),
        ("run ops:Add 1 2 -o out.csv", "must end in .npy"),
        ("worker --listen 7070", "HOST:PORT"),
    ] {
        folder.fails(args, 2, cause);
    }
}

#[test]
fn every_command_has_help_with_an_example() {
    for command in ["run", "inspect", "new", "build", "bench", "worker", "status"] {
        let help = tensorpen().args([command, "--help"]).succeeds().stdout;
        let (_, examples) = help.split_once("Example").expect(command);
        assert!(examples.contains(&format!("tensorpen {command} ")), "{help}");
    }
}

#[test]
fn a_function_that_is_not_there_is_explained() {
    let folder = Folder::new();
    fs::write(folder.path("model.onnx"), [8, 7]).unwrap();
    for (function, cause) in [
        ("examples:nearer", "nearest"),
        ("guest.wat", "same"),
        ("guest.wat:nothing", "same"),
        ("ops:Plus", "Add"),
        ("missing.wasm:f", "there is no such file"),
        ("model.onnx", "InvalidFile"),
        ("digits.npz", "not a WebAssembly module"),
    ] {
        folder.fails(&format!("run {function}"), 1, cause);
    }
}

#[test]
fn a_second_run_compiles_nothing() {
    let folder = Folder::new();
    let compiled = |flags: &str| {
        let mut command = folder.command(&format!("run guest.wat:same 1 --json{flags}"));
        let printed = command.env("TENSORPEN_CACHE_DIR", folder.path("cache")).succeeds().stdout;
        serde_json::from_str::<Value>(&printed).unwrap()["record"]["compiled"].as_bool().unwrap()
    };
    let flags = ["", "", " --workers 1", " --no-cache", " --deterministic"];
    assert_eq!(flags.map(compiled), [true, false, false, true, true]);
}

#[test]
fn bench_times_each_kind_of_call() {
    let folder = Folder::new();
    for flags in ["", " --workers 1"] {
        let report = folder.json(&format!("bench guest.wat:same [1,2] --calls 7{flags}"));
        for kind in ["cold_compiled", "cold_cached", "fresh", "warm"] {
            assert!(report[kind]["median_seconds"].as_f64().unwrap() > 0.0, "{report}");
        }
        assert_eq!(report["warm"]["calls"], 7);
    }
    let table = folder.command("bench guest.wat:add_to 1 2 --calls 5").succeeds().stdout;
    assert!(table.contains("cold start, compiling") && table.contains("warm call"), "{table}");
    folder.fails("bench guest.wat:trap", 1, "Trap");
}

#[test]
fn the_native_product_is_for_the_operator_to_turn_on() {
    let folder = Folder::new();
    fs::write(folder.path("native.wat"), include_str!("../../guests/wat/native.wat")).unwrap();
    let run = |flags: &str| format!("run native.wat{flags}");
    for (flags, is_on) in
        [("", "False"), (" --native-matmul", "True"), (" --native-matmul --workers 1", "True")]
    {
        let printed = folder.command(&run(flags)).succeeds().stdout;
        assert!(printed.contains(is_on), "{flags}: {printed}");
    }
    folder.fails(&run(" --native-matmul --deterministic"), 2, "cannot be used with");
    folder.fails(&run(" --native-matmul --connect 127.0.0.1:0"), 2, "a worker's operator");
}
