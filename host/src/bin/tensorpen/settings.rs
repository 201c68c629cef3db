//! The flags that shape a context, which `run`, `bench` and `worker` share.

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, value_parser};
use tensorpen::{Context, ContextBuilder, Limits};

use crate::{
    args::pair,
    failure::{Failure, Result},
};

/// These act only where the guest runs, and do not travel with a call.
const OPERATORS_LIMITS: &[&str] = &[
    "stack",
    "log_size",
    "table_elements",
    "open_files",
    "concurrent_calls",
    "call_depth",
    "compile_timeout",
    "compile_memory",
    "concurrent_compiles",
    "cache_memory",
    "cache_disk",
];

#[derive(Args, Clone)]
#[command(next_help_heading = "Sandbox")]
pub struct Settings {
    /// The threads that one call may use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// The CPU devices of each process [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    devices: Option<u16>,

    /// The time that a call may take, such as 500ms or 2s
    #[arg(long, value_name = "TIME", value_parser = |text: &str| checked("timeout", text))]
    timeout: Option<String>,

    /// The memory that a guest may take, such as 64MiB or 1GiB
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| checked("memory", text))]
    memory: Option<String>,

    #[arg(long = "limit", value_name = "NAME=VALUE", value_parser = limit)]
    #[arg(help = "Set any limit; --help lists them")]
    #[arg(long_help = format!("Set any limit. The defaults are:\n{}", Limits::default()))]
    limits: Vec<(String, String)>,

    /// Let guests read a folder, under the path as it is typed
    #[arg(long = "dir", value_name = "FOLDER")]
    dirs: Vec<PathBuf>,

    /// Let guests read and write a folder
    #[arg(long = "writable-dir", value_name = "FOLDER")]
    writable_dirs: Vec<PathBuf>,

    /// Give equal bits for any thread count and processor, at some cost in speed
    #[arg(long)]
    deterministic: bool,

    /// Multiply f32 matrices in native code, outside the sandbox, which is faster
    #[arg(long, conflicts_with = "deterministic")]
    native_matmul: bool,

    /// Neither read nor write compiled code in TENSORPEN_CACHE_DIR or the user's cache folder
    #[arg(long)]
    pub no_cache: bool,
}

fn checked(name: &str, value: &str) -> Result<String, String> {
    Limits::default().set(name, value).map_err(|error| error.message().to_owned())?;
    Ok(value.to_owned())
}

pub fn limit(text: &str) -> Result<(String, String), String> {
    let (name, value) = pair(text)?;
    let name = name.replace('-', "_");
    checked(&name, &value).map(|value| (name, value))
}

/// A worker may outlive an upgrade of its file, so it starts the very program that it is.
pub fn own_program() -> Result<PathBuf> {
    let running = PathBuf::from("/proc/self/exe");
    if cfg!(all(target_os = "linux", not(tensorpen_portable))) && running.exists() {
        return Ok(running);
    }
    std::env::current_exe().map_err(|error| Failure::io("find this program", error))
}

/// What every command starts from.
pub fn base() -> Result<ContextBuilder> {
    Ok(Context::builder().compiler(own_program()?, &[]))
}

impl Settings {
    pub fn limit_pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let short = [("timeout", &self.timeout), ("memory", &self.memory)];
        let short = short.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        self.limits.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(short)
    }

    /// Refuses what only a worker's operator can set. `source` is what named the workers.
    pub fn check_for_connect(&self, source: &str) -> Result<()> {
        let flags = [
            ("--dir", !self.dirs.is_empty()),
            ("--writable-dir", !self.writable_dirs.is_empty()),
            ("--devices", self.devices.is_some()),
            ("--deterministic", self.deterministic),
            ("--native-matmul", self.native_matmul),
            ("--no-cache", self.no_cache),
        ];
        let flags = flags.into_iter().filter(|(_, given)| *given).map(|(flag, _)| flag.to_owned());
        let limits =
            self.limits.iter().filter(|(name, _)| OPERATORS_LIMITS.contains(&name.as_str()));
        match flags.chain(limits.map(|(name, _)| format!("--limit {name}"))).next() {
            Some(flag) => Err(Failure::usage(format!(
                "`{flag}` cannot go with `{source}`: a worker's operator gives it to \
                 `tensorpen worker`"
            ))),
            None => Ok(()),
        }
    }

    pub fn limits(&self) -> Result<Limits> {
        let mut limits = Limits::default();
        self.limit_pairs().try_for_each(|(name, value)| limits.set(name, value))?;
        Ok(limits)
    }

    pub fn builder(&self) -> Result<ContextBuilder> {
        Ok(self.apply(base()?.limits(self.limits()?)))
    }

    /// Sets what a flag asks for, other than limits, and leaves the rest.
    pub fn apply(&self, mut builder: ContextBuilder) -> ContextBuilder {
        if self.deterministic {
            builder = builder.deterministic(true);
        }
        if self.native_matmul {
            builder = builder.native_matmul(true);
        }
        if let Some(threads) = self.threads {
            builder = builder.threads(threads.into());
        }
        if let Some(devices) = self.devices {
            builder = builder.devices(devices.into());
        }
        if self.no_cache {
            builder = builder.no_cache();
        }
        builder = self.dirs.iter().fold(builder, |builder, dir| builder.dir(dir));
        self.writable_dirs.iter().fold(builder, |builder, dir| builder.writable_dir(dir))
    }

    /// The flags that give a worker these settings.
    pub fn to_args(&self) -> Vec<OsString> {
        let mut flags: Vec<String> = Vec::new();
        flags.extend(self.threads.map(|threads| format!("--threads={threads}")));
        flags.extend(self.devices.map(|devices| format!("--devices={devices}")));
        flags.extend(self.limit_pairs().map(|(name, value)| format!("--limit={name}={value}")));
        flags.extend(self.deterministic.then(|| "--deterministic".to_owned()));
        flags.extend(self.native_matmul.then(|| "--native-matmul".to_owned()));
        flags.extend(self.no_cache.then(|| "--no-cache".to_owned()));
        let mut args: Vec<OsString> = flags.into_iter().map(OsString::from).collect();
        for (flag, dirs) in [("--dir=", &self.dirs), ("--writable-dir=", &self.writable_dirs)] {
            args.extend(dirs.iter().map(|dir| [flag.as_ref(), dir.as_os_str()].join("".as_ref())));
        }
        args
    }
}
