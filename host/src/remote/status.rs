//! Asking a worker how it is.

use std::{collections::BTreeMap, time::Duration};

use tensorpen_proto::{self as pb, admin_client::AdminClient};

use super::{
    dial::{self, Lane},
    settings::Settings,
};
use crate::{
    ContextBuilder, Error, Result,
    sandbox::{ThreadsLease, block_on},
    text::one_line,
};

const TIMEOUT: Duration = Duration::from_secs(10);

/// What a worker tells a tenant about itself. Its text is safe to show.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WorkerStatus {
    /// The version of tensorpen that it runs.
    pub version: String,
    /// How long it has run.
    pub uptime: Duration,
    /// Whether it takes no new work, and will stop.
    pub is_draining: bool,
    /// The number of its CPU devices.
    pub devices: usize,
    /// The tenant that asked or, for an operator, all of them.
    pub tenants: Vec<TenantStatus>,
    /// For an operator: the metrics that have no tenant, such as `memory_bytes`.
    pub totals: BTreeMap<String, f64>,
}

/// What a tenant holds on a worker, and has done there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TenantStatus {
    /// Its name.
    pub name: String,
    /// What it holds, by the name of the quota.
    pub held: BTreeMap<String, u64>,
    /// What it may hold. A quota that is absent has no bound.
    pub quotas: BTreeMap<String, u64>,
    /// Its calls that wait for arguments, variables, compiled code or a sandbox.
    pub calls_waiting: u64,
    /// Its calls that have ended, nested ones too.
    pub calls_ended: u64,
    /// Those of them that failed.
    pub calls_failed: u64,
    /// The processor time that they took.
    pub cpu_time: Duration,
}

impl ContextBuilder {
    /// Asks the worker at `host:port`, with this builder's token and TLS. It makes no context.
    pub fn worker_status(&self, address: &str) -> Result<WorkerStatus> {
        let lease = ThreadsLease::acquire()?;
        let threads = &lease.threads(None);
        let dialer = Settings::of(self).dialer;
        let mut client = AdminClient::new(dialer.connect(address, Lane::Control, threads)?);
        let asking = threads.io.spawn(async move {
            tokio::time::timeout(TIMEOUT, client.get_status(pb::GetStatusRequest {})).await
        });
        let answer = block_on(asking).map_err(|error| Error::internal(error.to_string()))?;
        let answer = answer.map_err(|_| dial::unreachable(address, "it timed out"))?;
        let status = answer.map_err(|status| dial::failure(&status, address))?.into_inner();
        Ok(WorkerStatus {
            version: safe(&status.version),
            uptime: Duration::from_millis(status.uptime_ms),
            is_draining: status.draining,
            devices: status.cpu_devices as usize,
            tenants: status.tenants.into_iter().map(tenant).collect(),
            totals: with_safe_keys(status.totals),
        })
    }
}

fn tenant(status: pb::TenantStatus) -> TenantStatus {
    TenantStatus {
        name: safe(&status.name),
        held: with_safe_keys(status.held),
        quotas: with_safe_keys(status.quotas),
        calls_waiting: status.calls_waiting,
        calls_ended: status.calls_ended,
        calls_failed: status.calls_failed,
        cpu_time: Duration::from_nanos(status.cpu_ns),
    }
}

fn safe(text: &str) -> String {
    one_line(&format!("{text:.100}"))
}

fn with_safe_keys<T>(map: BTreeMap<String, T>) -> BTreeMap<String, T> {
    map.into_iter().map(|(key, value)| (safe(&key), value)).collect()
}
