//! The workers, each behind a proxy, and what befalls them.

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use tempfile::TempDir;
use tensorpen::Context;
use tensorpen_tests::{Node, Proxy, Way, WorkerProcess, scratch};

pub const WORKERS: usize = 3;
pub const HOSTILE: &str = "hostile";
pub const TENANTS: [&str; 4] = ["first", "second", "third", HOSTILE];
const SETTINGS: &str = "quotas.memory = '512MiB'\nlimits = { memory = '64MiB', lease = '8s' }\n";
/// Long enough for the lease of a context whose closing was lost.
const EMPTYING: Duration = Duration::from_secs(30);

pub struct Fleet {
    /// The first is never killed, so that its growth shows.
    workers: Vec<WorkerProcess>,
    proxies: Vec<Proxy>,
    _home: TempDir,
}

impl Fleet {
    pub fn start() -> Self {
        let home = scratch();
        let config = home.path().join("worker.toml");
        let text = SETTINGS.to_owned() + &Node::tenant_tables(home.path(), &TENANTS);
        fs::write(&config, text).expect("the folder is writable");
        let flags = [format!("--config={}", config.display()), "--log=error".to_owned()];
        let workers: Vec<_> = (0..WORKERS).map(|_| WorkerProcess::start(&flags)).collect();
        let proxies = workers.iter().map(|worker| Proxy::to(&worker.address)).collect();
        Self { workers, proxies, _home: home }
    }

    pub fn addresses(&self) -> Vec<String> {
        self.proxies.iter().map(|proxy| proxy.address.clone()).collect()
    }

    pub fn survivor(&self) -> u32 {
        self.workers[0].child.id()
    }

    pub fn do_harm(&mut self, random: &mut Rng) {
        let index = random.usize(..WORKERS);
        let (proxy, way) = (&self.proxies[index], if random.bool() { Way::Up } else { Way::Down });
        match random.u32(..10) {
            0 if index > 0 => {
                let _ = self.workers[index].child.kill();
                self.workers[index] = self.workers[index].another();
                proxy.retarget(&self.workers[index].address);
            }
            1..4 => {
                proxy.stall(way);
                thread::sleep(Duration::from_millis(random.u64(..300)));
                proxy.resume(way);
            }
            4..7 => proxy.cut_after(way, random.u64(..1 << 20)),
            _ => proxy.cut(),
        }
    }

    pub fn kill_all(&mut self) {
        self.workers.clear();
    }

    /// Once the tenants have gone, no worker may hold a context, a call or a sandbox.
    pub fn wait_until_empty(&self) {
        self.proxies.iter().for_each(Proxy::heal);
        let start = Instant::now();
        for (worker, name) in self.workers.iter().flat_map(|w| TENANTS.map(|name| (w, name))) {
            loop {
                let asking = Context::builder().token(&Node::token(name));
                let status = asking.worker_status(&worker.address).expect("the worker answers");
                let held = &status.tenants[0].held;
                if ["contexts", "calls", "nested_calls", "instances"].iter().all(|q| held[*q] == 0)
                {
                    break;
                }
                assert!(start.elapsed() < EMPTYING, "{name} still holds {held:?}");
                thread::sleep(Duration::from_millis(100));
            }
        }
        // A proxy keeps the sockets of connections that have ended until then.
        self.proxies.iter().for_each(Proxy::cut);
    }
}
