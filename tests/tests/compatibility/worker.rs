//! An operator's files of release 0.1, which have every key, still make the same worker.

use std::{fs, time::Duration};

use tensorpen::{Context, ContextBuilder, ErrorKind, Limits, Tls, WorkerConfig};

use crate::{
    expect::{Fails, Yields, int, record},
    fixture, function,
    modules::product,
    operator::{FIRST, Folder, LEAF, Running, client},
};

const ACME: [&str; 2] = ["example-token-of-acme-1", "example-token-of-acme-2"];
const OPS: &str = "example-token-of-the-operator";
const GRANTS: [(&str, bool); 4] =
    [("shared", false), ("spool", true), ("acme/in", false), ("acme/out", true)];

/// The files, with the folders and the certificates that they name.
fn operators_folder() -> Folder {
    let folder = Folder::new();
    for file in fs::read_dir(fixture("worker")).unwrap().map(Result::unwrap) {
        folder.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    GRANTS.iter().for_each(|(name, _)| fs::create_dir_all(folder.path(name)).unwrap());
    folder.certify("ca", "");
    folder.certify("worker", &format!("-CA ca.pem -CAkey ca.key {LEAF}=DNS:fleet"));
    folder
}

fn connect(builder: ContextBuilder, worker: &Running) -> Context {
    builder.workers([&worker.address]).build().unwrap()
}

#[test]
fn a_worker_follows_its_settings() {
    let folder = operators_folder();
    let text = fs::read_to_string(folder.path("worker.toml")).unwrap();
    let start = |cache_from: &str, flags: &str| {
        folder.write("worker.toml", text.replace("\"cache.example:7070\"", cache_from));
        Running::start(&mut folder.command(&format!("worker --config worker.toml {flags}")))
    };
    let peer = start("", "--cache-dir elsewhere");
    let worker = start(&format!("{:?}", peer.address), "");
    let anonymous = Tls::new().ca(folder.path("ca.pem")).server_name("fleet");
    let tls = anonymous.clone().identity(folder.path("worker.pem"), folder.path("worker.key"));
    let secure = |token| client(token).tls(&tls).unwrap();
    assert!(client(OPS).tls(&anonymous).unwrap().worker_status(&worker.address).is_err());
    secure("# The old token, and the new one.").worker_status(&worker.address).unwrap_err();

    let status = secure(OPS).worker_status(&worker.address).unwrap();
    let names =
        ["memory", "contexts", "modules", "calls", "nested_calls", "connections", "instances"];
    let quotas = status.tenants.iter().map(|t| (t.name.as_str(), names.map(|name| t.quotas[name])));
    let expected = [
        ("acme", [1_000_000_000, 21, 12, 13, 14, 15, 16]),
        ("ops.team", [2 << 30, 11, 12, 13, 14, 15, 16]),
    ];
    assert!(status.tenants.iter().all(|tenant| tenant.quotas["buffers"] == 17 << 20));
    assert_eq!((status.devices, Vec::from_iter(quotas)), (3, expected.to_vec()));

    let (there, here) = (connect(secure(ACME[0]), &peer), connect(secure(ACME[1]), &worker));
    let call = |context, name| function(context, name).call().device(FIRST);
    assert!(record(call(&there, "squares")).usage.compiled);
    let squares = call(&here, "squares").run().unwrap();
    assert!(!squares.record().usage.compiled && folder.path("compiled").is_dir());
    assert_eq!(squares.named("threads").unwrap().int(), 1);
    product(call(&here, "product")).outcome().unwrap();
    call(&here, "nested").arg(int(1)).fails(ErrorKind::LimitExceeded, &["call_depth"]);

    let granted = call(&here, "folders").run().unwrap().into_vec().unwrap();
    let granted: Vec<String> = granted.iter().map(Yields::text).collect();
    assert_eq!(granted.len(), GRANTS.len());
    for (name, is_writable) in GRANTS {
        assert!(granted.contains(&folder.path(name).display().to_string()), "{granted:?}");
        assert_eq!(folder.path(name).join("made").exists(), is_writable, "{name}");
    }
}

#[test]
fn a_worker_behind_a_mesh_follows_its_settings() {
    let folder = operators_folder();
    let worker =
        Running::start(folder.command("worker --config mesh.toml").env("ACME_TOKEN", ACME[0]));
    worker.connect(ACME[1]).map(drop).fails(ErrorKind::Unauthenticated, &[]);
    let context = connect(client(ACME[0]), &worker);
    // A deterministic worker has no native product.
    product(function(&context, "product").call().device(FIRST)).fails(ErrorKind::Rejected, &[]);
}

#[test]
fn every_limit_gets_its_value() {
    let (path, mut limits) = (operators_folder(), Limits::default());
    let config = WorkerConfig::new(Context::builder()).read(path.path("worker.toml")).unwrap();
    let _ = config.contexts(|builder| {
        limits = builder.clone().build().unwrap().limits().clone();
        builder
    });
    assert_eq!((limits.timeout, limits.memory), (Duration::from_secs(240), 1 << 30));
    let (text, shown) = (fs::read_to_string(path.path("worker.toml")).unwrap(), limits.to_string());
    let bare = |line: &str| line.replace(".0 ", "").replace('"', "");
    let table = text.split("[limits]\n").nth(1).unwrap();
    for line in table.lines().take_while(|line| !line.is_empty()) {
        assert!(shown.lines().any(|shown| bare(shown) == bare(line)), "{line} in {shown}");
    }
}
