//! A context lives for as long as its client renews it.

use std::{fs, process::Stdio, thread, time::Duration};

use tensorpen::{Context, ErrorKind, write_tensors};
use tensorpen_tests::{Place, WorkerProcess, guest, scratch, tensorpen};

use crate::{
    MIB, cluster, patient_cluster, ramp,
    support::{Fails, Probe, Yields, eventually, int},
};

const LARGE: u64 = 48 * MIB;

#[test]
fn an_idle_client_keeps_its_context() {
    let probe = Probe::new(cluster(1).flag("--limit", "lease=2s"));
    let x = probe.tensor(ramp(MIB, 1, 0));
    thread::sleep(Duration::from_secs(5));
    assert!(probe.step(x, "").outcome().unwrap() == ramp(MIB, 1, 0));
}

#[test]
fn a_client_that_was_away_too_long_has_lost_its_handles_and_can_go_on() {
    let probe = Probe::new(patient_cluster(2).limit("lease", "2s")).warmed(&["step"]);
    let (worker, kept) = (&probe.workers[0], probe.on(1, "step").arg(ramp(MIB, 1, 0)).one());
    let before = worker.resident_bytes();
    let (x, variable) = (probe.tensor(ramp(LARGE, 1, 0)), probe.variable(int(1)));
    let (_gate, running) = probe.held(1);
    assert!(worker.resident_bytes() > before + LARGE / 2);
    probe.proxies[0].go_down();
    eventually("the lease ends", || worker.resident_bytes() < before + LARGE / 2);
    probe.proxies[0].heal();

    let facts = ["lease"];
    running.wait().fails(ErrorKind::ContextExpired, &facts);
    x.fetch().fails(ErrorKind::ContextExpired, &facts);
    probe.step(&x, "").fails(ErrorKind::ContextExpired, &facts);
    probe.on(1, "step").arg(&x).fails(ErrorKind::ContextExpired, &facts);
    (&variable).outcome().fails(ErrorKind::ContextExpired, &facts);
    assert!(probe.step(&kept, "").outcome().unwrap() == ramp(MIB, 1, 0));
    assert_eq!(probe.on(1, "relay").arg(int(2)).attr("device", probe.device(0)).int(), 2);
}

#[test]
fn a_killed_clients_tensors_end_with_its_lease() {
    let folder = scratch();
    let setup = Place::Worker.setup().dir(folder.path(), true);
    let probe = Probe::new(setup).warmed(&["step"]);
    let worker = &probe.workers[0];
    let held = || Context::builder().worker_status(&worker.address).unwrap().tenants.remove(0).held;
    let (before, idle) = (worker.resident_bytes(), held());
    write_tensors(folder.path().join("x.npy"), &[(String::new(), ramp(LARGE, 1, 0))]).unwrap();
    let gate = folder.path().join("gate");
    let mut run = tensorpen();
    run.arg("run").arg(format!("{}:step", guest("guest-probe").display())).current_dir(&folder);
    run.args(["x.npy", "--connect", &worker.address, "--limit", "lease=2s", "--attr"]);
    let mut client =
        run.arg(format!("script=gate {}", gate.display())).stdin(Stdio::null()).spawn().unwrap();
    eventually("the call runs", || fs::exists(gate.with_extension("reached")).unwrap());
    assert!(worker.resident_bytes() > before + LARGE / 2);
    client.kill().unwrap();
    client.wait().unwrap();
    eventually("the lease ends", || worker.resident_bytes() < before + LARGE / 2);
    eventually("all is freed", || {
        let now = held();
        ["contexts", "calls", "instances"].iter().all(|&name| now[name] == idle[name])
            && now["memory"] < idle["memory"] + MIB
    });
}

#[test]
fn a_killed_clients_context_gives_way_and_its_peer_does_not_make_it_again() {
    let folder = scratch();
    let start = |quota: &str| {
        let writable = format!("--writable-dir={}", folder.path().display());
        WorkerProcess::start(&[quota, "--limit=reconnect=200ms", &writable].map(String::from))
    };
    let (tight, roomy) = (start("--quota=contexts=1"), start("--quota=contexts=9"));
    let gate = folder.path().join("gate");
    let mut run = tensorpen();
    run.arg("run").arg(format!("{}:relay", guest("guest-probe").display())).arg("1");
    run.args(["--connect", &format!("{},{}", roomy.address, tight.address)]);
    run.args(["--attr", "device=/job:worker/task:1", "--attr"]);
    let mut client =
        run.arg(format!("script=gate {}", gate.display())).stdin(Stdio::null()).spawn().unwrap();
    eventually("the call runs", || fs::exists(gate.with_extension("reached")).unwrap());
    client.kill().unwrap();
    client.wait().unwrap();

    let connect = || Context::builder().workers([&tight.address]).build();
    eventually("a successor gets in", || connect().is_ok());
    // Longer than a peer pauses between attempts.
    thread::sleep(Duration::from_millis(1500));
    connect().unwrap();
}

#[test]
fn a_context_that_is_dropped_frees_its_workers_at_once() {
    let site = cluster(2).start();
    let resident = || site.workers.iter().map(|worker| worker.resident_bytes()).sum::<u64>();
    let (before, other) = (resident(), site.neighbour());
    let x = other.tensor(ramp(LARGE, 1, 0));
    let copy = x.copy_to(&other.device(1)).unwrap();
    assert!(resident() > before + LARGE * 3 / 2);
    drop(other);
    eventually("both are freed", || resident() < before + LARGE / 2);
    copy.fetch().fails(ErrorKind::Closed, &[]);
}
