use std::fs;

use tensorpen::{ErrorKind, TenantConfig, Worker, WorkerConfig};
use tensorpen_tests::{Run, grpc};
use tonic::Code;

use crate::{
    expect::{Fails, eventually},
    support::*,
};

#[test]
fn a_missing_or_wrong_token_is_explained_and_none_is_ever_shown() {
    let folder = Folder::new();
    let mut worker = Running::start(folder.command(WORKER).env("TENSORPEN_TOKEN", ANN));
    let run = format!("run ops:Neg 1 --connect {}", worker.address);
    let mut shown = folder.fails(&run, &["Unauthenticated", "wants a token", "TENSORPEN_TOKEN"]);
    shown += &folder.fails(&format!("{run} --token-file bob.token"), &["does not know the token"]);
    shown += &folder.command(&run).env("TENSORPEN_TOKEN", "secret-of two").exits_with(1).stderr;
    assert!(shown.contains("must be one word"), "{shown}");
    for near_miss in [&ANN[..ANN.len() - 1], &format!("{ANN}0"), &ANN.to_uppercase()] {
        worker.connect(near_miss).map(drop).fails(ErrorKind::Unauthenticated, &[&worker.address]);
    }
    folder.command(&run).env("TENSORPEN_TOKEN", ANN).succeeds();
    folder.command(&format!("{run} --token-file ann.token")).env("TENSORPEN_TOKEN", BOB).succeeds();
    assert_eq!(worker.metric("auth_failures_total"), 5.0);
    shown += &folder.command("worker --help").env("TENSORPEN_TOKEN", ANN).succeeds().stdout;
    shown += &worker.http_get("/metrics");
    worker.stop();
    assert_eq!(worker.logged("refused a client").len(), 5);
    shown += &worker.log_text();
    assert!(!shown.to_lowercase().contains("secret-of"), "{shown}");
}

#[test]
fn only_the_health_check_needs_no_token() {
    let folder = Folder::new();
    let worker = folder.worker(TENANTS);
    assert!(is_healthy(&worker.address));
    let protocol = ["worker", "admin", "cache"].map(|name| {
        let path = tensorpen_tests::repo_root().join(format!("proto/tensorpen/v1/{name}.proto"));
        fs::read_to_string(path).unwrap()
    });
    let mut paths = vec!["/grpc.reflection.v1.ServerReflection/ServerReflectionInfo".to_owned()];
    for (service, text) in ["Worker", "Admin", "Cache"].iter().zip(&protocol) {
        let methods = text.lines().filter_map(|line| line.strip_prefix("  rpc ")?.split_once('('));
        paths.extend(methods.map(|(method, _)| format!("/tensorpen.v1.{service}/{method}")));
    }
    assert!(paths.len() > 8, "{paths:?}");
    paths.push("/grpc.health.v1.Health/../tensorpen.v1.Admin/GetStatus".into());
    block_on(async {
        let channel = channel(&worker.address).await;
        // A token holds for its own request, and not for the rest of the connection.
        let ask = || tokio_stream::once(Default::default());
        let status = "/tensorpen.v1.Admin/GetStatus";
        grpc::call(channel.clone(), status, signed(ANN, ask())).await.unwrap();
        for path in paths {
            let refusal = grpc::call(channel.clone(), &path, tonic::Request::new(ask())).await;
            let expected =
                if path.contains("..") { Code::Unimplemented } else { Code::Unauthenticated };
            assert_eq!(refusal.unwrap_err().code(), expected, "{path}");
        }
    });
}

#[test]
fn a_token_file_may_come_from_any_editor() {
    let folder = Folder::new();
    let windows = format!("\u{feff}# Ann's\r\n\r\n  {ANN} \r\n");
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [ANN.into(), windows.into_bytes(), utf16] {
        folder.write("token", bytes);
        let worker = folder.worker_with("--token-file token");
        worker.connect(ANN).unwrap();
        let reader = client(BOB).token_file(folder.path("token")).unwrap();
        assert_eq!(reader.worker_status(&worker.address).unwrap().tenants[0].name, "default");
    }
}

#[test]
fn tokens_that_would_not_protect_are_refused() {
    let folder = Folder::new();
    let start = |flags: &str| format!("worker --listen 127.0.0.1:0 {flags}");
    folder.write("short", "hunter2");
    let shown = folder.fails(&start("--token-file short"), &["short", "16 characters"]);
    assert!(!shown.contains("hunter2"));
    let shown = folder.command(&start("")).env("TENSORPEN_TOKEN", "hunter2").exits_with(1).stderr;
    assert!(shown.contains("TENSORPEN_TOKEN: a token needs") && !shown.contains("hunter2"));
    folder.fails(&start("--token-file missing"), &["cannot read", "missing"]);
    folder.fails(&start("--token-file ann.token --dir ."), &["could read", "ann.token"]);
    folder.write("twins.toml", TENANTS.replace("bob.token", "ann.token"));
    folder.fails(&start("--config twins.toml"), &["\"ann\" and \"bob\" have a token in common"]);
    folder.write("empty", "\n");
    folder.fails("status 127.0.0.1:0 --token-file empty", &["empty: it holds no token"]);
    folder
        .worker_with("--token-file empty")
        .connect(ANN)
        .map(drop)
        .fails(ErrorKind::Unauthenticated, &[]);
}

#[test]
fn removing_the_last_tenant_lets_nobody_in() {
    let folder = Folder::new();
    let worker = folder.worker(TENANTS);
    folder.write("worker.toml", "");
    worker.hang_up("reloaded");
    worker.connect(ANN).map(drop).fails(ErrorKind::Unauthenticated, &["revoked"]);
    folder.fails(&format!("status {}", worker.address), &["wants a token"]);
}

#[test]
fn the_workers_of_a_run_have_a_token_of_their_own() {
    let folder = Folder::new();
    let mut run = folder.command("run --workers 1 --writable-dir");
    run.arg(folder.path("gates"))
        .arg(format!("{}:step", tensorpen_tests::guest("guest-probe").display()));
    run.args(["1", "--attr", &format!("script={}", folder.gate("gate"))])
        .env("TENSORPEN_TOKEN", ANN);
    let mut run = run.stdout(std::process::Stdio::null()).spawn().unwrap();
    folder.wait_until_reached("gate");

    // Its worker is the child that listens, and its port is in the table of sockets.
    let table = fs::read_to_string("/proc/net/tcp").unwrap();
    let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", run.id())).unwrap();
    let worker = children.split_whitespace().next().unwrap();
    let files = fs::read_dir(format!("/proc/{worker}/fd")).unwrap().flatten();
    let files: Vec<_> = files.filter_map(|file| fs::read_link(file.path()).ok()).collect();
    let port = table.lines().find_map(|line| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let is_its = fields[3] == "0A" && files.contains(&format!("socket:[{}]", fields[9]).into());
        is_its.then(|| u16::from_str_radix(fields[1].split_once(':').unwrap().1, 16).unwrap())
    });
    let status = format!("status 127.0.0.1:{}", port.unwrap());
    folder.fails(&status, &["wants a token"]);
    folder.fails(&format!("{status} --token-file ann.token"), &["does not know the token"]);
    folder.open("gate");
    eventually("the run ends", || run.try_wait().unwrap().is_some());
    assert!(run.wait().unwrap().success());
}

#[test]
fn a_program_embeds_a_worker_and_reloads_it() {
    let base = WorkerConfig::new(client(OPS)).listen("127.0.0.1:0");
    let ann = TenantConfig::new("ann").token(ANN);
    let worker = Worker::start(&base.clone().tenant(ann.clone())).unwrap();
    let connect = |token| client(token).workers([worker.address().to_string()]).build();
    let context = connect(ANN).unwrap();
    for token in [BOB, OPS] {
        connect(token).map(drop).fails(ErrorKind::Unauthenticated, &[]);
    }
    worker.reload(&base.tenant(ann).tenant(TenantConfig::new("bob").token(BOB))).unwrap();
    works(&context);
    works(&connect(BOB).unwrap());
    assert!(worker.drain());
    let address = worker.address();
    drop((context, worker));
    std::net::TcpListener::bind(address).unwrap();
}

#[test]
fn a_token_that_is_commented_out_is_none() {
    let (folder, commented) = (Folder::new(), format!("#{ANN}"));
    folder.write("ann.token", format!("#\n{commented}\n"));
    let worker = folder.worker(TENANTS);
    for token in [ANN, &commented] {
        worker.connect(token).map(drop).fails(ErrorKind::Unauthenticated, &["token"]);
    }
}
