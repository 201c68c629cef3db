//! Good and hostile tenants keep three workers busy through faults. No answer may be wrong, nothing
//! may hang, every context must work again once the faults end, and nothing may grow.

use std::{
    collections::BTreeMap,
    process,
    sync::{Mutex, OnceLock},
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;

use super::Size;
use crate::{
    bystander::Bystander,
    expect::PATIENCE,
    faults::{Fleet, Proxied},
    footprint::{Footprint, IDLE_THREADS_END},
    jobs::{HOSTILE, Tenant, excuse},
    network::Bridged,
    stage::{Settings, wait_until_empty},
    watchdog::watched,
};

/// Each with the most jobs that it does in one context.
const TENANTS: [(&str, u64); 4] =
    [("brief", 10), ("usual", 300), ("lasting", u64::MAX), (HOSTILE, 300)];
const LIMITS: &str = "quotas.memory = '512MiB'\nlimits = { memory = '64MiB', lease = '12s' }";
/// A tenant has recovered after this many jobs in a row.
const STREAK: u64 = 20;
const AFTER_FAILURE: Duration = Duration::from_millis(100);
/// Well under what one hostile call takes.
const IDLE_MIB: usize = 256;
const RIGHT: &str = "right";

type Tally = BTreeMap<&'static str, u64>;

pub fn behind_proxies(size: Size) {
    let settings = Settings::new(&TENANTS.map(|(name, _)| (name, LIMITS)));
    let length = size.length.unwrap_or(Duration::from_secs(size.pick(12, 1200)));
    soak(Proxied::start(&settings), size, size.pick(2, 8), length);
}

pub fn across_a_network(size: Size) {
    let settings = Settings::new(&TENANTS.map(|(name, _)| (name, LIMITS)));
    soak(Bridged::start(&settings), size, 2, size.length.unwrap_or(Duration::from_secs(180)));
}

/// The first round warms the caches and pools, and the others must end where it did.
fn soak<F: Fleet>(mut fleet: F, size: Size, rounds: u32, length: Duration) {
    let bystander = Bystander::start(&fleet.calm_address());
    let (mut random, mut faults) = (Rng::with_seed(1), F::FAULTS.iter().copied().cycle());
    let (mut all_jobs, mut all_faults) = (Tally::new(), Tally::new());
    let (processes, mut warm) = ([fleet.workers()[0].child.id(), process::id()], None);
    for number in 1..=rounds {
        let round =
            Round { addresses: fleet.addresses(), healed: OnceLock::new(), jobs: Mutex::default() };
        let (harm, unit) = thread::scope(|scope| {
            for (name, most) in TENANTS {
                let (round, random) = (&round, random.fork());
                scope.spawn(move || round.work(name, most, random));
            }
            let end = Instant::now() + length / rounds;
            let is_complete = |done: &Tally| F::FAULTS.iter().all(|fault| done.contains_key(fault));
            while Instant::now() < end || (number == rounds && !is_complete(&all_faults)) {
                thread::sleep(Duration::from_millis(random.u64(..1000)));
                let fault = faults.next().unwrap();
                fleet.suffer(fault, &mut random);
                *all_faults.entry(fault).or_default() += 1;
            }
            let harm = fleet.heal();
            round.healed.get_or_init(Instant::now);
            harm
        });
        let jobs = round.jobs.into_inner().unwrap();
        println!("round {number}: {jobs:?}, {harm} {unit}");
        assert!(harm > 0, "the faults did nothing");
        jobs.into_iter().for_each(|(kind, count)| *all_jobs.entry(kind).or_default() += count);

        for worker in fleet.workers() {
            TENANTS.iter().for_each(|(name, _)| wait_until_empty(&worker.address, name));
        }
        fleet.heal();
        let [worker, client] = bystander.resting(|| {
            thread::sleep(size.pick(Duration::ZERO, IDLE_THREADS_END));
            let warm = warm.get_or_insert_with(|| processes.map(Footprint::of));
            [0, 1].map(|index| warm[index].is_regained_by(processes[index]))
        });
        assert!(worker.resident_mib < IDLE_MIB, "an idle worker holds {worker}");
        println!("  worker: {worker}\n  client: {client}");
    }
    println!("jobs: {all_jobs:?}\nfaults: {all_faults:?}");
    assert!(2 * all_jobs[RIGHT] > all_jobs.values().sum(), "most jobs failed");
}

struct Round {
    addresses: Vec<String>,
    healed: OnceLock<Instant>,
    jobs: Mutex<Tally>,
}

impl Round {
    fn work(&self, name: &str, most_jobs: u64, mut random: Rng) {
        let (mut tenant, mut streak) = (None, 0);
        while streak < STREAK {
            let healed = self.healed.get();
            let outcome = watched("a tenant's job", || {
                // The context that has been through the faults is the one that must recover.
                tenant.take_if(|(_, left): &mut (Tenant, u64)| *left == 0 && healed.is_none());
                let (tenant, left) = match &mut tenant {
                    Some(connected) => connected,
                    none => none.insert((
                        Tenant::connect(name, &self.addresses)?,
                        random.u64(1..most_jobs),
                    )),
                };
                *left = left.saturating_sub(1);
                tenant.any_job(&mut random)
            });
            let kind = outcome.as_ref().map_or_else(excuse, |()| RIGHT);
            *self.jobs.lock().unwrap().entry(kind).or_default() += 1;
            streak = if outcome.is_ok() && healed.is_some() { streak + 1 } else { 0 };
            if let Err(error) = outcome {
                let is_late = healed.is_some_and(|healed| healed.elapsed() > PATIENCE);
                assert!(!is_late, "{name} does not recover: {error}");
                thread::sleep(AFTER_FAILURE);
            }
        }
        watched("closing a context", || drop(tenant));
    }
}
