//! Runs the compiler in a child process, where a module that makes it run away fails alone.

use std::{
    env,
    ffi::OsString,
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    time::Duration,
};

use bytes::Bytes;
use humantime::format_duration;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::unix::pipe,
    runtime::Handle,
};

use super::{
    protocol::{MAGIC, Order, SUBCOMMAND, answer, out_of_memory},
    slots::Slot,
};
use crate::{
    Error, ErrorKind, Limits, Result,
    module::{Buffer, ModuleCode, invalid_module},
    sandbox::Engine,
};

/// What a program or an interpreter needs in order to start. Any other variable may be a secret.
const INHERITED: &[&str] = &["HOME", "LD_LIBRARY_PATH", "PATH", "PYTHONHOME", "PYTHONPATH"];
const MAX_MESSAGE: u64 = 2000;
/// How long a process that has not answered gets to finish saying why.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// A program, and the arguments that come before the subcommand.
#[derive(Clone)]
pub struct CompilerCommand {
    pub program: PathBuf,
    pub args: Vec<OsString>,
}

/// Kills the child on drop. Its slot is free only once its memory is.
struct Process(Option<Unreaped>);

struct Unreaped {
    child: Child,
    _slot: Slot,
}

struct Pipes {
    input: pipe::Sender,
    output: pipe::Receiver,
    errors: pipe::Receiver,
}

impl CompilerCommand {
    /// Dropping the future kills the child.
    pub(super) async fn compile(
        &self,
        engine: &Engine,
        module: &ModuleCode,
        limits: &Limits,
        slot: Slot,
    ) -> Result<Bytes> {
        let order = Order {
            settings: engine.settings,
            capacity: engine.geometry.capacity,
            guard: engine.geometry.guard,
            fingerprint: engine.build.fingerprint.clone(),
            memory: limits.compile_memory,
            timeout: limits.compile_timeout,
            length: module.wasm.len() as u64,
        };
        let started =
            self.start(slot).map_err(|error| self.failed(format!("cannot start: {error}")));
        let (process, pipes) = started?;
        let talk = self.talk(process, pipes, &order, &module.wasm);
        tokio::time::timeout(order.timeout, talk).await.unwrap_or_else(|_| {
            let facts =
                format!("compiling the module takes over {}", format_duration(order.timeout));
            Err(Error::limit(facts, "compile_timeout"))
        })
    }

    fn start(&self, slot: Slot) -> io::Result<(Process, Pipes)> {
        let ((stdin, input), (output, stdout), (errors, stderr)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        let pipes = Pipes {
            input: pipe::Sender::from_owned_fd(input.into())?,
            output: pipe::Receiver::from_owned_fd(output.into())?,
            errors: pipe::Receiver::from_owned_fd(errors.into())?,
        };
        let mut command = Command::new(&self.program);
        command.args(&self.args).arg(SUBCOMMAND).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
        command.stdin(Stdio::from(stdin)).stdout(stdout).stderr(stderr);
        if self.program.starts_with("/proc") {
            command.arg0("tensorpen");
        }
        // A terminal's Ctrl-C is for the parent to act on.
        let child = command.process_group(0).spawn()?;
        Ok((Process(Some(Unreaped { child, _slot: slot })), pipes))
    }

    async fn talk(
        &self,
        process: Process,
        pipes: Pipes,
        order: &Order,
        wasm: &[u8],
    ) -> Result<Bytes> {
        let Pipes { mut input, mut output, mut errors } = pipes;
        let mut said = Vec::new();
        let send = async {
            input.write_all(&[serde_json::to_vec(order)?, b"\n".into()].concat()).await?;
            input.write_all(wasm).await
        };
        let listen = async {
            (&mut errors).take(MAX_MESSAGE).read_to_end(&mut said).await?;
            tokio::io::copy(&mut errors, &mut tokio::io::sink()).await
        };
        let answer = {
            // If either fails, the answer or its absence tells why.
            let mut sides = std::pin::pin!(async { drop(tokio::join!(send, listen)) });
            let mut reading = std::pin::pin!(self.read_answer(&mut output, order));
            tokio::select! {
                () = &mut sides => reading.await,
                answer = &mut reading => {
                    if answer.is_err() {
                        let _ = tokio::time::timeout(LAST_WORDS, sides).await;
                    }
                    answer
                }
            }
        };
        match answer {
            Ok(outcome) => outcome,
            Err(_) => {
                Err(self.explain(process.end().await, &String::from_utf8_lossy(&said), order))
            }
        }
    }

    /// The outer error means that there was no answer.
    async fn read_answer(
        &self,
        output: &mut pipe::Receiver,
        order: &Order,
    ) -> io::Result<Result<Bytes>> {
        let mut magic = [0; MAGIC.len()];
        output.read_exact(&mut magic).await?;
        if magic != *MAGIC {
            return Ok(Err(self.failed("it is not tensorpen, or printed something of its own")));
        }
        let (kind, length) = (output.read_u8().await?, output.read_u64_le().await?);
        let length = if kind == answer::CODE { length } else { length.min(MAX_MESSAGE) };
        let mut buffer = match Buffer::with_capacity(length) {
            Ok(buffer) => buffer,
            Err(error) => return Ok(Err(error)),
        };
        if output.take(length).read_to_end(&mut buffer.bytes).await? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(match kind {
            answer::CODE => Ok(Bytes::from_owner(buffer)),
            answer::OUT_OF_MEMORY => Err(out_of_memory(order.memory)),
            answer::INVALID_MODULE => Err(invalid_module(String::from_utf8_lossy(&buffer.bytes))),
            _ => Err(self.failed(String::from_utf8_lossy(&buffer.bytes))),
        })
    }

    /// Rust's runtime aborts with these words when it has no memory or no stack left.
    fn explain(&self, status: Option<ExitStatus>, said: &str, order: &Order) -> Error {
        match status.map(|status| (status, status.signal())) {
            _ if said.contains("memory allocation of") => out_of_memory(order.memory),
            _ if said.contains("overflowed its stack") => {
                invalid_module("the compiler overflowed its stack on this module")
            }
            Some((_, Some(libc::SIGKILL))) if said.is_empty() => {
                self.failed("it was killed, perhaps because the machine ran out of memory")
            }
            Some((status, _)) => self.failed(format!("it ended with {status}\n{said}").trim_end()),
            None => self.failed(format!("it gave no answer\n{said}").trim_end()),
        }
    }

    fn failed(&self, reason: impl AsRef<str>) -> Error {
        let (program, reason) = (self.program.display(), reason.as_ref());
        Error::new(ErrorKind::Io, format!("the compiler `{program}` failed: {reason}"))
    }
}

impl Process {
    async fn end(mut self) -> Option<ExitStatus> {
        let mut unreaped = self.0.take()?;
        tokio::task::spawn_blocking(move || unreaped.end()).await.ok()?
    }
}

impl Drop for Process {
    /// A large process takes long to die, which must not hold up the runtime's thread.
    fn drop(&mut self) {
        if let (Some(mut unreaped), Ok(runtime)) = (self.0.take(), Handle::try_current()) {
            let _ = unreaped.child.kill();
            runtime.spawn_blocking(move || drop(unreaped));
        }
    }
}

impl Unreaped {
    /// Doing so again is harmless: `Child` remembers that it has waited.
    fn end(&mut self) -> Option<ExitStatus> {
        let _ = self.child.kill();
        self.child.wait().ok()
    }
}

impl Drop for Unreaped {
    fn drop(&mut self) {
        self.end();
    }
}
