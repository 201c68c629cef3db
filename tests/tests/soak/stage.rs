//! A worker that lives through a trial, with its settings and its bystander.

use std::{fs, path::PathBuf, process::Command};

use tempfile::TempDir;
use tensorpen::{Call, Context, ContextBuilder, TenantStatus};
use tensorpen_tests::{Node, WorkerProcess, scratch, tensorpen};

use crate::{
    bystander::{BYSTANDER, Bystander},
    expect::{constant_module, eventually},
    footprint::Footprint,
};

pub const FIRST: &str = "/job:worker/task:0";
const OPERATOR: &str = "operator";

/// A folder with a config file and its tokens.
pub struct Settings(TempDir);

impl Settings {
    /// Each tenant has a name and the further lines of its table.
    pub fn new(tenants: &[(&str, &str)]) -> Self {
        let home = Self(scratch());
        let table = |(name, lines): &(&str, &str)| {
            Node::tenant_tables(home.0.path(), &[*name]) + lines + "\n"
        };
        let all = [(OPERATOR, "operator = true"), (BYSTANDER, "")];
        let text: String = all.iter().chain(tenants).map(table).collect();
        fs::write(home.path("worker.toml"), text).unwrap();
        home
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The command of a worker on loopback.
    pub fn worker(&self) -> Command {
        self.worker_at("127.0.0.1:0")
    }

    pub fn worker_at(&self, address: &str) -> Command {
        let mut command = tensorpen();
        command.args(["worker", "--listen", address, "--config"]).arg(self.path("worker.toml"));
        command
    }

    /// The same with an empty cache.
    pub fn cold_worker(&self) -> Command {
        let mut command = self.worker();
        command.arg("--cache-dir").arg(self.path("cache"));
        command
    }
}

pub struct Stage {
    pub bystander: Bystander,
    pub worker: WorkerProcess,
}

impl Stage {
    pub fn start(command: &mut Command) -> Self {
        let worker = WorkerProcess::of(command);
        Self { bystander: Bystander::start(&worker.address), worker }
    }

    pub fn context(&self, tenant: &str) -> Context {
        client(tenant).workers([&self.worker.address]).build().unwrap()
    }

    pub fn held(&self, tenant: &str, quota: &str) -> u64 {
        status(&self.worker.address, tenant).held[quota]
    }

    pub fn total(&self, metric: &str) -> u64 {
        client(OPERATOR).worker_status(&self.worker.address).unwrap().totals[metric] as u64
    }

    pub fn footprint(&self) -> Footprint {
        self.bystander.resting(|| Footprint::of(self.worker.child.id()))
    }

    /// Waits until the worker is back at this footprint.
    #[track_caller]
    pub fn regains(&self, before: Footprint) {
        let after = self.bystander.resting(|| before.is_regained_by(self.worker.child.id()));
        println!("the worker may hold {before}\n  and holds {after}");
    }
}

pub fn client(tenant: &str) -> ContextBuilder {
    Context::builder().no_cache().token(&Node::token(tenant))
}

pub fn status(address: &str, tenant: &str) -> TenantStatus {
    client(tenant).worker_status(address).expect("the worker answers").tenants.remove(0)
}

/// Waits until the tenant has no context, call or sandbox there, and only the connection that asks.
#[track_caller]
pub fn wait_until_empty(address: &str, tenant: &str) {
    eventually(&format!("{tenant} holds nothing at {address}"), || {
        let held = status(address, tenant).held;
        let is_empty =
            ["contexts", "calls", "nested_calls", "instances"].map(|q| held[q]) == [0; 4];
        is_empty && held["connections"] == 1
    });
}

/// A call on the first worker that gives `value`, and whose module no other value shares.
pub fn constant(context: &Context, value: i64) -> Call {
    let module = context.register(constant_module("constant", value)).unwrap();
    module.function("constant").unwrap().call().device(FIRST)
}
