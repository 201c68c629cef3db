//! Clients crash in a loop, and what they leave fills their tenants' quotas long before the leases
//! end. Their successors must get in all the same.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use tensorpen::write_tensors;
use tensorpen_tests::{Node, Proxy, Run, WorkerProcess, guest, scratch, tensorpen};

use super::Size;
use crate::{
    expect::{PATIENCE, eventually},
    jobs::ramp,
    stage::{FIRST, Settings, Stage, client},
};

/// Each is also the name of the tenant that fills it.
const QUOTAS: [(&str, &str); 4] =
    [("contexts", "4"), ("memory", "'64MiB'"), ("calls", "3"), ("instances", "3")];
const ABSENT: &str = "absent";
const UNBOUNDED: &str = "unbounded";

pub fn run(size: Size) {
    let folder = scratch();
    let (gates, crashes) = (folder.path(), size.pick(6, 60));
    write_tensors(gates.join("x.npy"), &[(String::new(), ramp(1 << 20, 1, 0).unwrap())]).unwrap();
    let common = format!("writable_dirs = ['{}']\nlimits.reconnect = '300ms'\n", gates.display());
    let tables = QUOTAS.map(|(name, most)| (name, format!("{common}quotas.{name} = {most}")));
    let mut tenants = vec![(ABSENT, &*common), (UNBOUNDED, &*common)];
    tenants.extend(tables.iter().map(|(name, lines)| (*name, &**lines)));
    let settings = Settings::new(&tenants);
    let stage = Stage::start(settings.worker().arg("--log=error"));
    let address = &stage.worker.address;

    let proxy = Proxy::to(address);
    let absent = client(ABSENT).workers([&proxy.address]).build().unwrap();
    let kept = absent.tensor_on(ramp(100_000, 1, 0).unwrap(), FIRST).unwrap();
    proxy.go_down();
    thread::scope(|scope| {
        for (name, _) in QUOTAS {
            let stage = &stage;
            scope.spawn(move || {
                let idle = stage.context(name);
                let kept = idle.tensor_on(ramp(100_000, 2, 0).unwrap(), FIRST).unwrap();
                crash_in_a_loop(address, name, &format!("`{name}`"), gates, crashes);
                assert!(kept.fetch().unwrap() == ramp(100_000, 2, 0).unwrap());
            });
        }
    });
    // Its own tenant never needed the room.
    proxy.heal();
    eventually("the absent client is back", || kept.fetch().is_ok());
    assert!(kept.fetch().unwrap() == ramp(100_000, 1, 0).unwrap());
    drop(stage);

    // Without a quota, it is the worker's own memory that fills.
    Command::new("mount").args(["-t", "tmpfs", "none", "/sys/fs/cgroup"]).succeeds();
    fs::write("/sys/fs/cgroup/memory.max", (128 << 20).to_string()).unwrap();
    let small =
        WorkerProcess::of(settings.worker().args(["--log=error", "--limit=compile_memory=2GiB"]));
    crash_in_a_loop(&small.address, UNBOUNDED, "`memory_budget`", gates, crashes);
}

/// Goes on until a client has been refused for `bound`, and a later one has got in.
fn crash_in_a_loop(address: &str, tenant: &str, bound: &str, gates: &Path, at_least: u32) {
    let (mut crashes, mut refusals, mut last_success) = (0, 0, Instant::now());
    loop {
        match crash(address, tenant, gates) {
            Ok(()) if crashes >= at_least && refusals > 0 => break,
            Ok(()) => (crashes, last_success) = (crashes + 1, Instant::now()),
            Err(said) => {
                assert!(said.contains(bound), "{said}");
                assert!(last_success.elapsed() < PATIENCE, "{tenant} is locked out: {said}");
                refusals += 1;
                thread::sleep(Duration::from_millis(100));
            }
        }
        assert!(crashes < 10 * at_least, "{bound} never fills");
    }
    println!("{bound}: {crashes} crashes, {refusals} refusals");
}

/// Kills a client once its call runs. If it ends before that, the error is what it said.
fn crash(address: &str, tenant: &str, gates: &Path) -> Result<(), String> {
    let (gate, reached) = (gates.join(tenant), gates.join(format!("{tenant}.reached")));
    fs::write(&gate, "").unwrap();
    let mut run = tensorpen();
    run.arg("run").arg(format!("{}:step", guest("guest-probe").display())).arg(gates.join("x.npy"));
    run.args(["--connect", address, "--attr", &format!("script=gate {}; sleep", gate.display())]);
    run.env("TENSORPEN_TOKEN", Node::token(tenant)).stdin(Stdio::null()).stderr(Stdio::piped());
    let mut client = run.spawn().unwrap();
    eventually("the call runs or fails", || {
        reached.exists() || client.try_wait().unwrap().is_some()
    });
    client.kill().unwrap();
    let said = client.wait_with_output().unwrap().stderr;
    fs::remove_file(reached).map_err(|_| String::from_utf8_lossy(&said).into_owned())
}
