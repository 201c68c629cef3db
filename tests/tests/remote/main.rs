//! What only remote devices have: worker processes, the wire between them, and their failures.

mod handles;
mod leases;
mod lies;
mod membership;
mod outages;
mod pipelining;
mod resuming;
mod shipping;
mod stopping;
#[allow(dead_code)]
#[path = "../runtime/support.rs"]
mod support;
mod training;
mod transfers;

use support::Probe;
use tensorpen::{Call, Tensor};
use tensorpen_tests::{Place, Setup, Traffic};

const MIB: u64 = 1 << 20;

/// Workers with a device and a proxy each.
fn cluster(workers: usize) -> Setup {
    Place::Cluster.setup().devices(workers).proxied()
}

/// As `cluster`, for tests in which no break of a connection may fail a call.
fn patient_cluster(workers: usize) -> Setup {
    cluster(workers).limit("reconnect", "60s")
}

/// An `i64` vector of this many bytes. Element `i` is `i * times + plus`.
fn ramp(bytes: u64, times: i64, plus: i64) -> Tensor {
    Tensor::from_fn(&[bytes as usize / 8], |index| index as i64 * times + plus).unwrap()
}

impl Probe {
    fn on(&self, device: usize, name: &str) -> Call {
        self.function(name).call().device(&self.device(device))
    }

    /// Has every worker hold these functions, compiled.
    fn warmed(self, names: &[&str]) -> Self {
        for (device, name) in
            (0..self.workers.len()).flat_map(|d| names.iter().map(move |n| (d, n)))
        {
            self.on(device, name).prepare().unwrap();
        }
        self
    }

    /// What `work` gives, and what passes each proxy meanwhile.
    fn metered<T>(&self, work: impl FnOnce() -> T) -> (T, Vec<Traffic>) {
        let take = || self.proxies.iter().map(|proxy| proxy.take_traffic()).collect();
        let _earlier: Vec<_> = take();
        (work(), take())
    }
}

/// The bytes must be those of `copies` times `size`, and little else.
#[track_caller]
fn assert_carries(bytes: u64, copies: u64, size: u64) {
    let least = copies * size;
    assert!((least..least + size / 4).contains(&bytes), "{bytes} is not {copies} times {size}");
}
