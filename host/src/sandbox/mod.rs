//! Runs guests: instances, their memory and threads, host calls, WASI and limits.

mod blocking;
mod calls;
mod code;
mod control;
mod engine;
mod failure;
mod fingerprint;
mod ids;
mod instance;
mod log;
mod memory;
mod native_matmul;
mod parallel;
mod pool;
mod state;
mod surroundings;
mod threads;
mod ticker;
mod turns;
mod wasi;

use std::sync::Arc;

pub use blocking::{block_on, block_up_to};
pub use code::{
    CacheSettings, CodeOrigin, CompilerCommand, DEFAULT_TENANT, Peers, SharedCode, Source, Wanted,
    compile_module,
};
pub use control::{Allowance, Control, Scope, Signal};
pub use engine::{Engine, Settings};
pub use log::Log;
pub use pool::Sandboxes;
pub use surroundings::{GuestVariable, NestedCall, Operand, PendingTensor, Surroundings, Write};
pub use threads::{Threads, ThreadsLease};
pub use ticker::TIME_SLICE;
pub use wasi::{Grant, check_not_nested};

use crate::{
    AttrValue, Limits,
    tensor::{Account, Budget},
};

/// What the guests of one context are given, and what holds them back.
pub struct Policy {
    pub engine: Arc<Engine>,
    pub limits: Limits,
    pub account: Account,
    pub grants: Vec<Grant>,
    pub share: Option<TenantShare>,
    pub source: Arc<Source>,
    /// Whether large tensors are moved and mapped. If not, they are copied like small ones.
    pub remap: bool,
    /// Whether guests may call `native_matmul`.
    pub native_matmul: bool,
}

/// What a worker counts over all of a tenant's contexts.
#[derive(Clone)]
pub struct TenantShare {
    pub memory: Arc<Budget>,
    /// Small guests would use up the process's mappings long before their memory.
    pub instances: Arc<Budget>,
    /// Takes one of `instances`, or gives the worker's refusal.
    pub take_instance: Arc<dyn Fn() -> crate::Result<crate::tensor::Charge> + Send + Sync>,
    /// The calls, other than nested ones, that are in a sandbox.
    pub running: Arc<Budget>,
}

/// The arguments of one entry into a guest, each with the index of its parameter or attribute.
#[derive(Default)]
pub struct Inputs {
    /// In the order of the parameters.
    pub args: Vec<(usize, Operand)>,
    pub attrs: Vec<(usize, AttrValue)>,
}
