//! A worker's config file, or a cluster file. They are only read: nothing listens or dials.

use std::fs;

use tensorpen::{Cluster, ErrorKind::*, WorkerConfig};
use tensorpen_tests::scratch;

use crate::rig::{accepted, settings};

const SEEDS: [&str; 5] = [
    r#"listen = "127.0.0.1:7070"
metrics = 9090
insecure = false
peers = ["a.test:1", "http://[::1]:2/"]
drain_timeout = "1m 30s"
auth_timeout = 2.5
unauthenticated_connections = 0x10
threads = 2
devices = 1_0
deterministic = true
native_matmul = false
dirs = "in"
writable_dirs = ["../out"]
cache_dir = "cache"
cache_from = ["grpc://b.test:3"]
cache_key_file = "key"
tls = { cert = "c", key = "k", ca = "a", client_ca = "b", server_name = "n" }
"#,
    r#"[limits]
timeout = "2h"
cpu_time = 1e3
lease = "584942417355years 999ms"
memory = "1.5 GiB"
stack = 1048576
queued_calls = 7
[quotas]
memory = "16EB"
calls = 3
"#,
    r#"[tenants.a]
token_file = "a.token"
operator = true
dirs = ["x"]
writable_dirs = "y"
limits.timeout = "500ms"
quotas = { contexts = 1 }
"#,
    "[cluster]\nworker = [\"a.test:1\", \"b.test:2\"]\nps = [\"c.test:3\"]\n[task]\ntype = \"ps\"\nindex = 0\n",
    r#"{"cluster": {"chief": ["a.test:1"], "worker": ["[::1]:2"]}, "task": {"type": "worker", "index": 0}}"#,
];

pub fn seeds() -> Vec<Vec<u8>> {
    SEEDS.map(Vec::from).into()
}

pub fn check(input: &[u8]) -> bool {
    let folder = scratch();
    let path = folder.path().join("input");
    fs::write(&path, input).unwrap();
    let config = accepted(WorkerConfig::new(settings()).read(&path), &[InvalidFile]);
    let cluster = accepted(Cluster::read(&path), &[InvalidFile]);
    cluster.iter().for_each(assert_consistent);
    config.is_some() || cluster.is_some()
}

fn assert_consistent(cluster: &Cluster) {
    for (task, address) in cluster.tasks() {
        assert_eq!(cluster.address(&task).unwrap(), address);
        let alone = Cluster::new().job(task.job().unwrap(), [address]).unwrap();
        assert_eq!(alone.tasks().next().unwrap().1, address);
    }
    cluster.own_task().inspect(|task| assert!(cluster.address(task).is_ok()));
}
