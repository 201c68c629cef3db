//! Running programs and checking how they end.

use std::{env, process::Command, thread};

use crate::{binary, builtin_dir, cache_dir};

/// The `tensorpen` program, with the tests' cache and the built-in modules built from source.
#[track_caller]
pub fn tensorpen() -> Command {
    let mut command = Command::new(binary());
    command.env("TENSORPEN_CACHE_DIR", cache_dir()).env("TENSORPEN_BUILTIN_DIR", builtin_dir());
    command.env("TENSORPEN_LOG", "warn").env_remove("TF_CONFIG").env_remove("TENSORPEN_TOKEN");
    command
}

/// Runs the rest of a test in a process of its own, for one that watches or changes its process.
#[track_caller]
pub fn passes_alone(test: impl FnOnce()) {
    const ALONE: &str = "TENSORPEN_TEST_ALONE";
    if env::var_os(ALONE).is_some() {
        return test();
    }
    let mut alone = Command::new(env::current_exe().expect("the test has a path"));
    alone.env(ALONE, "1").args(["--exact", thread::current().name().expect("it has a name")]);
    assert!(alone.succeeds().stdout.contains("1 passed"));
}

/// What a program printed.
#[derive(Debug)]
pub struct Finished {
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command to its end. Another exit status fails the test, and shows what was printed.
pub trait Run {
    fn exits_with(&mut self, status: i32) -> Finished;

    #[track_caller]
    fn succeeds(&mut self) -> Finished {
        self.exits_with(0)
    }
}

impl Run for Command {
    #[track_caller]
    fn exits_with(&mut self, status: i32) -> Finished {
        let output = self.output().unwrap_or_else(|error| panic!("cannot run {self:?}: {error}"));
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(
            output.status.code() == Some(status),
            "{self:?}\nended with {}, not {status}\n-- stdout\n{stdout}\n-- stderr\n{stderr}",
            output.status
        );
        Finished { stdout, stderr }
    }
}
