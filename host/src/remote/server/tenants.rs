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
    module::CacheKey,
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
    pub quotas: Arc<Quotas>,
    pub ledger: Arc<Ledger>,
    pub is_operator: AtomicBool,
    settings: RwLock<ContextBuilder>,
}

impl Tenant {
    /// It holds nothing, but carries on the accounts of the `former` tenant of that name.
    fn new(
        name: &Arc<str>,
        settings: ContextBuilder,
        former: Option<&Self>,
        draining: &Arc<Signal>,
    ) -> Arc<Self> {
        let new = || {
            (Quotas::new(name.clone(), draining.clone()).into(), Ledger::new(name.clone()).into())
        };
        let (quotas, ledger) =
            former.map_or_else(new, |old| (old.quotas.clone(), old.ledger.clone()));
        let (name, holdings, settings) = (name.clone(), Holdings::default(), settings.into());
        Arc::new(Self { name, holdings, quotas, ledger, is_operator: false.into(), settings })
    }

    /// False if it would lose a folder, which only closing its contexts can take from them.
    fn update(&self, new: &ContextBuilder) -> bool {
        if !self.settings.read().folders.iter().all(|grant| new.folders.contains(grant)) {
            return false;
        }
        let old = std::mem::replace(&mut *self.settings.write(), new.clone());
        let [before, after] = [&old, new].map(|all| {
            let key = all.cache.key.as_ref().map(CacheKey::peer_token);
            let switches = (all.is_deterministic, all.native_matmul);
            (&all.limits, &all.folders, all.threads, all.devices, switches, &all.cache.dir, key)
        });
        if before != after {
            self.holdings.retire_shelf();
        }
        true
    }

    /// For a new context.
    pub fn settings(&self) -> ContextBuilder {
        self.settings_of(0)
    }

    /// For the new context of this id, which shows in the log.
    pub fn settings_of(&self, context: u64) -> ContextBuilder {
        let mut settings = self.settings.read().clone();
        settings.share = Some(self.quotas.share());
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
            let TenantPlan { name, settings, .. } = plan;
            let settings = settings.dialer(dialer.clone());
            let tenant = match old.by_name.get(&name).cloned() {
                Some(tenant) if tenant.update(&settings) => {
                    old.by_name.remove(&name);
                    tenant
                }
                former => Tenant::new(&name, settings, former.as_deref(), draining),
            };
            tenant.quotas.apply(plan.quotas);
            tenant.is_operator.store(plan.is_operator, Relaxed);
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
            self.by_name.insert(name, tenant);
        }
        old.callers.values().for_each(|caller| caller.revoked.raise());
        old.by_name.values().for_each(|tenant| tenant.holdings.close());
    }
}
