//! What a tenant may hold on a worker, over all its contexts.

use std::sync::Arc;

use crate::{
    Error, ErrorKind, Result,
    limits::parse,
    tensor::{Budget, Charge},
    text::listed,
};

/// Each quota's name and default.
const QUOTAS: [(&str, u64); 5] = [
    ("memory", u64::MAX),
    ("contexts", 4096),
    ("modules", 1024),
    ("calls", 16_384),
    ("connections", 10_000),
];

/// The quotas that an operator has set, in the order of [`QUOTAS`].
#[derive(Clone, Copy, Default)]
pub struct QuotaSettings([Option<u64>; QUOTAS.len()]);

impl QuotaSettings {
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let index = QUOTAS.iter().position(|&(known, _)| known == name).ok_or_else(|| {
            let known = listed(QUOTAS.map(|(name, _)| name));
            Error::invalid(format!("no quota is named `{name}`; there are: {known}"))
        })?;
        self.0[index] = Some(match name {
            "memory" => parse::<u64>(name, value)?,
            _ => parse::<usize>(name, value)? as u64,
        });
        Ok(())
    }

    pub fn or(self, fallback: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].or(fallback.0[index])))
    }
}

pub struct Quotas {
    tenant: Arc<str>,
    pub memory: Arc<Budget>,
    pub contexts: Arc<Budget>,
    pub modules: Arc<Budget>,
    pub calls: Arc<Budget>,
    pub connections: Arc<Budget>,
}

impl Quotas {
    pub fn new(tenant: Arc<str>) -> Self {
        let [memory, contexts, modules, calls, connections] =
            QUOTAS.map(|(_, limit)| Budget::new(limit));
        Self { tenant, memory, contexts, modules, calls, connections }
    }

    pub fn all(&self) -> impl Iterator<Item = (&'static str, &Arc<Budget>)> {
        let budgets = [&self.memory, &self.contexts, &self.modules, &self.calls, &self.connections];
        QUOTAS.map(|(name, _)| name).into_iter().zip(budgets)
    }

    /// What is held beyond a lowered quota stays, and keeps more from being taken.
    pub fn apply(&self, settings: QuotaSettings) {
        for (index, (_, budget)) in self.all().enumerate() {
            budget.set_limit(settings.0[index].unwrap_or(QUOTAS[index].1));
        }
    }

    pub fn connection(&self) -> Result<Charge> {
        self.take(&self.connections, "connections")
    }

    pub fn context(&self) -> Result<Charge> {
        self.take(&self.contexts, "contexts")
    }

    fn take(&self, budget: &Arc<Budget>, name: &str) -> Result<Charge> {
        budget.try_charge(1).ok_or_else(|| {
            let (tenant, limit) = (&self.tenant, budget.limit());
            let message = format!(
                "the tenant `{tenant}` may have {limit} {name} on this worker, and has them; try \
                 again later, or have the quota `{name}` raised"
            );
            Error::new(ErrorKind::Busy, message)
        })
    }
}
