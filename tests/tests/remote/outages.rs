//! Workers that are absent, killed, frozen or restarted.

use std::time::{Duration, Instant};

use tensorpen::{Context, ErrorKind, Worker, WorkerConfig};
use tensorpen_tests::{Place, Proxy, WorkerProcess, cache_dir, signal};

use crate::{
    MIB, cluster, patient_cluster, ramp,
    support::{Fails, Probe, Yields, eventually, int},
};

/// Brings the first of two workers down, and checks that only what depends on it fails.
fn only_its_work_fails(probe: &mut Probe, within: Duration, down: impl FnOnce(&mut Probe)) {
    let address = probe.proxies.first().map_or(&probe.workers[0].address, |p| &p.address).clone();
    let (x, variable) = (probe.tensor(ramp(MIB, 1, 0)), probe.variable(int(0)));
    let ((_gate, running), gate, nested) = (probe.held(1), probe.gates.add(), probe.gates.add());
    let other = |name| probe.on(1, name);
    let dependent = other("step").arg(running.one()).start().unwrap();
    let independent = other("step").arg(int(2)).attr("script", gate.script()).start().unwrap();
    let caller = other("relay").arg(int(3)).attr("device", probe.device(0));
    let caller = caller.attr("inner", nested.script()).start().unwrap();
    nested.wait_until_reached();

    down(probe);
    let start = Instant::now();
    let reader = probe.on(1, "step").arg(&x).start().unwrap();
    let writer = probe.on(1, "bump").arg(&variable).arg(int(1)).start().unwrap();
    x.fetch().fails(ErrorKind::Unreachable, &[&address]);
    for outputs in [running, dependent, caller, reader, writer] {
        outputs.wait().fails(ErrorKind::Unreachable, &[&address]);
    }
    assert!(start.elapsed() < within, "{:?}", start.elapsed());
    gate.open();
    assert_eq!(independent.int(), 2);
}

#[test]
fn a_killed_worker_fails_only_what_depends_on_it() {
    let mut probe = Probe::asynchronous(Place::Cluster.setup().devices(2));
    only_its_work_fails(&mut probe, Duration::from_secs(15), |probe| {
        probe.site.workers[0].child.kill().unwrap();
    });
}

#[test]
fn so_does_a_frozen_one_and_it_serves_again_when_it_thaws() {
    let mut probe = Probe::asynchronous(Place::Cluster.setup().devices(2).limit("reconnect", "1s"));
    let kept = probe.step(ramp(MIB, 1, 0), "").one();
    kept.shape().unwrap();
    only_its_work_fails(&mut probe, Duration::from_secs(30), |probe| {
        signal(&probe.workers[0].child, "STOP");
    });
    signal(&probe.workers[0].child, "CONT");
    eventually("it answers", || probe.step(int(1), "").outcome().is_ok());
    assert!(probe.step(kept, "").outcome().unwrap() == ramp(MIB, 1, 0));
}

#[test]
fn handles_outlast_a_time_in_which_their_worker_is_unreachable() {
    let probe = Probe::new(cluster(1).limit("reconnect", "300ms"));
    let (x, variable) = (probe.step(ramp(MIB, 1, 0), "").one(), probe.variable(int(5)));
    probe.proxies[0].go_down();
    probe.step(&x, "").fails(ErrorKind::Unreachable, &["task:0"]);
    variable.add(int(1)).fails(ErrorKind::Unreachable, &[]);
    probe.proxies[0].heal();
    eventually("it answers", || probe.step(int(1), "").outcome().is_ok());
    assert!(probe.step(&x, "").outcome().unwrap() == ramp(MIB, 1, 0));
    assert_eq!(variable.int(), 5, "a write that was refused came through later");
}

#[test]
fn a_restart_loses_what_the_worker_held_and_nothing_else() {
    let mut probe = Probe::new(patient_cluster(2));
    let table = probe.function("look_up").bind("rows", ramp(MIB, 2, 0)).unwrap();
    let local = probe.context.tensor(ramp(MIB, 1, 0)).unwrap();
    let elsewhere = probe.on(1, "step").arg(&local).one();
    let relay = |probe: &Probe| probe.on(1, "relay").arg(int(3)).attr("device", probe.device(0));
    let works = |probe: &Probe| {
        assert_eq!(probe.call(&table).attr("row", 4).ints(), [8, 1]);
        // Both have a mirror on the worker.
        let zeros = probe.begin("subtract").arg(&local).arg(&elsewhere).outcome().unwrap();
        assert!(zeros == ramp(MIB, 0, 0));
        assert_eq!(relay(probe).int(), 3);
    };
    for _ in 0..2 {
        works(&probe);
        let (x, variable) = (probe.step(&local, "").one(), probe.variable(int(1)));
        let (_gate, running) = probe.held(1);
        probe.site.restart(0);

        let facts = ["restarted"];
        running.wait().fails(ErrorKind::WorkerRestarted, &facts);
        x.fetch().fails(ErrorKind::WorkerRestarted, &facts);
        (&variable).outcome().fails(ErrorKind::WorkerRestarted, &facts);
        for device in 0..2 {
            probe.on(device, "step").arg(&x).fails(ErrorKind::WorkerRestarted, &facts);
            probe.on(device, "peek").arg(&variable).fails(ErrorKind::WorkerRestarted, &facts);
        }
    }
    works(&probe);
}

#[test]
fn the_first_call_after_an_unnoticed_restart_fails_at_most_once() {
    let mut probe = Probe::new(patient_cluster(2));
    for nested in [false, true] {
        let call = |probe: &Probe| match nested {
            true => probe.on(1, "relay").arg(int(3)).attr("device", probe.device(0)).outcome(),
            false => probe.step(int(3), "").outcome(),
        };
        call(&probe).unwrap();
        probe.site.restart(0);
        if let Err(error) = call(&probe) {
            assert_eq!(error.kind(), ErrorKind::WorkerRestarted, "{error}");
        }
        assert_eq!(call(&probe).unwrap(), int(3));
    }
}

#[test]
fn a_worker_can_come_back_on_its_address_after_a_long_time() {
    // No other test binds this loopback address, so the port stays free.
    let worker = WorkerProcess::start_at("127.0.0.4:0", &[]);
    let (address, mut limits) = (worker.address.clone(), tensorpen::Limits::default());
    limits.set("reconnect", "300ms").unwrap();
    let context = Context::builder().limits(limits).workers([&address]).build().unwrap();
    let store = || context.tensor_on(ramp(MIB, 1, 0), "/job:worker");
    let old = store().unwrap();
    drop(worker);
    store().fails(ErrorKind::Unreachable, &[&address]);
    let _again = WorkerProcess::start_at(&address, &[]);
    eventually("it serves", || store().is_ok());
    old.fetch().fails(ErrorKind::WorkerRestarted, &[]);
}

#[test]
fn a_context_closes_soon_though_its_worker_is_frozen() {
    let site = Place::Worker.site();
    let other = site.neighbour();
    let _x = other.tensor(int(1));
    signal(&site.workers[0].child, "STOP");
    let start = Instant::now();
    drop(other);
    assert!(start.elapsed() < Duration::from_secs(5), "{:?}", start.elapsed());
}

#[test]
fn an_address_without_a_worker_is_named() {
    let connect = |address: &str| Context::builder().workers([address]).build();
    for malformed in ["", "127.0.0.1", "127.0.0.1:port", "127.0.0.1:1/path"] {
        connect(malformed).fails(ErrorKind::InvalidArgument, &[]);
    }
    let closed = Proxy::to("");
    closed.go_down();
    connect(&closed.address).fails(ErrorKind::Unreachable, &[&closed.address]);
}

#[test]
fn an_embedded_worker_serves_until_it_is_dropped() {
    let config = WorkerConfig::new(Context::builder().cache_dir(cache_dir()));
    let worker = Worker::start(&config.listen("127.0.0.5:0")).unwrap();
    let address = format!("http://{}", worker.address());
    let context = Context::builder().workers([address]).build().unwrap();
    let negate = || context.op("Neg").unwrap().call().device("/job:worker").arg(int(2));
    assert_eq!(negate().int(), -2);
    drop(worker);
    let kind = negate().outcome().unwrap_err().kind();
    assert!(matches!(kind, ErrorKind::Unreachable | ErrorKind::ContextExpired), "{kind}");
}
