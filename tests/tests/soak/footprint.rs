//! What a process holds of the system's.

use std::{
    fmt, fs, thread,
    time::{Duration, Instant},
};

use tensorpen_tests::resident_bytes;

use crate::expect::PATIENCE;

/// How far a process may end above where it was. Its pools of sandboxes, stacks and threads are
/// bounded, but fill at the pace of the largest bursts.
const MARGIN: Footprint = Footprint { resident_mib: 64, mappings: 300, threads: 4, descriptors: 4 };
/// tokio keeps a thread for blocking work for ten seconds.
pub const IDLE_THREADS_END: Duration = Duration::from_secs(11);

#[derive(Clone, Copy)]
pub struct Footprint {
    pub resident_mib: usize,
    pub mappings: usize,
    pub threads: usize,
    pub descriptors: usize,
}

impl Footprint {
    pub fn of(process: u32) -> Self {
        let path = |name| format!("/proc/{process}/{name}");
        let read = |name| fs::read_to_string(path(name)).expect("the process lives");
        let entries = |name| fs::read_dir(path(name)).expect("the process lives").count();
        Self {
            resident_mib: (resident_bytes(process) >> 20) as usize,
            mappings: read("maps").lines().count(),
            threads: entries("task"),
            descriptors: entries("fd"),
        }
    }

    pub fn has_outgrown(&self, earlier: &Self) -> bool {
        self.resident_mib > earlier.resident_mib + MARGIN.resident_mib
            || self.mappings > earlier.mappings + MARGIN.mappings
            || self.threads > earlier.threads + MARGIN.threads
            || self.descriptors > earlier.descriptors + MARGIN.descriptors
    }

    /// Waits until the process is back at this footprint, and gives the one that it then has.
    #[track_caller]
    pub fn is_regained_by(&self, process: u32) -> Self {
        let start = Instant::now();
        loop {
            let now = Self::of(process);
            if !now.has_outgrown(self) {
                return now;
            }
            assert!(start.elapsed() < PATIENCE, "a process has grown from {self} to {now}");
            thread::sleep(Duration::from_millis(100));
        }
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { resident_mib, mappings, threads, descriptors } = self;
        write!(
            f,
            "{resident_mib} MiB, {mappings} mappings, {threads} threads, {descriptors} descriptors"
        )
    }
}
