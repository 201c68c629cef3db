#![allow(unsafe_code)]

use std::{io, process, thread};

use tensorpen::{Cluster, Worker};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    args::WorkerArgs,
    console,
    failure::{Failure, Result},
    workers::READY,
};

const DEFAULT_ADDRESS: &str = "127.0.0.1:7070";

pub fn worker(args: &WorkerArgs) -> Result<()> {
    if args.exit_when_stdin_closes {
        thread::spawn(|| {
            io::copy(&mut io::stdin(), &mut io::sink()).ok();
            process::exit(0)
        });
    }
    raise_descriptor_limit();
    // A container's first process gets no default action for a signal, so we wait for them.
    let cannot_wait = |error| Failure::io("wait for signals", error);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
    let runtime = runtime.map_err(cannot_wait)?;
    let watch = |kind| runtime.block_on(async { signal(kind) }).map_err(cannot_wait);
    let mut terminate = watch(SignalKind::terminate())?;
    let mut interrupt = watch(SignalKind::interrupt())?;

    let worker = Worker::listen(&listen_address(args)?, args.settings.builder()?)?;
    let address = worker.address();
    console::to_stdout(|out| writeln!(out, "{READY}{address}"))?;
    runtime.block_on(async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    });
    Ok(())
}

fn listen_address(args: &WorkerArgs) -> Result<String> {
    if let Some(address) = &args.listen {
        return Ok(address.clone());
    }
    let cluster = args.cluster.as_ref().map_or_else(Cluster::from_env, Cluster::read)?;
    match args.task.as_ref().or(cluster.own_task()) {
        Some(task) => Ok(cluster.address(task)?.to_owned()),
        None if cluster.tasks().count() == 0 => Ok(DEFAULT_ADDRESS.to_owned()),
        None => Err(Failure::usage(
            "the cluster does not say which task this is: give `--task`, as in /job:worker/task:0",
        )),
    }
}

/// Each connection and each shared tensor takes a descriptor, and the usual soft limit is 1024.
fn raise_descriptor_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both calls get a pointer to a live `rlimit`.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_cur.max(limit.rlim_max.min(1 << 20));
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}
