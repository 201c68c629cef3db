//! Workers that join and leave a live context.

use tensorpen::{Cluster, Context, ErrorKind};
use tensorpen_tests::{Proxy, WorkerProcess, cache_dir};

use crate::{
    MIB, cluster, ramp,
    support::{Fails, Probe, Yields, each, eventually, int, strings},
};

const NEW: &str = "/job:extra/task:3";
const NEW_DEVICE: &str = "/job:extra/replica:0/task:3/device:CPU:0";

fn devices(context: &Context) -> Vec<String> {
    context.devices().iter().map(ToString::to_string).collect()
}

fn seen_by_guests(probe: &Probe) -> Vec<String> {
    each(probe.begin("list_devices"), |name| name.text())
}

#[test]
fn a_cluster_in_code_names_its_jobs() {
    let workers = [(); 2].map(|()| WorkerProcess::start(&[]));
    let cluster = Cluster::new().job("worker", [&workers[0].address]).unwrap();
    let cluster = cluster.job("ps", [format!("http://{}", workers[1].address)]).unwrap();
    let context = Context::builder().cache_dir(cache_dir()).cluster(&cluster).build().unwrap();
    let x = context.tensor_on(ramp(MIB, 1, 0), "/job:ps").unwrap();
    assert_eq!(x.device().to_string(), "/job:ps/replica:0/task:0/device:CPU:0");
    assert!(x.copy_to("/job:worker").unwrap().fetch().unwrap() == ramp(MIB, 1, 0));
}

#[test]
fn a_worker_that_joins_serves_the_client_and_its_peers() {
    let probe = Probe::new(cluster(1));
    let (x, counter) = (probe.tensor(ramp(MIB, 1, 0)), probe.variable(int(0)));
    let (before, worker) = (seen_by_guests(&probe), probe.workers[0].another());
    probe.context.join(NEW, &worker.address).unwrap();
    assert_eq!(devices(&probe.context).last().unwrap(), NEW_DEVICE);
    assert_eq!(seen_by_guests(&probe).len(), before.len() + 1);

    let there = probe.function("step").call().device(NEW).arg(&x).attr("plus", 1).one();
    assert!(probe.step(there, "").outcome().unwrap() == ramp(MIB, 1, 1));
    probe.function("bump").call().device(NEW).arg(&counter).arg(int(4)).run().unwrap();
    assert_eq!(counter.int(), 4);
    let visit = probe.begin("visit").attr("devices", strings([NEW]));
    assert_eq!(each(visit, |name| name.text()), [NEW_DEVICE]);
}

#[test]
fn a_context_without_workers_can_get_some() {
    let worker = WorkerProcess::start(&[]);
    let context = Context::builder().cache_dir(cache_dir()).build().unwrap();
    context.join(NEW, &worker.address).unwrap();
    assert_eq!(context.op("Neg").unwrap().call().device(NEW).arg(int(2)).int(), -2);
}

#[test]
fn a_worker_that_leaves_takes_only_its_own_with_it() {
    let probe = Probe::new(cluster(2));
    let (stays, goes, size) = (probe.device(0), probe.device(1), 48 * MIB);
    let before = probe.workers[1].resident_bytes();
    let lost = probe.context.tensor_on(ramp(size, 1, 0), &goes).unwrap();
    let copied = probe.context.tensor_on(ramp(MIB, 1, 0), &goes).unwrap().copy_to(&stays).unwrap();
    let gate = probe.gates.add();
    let running = probe.on(1, "step").arg(int(1)).attr("script", gate.script()).start().unwrap();
    gate.wait_until_reached();

    probe.context.leave("/job:worker/task:1").unwrap();
    assert!(!devices(&probe.context).contains(&goes) && !seen_by_guests(&probe).contains(&goes));
    for error in [running.wait().unwrap_err(), lost.fetch().unwrap_err()] {
        assert!(error.to_string().contains("task:1"), "{error}");
    }
    let call = probe.function("step").call().device(&goes).arg(int(1));
    call.fails(ErrorKind::InvalidArgument, &[&stays]);
    assert!(copied.fetch().unwrap() == ramp(MIB, 1, 0));
    eventually("it frees the context", || {
        probe.workers[1].resident_bytes() < before + size * 3 / 4
    });
}

#[test]
fn a_task_can_be_given_to_another_worker() {
    let probe = Probe::new(cluster(2));
    let (task, x) = ("/job:worker/task:1", probe.tensor(ramp(MIB, 1, 0)));
    let relay = || probe.begin("relay").arg(&x).attr("device", task).outcome().unwrap();
    let direct = || probe.function("step").call().device(task).arg(&x).one();
    let (old, _) = (direct(), relay());
    probe.context.leave(task).unwrap();
    probe.proxies[1].go_down();
    let worker = probe.workers[0].another();
    probe.context.join(task, &worker.address).unwrap();
    // The mirror of `x` went with the first worker.
    assert!(direct().fetch().unwrap() == ramp(MIB, 1, 0) && relay() == ramp(MIB, 1, 0));
    assert!(old.fetch().is_err());
}

#[test]
fn a_dead_worker_hinders_no_change() {
    let probe = Probe::new(cluster(2).limit("reconnect", "200ms"));
    probe.proxies[1].go_down();
    let worker = probe.workers[0].another();
    probe.context.join(NEW, &worker.address).unwrap();
    probe.context.leave("/job:worker/task:1").unwrap();
    assert_eq!(probe.begin("relay").arg(int(3)).attr("device", NEW).int(), 3);
}

#[test]
fn a_wrong_change_is_refused_and_changes_nothing() {
    let probe = Probe::new(cluster(1).limit("reconnect", "200ms"));
    let (context, address) = (&probe.context, &probe.workers[0].address);
    let before = devices(context);
    for task in ["/job:worker/task:0", "/job:localhost/task:0", "/job:worker", "", "worker"] {
        context.join(task, address).fails(ErrorKind::InvalidArgument, &[]);
    }
    context.join(NEW, "127.0.0.1").fails(ErrorKind::InvalidArgument, &["host:port"]);
    let closed = Proxy::to(address);
    closed.go_down();
    context.join(NEW, &closed.address).fails(ErrorKind::Unreachable, &[&closed.address]);
    for task in [NEW, "/job:localhost/task:0", ""] {
        assert!(context.leave(task).is_err(), "{task}");
    }
    assert_eq!(devices(context), before);
    probe.run_another_call();
}
