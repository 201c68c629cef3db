//! WASI preview 1, with nothing granted but the log, clocks, random numbers and named folders.

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use parking_lot::Mutex;
use wasmtime::Linker;
use wasmtime_wasi::{
    FsPerms, I32Exit, WasiCtxBuilder, WasiView,
    cli::{IsTerminal, StdoutStream},
    p1::{self, WasiP1Ctx},
    p2::{OutputStream, Pollable, StreamResult},
};

use super::{Policy, log::Log, state::State};
use crate::{
    Error, ErrorKind, Result,
    tensor::{Budget, Charge},
};

/// Standard input, output and error, and the two that a sleep or a read holds while it lasts.
const FIXED_RESOURCES: usize = 5;

/// A folder that guests may use.
#[derive(Clone)]
pub struct Grant {
    pub host_path: PathBuf,
    pub guest_path: String,
    pub writable: bool,
}

/// Each instance opens its folders by path. So a guest that may write where such a path leads
/// through could put a link there, and have the next instance granted any folder.
pub fn check_not_nested(folders: &[(PathBuf, bool)]) -> Result<()> {
    let writable = folders.iter().filter(|(_, writable)| *writable);
    let writable: HashSet<_> = writable.filter_map(|(path, _)| path.canonicalize().ok()).collect();
    for (path, _) in folders.iter().filter(|_| !writable.is_empty()) {
        let spellings = [std::path::absolute(path), path.canonicalize()];
        let passed = spellings.iter().flatten().flat_map(|path| path.ancestors());
        // `..` and `.` are not entries that a guest could replace.
        let parents = passed.filter(|part| part.file_name().is_some()).filter_map(Path::parent);
        let mut parents = parents.filter_map(|parent| parent.canonicalize().ok());
        if let Some(outer) = parents.find(|parent| writable.contains(parent)) {
            return Err(Error::invalid(format!(
                "{} cannot be granted, since guests may write to {} and so could replace it by a \
                 link; grant folders that lie apart",
                path.display(),
                outer.display()
            )));
        }
    }
    Ok(())
}

/// Made at a guest's first WASI call, since it costs more than the rest of an instantiation.
#[derive(Default)]
pub struct Wasi {
    context: Option<Box<WasiP1Ctx>>,
    _descriptors: Option<Charge>,
}

impl Wasi {
    /// Opening folders can fail, so a guest that is granted some gets its context now.
    pub fn new(policy: &Policy, log: &Arc<Mutex<Log>>) -> Result<Self> {
        if policy.grants.is_empty() {
            return Ok(Self::default());
        }
        // A guest can close its standard streams, and so put a file in every place.
        let needed = resources(policy) as u64;
        let descriptors = Budget::descriptors().try_charge(needed).ok_or_else(|| {
            Budget::descriptors().note_refusal(needed);
            let kind = if needed > Budget::descriptors().limit() { ErrorKind::LimitExceeded } else { ErrorKind::Busy };
            Error::new(kind, "too few file descriptors are left for another guest; raise `ulimit -n`, or lower the limit `open_files`")
        })?;
        let mut builder = builder(log);
        for grant in &policy.grants {
            let perms = if grant.writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
            builder.preopened_dir(&grant.host_path, &grant.guest_path, perms).map_err(|error| {
                Error::new(
                    ErrorKind::Io,
                    format!("cannot open the folder {}: {error}", grant.guest_path),
                )
            })?;
        }
        Ok(Self { context: Some(build(builder, policy)), _descriptors: Some(descriptors) })
    }

    pub fn context(&mut self, policy: &Policy, log: &Arc<Mutex<Log>>) -> &mut WasiP1Ctx {
        self.context.get_or_insert_with(|| build(builder(log), policy))
    }
}

pub fn define(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    p1::add_to_linker_async(linker, State::wasi)?;
    // wasmtime-wasi takes a status above 125, such as that of C's `exit(-1)`, for a misuse.
    let exit = |status: i32| wasmtime::Result::<()>::Err(I32Exit(status).into());
    linker.allow_shadowing(true).func_wrap("wasi_snapshot_preview1", "proc_exit", exit)?;
    linker.allow_shadowing(false);
    Ok(())
}

fn resources(policy: &Policy) -> usize {
    FIXED_RESOURCES + policy.grants.len() + policy.limits.open_files
}

fn builder(log: &Arc<Mutex<Log>>) -> WasiCtxBuilder {
    let mut builder = WasiCtxBuilder::new();
    builder.stdout(LogStream(log.clone())).stderr(LogStream(log.clone()));
    builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
    builder
}

fn build(mut builder: WasiCtxBuilder, policy: &Policy) -> Box<WasiP1Ctx> {
    let mut context = Box::new(builder.build_p1());
    context.ctx().table.set_max_capacity(resources(policy));
    context
}

#[derive(Clone)]
struct LogStream(Arc<Mutex<Log>>);

impl IsTerminal for LogStream {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for LogStream {
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

#[async_trait::async_trait]
impl Pollable for LogStream {
    async fn ready(&mut self) {}
}

impl OutputStream for LogStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.lock().append(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(usize::MAX)
    }
}

impl tokio::io::AsyncWrite for LogStream {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.lock().append(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
