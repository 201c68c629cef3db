//! Deadlines and cancellation, for work that is queued or running on a worker.

use std::time::{Duration, Instant};

use tensorpen::{Call, ErrorKind, Outputs};
use tensorpen_tests::{Setup, Way};

use crate::{
    cluster, patient_cluster,
    support::{BRIEF, Fails, Probe, Yields, int},
};

/// With one sandbox, a later call shows that the earlier one has really ended.
fn one_at_a_time(setup: Setup) -> Probe {
    Probe::asynchronous(setup.flag("--limit", "concurrent_calls=1")).warmed(&["step"])
}

/// Starts the call, and has it stopped in this way once `meanwhile` has returned.
fn stopped(call: Call, kind: ErrorKind, meanwhile: impl FnOnce()) -> Outputs {
    let is_timed = kind == ErrorKind::DeadlineExceeded;
    let outputs = if is_timed { call.timeout(BRIEF) } else { call }.start().unwrap();
    if !is_timed {
        meanwhile();
        outputs.cancel();
    }
    outputs.wait().fails(kind, &[]);
    outputs
}

const WAYS: [ErrorKind; 2] = [ErrorKind::Cancelled, ErrorKind::DeadlineExceeded];

#[test]
fn a_running_call_is_stopped() {
    let probe = one_at_a_time(cluster(1));
    for (kind, script) in WAYS.into_iter().flat_map(|kind| [(kind, "spin"), (kind, "sleep")]) {
        let gate = probe.gates.add();
        gate.open();
        let call = probe.step(int(1), &format!("{}; {script}", gate.script()));
        stopped(call, kind, || gate.wait_until_reached());
        probe.run_another_call();
    }
}

#[test]
fn a_queued_call_never_starts() {
    let probe = one_at_a_time(cluster(1));
    for kind in WAYS {
        let ((gate, held), never) = (probe.held(1), probe.gates.add());
        // One waits for the sandbox, and one for its argument.
        for x in [probe.tensor(int(2)), held.one()] {
            let call = probe.step(x, &never.script());
            let outputs = stopped(call, kind, || assert_eq!(probe.variable(int(0)).int(), 0));
            probe.step(outputs.one(), "").fails(kind, &[]);
        }
        gate.open();
        assert_eq!(held.int(), 1);
        probe.run_another_call();
        assert!(!never.is_reached());
    }
}

#[test]
fn a_stop_follows_a_call_to_other_workers() {
    let probe = one_at_a_time(cluster(2)).warmed(&["relay"]);
    for kind in WAYS {
        let gate = probe.gates.add();
        let relay = probe.begin("relay").arg(int(1)).attr("device", probe.device(1));
        stopped(relay.attr("inner", gate.script()), kind, || gate.wait_until_reached());
        // It is nested as deeply, so it needs the same sandbox.
        assert_eq!(probe.begin("relay").arg(int(2)).attr("device", probe.device(1)).int(), 2);
    }
}

#[test]
fn a_call_that_waits_for_another_workers_result_is_stopped_alone() {
    let probe = Probe::asynchronous(cluster(2)).warmed(&["step"]);
    let (gate, held) = probe.held(5);
    let patient = probe.on(1, "step").arg(held.one()).one();
    for kind in WAYS {
        stopped(probe.on(1, "step").arg(held.one()), kind, || probe.run_another_call());
    }
    gate.open();
    assert_eq!(patient.int(), 5);
}

#[test]
fn a_stopped_call_writes_nothing() {
    let probe = Probe::asynchronous(cluster(2)).warmed(&["bump"]);
    let variable = probe.variable(int(0));
    for (kind, device) in WAYS.into_iter().flat_map(|kind| [(kind, 0), (kind, 1)]) {
        let gate = probe.gates.add();
        let bump = probe.on(device, "bump").arg(&variable).arg(int(1));
        stopped(bump.attr("script", gate.script()), kind, || gate.wait_until_reached());
        assert_eq!(variable.int(), 0);
    }
}

#[test]
fn a_silent_worker_does_not_prolong_a_deadline_or_a_cancellation() {
    let probe = one_at_a_time(patient_cluster(1));
    for kind in WAYS {
        probe.proxies[0].stall(Way::Down);
        let start = Instant::now();
        stopped(probe.step(int(1), "spin"), kind, || ());
        assert!(start.elapsed() < Duration::from_secs(5), "{kind}: {:?}", start.elapsed());
        probe.proxies[0].heal();
        probe.run_another_call();
    }
}

#[test]
fn a_cancellation_during_a_break_arrives_after_it() {
    let probe = one_at_a_time(patient_cluster(1));
    let (_gate, held) = probe.held(1);
    probe.proxies[0].go_down();
    held.cancel();
    probe.proxies[0].heal();
    held.wait().fails(ErrorKind::Cancelled, &[]);
    probe.run_another_call();
}
