//! The tenants of a running worker, and the tokens that name them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use http::HeaderValue;
use parking_lot::RwLock;

use super::{ledger::Ledger, plan::TenantPlan, quotas::Quotas};
use crate::{
    ContextBuilder, Error, ErrorKind, Result,
    remote::{
        dial::Dialer,
        service::Holdings,
        token::{self, Fingerprint},
    },
    sandbox::Signal,
};

/// Who makes a request. It is in the extensions of each one that reaches a service.
#[derive(Clone)]
pub struct Caller {
    pub tenant: Arc<Tenant>,
    /// Shows the caller's own token to other workers.
    pub dialer: Dialer,
    /// Raised when that token is withdrawn.
    pub revoked: Arc<Signal>,
}

pub struct Tenant {
    pub name: Arc<str>,
    pub holdings: Holdings,
    pub quotas: Quotas,
    pub ledger: Arc<Ledger>,
    pub is_operator: AtomicBool,
    settings: RwLock<ContextBuilder>,
}

impl Tenant {
    /// For a new context.
    pub fn settings(&self) -> ContextBuilder {
        self.settings_of(0)
    }

    /// For the new context of this id, which shows in the log.
    pub fn settings_of(&self, context: u64) -> ContextBuilder {
        let mut settings = self.settings.read().clone();
        let (ledger, own_hook) = (self.ledger.clone(), settings.on_record.take());
        settings.on_record(move |record| {
            ledger.enter(context, record);
            own_hook.iter().for_each(|hook| hook(record));
        })
    }
}

#[derive(Default)]
pub struct Tenants {
    pub by_name: BTreeMap<Arc<str>, Arc<Tenant>>,
    /// A worker without tokens has one caller, under `None`.
    callers: HashMap<Option<Fingerprint>, Caller>,
}

impl Tenants {
    pub fn authenticate(&self, header: Option<&HeaderValue>) -> Result<Caller> {
        let shown = || self.callers.get(&header.and_then(token::presented));
        self.callers.get(&None).or_else(shown).cloned().ok_or_else(|| {
            let fault = match header {
                Some(_) => "this worker does not know the token, or has revoked it",
                None => "this worker wants a token",
            };
            let message = format!(
                "{fault}; put one from its operator in TENSORPEN_TOKEN, or in a file (--token-file)"
            );
            Error::new(ErrorKind::Unauthenticated, message)
        })
    }

    pub fn wants_tokens(&self) -> bool {
        !self.callers.contains_key(&None)
    }

    /// Keeps the tenants and tokens that are planned again, and ends the others.
    pub fn replace(&mut self, plans: Vec<TenantPlan>, dialer: &Dialer, draining: &Arc<Signal>) {
        let mut old = std::mem::take(self);
        for plan in plans {
            let tenant = old.by_name.remove(&plan.name).unwrap_or_else(|| {
                Arc::new(Tenant {
                    name: plan.name.clone(),
                    holdings: Holdings::default(),
                    quotas: Quotas::new(plan.name.clone(), draining.clone()),
                    ledger: Ledger::new(plan.name.clone()).into(),
                    is_operator: false.into(),
                    settings: plan.settings.clone().into(),
                })
            });
            tenant.quotas.apply(plan.quotas);
            tenant.is_operator.store(plan.is_operator, Relaxed);
            let mut settings = plan.settings;
            settings.dialer = dialer.clone();
            *tenant.settings.write() = settings;
            for (fingerprint, token) in plan.tokens {
                let is_kept = |caller: &Caller| Arc::ptr_eq(&caller.tenant, &tenant);
                let kept = old.callers.get(&fingerprint).is_some_and(is_kept);
                let caller = kept.then(|| old.callers.remove(&fingerprint)).flatten();
                let caller = caller.unwrap_or_else(|| Caller {
                    tenant: tenant.clone(),
                    dialer: Dialer { token, ..dialer.clone() },
                    revoked: Arc::default(),
                });
                self.callers.insert(fingerprint, caller);
            }
            self.by_name.insert(plan.name, tenant);
        }
        old.callers.values().for_each(|caller| caller.revoked.raise());
        old.by_name.values().for_each(|tenant| tenant.holdings.close());
    }
}
