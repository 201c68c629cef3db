//! What a process holds of the system's.

use std::fs;

use tensorpen_tests::resident_bytes;

#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    resident_mib: u64,
    mappings: usize,
    threads: usize,
    descriptors: usize,
}

impl Footprint {
    pub fn of(process: u32) -> Self {
        let path = |name| format!("/proc/{process}/{name}");
        let read = |name| fs::read_to_string(path(name)).expect("the process lives");
        let entries = |name| fs::read_dir(path(name)).expect("the process lives").count();
        Self {
            resident_mib: resident_bytes(process) >> 20,
            mappings: read("maps").lines().count(),
            threads: entries("task"),
            descriptors: entries("fd"),
        }
    }

    /// The margins are for pools, which fill up to their bounds at the pace of the largest bursts.
    pub fn has_outgrown(&self, earlier: &Self) -> bool {
        self.resident_mib > earlier.resident_mib + 128
            || self.mappings > earlier.mappings + 500
            || self.threads > earlier.threads + 16
            || self.descriptors > earlier.descriptors + 16
    }
}
