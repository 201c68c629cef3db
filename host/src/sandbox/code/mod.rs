//! Finds a module's native code: in memory, on disk, at other workers, or else from the compiler.

mod child;
mod compiler;
mod flight;
mod memory;
mod protocol;
mod slots;
mod source;

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

pub use child::CompilerCommand;
pub use compiler::compile_module;
use parking_lot::Mutex;
pub use source::{CacheSettings, DEFAULT_TENANT, Peers, Source, Wanted};
use tokio::sync::watch;

use self::{
    flight::{Flight, FlightKey, Progress},
    memory::MemoryTier,
    slots::Slots,
};
use super::{Threads, engine::Linked};
use crate::{
    ContentHash, Error, Result,
    module::{EntryFile, ModuleCode},
    system,
    tensor::{Budget, Reclaim},
};

/// How long a search waits for the retry of a call that has run out of time.
const RETRY_GRACE: Duration = Duration::from_secs(30);

/// What all the contexts of a process share: compiled code, and the searches for more.
#[derive(Default)]
pub struct SharedCode {
    state: Mutex<State>,
    slots: Arc<Slots>,
}

#[derive(Default)]
struct State {
    memory: MemoryTier,
    /// Each receiver is a waiter.
    flights: HashMap<FlightKey, watch::Sender<Progress>>,
    /// Until when each of these flights goes on without a waiter.
    prolonged: HashMap<FlightKey, Instant>,
    stats: CacheStats,
}

/// For the operator only, since it tells of every tenant.
#[derive(Clone, Default)]
pub struct CacheStats {
    pub memory_bytes: u64,
    pub memory_entries: u64,
    /// As of the last look at the folder, which other processes may share.
    pub disk_bytes: u64,
    pub disk_entries: u64,
    /// Joining another's search counts as one of these.
    pub memory_hits: u64,
    pub disk_hits: u64,
    pub peer_hits: u64,
    /// The entries that were sent to peers.
    pub served: u64,
    pub compiles: u64,
    pub compile_failures: u64,
    /// Of the compiles that succeeded.
    pub compile_time: Duration,
    /// In child processes.
    pub compiles_running: u64,
    pub compiles_waiting: u64,
}

/// Where a module's code came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeOrigin {
    /// This process had it, or was getting it for another call.
    Memory,
    /// The cache's folder.
    Disk,
    /// Another worker.
    Peer,
    /// The compiler.
    Compiler,
}

impl SharedCode {
    pub fn new() -> Arc<Self> {
        let shared = Arc::new(Self::default());
        for budget in [Budget::process(), Budget::mappings()] {
            budget.add_reclaimer(Arc::<Self>::downgrade(&shared));
        }
        shared
    }

    /// All who want the same code wait for one search, which ends when the last of them drops
    /// this future. Only a compile in this process cannot be stopped.
    pub async fn get(
        self: &Arc<Self>,
        source: &Arc<Source>,
        module: &Arc<ModuleCode>,
        threads: &Arc<Threads>,
    ) -> Result<(Arc<Linked>, CodeOrigin)> {
        let key = FlightKey::new(source, module.hash);
        let (mut progress, flight) = {
            let mut state = self.state.lock();
            if let Some((found, is_stale)) = state.memory.get(key.entry) {
                state.stats.memory_hits += 1;
                drop(state);
                if is_stale {
                    // Or else the folder would drop first what is used most.
                    let (source, module) = (source.clone(), module.hash);
                    threads.bulk.spawn_blocking(move || source.touch(module));
                }
                return Ok((found?, CodeOrigin::Memory));
            }
            if let Some(progress) = state.flights.get(&key).map(watch::Sender::subscribe) {
                state.stats.memory_hits += 1;
                (progress, None)
            } else {
                let rank = u64::from_le_bytes(system::random()?);
                let (report, progress) =
                    watch::channel(Progress::Searching { rank, is_outranked: false });
                state.flights.insert(key, report.clone());
                let (shared, source, module) = (self.clone(), source.clone(), module.clone());
                let (threads, folder) = (threads.clone(), OnceLock::new());
                (
                    progress,
                    Some(Flight { shared, key, rank, report, source, module, threads, folder }),
                )
            }
        };
        let is_first = flight.map(|flight| threads.bulk.spawn(flight.run())).is_some();
        let done = progress.wait_for(|progress| matches!(progress, Progress::Done(_))).await;
        let Ok(Progress::Done(outcome)) = done.as_deref() else {
            return Err(Error::internal("a compile was lost"));
        };
        let (linked, origin) = outcome.clone()?;
        Ok((linked, if is_first { origin } else { CodeOrigin::Memory }))
    }

    /// For a waiter that is about to go because it has run out of time. Were the search to end
    /// with it, no call with a timeout shorter than the compile would ever succeed.
    pub fn prolong(&self, source: &Source, module: ContentHash) {
        let (key, mut state) = (FlightKey::new(source, module), self.state.lock());
        if state.flights.contains_key(&key) {
            state.prolonged.insert(key, Instant::now() + RETRY_GRACE);
        }
    }

    /// The code in memory that peers know by this name.
    pub fn named(&self, name: ContentHash) -> Option<Arc<Linked>> {
        self.state.lock().memory.named(name)
    }

    /// If a peer of this rank should wait for a search of ours, a wait that keeps the search going.
    /// Only lower ranks wait for one that is still asking peers, so no two wait for each other.
    pub fn pending(
        &self,
        name: ContentHash,
        rank: u64,
    ) -> Option<impl Future<Output = ()> + use<>> {
        let goes_first = |report: &&watch::Sender<Progress>| {
            let mut goes_first = true;
            report.send_if_modified(|progress| {
                if let Progress::Searching { rank: own, is_outranked } = progress {
                    (goes_first, *is_outranked) = (*own > rank, *is_outranked || *own < rank);
                }
                false
            });
            goes_first
        };
        let state = self.state.lock();
        let flights = state.flights.iter().filter(|(key, _)| key.entry.name == Some(name));
        let mut progress = flights.map(|(_, report)| report).find(goes_first)?.subscribe();
        Some(async move { drop(progress.wait_for(|now| matches!(now, Progress::Done(_))).await) })
    }

    pub fn stats(&self) -> CacheStats {
        let (compiles_running, compiles_waiting) = self.slots.counts();
        let state = self.state.lock();
        let (memory_bytes, memory_entries) = state.memory.usage();
        let counted = state.stats.clone();
        CacheStats { memory_bytes, memory_entries, compiles_running, compiles_waiting, ..counted }
    }

    pub fn count(&self, change: impl FnOnce(&mut CacheStats)) {
        change(&mut self.state.lock().stats);
    }

    pub fn count_files(&self, files: &[EntryFile]) {
        let usage = (files.iter().map(|file| file.size).sum(), files.len() as u64);
        self.count(|stats| (stats.disk_bytes, stats.disk_entries) = usage);
    }

    /// The last context has gone.
    pub(super) fn clear(&self) {
        let _memory = std::mem::take(&mut self.state.lock().memory);
    }
}

impl Reclaim for SharedCode {
    fn reclaim(&self) -> bool {
        let evicted = self.state.lock().memory.evict_unused();
        evicted.is_some()
    }
}
