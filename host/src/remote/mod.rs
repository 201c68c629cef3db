//! Devices in other processes: the gRPC client, and the worker that serves a local context.

mod cache;
mod client;
mod cluster;
mod dial;
mod files;
mod helping;
mod manifest;
mod names;
mod server;
mod service;
mod settings;
mod status;
mod tls;
mod token;
mod transfer;
mod transport;
mod wire;

use std::sync::Arc;

pub use client::Transfer;
pub use cluster::Cluster;
pub use server::{TenantConfig, Worker, WorkerConfig};
pub use status::{TenantStatus, WorkerStatus};
pub use tls::Tls;

use self::{client::Roster, settings::Settings};
use crate::{Context, ContextBuilder, Error, Result, system};

/// What a worker can do, by the names that peers negotiate. Our client needs them all.
/// A later one must go in a list that is only offered, or new clients would refuse old workers.
const FEATURES: [&str; 4] = ["deterministic", "peers", "resume", "variables"];

impl ContextBuilder {
    /// Makes the context, and one on each of its workers.
    pub fn build(self) -> Result<Context> {
        let mut context = self.clone().build_local()?;
        let secret = system::random::<32>()?.to_vec().into();
        let roster = Arc::new(Roster::new(&context, &self, secret, None));
        context.peers = Some(roster.clone());
        let workers = Settings::of(&self).workers;
        if !workers.is_empty() {
            roster.join(&context, &workers)?;
        }
        Ok(context)
    }
}

impl Context {
    /// Adds the worker at `address` as a task such as `/job:worker/task:3`. Calls that start from
    /// now on can use its devices, on other workers too.
    pub fn join(&self, task: &str, address: &str) -> Result<()> {
        self.roster()?.join(self, &[(wire::task(task)?, address.to_owned())])
    }

    /// Takes a worker out of the context. Its unfinished calls, its handles and its variables then
    /// fail as [`ContextExpired`](crate::ErrorKind::ContextExpired), so copy what you need first.
    pub fn leave(&self, task: &str) -> Result<()> {
        self.roster()?.leave(self, &wire::task(task)?)
    }

    fn roster(&self) -> Result<&Roster> {
        self.core.check_open()?;
        let roster = self.peers.as_deref().and_then(|peers| peers.downcast_ref());
        roster.ok_or_else(|| Error::internal("the context has no list of workers"))
    }
}
