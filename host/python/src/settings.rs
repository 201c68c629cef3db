//! The keywords of `tensorpen.Context`, as the library's builder takes them.

use std::path::PathBuf;

use pyo3::prelude::*;
use tensorpen::{Cluster, Context, ContextBuilder, CopyPolicy, DeviceName, Limits, Result};

use crate::errors::{Outcome, invalid};

/// Read from the attributes of `tensorpen._settings.Settings`.
#[derive(FromPyObject)]
pub struct Settings {
    cluster: Vec<(String, Vec<String>)>,
    devices: usize,
    threads: Option<usize>,
    limits: Vec<(String, String)>,
    pub asynchronous: bool,
    copy_policy: String,
    soft_placement: bool,
    deterministic: bool,
    native_matmul: bool,
    copy_tensors: bool,
    dirs: Vec<PathBuf>,
    writable_dirs: Vec<PathBuf>,
    cache: bool,
    cache_dir: Option<PathBuf>,
    trace: bool,
    token: Option<String>,
    tls: Option<Tls>,
    compiler: PathBuf,
}

#[derive(FromPyObject)]
struct Tls {
    ca: PathBuf,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    server_name: Option<String>,
}

impl From<Tls> for tensorpen::Tls {
    fn from(given: Tls) -> Self {
        let tls = given.server_name.into_iter().fold(Self::new().ca(given.ca), Self::server_name);
        given.cert.into_iter().zip(given.key).fold(tls, |tls, (cert, key)| tls.identity(cert, key))
    }
}

impl Settings {
    pub fn builder(self) -> Result<ContextBuilder> {
        let add_job =
            |cluster: Cluster, (job, addresses): (String, _)| cluster.job(&job, addresses);
        let mut builder = Context::builder()
            .cluster(&self.cluster.into_iter().try_fold(Cluster::new(), add_job)?)
            .devices(self.devices)
            .limits(limits(&self.limits)?)
            .asynchronous(self.asynchronous)
            .copy_policy(copy_policy(&self.copy_policy)?)
            .soft_placement(self.soft_placement)
            .deterministic(self.deterministic)
            .native_matmul(self.native_matmul)
            .copy_tensors(self.copy_tensors)
            .compiler(self.compiler, &[])
            .trace(self.trace);
        builder = self.token.iter().fold(builder, |builder, token| builder.token(token));
        builder =
            self.tls.into_iter().try_fold(builder, |builder, tls| builder.tls(&tls.into()))?;
        builder = self.threads.into_iter().fold(builder, ContextBuilder::threads);
        builder = self.dirs.into_iter().fold(builder, ContextBuilder::dir);
        builder = self.writable_dirs.into_iter().fold(builder, ContextBuilder::writable_dir);
        builder = self.cache_dir.into_iter().fold(builder, ContextBuilder::cache_dir);
        Ok(if self.cache { builder } else { builder.no_cache() })
    }
}

fn limits(settings: &[(String, String)]) -> Result<Limits> {
    let mut limits = Limits::default();
    settings.iter().try_for_each(|(name, value)| limits.set(name, value))?;
    Ok(limits)
}

/// The limit of that name under these settings, in bytes.
#[pyfunction]
pub fn memory_budget(settings: Vec<(String, String)>) -> Outcome<u64> {
    Ok(limits(&settings)?.memory_budget)
}

pub fn copy_policy(name: &str) -> Result<CopyPolicy> {
    match name {
        "explicit" => Ok(CopyPolicy::Explicit),
        "warn" => Ok(CopyPolicy::Warn),
        "silent" => Ok(CopyPolicy::Silent),
        "silent_for_int32" => Ok(CopyPolicy::SilentForInt32),
        _ => Err(invalid(format!("{name:?} is no copy policy"))),
    }
}

type DeviceFields = (Option<String>, Option<u32>, Option<u32>, Option<String>, Option<u32>);

/// The job, replica, task, type and id that a request for a device sets.
#[pyfunction]
pub fn parse_device(name: &str) -> Outcome<DeviceFields> {
    let name = DeviceName::parse_request(name)?;
    let [job, kind] = [name.job(), name.device_type()].map(|field| field.map(str::to_owned));
    Ok((job, name.replica(), name.task(), kind, name.id()))
}
