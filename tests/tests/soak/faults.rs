//! Three workers, and what befalls them and the ways to them.

use std::{thread, time::Duration};

use fastrand::Rng;
use tensorpen_tests::{Proxy, Way, WorkerProcess, signal};

use crate::stage::Settings;

pub const WORKERS: usize = 3;
/// Longer than the limit `reconnect`, so that calls fail.
const OUTAGE: Duration = Duration::from_secs(4);

/// The first worker is never killed, so that its growth shows.
pub trait Fleet {
    /// The names of the faults that it knows.
    const FAULTS: &'static [&'static str];

    fn workers(&self) -> &[WorkerProcess];
    /// Where tenants and peers reach the workers, through the faults.
    fn addresses(&self) -> Vec<String>;
    /// A way to the first worker that no fault touches.
    fn calm_address(&self) -> String;
    fn suffer(&mut self, fault: &str, random: &mut Rng);
    /// Ends every fault, and gives the harm that was done since the last time.
    fn heal(&mut self) -> (u64, &'static str);
}

/// On loopback, each behind a proxy.
pub struct Proxied<'a> {
    workers: Vec<WorkerProcess>,
    proxies: Vec<Proxy>,
    settings: &'a Settings,
}

impl<'a> Proxied<'a> {
    pub fn start(settings: &'a Settings) -> Self {
        let start = |_| WorkerProcess::of(&mut settings.worker());
        let workers: Vec<_> = (0..WORKERS).map(start).collect();
        let proxies = workers.iter().map(|worker| Proxy::to(&worker.address)).collect();
        Self { workers, proxies, settings }
    }
}

impl Fleet for Proxied<'_> {
    const FAULTS: &'static [&'static str] = &[
        "cut", "kill", "late cut", "stall", "freeze", "cut", "late cut", "stall", "late cut",
        "outage",
    ];

    fn workers(&self) -> &[WorkerProcess] {
        &self.workers
    }

    fn addresses(&self) -> Vec<String> {
        self.proxies.iter().map(|proxy| proxy.address.clone()).collect()
    }

    fn calm_address(&self) -> String {
        self.workers[0].address.clone()
    }

    fn suffer(&mut self, fault: &str, random: &mut Rng) {
        let (proxy, victim) = (&self.proxies[random.usize(..WORKERS)], random.usize(1..WORKERS));
        let way = if random.bool() { Way::Up } else { Way::Down };
        let moment = Duration::from_millis(random.u64(..300));
        match fault {
            "cut" => proxy.cut(),
            "late cut" => proxy.cut_after(way, random.u64(..1 << 20)),
            "stall" => {
                proxy.stall(way);
                thread::sleep(moment);
                proxy.resume(way);
            }
            "freeze" => {
                signal(&self.workers[victim].child, "STOP");
                thread::sleep(moment);
                signal(&self.workers[victim].child, "CONT");
            }
            "outage" => {
                proxy.go_down();
                thread::sleep(OUTAGE);
                proxy.heal();
            }
            "kill" => {
                kill(&mut self.workers[victim]);
                self.workers[victim] = WorkerProcess::of(&mut self.settings.worker());
                self.proxies[victim].retarget(&self.workers[victim].address);
            }
            _ => unreachable!("{fault}"),
        }
    }

    fn heal(&mut self) -> (u64, &'static str) {
        let cuts = self.proxies.iter().map(|proxy| proxy.take_traffic().cuts).sum();
        for proxy in &self.proxies {
            proxy.heal();
            // It keeps the sockets of connections that have ended until then.
            proxy.cut();
            proxy.take_traffic();
        }
        (cuts, "connections cut")
    }
}

/// It must not have ended by itself.
pub fn kill(worker: &mut WorkerProcess) {
    assert_eq!(worker.child.try_wait().unwrap(), None, "a worker has crashed");
    worker.child.kill().unwrap();
    worker.child.wait().unwrap();
}
