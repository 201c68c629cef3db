//! Ctrl-C and SIGTERM. They close the context, so that no worker goes on with the call, or holds
//! its tensors until the lease ends.

use std::{
    io, process,
    sync::{Arc, OnceLock},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use tensorpen::Context;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    failure::{Failure, Result},
    progress,
};

/// How long the command may then take to report. It may be waiting for something else, such as a pipe.
const GRACE: Duration = Duration::from_millis(500);

/// Locked while a signal closes it, so that the process cannot end before the workers are told.
static OPEN: Mutex<Option<Arc<Context>>> = Mutex::new(None);
static STATUS: OnceLock<u8> = OnceLock::new();

/// While this lives, a signal closes the context.
pub struct Watch(());

impl Watch {
    pub fn over(context: &Arc<Context>) -> Result<Self> {
        static LISTENING: OnceLock<Result<()>> = OnceLock::new();
        let cannot = |error| Failure::io("wait for signals", error);
        LISTENING.get_or_init(|| listen().map_err(cannot)).clone()?;
        *OPEN.lock() = Some(context.clone());
        Ok(Self(()))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        OPEN.lock().take();
    }
}

/// The exit status that stands for the signal, if one has come.
pub fn status() -> Option<u8> {
    STATUS.get().copied()
}

fn listen() -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let watch = |kind| runtime.block_on(async { signal(kind) });
    let mut interrupt = watch(SignalKind::interrupt())?;
    let mut terminate = watch(SignalKind::terminate())?;
    let mut next = move || {
        let number = runtime.block_on(async {
            tokio::select! {
                _ = interrupt.recv() => libc::SIGINT,
                _ = terminate.recv() => libc::SIGTERM,
            }
        });
        128 + number as u8
    };
    let wait = move || {
        let status = *STATUS.get_or_init(&mut next);
        thread::spawn(move || {
            OPEN.lock().as_deref().inspect(|context| context.close());
            thread::sleep(GRACE);
            exit(status)
        });
        exit(next())
    };
    thread::Builder::new().name("signals".to_owned()).spawn(wait).map(drop)
}

fn exit(status: u8) {
    progress::clear();
    process::exit(status.into())
}
