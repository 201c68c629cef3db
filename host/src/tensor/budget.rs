//! Accounts that are charged before anything is allocated.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use parking_lot::Mutex;

use crate::{Error, ErrorKind, PerProcess, Result, system, text::size};

/// Something that holds resources only to be fast, such as idle instances.
pub trait Reclaim: Send + Sync {
    /// Frees one item. False if there is none.
    fn reclaim(&self) -> bool;
}

/// An amount of bytes, or of some counted resource, that holders take shares of.
pub struct Budget {
    limit: AtomicU64,
    used: AtomicU64,
    peak: AtomicU64,
    refusals: AtomicU64,
    reclaimers: Mutex<Vec<Weak<dyn Reclaim>>>,
    /// A context's memory also counts against its tenant's.
    tenant: Option<Arc<Budget>>,
}

/// A share of a budget, given back on drop.
pub struct Charge {
    budget: Arc<Budget>,
    amount: u64,
}

impl Budget {
    pub fn new(limit: u64) -> Arc<Self> {
        Self::within(None, limit)
    }

    pub fn within(tenant: Option<Arc<Self>>, limit: u64) -> Arc<Self> {
        let (used, peak, refusals, reclaimers) = Default::default();
        Arc::new(Self { limit: limit.into(), used, peak, refusals, reclaimers, tenant })
    }

    /// The memory of all contexts, and of tensors that are in none.
    pub fn process() -> &'static Arc<Self> {
        static MEMORY: PerProcess<Arc<Budget>> =
            PerProcess::new(|| Budget::new(system::default_memory_budget()));
        &MEMORY
    }

    /// The descriptors that shared tensors and guests' files may take. The other half of what
    /// the process may open is left for sockets and for the program that embeds us.
    pub fn descriptors() -> &'static Arc<Self> {
        static DESCRIPTORS: PerProcess<Arc<Budget>> =
            PerProcess::new(|| Budget::new(system::descriptor_limit() / 2));
        &DESCRIPTORS
    }

    /// The memory mappings that large tensors and sandboxes may take. A process that runs out of
    /// them cannot even start a thread, so a quarter is left over.
    pub fn mappings() -> &'static Arc<Self> {
        static MAPPINGS: PerProcess<Arc<Budget>> =
            PerProcess::new(|| Budget::new(system::mapping_limit() / 4 * 3));
        &MAPPINGS
    }

    pub fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    pub fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// The most that has been used since this was last asked.
    pub fn take_peak(&self) -> u64 {
        self.peak.swap(0, Relaxed).max(self.used())
    }

    /// How often somebody has been given an error for want of what others hold.
    pub fn refusals(&self) -> u64 {
        self.refusals.load(Relaxed)
    }

    pub fn note_refusal(&self, amount: u64) {
        self.refusals.fetch_add(u64::from(amount <= self.limit()), Relaxed);
    }

    pub fn set_limit(&self, limit: u64) {
        self.limit.store(limit, Relaxed);
    }

    pub fn raise_limit_to(&self, limit: u64) {
        self.limit.fetch_max(limit, Relaxed);
    }

    pub fn add_reclaimer(&self, reclaimer: Weak<dyn Reclaim>) {
        self.tenant.iter().for_each(|tenant| tenant.add_reclaimer(reclaimer.clone()));
        let mut reclaimers = self.reclaimers.lock();
        // Only when the list must grow, or each new context would take a pass over all the others.
        if reclaimers.len() == reclaimers.capacity() {
            reclaimers.retain(|reclaimer| reclaimer.strong_count() > 0);
            let live = reclaimers.len();
            reclaimers.reserve(live);
        }
        reclaimers.push(reclaimer);
    }

    pub fn empty_charge(self: &Arc<Self>) -> Charge {
        Charge { budget: self.clone(), amount: 0 }
    }

    /// May run the reclaimers, so the caller must hold none of their locks.
    pub fn try_charge(self: &Arc<Self>, amount: u64) -> Option<Charge> {
        self.take(amount).ok().map(|()| Charge { budget: self.clone(), amount })
    }

    /// Charges memory. `purpose` is the subject of the error's sentence.
    pub fn charge(self: &Arc<Self>, bytes: u64, purpose: &str) -> Result<Charge> {
        let mut charge = self.empty_charge();
        charge.grow(bytes, purpose)?;
        Ok(charge)
    }

    /// Fails with the budget that is full.
    fn take(&self, amount: u64) -> Result<(), &Self> {
        let limit = self.limit();
        let add = |used: u64| used.checked_add(amount).filter(|&total| total <= limit);
        while self.used.fetch_update(Relaxed, Relaxed, add).is_err() {
            if amount > limit || !self.reclaim() {
                return Err(self);
            }
        }
        if self.used() > self.peak.load(Relaxed) {
            self.peak.store(self.used(), Relaxed);
        }
        let Some(tenant) = &self.tenant else { return Ok(()) };
        tenant.take(amount).inspect_err(|_| _ = self.used.fetch_sub(amount, Relaxed))
    }

    #[cold]
    pub fn reclaim(&self) -> bool {
        let reclaimers = self.reclaimers.lock().clone();
        reclaimers.iter().filter_map(Weak::upgrade).any(|reclaimer| reclaimer.reclaim())
    }
}

impl Charge {
    pub fn grow(&mut self, bytes: u64, purpose: &str) -> Result<()> {
        let Err(full) = self.budget.take(bytes) else {
            self.amount += bytes;
            return Ok(());
        };
        full.note_refusal(bytes);
        let (needed, limit, used) = (size(bytes), size(full.limit()), size(full.used()));
        let facts = |owner| format!("{purpose} needs {needed}, but the {owner} may hold {limit}");
        Err(if std::ptr::eq(full, &**Budget::process()) {
            // How much it holds would tell one tenant about the others.
            Error::limit(
                format!("{} and has not that much left", facts("process")),
                "memory_budget",
            )
        } else if std::ptr::eq(full, &*self.budget) {
            Error::limit(format!("{} and holds {used}", facts("context")), "memory_budget")
        } else {
            let remedy = "free some, or have the worker's operator raise the quota `memory`";
            let message = format!("{} and holds {used}; {remedy}", facts("tenant"));
            Error::new(ErrorKind::LimitExceeded, message)
        })
    }

    fn shrink(&mut self, bytes: u64) {
        let bytes = bytes.min(self.amount);
        self.amount -= bytes;
        for budget in std::iter::once(&self.budget).chain(&self.budget.tenant) {
            budget.used.fetch_sub(bytes, Relaxed);
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.shrink(self.amount);
    }
}

/// Takes `count` of the process's mappings.
pub fn charge_mappings(count: u64) -> Result<Charge> {
    let message = "the process holds as many sandboxes and large tensors as it can map; \
                   drop some, or raise the system's `vm.max_map_count`";
    Budget::mappings().try_charge(count).ok_or_else(|| {
        Budget::mappings().note_refusal(count);
        Error::new(ErrorKind::LimitExceeded, message)
    })
}

/// Memory that counts against a context and against the process.
pub struct Footprint {
    context: Charge,
    process: Charge,
}

impl Footprint {
    pub fn new(context: &Arc<Budget>, bytes: u64, purpose: &str) -> Result<Self> {
        let context = context.charge(bytes, purpose)?;
        Ok(Self { context, process: Budget::process().charge(bytes, purpose)? })
    }

    pub fn grow(&mut self, bytes: u64, purpose: &str) -> Result<()> {
        self.context.grow(bytes, purpose)?;
        self.process.grow(bytes, purpose).inspect_err(|_| self.context.shrink(bytes))
    }
}
