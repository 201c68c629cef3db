#![allow(unsafe_code)]

use std::{io, path::PathBuf, process, thread};

use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use tensorpen::{Cluster, DeviceName, TenantConfig, Tls, Worker, WorkerConfig};
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;

use crate::{
    args::{address, device, pair},
    console,
    credentials::Credentials,
    failure::{Failure, Result},
    logging::{Format, Logging},
    settings::{self, Settings},
    workers::READY,
};

#[derive(Args)]
pub struct WorkerArgs {
    /// A TOML file of settings and tenants. Flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Port 0 picks a free one [default: its task's address in the cluster, else 127.0.0.1:7070]
    #[arg(long, value_name = "ADDR", value_parser = address, conflicts_with = "task")]
    listen: Option<String>,

    /// A TOML or JSON file that lists the cluster's workers [default: TF_CONFIG]
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,

    /// Which of them this is, such as /job:worker/task:1 [default: the cluster's `task`]
    #[arg(long, value_name = "NAME", value_parser = device)]
    task: Option<DeviceName>,

    /// Workers that it may dial, beyond those of its cluster
    #[arg(long = "peer", value_name = "ADDR,...", value_delimiter = ',', value_parser = address)]
    peers: Vec<String>,

    /// Workers to ask for compiled code before compiling. They must have the same cache key
    #[arg(long, value_name = "ADDR,...", value_delimiter = ',', value_parser = address)]
    cache_from: Vec<String>,

    /// The file that holds that key [default: the key in TENSORPEN_CACHE_KEY]
    #[arg(long, value_name = "FILE")]
    cache_key_file: Option<PathBuf>,

    /// Where compiled code is kept [default: TENSORPEN_CACHE_DIR, or the user's cache folder]
    #[arg(long, value_name = "FOLDER", conflicts_with = "no_cache")]
    cache_dir: Option<PathBuf>,

    /// Bound each tenant's memory, contexts, modules, calls, nested_calls, connections, instances
    /// or buffers
    #[arg(long = "quota", value_name = "NAME=VALUE", value_parser = quota)]
    quotas: Vec<(String, String)>,

    /// Serve Prometheus metrics at this port of loopback, or at this address
    #[arg(long, value_name = "PORT|ADDR")]
    metrics: Option<String>,

    /// What goes to stderr. `info` has a line for each call
    #[arg(long, value_name = "LEVEL", env = "TENSORPEN_LOG", default_value = "info")]
    #[arg(value_parser = level(), hide_env_values = true)]
    log: Level,

    /// The form of each line
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: Format,

    /// How `--workers` ties a worker's life to the run that started it.
    #[arg(long, hide = true)]
    exit_when_stdin_closes: bool,

    #[command(flatten)]
    settings: Settings,

    #[command(flatten)]
    credentials: Credentials,

    /// Demand a client certificate from the authorities in this PEM file
    #[arg(long, value_name = "FILE", help_heading = "Security")]
    tls_client_ca: Option<PathBuf>,

    /// Listen beyond loopback even without TLS or without tokens
    #[arg(long, help_heading = "Security")]
    insecure: bool,
}

fn level() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(["error", "warn", "info", "debug"]).try_map(|name| name.parse())
}

fn quota(text: &str) -> Result<(String, String), String> {
    let (name, value) = pair(text)?;
    let name = name.replace('-', "_");
    let checked = TenantConfig::new("").quota(&name, &value);
    checked.map(|_| (name, value)).map_err(|error| error.message().to_owned())
}

pub fn worker(args: &WorkerArgs) -> Result<()> {
    // A run's own workers share its terminal, and have nothing to finish when it ends.
    let is_child = args.exit_when_stdin_closes;
    let _logging = (!is_child).then(|| Logging::start(args.log, args.log_format));
    if is_child {
        console::show_warnings();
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
    let mut hangup = watch(SignalKind::hangup())?;

    let worker = Worker::start(&config(args)?)?;
    let (address, metrics) = (worker.address(), worker.metrics_address());
    console::to_stdout(|out| {
        writeln!(out, "{READY}{address}")?;
        metrics.iter().try_for_each(|at| writeln!(out, "metrics on http://{at}/metrics"))
    })?;
    tracing::info!(%address, version = env!("CARGO_PKG_VERSION"), "started");
    runtime.block_on(async {
        loop {
            tokio::select! {
                _ = hangup.recv() => reload(&worker, args),
                _ = terminate.recv() => break,
                _ = interrupt.recv() => return,
            }
        }
        if is_child {
            return;
        }
        tracing::info!("draining");
        tokio::select! {
            is_done = worker.drain_async() => if !is_done {
                tracing::warn!("`drain_timeout` has run out, so the remaining calls are cancelled");
            },
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    });
    drop(worker);
    tracing::info!("stopped");
    Ok(())
}

fn reload(worker: &Worker, args: &WorkerArgs) {
    let error = match config(args).and_then(|config| Ok(worker.reload(&config)?)) {
        Ok(()) => return tracing::info!("reloaded"),
        Err(Failure::Failed(error)) => error.to_string(),
        Err(Failure::Usage(message)) => message,
        Err(Failure::Reported) => return,
    };
    tracing::error!(error, "cannot reload, so the settings stay as they were");
}

/// The cluster's settings, then the file's, then the flags'.
fn config(args: &WorkerArgs) -> Result<WorkerConfig> {
    let mut config = with_cluster(WorkerConfig::new(settings::base()?), args)?;
    config = args.config.iter().try_fold(config, WorkerConfig::read)?;
    config = config.contexts(|builder| args.settings.apply(builder));
    config = args.settings.limit_pairs().try_fold(config, |all, (name, to)| all.limit(name, to))?;
    config = args.quotas.iter().try_fold(config, |all, (name, to)| all.quota(name, to))?;
    config = args.listen.iter().fold(config, |all, address| all.listen(address));
    config = args.metrics.iter().fold(config, |all, address| all.metrics(address));
    config = args.peers.iter().fold(config, |all, address| all.peer(address));
    config = args.cache_from.iter().fold(config, |all, address| all.cache_from(address));
    config = args.cache_key_file.iter().fold(config, WorkerConfig::cache_key_file);
    config = config.contexts(|all| args.cache_dir.iter().fold(all, |all, dir| all.cache_dir(dir)));
    let mutual = args.tls_client_ca.as_ref().map(|path| Tls::new().client_ca(path));
    config = args.credentials.tls().into_iter().chain(mutual).fold(config, WorkerConfig::tls);
    if let Some(path) = &args.credentials.token_file {
        config = config.tenant(TenantConfig::new("default").token_file(path).operator(true));
    }
    Ok(if args.insecure { config.insecure(true) } else { config })
}

fn with_cluster(config: WorkerConfig, args: &WorkerArgs) -> Result<WorkerConfig> {
    let cluster = match &args.cluster {
        Some(path) => Cluster::read(path)?,
        None if args.listen.is_some() => Cluster::new(),
        None => Cluster::from_env()?,
    };
    let config = config.cluster(&cluster);
    let has_address = args.listen.is_some() || args.config.is_some();
    match args.task.as_ref().or(cluster.own_task()) {
        Some(task) => Ok(config.listen(cluster.address(task)?)),
        None if has_address || cluster.tasks().count() == 0 => Ok(config),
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
