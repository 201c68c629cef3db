//! When a worker frees what a handle names.

use tensorpen::{ErrorKind, TensorHandle};
use tensorpen_tests::Way;

use crate::{
    MIB, cluster, patient_cluster, ramp,
    support::{Fails, Probe, Yields, eventually, int},
};

const LARGE: u64 = 48 * MIB;

#[test]
fn a_drop_frees_the_tensor_and_its_mirrors() {
    let probe = Probe::new(cluster(2)).warmed(&["same"]);
    let resident = || [0, 1].map(|index| probe.workers[index].resident_bytes());
    let before = resident();
    let holding = || [0, 1].map(|index| resident()[index] > before[index] + LARGE / 2);
    let x = probe.tensor(ramp(LARGE, 1, 0));
    drop(probe.on(1, "same").arg(&x).one());
    probe.on(1, "step").arg(int(0)).int();
    assert_eq!(holding(), [true, true]);
    drop(x);
    eventually("both workers give the memory back", || holding() == [false, false]);
}

#[test]
fn what_is_dropped_leaves_the_workers_budgets() {
    let setup = cluster(2).flag("--limit", "memory_budget=48MiB");
    let probe = Probe::new(setup).warmed(&["same", "bump"]);
    for round in 0..20 {
        let x = probe.tensor(ramp(4 * MIB, 1, round));
        let variable = probe.variable(ramp(4 * MIB, 1, 0));
        let there = probe.on(1, "same").arg(&x).one();
        probe.on(1, "bump").arg(&variable).arg(&there).run().unwrap();
        probe.on(1, "step").arg(there).attr("script", "reject no").fails(ErrorKind::Rejected, &[]);
    }
    let kept = (0..20).map(|_| probe.context.tensor_on(ramp(4 * MIB, 1, 0), &probe.device(1)));
    kept.collect::<Result<Vec<_>, _>>().fails(ErrorKind::LimitExceeded, &["memory_budget"]);
}

#[test]
fn results_that_nobody_waits_for_are_freed() {
    let probe = Probe::asynchronous(cluster(1).flag("--limit", "handles=64")).warmed(&["unpack"]);
    for _ in 0..50 {
        drop(probe.begin("unpack").arg(ramp(80, 1, 0)).start().unwrap());
        drop(probe.step(int(1), "").start().unwrap());
        probe.context.sync().unwrap();
    }
}

#[test]
fn a_drop_does_not_overtake_a_use_that_waits() {
    let probe = Probe::asynchronous(cluster(2)).warmed(&["step", "subtract"]);
    for (device, bytes) in [(0, 8), (0, MIB), (1, 8), (1, MIB)] {
        let gate = probe.gates.add();
        let late = probe.step(ramp(bytes, 1, 0), &gate.script()).one();
        let early = probe.step(ramp(bytes, 3, 7), "").one();
        let difference = probe.on(device, "subtract").arg(&early).arg(&late).one();
        drop((early, late));
        gate.wait_until_reached();
        probe.run_another_call();
        gate.open();
        assert!(difference.fetch().unwrap() == ramp(bytes, 2, 7), "{device} {bytes}");
    }
}

#[test]
fn a_drop_does_not_overtake_a_use_that_is_slow_to_reach_another_worker() {
    let probe = Probe::asynchronous(patient_cluster(2)).warmed(&["step"]);
    let x = probe.step(ramp(MIB, 1, 0), "").one();
    x.shape().unwrap();
    probe.proxies[1].stall(Way::Up);
    let y = probe.on(1, "step").arg(&x).attr("plus", 1).one();
    drop(x);
    (0..3).for_each(|_| probe.run_another_call());
    probe.proxies[1].heal();
    assert!(y.fetch().unwrap() == ramp(MIB, 1, 1));
}

#[test]
fn seeded_uses_copies_and_drops_agree_with_a_plain_twin() {
    let probe = Probe::asynchronous(cluster(3)).warmed(&["step", "subtract"]);
    for (seed, bytes) in [(1, 16), (2, 80 << 10), (3, 16), (4, 300 << 10)] {
        let mut rng = fastrand::Rng::with_seed(seed);
        for proxy in &probe.proxies {
            proxy.delay(std::time::Duration::from_millis(rng.u64(..4)));
        }
        let mut live: Vec<(TensorHandle, i64, i64)> = Vec::new();
        for round in 0..120 {
            let device = rng.usize(..3);
            let mut pick = || live[rng.usize(..live.len())].clone();
            let made = match if live.len() < 2 { 0 } else { round % 4 } {
                0 => {
                    let x = probe.context.tensor_on(ramp(bytes, 1, round), &probe.device(device));
                    (x.unwrap(), 1, round)
                }
                1 => {
                    let (x, times, plus) = pick();
                    (probe.on(device, "step").arg(x).attr("plus", 5).one(), times, plus + 5)
                }
                2 => {
                    let (a, b) = (pick(), pick());
                    (probe.on(device, "subtract").arg(a.0).arg(b.0).one(), a.1 - b.1, a.2 - b.2)
                }
                _ => {
                    let (x, times, plus) = pick();
                    (x.copy_to(&probe.device(device)).unwrap(), times, plus)
                }
            };
            live.push(made);
            if live.len() > 6 {
                live.swap_remove(rng.usize(..live.len()));
            }
        }
        for (x, times, plus) in live {
            assert!(x.fetch().unwrap() == ramp(bytes, times, plus), "seed {seed}");
        }
        probe.context.sync().unwrap();
    }
}

#[test]
fn dropping_handles_from_before_a_restart_harms_none_from_after_it() {
    let mut probe = Probe::new(patient_cluster(1));
    let make = |probe: &Probe, first: i64| -> Vec<_> {
        (first..first + 20).map(|n| probe.step(ramp(1 << 17, 0, n), "").one()).collect()
    };
    let old = make(&probe, 0);
    probe.site.restart(0);
    eventually("it answers", || probe.step(int(1), "").outcome().is_ok());
    let new = make(&probe, 100);
    drop(old);
    for (handle, n) in new.iter().zip(100..) {
        assert!(probe.step(handle, "").outcome().unwrap() == ramp(1 << 17, 0, n));
    }
}
