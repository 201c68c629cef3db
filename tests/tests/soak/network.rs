//! Workers in network namespaces of their own, on a bridge that loses packets.
//!
//! Packets are dropped as they arrive, by a filter that draws a random number. Unlike netem, which
//! many kernels lack, that also keeps the sender from being told.

use std::{
    fs,
    process::{self, Child, Command},
    thread,
    time::Duration,
};

use fastrand::Rng;
use tensorpen_tests::{Run, WorkerProcess};

use crate::{
    expect::eventually,
    faults::{Fleet, WORKERS, kill},
    stage::Settings,
};

const PORT: u16 = 7070;
const USUAL_LOSS: f64 = 0.01;
const HEAVY_LOSS: f64 = 0.2;
/// Some end before a ping is missed, and some outlast the lease.
const PARTITION_SECONDS: [u64; 3] = [2, 14, 25];

pub struct Bridged<'a> {
    workers: Vec<WorkerProcess>,
    /// Each keeps a worker's namespace, whose `eth0` leads to the bridge's `portN`.
    hosts: Vec<Child>,
    settings: &'a Settings,
    dropped: u64,
    partitions: usize,
}

/// Runs a command, whose words spaces separate, in the network namespace of a process.
fn run(process: u32, command: &str) -> String {
    inside(process).args(command.split(' ')).succeeds().stdout
}

fn inside(process: u32) -> Command {
    let mut command = Command::new("nsenter");
    command.args(["--net", "--target", &process.to_string()]);
    command
}

fn here(command: &str) -> String {
    run(process::id(), command)
}

fn address(index: usize) -> String {
    format!("10.9.0.{}:{PORT}", 10 + index)
}

fn new_host() -> Child {
    let host = Command::new("unshare").args(["--net", "sleep", "infinity"]).spawn().unwrap();
    let name = || fs::read_to_string(format!("/proc/{}/comm", host.id())).unwrap();
    eventually("the namespace is made", || name() == "sleep\n");
    host
}

/// One segment to a packet, or the kernel would pass 64 KiB as one.
fn connect(near: &str, host: u32, far: &str, far_address: &str) {
    let single = "gso_max_segs 1";
    here(&format!("ip link add {near} {single} type veth peer name {far} {single} netns {host}"));
    here(&format!("ip link set {near} up"));
    run(host, &format!("ip address add {far_address}/24 dev {far}"));
    run(host, &format!("ip link set {far} up"));
}

impl<'a> Bridged<'a> {
    pub fn start(settings: &'a Settings) -> Self {
        let interfaces = here("ip -brief link");
        assert_eq!(interfaces.lines().count(), 1, "this network is not new: {interfaces}");
        here("ip link add hub type bridge");
        here("ip address add 10.9.0.1/24 dev hub");
        here("ip link set hub up");
        let hosts: Vec<_> = (0..WORKERS).map(|_| new_host()).collect();
        for (index, host) in hosts.iter().map(Child::id).enumerate() {
            connect(&format!("port{index}"), host, "eth0", &format!("10.9.0.{}", 10 + index));
            here(&format!("ip link set port{index} master hub"));
            here(&format!("tc qdisc add dev port{index} clsact"));
            run(host, "tc qdisc add dev eth0 clsact");
            run(host, "ip link set lo up");
        }
        connect("calm", hosts[0].id(), "calm", "10.9.1.10");
        here("ip address add 10.9.1.1/24 dev calm");
        let mut fleet = Self { workers: Vec::new(), hosts, settings, dropped: 0, partitions: 0 };
        fleet.workers = (0..WORKERS).map(|index| fleet.start_worker(index)).collect();
        fleet
    }

    fn start_worker(&self, index: usize) -> WorkerProcess {
        let worker = self.settings.worker_at(&format!("0.0.0.0:{PORT}"));
        let mut command = inside(self.hosts[index].id());
        command.arg(worker.get_program()).args(worker.get_args());
        command.args(["--insecure", "--log=error", "--peer", &self.addresses().join(",")]);
        for (name, value) in worker.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let mut worker = WorkerProcess::of(&mut command);
        worker.address = address(index);
        worker
    }

    /// The interfaces where packets from a worker arrive, and those to it.
    fn ends(&self, index: usize) -> [(u32, String); 2] {
        [(process::id(), format!("port{index}")), (self.hosts[index].id(), "eth0".to_owned())]
    }

    /// Sets the share of the packets from a worker, and of those to it, that are lost.
    fn lose(&self, index: usize, shares: [f64; 2]) {
        for ((process, device), share) in self.ends(index).into_iter().zip(shares) {
            // In classic BPF: load a random number, skip one if it is over the bound, drop, pass.
            let bound = (share * f64::from(u32::MAX)) as u32;
            let program = format!("4,32 0 0 4294963256,37 1 0 {bound},6 0 0 2,6 0 0 0");
            let filter =
                format!("tc filter replace dev {device} ingress pref 1 handle 1 bpf da bytecode");
            inside(process).args(filter.split(' ')).arg(program).succeeds();
        }
    }

    /// Isolated ports reach the bridge's own address, where the tenants are, but not each other.
    fn isolate_workers(&self, setting: &str) {
        for index in 0..WORKERS {
            here(&format!("ip link set port{index} type bridge_slave isolated {setting}"));
        }
    }

    fn wait_out_partition(&mut self) {
        thread::sleep(Duration::from_secs(
            PARTITION_SECONDS[self.partitions % PARTITION_SECONDS.len()],
        ));
        self.partitions += 1;
    }
}

impl Fleet for Bridged<'_> {
    const FAULTS: &'static [&'static str] = &[
        "heavy loss",
        "partition",
        "partition between workers",
        "kill",
        "one-way partition",
        "partition",
    ];

    fn workers(&self) -> &[WorkerProcess] {
        &self.workers
    }

    fn addresses(&self) -> Vec<String> {
        (0..WORKERS).map(address).collect()
    }

    fn calm_address(&self) -> String {
        format!("10.9.1.10:{PORT}")
    }

    fn suffer(&mut self, fault: &str, random: &mut Rng) {
        (0..WORKERS).for_each(|index| self.lose(index, [USUAL_LOSS; 2]));
        let index = random.usize(..WORKERS);
        match fault {
            "heavy loss" => {
                self.lose(index, [HEAVY_LOSS; 2]);
                thread::sleep(Duration::from_secs(5));
            }
            "partition" => {
                self.lose(index, [1.0; 2]);
                self.wait_out_partition();
            }
            "one-way partition" => {
                self.lose(index, if random.bool() { [1.0, 0.0] } else { [0.0, 1.0] });
                self.wait_out_partition();
            }
            "partition between workers" => {
                self.isolate_workers("on");
                self.wait_out_partition();
                self.isolate_workers("off");
            }
            "kill" => {
                let victim = random.usize(1..WORKERS);
                kill(&mut self.workers[victim]);
                self.workers[victim] = self.start_worker(victim);
            }
            _ => unreachable!("{fault}"),
        }
        self.lose(index, [USUAL_LOSS; 2]);
        thread::sleep(Duration::from_secs(5));
    }

    fn heal(&mut self) -> (u64, &'static str) {
        (0..WORKERS).for_each(|index| self.lose(index, [0.0; 2]));
        let dropped = |(process, device): (u32, String)| {
            let json = run(process, &format!("tc -statistics -json qdisc show dev {device}"));
            let queues: Vec<serde_json::Value> = serde_json::from_str(&json).unwrap();
            queues.iter().map(|queue| queue["drops"].as_u64().unwrap()).sum::<u64>()
        };
        let total = (0..WORKERS).flat_map(|index| self.ends(index)).map(dropped).sum();
        (total - std::mem::replace(&mut self.dropped, total), "packets dropped")
    }
}
