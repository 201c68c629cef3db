//! Each call runs exactly once, however its connections break.

use tensorpen::Outputs;
use tensorpen_tests::Way;

use crate::{
    MIB, patient_cluster, ramp,
    support::{Probe, Yields, eventually, int},
};

fn cuts(probe: &Probe) -> u64 {
    probe.proxies.iter().map(|proxy| proxy.traffic().cuts).sum()
}

#[test]
fn a_call_whose_reply_is_lost_does_not_run_again() {
    let probe = Probe::asynchronous(patient_cluster(1)).warmed(&["append", "step"]);
    let (variable, gate, proxy) = (probe.variable(int(0)), probe.gates.add(), &probe.proxies[0]);
    proxy.stall(Way::Down);
    let before = probe.begin("append").arg(&variable).attr("digit", 7).one();
    let _after = probe.step(&before, &gate.script()).one();
    gate.wait_until_reached();
    proxy.cut();
    proxy.heal();
    gate.open();
    assert_eq!((before.int(), variable.int()), (0, 7));
}

#[test]
fn a_call_that_is_lost_on_its_way_is_sent_again() {
    let probe = Probe::asynchronous(patient_cluster(1)).warmed(&["append"]);
    let (variable, proxy) = (probe.variable(int(0)), &probe.proxies[0]);
    proxy.cut_after(Way::Up, 20);
    for digit in 1..=3 {
        probe.begin("append").arg(&variable).attr("digit", digit).run().unwrap();
    }
    assert_eq!((variable.int(), cuts(&probe)), (123, 1));
}

#[test]
fn a_running_call_goes_on_while_its_client_is_away() {
    let probe = Probe::asynchronous(patient_cluster(1));
    let (first, second) = (probe.gates.add(), probe.gates.add());
    let outputs = probe.step(int(4), &format!("{}; {}", first.script(), second.script())).one();
    first.wait_until_reached();
    probe.proxies[0].go_down();
    first.open();
    second.wait_until_reached();
    second.open();
    probe.proxies[0].heal();
    assert_eq!(outputs.int(), 4);
}

#[test]
fn calls_run_once_and_in_order_under_seeded_cuts() {
    let probe = Probe::asynchronous(patient_cluster(1)).warmed(&["append", "bump"]);
    for seed in 0..3 {
        let (spelled, counter) = (probe.variable(int(0)), probe.variable(int(0)));
        let (mut rng, mut twin, mut reads) = (fastrand::Rng::with_seed(seed), 0i64, Vec::new());
        probe.proxies[0].take_traffic();
        probe.proxies[0].misbehave(seed, 2500);
        for _ in 0..150 {
            let digit = rng.i64(1..10);
            let read = probe.begin("append").arg(&spelled).attr("digit", digit).one();
            probe.begin("bump").arg(&counter).arg(int(1)).run().unwrap();
            if rng.u8(..8) == 0 {
                assert_eq!(read.int(), twin, "seed {seed}");
            }
            reads.push((read, twin));
            twin = twin.wrapping_mul(10).wrapping_add(digit);
        }
        probe.context.sync().unwrap();
        assert_eq!((spelled.int(), counter.int()), (twin, 150), "seed {seed}");
        reads.iter().for_each(|(read, twin)| assert_eq!(read.int(), *twin, "seed {seed}"));
        assert!(cuts(&probe) >= 3, "seed {seed}");
        probe.proxies[0].heal();
    }
}

#[test]
fn calls_and_writes_between_workers_happen_once_under_seeded_cuts() {
    let probe = Probe::asynchronous(patient_cluster(3)).warmed(&["bump", "bump_from"]);
    for seed in 0..2 {
        // The first worker calls the others, and each of those writes to the second's variable.
        let counter = probe.context.variable_on(int(0), &probe.device(1)).unwrap();
        let call = || probe.begin("bump_from").arg(&counter).arg(int(1));
        let call = || call().attr("devices", probe.devices([1, 2, 2, 0])).start().unwrap();
        call().wait().unwrap();
        for (proxy, index) in probe.proxies.iter().zip(0..) {
            proxy.take_traffic();
            proxy.misbehave(10 * seed + index, 1200);
        }
        for _ in 0..6 {
            let calls: Vec<Outputs> = (0..4).map(|_| call()).collect();
            calls.iter().for_each(|call| call.wait().unwrap());
        }
        assert_eq!(counter.int(), 25 * 1004, "seed {seed}");
        assert!(probe.proxies[1].traffic().cuts >= 2 && probe.proxies[2].traffic().cuts >= 2);
        probe.proxies.iter().for_each(|proxy| proxy.heal());
    }
}

#[test]
fn a_variable_of_the_client_is_written_once_under_seeded_cuts() {
    let probe = Probe::new(patient_cluster(1)).warmed(&["bump"]);
    let counter = probe.context.variable(int(0)).unwrap();
    probe.proxies[0].misbehave(5, 2000);
    for by in 1..=60 {
        probe.begin("bump").arg(&counter).arg(int(by)).run().unwrap();
    }
    assert_eq!(counter.int(), (1..=60).sum::<i64>());
    assert!(cuts(&probe) >= 3);
}

#[test]
fn modules_and_large_tensors_arrive_whole_under_seeded_cuts() {
    let probe = Probe::asynchronous(patient_cluster(2));
    for (proxy, seed) in probe.proxies.iter().zip(20..) {
        proxy.misbehave(seed, 2 * MIB);
    }
    for round in 0..12 {
        let subtract = probe.function("subtract").bind("b", ramp(MIB, 1, round)).unwrap();
        let here = probe.call(&subtract).arg(ramp(MIB, 3, 0)).one();
        let there = subtract.call().device(&probe.device(1)).arg(here).one();
        assert!(there.fetch().unwrap() == ramp(MIB, 1, -2 * round));
    }
    assert!(cuts(&probe) >= 6);
}

#[test]
fn a_drop_during_a_break_still_frees() {
    let probe = Probe::new(patient_cluster(1)).warmed(&["step"]);
    let (worker, size) = (&probe.workers[0], 48 * MIB);
    let before = worker.resident_bytes();
    let x = probe.tensor(ramp(size, 1, 0));
    assert!(worker.resident_bytes() > before + size / 2);
    probe.proxies[0].go_down();
    drop(x);
    probe.proxies[0].heal();
    probe.run_another_call();
    eventually("the tensor is freed", || worker.resident_bytes() < before + size / 2);
}
