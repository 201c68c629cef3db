//! What a tenant may hold on a worker, over all its contexts.

use std::sync::Arc;

use tensorpen_proto::MAX_MESSAGE;

use crate::{
    Error, ErrorKind, Result,
    limits::parse,
    sandbox::{Signal, TenantShare},
    tensor::{Budget, Charge},
    text::{listed, size},
};

/// Each quota's name and default.
const QUOTAS: [(&str, u64); 8] = [
    ("memory", u64::MAX),
    ("contexts", 4096),
    ("modules", 1024),
    ("calls", 16_384),
    // Follows `calls` unless it is set.
    ("nested_calls", 0),
    ("connections", 10_000),
    // Half of what Linux lets a process map by default.
    ("instances", 2048),
    ("buffers", 4 << 30),
];

/// What all its contexts may spend on bookkeeping, even when their memory is used up.
const RESERVE: u64 = 128 << 20;

/// The quotas that an operator has set, in the order of [`QUOTAS`].
#[derive(Clone, Copy, Default)]
pub struct QuotaSettings([Option<u64>; QUOTAS.len()]);

impl QuotaSettings {
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let index = QUOTAS.iter().position(|&(known, _)| known == name).ok_or_else(|| {
            let known = listed(QUOTAS.map(|(name, _)| name));
            Error::invalid(format!("no quota is named `{name}`; there are: {known}"))
        })?;
        let most = match name {
            "memory" | "buffers" => parse::<u64>(name, value)?,
            _ => parse::<usize>(name, value)? as u64,
        };
        // A client would send a message that can never fit for ever.
        if name == "buffers" && most < MAX_MESSAGE as u64 {
            let least = size(MAX_MESSAGE);
            return Err(Error::invalid(format!(
                "`buffers` must be at least {least}, a whole message"
            )));
        }
        self.0[index] = Some(most);
        Ok(())
    }

    pub fn or(self, fallback: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].or(fallback.0[index])))
    }
}

pub struct Quotas {
    tenant: Arc<str>,
    draining: Arc<Signal>,
    pub memory: Arc<Budget>,
    pub contexts: Arc<Budget>,
    pub modules: Arc<Budget>,
    pub calls: Arc<Budget>,
    pub nested_calls: Arc<Budget>,
    pub connections: Arc<Budget>,
    instances: Arc<Budget>,
    buffers: Arc<Budget>,
    running: Arc<Budget>,
    pub reserve: Arc<Budget>,
}

impl Quotas {
    pub fn new(tenant: Arc<str>, draining: Arc<Signal>) -> Self {
        let [memory, contexts, modules, calls, nested_calls, connections, instances, buffers] =
            QUOTAS.map(|(_, limit)| Budget::new(limit));
        let running = Budget::new(u64::MAX);
        Self {
            tenant,
            draining,
            memory,
            contexts,
            modules,
            calls,
            nested_calls,
            connections,
            instances,
            buffers,
            running,
            reserve: Budget::new(RESERVE),
        }
    }

    pub fn share(self: &Arc<Self>) -> TenantShare {
        let [memory, instances, running] =
            [&self.memory, &self.instances, &self.running].map(Arc::clone);
        let own = self.clone();
        let take_instance = Arc::new(move || own.take(&own.instances, "instances"));
        TenantShare { memory, instances, take_instance, running }
    }

    /// Those that wait for arguments, variables, compiled code or a sandbox.
    pub fn calls_waiting(&self) -> u64 {
        self.calls.used().saturating_sub(self.running.used())
    }

    fn all(&self) -> impl Iterator<Item = (&'static str, &Arc<Budget>)> {
        let budgets = [
            &self.memory,
            &self.contexts,
            &self.modules,
            &self.calls,
            &self.nested_calls,
            &self.connections,
            &self.instances,
            &self.buffers,
        ];
        QUOTAS.map(|(name, _)| name).into_iter().zip(budgets)
    }

    pub fn held(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.all().map(|(name, budget)| (name, budget.used()))
    }

    pub fn bounds(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.all().map(|(name, budget)| (name, budget.limit())).filter(|&(_, most)| most < u64::MAX)
    }

    /// Grows whenever the tenant, or the whole process, lacks something that contexts hold.
    pub fn shortages(&self) -> u64 {
        let own = [&self.memory, &self.contexts, &self.modules, &self.calls, &self.instances];
        let shared = [Budget::process(), Budget::mappings(), Budget::descriptors()];
        own.into_iter().chain(shared).map(|budget| budget.refusals()).sum()
    }

    pub fn has_calls(&self) -> bool {
        self.calls.used() + self.nested_calls.used() > 0
    }

    /// What is held beyond a lowered quota stays, and keeps more from being taken.
    pub fn apply(&self, settings: QuotaSettings) {
        for (index, (name, budget)) in self.all().enumerate() {
            let default = if name == "nested_calls" { self.calls.limit() } else { QUOTAS[index].1 };
            budget.set_limit(settings.0[index].unwrap_or(default));
        }
    }

    pub fn connection(&self) -> Result<Charge> {
        self.take(&self.connections, "connections")
    }

    pub fn buffer(&self, bytes: u64) -> Result<Charge> {
        self.buffers.try_charge(bytes).ok_or_else(|| {
            let remedy = format!("send this message of {bytes} bytes later");
            self.refusal(ErrorKind::Busy, &self.buffers, "buffers", &remedy)
        })
    }

    pub fn context(&self) -> Result<Charge> {
        self.check_serving().and_then(|()| self.take(&self.contexts, "contexts"))
    }

    /// Calls that other workers make on a caller's behalf have a quota of their own, or callers
    /// could fill the one that their callees need. Nobody can check such a claim, so it is bounded.
    pub fn call(&self, is_nested: bool) -> Result<Charge> {
        if is_nested {
            return self.take(&self.nested_calls, "nested_calls");
        }
        self.check_serving().and_then(|()| self.take(&self.calls, "calls"))
    }

    fn check_serving(&self) -> Result<()> {
        if self.draining.is_raised() {
            return Err(Error::new(ErrorKind::Busy, "the worker is about to stop; use another"));
        }
        Ok(())
    }

    /// `evict` may free an unused module, and says whether it is worth calling again.
    pub fn module(&self, mut evict: impl FnMut() -> bool) -> Result<Charge> {
        loop {
            match self.modules.try_charge(1) {
                Some(charge) => return Ok(charge),
                None if evict() => {}
                None => return Err(self.too_many_modules()),
            }
        }
    }

    pub fn too_many_modules(&self) -> Error {
        self.refusal(ErrorKind::LimitExceeded, &self.modules, "modules", "use fewer at once")
    }

    fn take(&self, budget: &Arc<Budget>, name: &str) -> Result<Charge> {
        let full = || self.refusal(ErrorKind::Busy, budget, name, "try again later");
        budget.try_charge(1).ok_or_else(full)
    }

    fn refusal(&self, kind: ErrorKind, budget: &Budget, name: &str, remedy: &str) -> Error {
        budget.note_refusal(1);
        let (tenant, limit) = (&self.tenant, budget.limit());
        let message = format!(
            "the tenant `{tenant}` is at its quota on this worker, `{name}` = {limit}; {remedy}, \
             or have the operator raise it"
        );
        Error::new(kind, message)
    }
}
