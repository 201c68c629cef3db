//! One context's compiled modules and warm sandboxes.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    CodeOrigin, Control, Inputs, Policy, Surroundings, engine::Compiled, instance::Sandbox,
};
use crate::{
    ContentHash, PerProcess, Result, Usage,
    module::Definition,
    tensor::{Budget, Charged, Reclaim},
};

/// A sandbox that no call has wanted for this long is dropped.
const IDLE_LIFETIME: Duration = Duration::from_secs(600);
/// As many idle sandboxes are kept as this many times `concurrent_calls`.
const IDLE_PER_CALL: usize = 4;

/// The least drop in memory use that is worth trimming the heap for.
const TRIM_STEP: u64 = 16 << 20;

static ALL: PerProcess<Mutex<Vec<Weak<Sandboxes>>>> = PerProcess::new(Mutex::default);

pub struct Sandboxes {
    policy: Arc<Policy>,
    shelves: Mutex<Shelves>,
}

/// Whatever leaves these is dropped after the lock is released, since that can take long.
#[derive(Default)]
struct Shelves {
    /// `None` while a module's code is sought.
    modules: HashMap<ContentHash, Option<Arc<Compiled>>>,
    /// Oldest first.
    idle: Vec<Idle>,
}

struct Idle {
    key: ContentHash,
    since: Instant,
    sandbox: Box<Sandbox>,
}

impl Sandboxes {
    pub fn new(policy: Policy) -> Arc<Self> {
        let sandboxes = Arc::new(Self { policy: Arc::new(policy), shelves: Mutex::default() });
        let own = &sandboxes.policy.account.budget;
        for budget in [own, Budget::process(), Budget::mappings(), Budget::descriptors()] {
            budget.add_reclaimer(Arc::<Self>::downgrade(&sandboxes));
        }
        if let Some(share) = &sandboxes.policy.share {
            share.instances.add_reclaimer(Arc::<Self>::downgrade(&sandboxes));
        }
        ALL.lock().push(Arc::downgrade(&sandboxes));
        sandboxes
    }

    /// Calls `function`, or without `inputs` only leaves a warm sandbox for it. The caller bounds
    /// how many run at once, and must not drop the future: `control` is the way to stop it.
    pub async fn run(
        self: &Arc<Self>,
        function: &Definition,
        inputs: Option<(Inputs, Arc<dyn Surroundings>)>,
        fresh: bool,
        control: &Arc<Control>,
        usage: &mut Usage,
    ) -> Result<Vec<Charged>> {
        let mut start = Instant::now();
        control.check_at(start)?;
        usage.queue_time = start - control.submitted;
        let warm = if fresh { None } else { self.take_idle(function, control.allowance.memory) };
        usage.warm = warm.is_some();
        let mut sandbox = match warm {
            Some(sandbox) => sandbox,
            None => {
                let compiled = Box::pin(self.compiled(function, control, usage)).await;
                usage.compile_time = start.elapsed();
                start += usage.compile_time;
                Sandbox::new(&self.policy, function, compiled?)?
            }
        };
        let outcome = {
            let share = self.policy.share.as_ref().filter(|_| control.depth == 0);
            let _running = share.map(|share| share.running.try_charge(1));
            let _ticking = control.scope.threads.ticker.begin();
            // Pinned here, since each wrapper would otherwise copy the large future.
            let running = pin!(sandbox.run(function, inputs, control));
            control.guard(control.metered(running)).await
        };
        let end = Instant::now();
        usage.run_time = end - start;
        // What a fresh instance was given must not show to later calls either.
        if sandbox.finish(usage) && !fresh {
            self.shelve(Idle { key: function.instance_key, since: end, sandbox });
        }
        outcome
    }

    fn take_idle(&self, function: &Definition, memory: u64) -> Option<Box<Sandbox>> {
        let suits =
            |idle: &Idle| idle.key == function.instance_key && idle.sandbox.state().size <= memory;
        let mut shelves = self.shelves.lock();
        let index = shelves.idle.iter().rposition(suits)?;
        Some(shelves.idle.remove(index).sandbox)
    }

    fn shelve(&self, idle: Idle) {
        let mut shelves = self.shelves.lock();
        if idle.sandbox.state().compiled.is_forgotten() {
            drop(shelves);
            return;
        }
        shelves.idle.push(idle);
        let is_full = shelves.idle.len() > self.policy.limits.concurrent_calls * IDLE_PER_CALL;
        let _evicted = is_full.then(|| shelves.idle.remove(0));
        drop(shelves);
    }

    async fn compiled(
        &self,
        function: &Definition,
        control: &Control,
        usage: &mut Usage,
    ) -> Result<Arc<Compiled>> {
        let (module, threads) = (&function.module, &control.scope.threads);
        let held = || self.shelves.lock().modules.get(&module.hash).cloned().flatten();
        if let Some(compiled) = self.shelves.lock().modules.entry(module.hash).or_default() {
            return Ok(compiled.clone());
        }
        let mut search = pin!(threads.code.get(&self.policy.source, module, threads));
        let found = control.guard(&mut search).await;
        if found.is_err() && control.is_out_of_time() {
            threads.code.prolong(&self.policy.source, module.hash);
        }
        let (linked, origin) = found?;
        usage.compiled = origin == CodeOrigin::Compiler;
        if let Some(compiled) = held() {
            return Ok(compiled);
        }
        let compiled = Arc::new(Compiled::new(linked, &self.policy.account.budget)?);
        match self.shelves.lock().modules.get_mut(&module.hash) {
            Some(place) => return Ok(place.get_or_insert(compiled).clone()),
            // The module was removed meanwhile.
            None => compiled.forget(),
        }
        Ok(compiled)
    }

    /// Lets go of the compiled code and the warm sandboxes of the modules that `chosen` picks.
    pub fn forget(&self, chosen: impl Fn(ContentHash) -> bool) {
        let mut shelves = self.shelves.lock();
        let modules: Vec<_> = shelves.modules.extract_if(|hash, _| chosen(*hash)).collect();
        modules.iter().flat_map(|(_, compiled)| compiled).for_each(|compiled| compiled.forget());
        let _idle: Vec<_> =
            shelves.idle.extract_if(.., |idle| chosen(idle.sandbox.state().code.hash)).collect();
        drop(shelves);
    }

    /// Drops the warm sandboxes that hold what was bound to `function`.
    pub fn forget_instances(&self, function: &Definition) {
        if function.instance_key != function.module.hash {
            let is_its = |idle: &mut Idle| idle.key == function.instance_key;
            let _idle: Vec<_> = self.shelves.lock().idle.extract_if(.., is_its).collect();
        }
    }

    fn tidy(&self) {
        let is_old = |idle: &Idle| {
            idle.since.elapsed() > IDLE_LIFETIME || idle.sandbox.state().regions.keeps_orphan()
        };
        let needs_work = |idle: &mut Idle| is_old(idle) || idle.sandbox.state().regions.is_untidy();
        let taken: Vec<_> = self.shelves.lock().idle.extract_if(.., needs_work).collect();
        for mut idle in taken {
            if !is_old(&idle) && idle.sandbox.state_mut().regions.tidy().is_ok() {
                self.shelve(idle);
            }
        }
    }
}

/// Gives back what the idle sandboxes of all contexts no longer need.
pub(super) fn tidy_all() {
    let mut all = ALL.lock();
    all.retain(|sandboxes| sandboxes.strong_count() > 0);
    let live = all.clone();
    drop(all);
    let mut used = 0;
    for sandboxes in live.iter().filter_map(Weak::upgrade) {
        sandboxes.tidy();
        used += sandboxes.policy.account.budget.used();
    }
    // The allocator keeps the memory of many small tensors until it is told otherwise.
    static PEAK: AtomicU64 = AtomicU64::new(0);
    let (peak, used) =
        (used.max(Budget::process().take_peak()), used.max(Budget::process().used()));
    if PEAK.fetch_max(peak, Relaxed).max(peak) > (2 * used).max(used + TRIM_STEP) {
        PEAK.store(used, Relaxed);
        crate::system::trim_heap();
    }
}

impl Reclaim for Sandboxes {
    /// The oldest idle sandbox, or else compiled code that nothing is running.
    fn reclaim(&self) -> bool {
        let mut shelves = self.shelves.lock();
        if !shelves.idle.is_empty() {
            let _oldest = shelves.idle.remove(0);
            drop(shelves);
            return true;
        }
        let is_unused = |_: &ContentHash, compiled: &mut Option<Arc<Compiled>>| {
            compiled.as_ref().is_some_and(|compiled| Arc::strong_count(compiled) == 1)
        };
        let unused = shelves.modules.extract_if(is_unused).next();
        drop(shelves);
        unused.is_some()
    }
}
