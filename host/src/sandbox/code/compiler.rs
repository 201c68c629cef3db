//! The compiler, and the life of a process that runs it for another.

use std::{
    io::{self, BufRead, Read, Write},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use super::protocol::{MAGIC, Order, answer, out_of_memory};
use crate::{
    Error, ErrorKind, Result,
    module::invalid_module,
    sandbox::{
        engine::{refused, wasmtime_engine},
        fingerprint::fingerprint,
        memory::Geometry,
    },
    system,
};

/// Cranelift recurses, and overflows the small default stacks of some systems.
const STACK: usize = 8 << 20;
/// How often the process looks at its own size.
const WATCH_EVERY: Duration = Duration::from_millis(4);
/// The parent's timer should fire first, since it gives the better error.
const TIMEOUT_SLACK: Duration = Duration::from_secs(2);
const MAX_ORDER: u64 = 4096;

/// Blocks while the compiler runs. wasmtime would otherwise start rayon's global threads, which
/// have small stacks and never end.
pub(super) fn compile(engine: &wasmtime::Engine, wasm: &[u8]) -> Result<Vec<u8>> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(system::cores()).stack_size(STACK);
    let guarded = || catch_unwind(AssertUnwindSafe(|| engine.precompile_module(wasm)));
    builder
        .build_scoped(|thread| thread.run(), |pool| pool.install(guarded))
        .map_err(|error| Error::io("start the compiler", io::Error::other(error)))?
        .map_err(|_| invalid_module("the compiler failed on this module"))?
        .map_err(|error| match error.is::<wasmtime::OutOfMemory>() {
            true => Error::io("compile the module", io::ErrorKind::OutOfMemory.into()),
            false => refused(error),
        })
}

/// Makes this process the compiler of the one that started it, and ends it. `tensorpen
/// compile-module` calls this. So can any program that names itself in
/// [`ContextBuilder::compiler`](crate::ContextBuilder::compiler), before it prints anything.
pub fn compile_module() -> ! {
    let (kind, rest) = match obey() {
        Ok(code) => (answer::CODE, code),
        Err(error) => {
            let kind = match error.kind() {
                ErrorKind::InvalidModule => answer::INVALID_MODULE,
                ErrorKind::LimitExceeded => answer::OUT_OF_MEMORY,
                _ => answer::FAILED,
            };
            (kind, error.message().into())
        }
    };
    let mut out = io::stdout().lock();
    let parts = [&MAGIC[..], &[kind], &(rest.len() as u64).to_le_bytes(), &rest];
    let sent = parts.iter().try_for_each(|part| out.write_all(part)).and_then(|()| out.flush());
    system::exit_now(i32::from(sent.is_err() || kind != answer::CODE))
}

fn obey() -> Result<Vec<u8>> {
    let (start, (order, wasm)) = (Instant::now(), read_order()?);
    system::become_expendable(order.memory);
    let geometry = Geometry { capacity: order.capacity, guard: order.guard };
    let engine =
        wasmtime_engine(order.settings, geometry).map_err(|e| failure(format!("{e:#}")))?;
    if fingerprint(&engine) != order.fingerprint {
        return Err(failure("it is of another version of tensorpen"));
    }

    // The parent holds its end open, and however it dies, the system closes that.
    spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        system::exit_now(1)
    })?;
    let (send, compiled) = mpsc::channel();
    spawn(move || drop(send.send(compile(&engine, &wasm))))?;
    loop {
        if system::resident_memory().is_some_and(|resident| resident > order.memory) {
            return Err(out_of_memory(order.memory));
        }
        if start.elapsed() > order.timeout.saturating_add(TIMEOUT_SLACK) {
            return Err(failure("its time ran out"));
        }
        match compiled.recv_timeout(WATCH_EVERY) {
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            outcome => return outcome.map_err(|error| failure(error.to_string()))?,
        }
    }
}

fn read_order() -> Result<(Order, Vec<u8>)> {
    let (mut input, mut line, mut wasm) = (io::stdin().lock(), Vec::new(), Vec::new());
    let cannot_read = |error| Error::io("read the module", error);
    input.by_ref().take(MAX_ORDER).read_until(b'\n', &mut line).map_err(cannot_read)?;
    let order: Order = serde_json::from_slice(&line)
        .map_err(|_| failure("it was not started by the same version of tensorpen"))?;
    input.take(order.length).read_to_end(&mut wasm).map_err(cannot_read)?;
    Ok((order, wasm))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let spawned = thread::Builder::new().spawn(work);
    spawned.map(drop).map_err(|error| Error::io("start a thread", error))
}

fn failure(reason: impl AsRef<str>) -> Error {
    Error::new(ErrorKind::Io, reason)
}
