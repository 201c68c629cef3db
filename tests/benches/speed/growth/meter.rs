//! The time of a job, and the memory that it adds to the processes that take part.

use std::{fs, process, time::Instant};

use tensorpen_tests::WorkerProcess;

use crate::{Result, report::memory_mib};

#[derive(Default)]
pub struct Meter {
    workers: Vec<u32>,
    /// The peak of the processes that the job itself starts.
    pub further_mib: f64,
}

impl Meter {
    pub fn watch(&mut self, worker: &WorkerProcess) {
        self.workers.push(worker.child.id());
    }

    /// Prints the milliseconds and the MiB.
    pub fn measure<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result {
        let processes = [&self.workers[..], &[process::id()]].concat();
        let total = |field| -> Result<f64> {
            processes.iter().map(|id| memory_mib(&format!("/proc/{id}/status"), field)).sum()
        };
        // This makes the kernel forget the peak so far.
        processes.iter().try_for_each(|id| fs::write(format!("/proc/{id}/clear_refs"), "5"))?;
        let (before, start) = (total("VmRSS")?, Instant::now());
        let _kept = work(self)?;
        let time = start.elapsed().as_secs_f64() * 1e3;
        println!("[{time}, {}]", total("VmHWM")? - before + self.further_mib);
        Ok(())
    }
}
