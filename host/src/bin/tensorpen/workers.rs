//! The worker processes that `--workers` starts.

use std::{
    env,
    io::{self, BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use tensorpen::ErrorKind;

use crate::{
    failure::{Failure, Result},
    settings::Settings,
};

/// What a worker prints, before its address, when it is ready.
pub const READY: &str = "listening on ";

/// For the workers of one run, which keeps the machine's other users out of them.
pub fn new_token() -> Result<String> {
    let mut bytes = [0; 16];
    let filled = getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()));
    filled.map_err(|error| Failure::io("get random numbers", error))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// It ends on drop. If this process is killed, the worker sees its standard input close and exits.
pub struct WorkerProcess(Child);

impl WorkerProcess {
    pub fn start(settings: &Settings, token: &str) -> Result<Self> {
        let spawned = env::current_exe().and_then(|program| {
            Command::new(program)
                .args(["worker", "--listen=127.0.0.1:0", "--exit-when-stdin-closes"])
                .args(settings.to_args())
                .env("TENSORPEN_TOKEN", token)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
        });
        spawned.map(Self).map_err(|error| Failure::io("start a worker", error))
    }

    /// Waits until it is ready, and returns its address.
    pub fn ready(&mut self) -> Result<String> {
        let line = self.0.stdout.take().and_then(|out| BufReader::new(out).lines().next()?.ok());
        let address = line.as_deref().and_then(|line| line.strip_prefix(READY));
        let ended = || Failure::new(ErrorKind::Unreachable, "a worker ended before it was ready");
        address.map(str::to_owned).ok_or_else(ended)
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}
