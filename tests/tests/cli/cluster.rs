//! `--cluster` and `TF_CONFIG`.

use std::{fs, net::TcpListener};

use serde_json::json;
use tensorpen::Cluster;
use tensorpen_tests::{Run, WorkerProcess, repo_root};

use crate::{Folder, workers::start_worker};

#[test]
fn every_spelling_gives_the_same_cluster() {
    let page = fs::read_to_string(repo_root().join("docs/cli.md")).unwrap();
    let toml = page.split("```").find_map(|block| block.strip_prefix("toml\n")).unwrap();
    let json = r#"{"cluster": {"ps": ["http://127.0.0.1:7072/"], "worker": [" 127.0.0.1:7070", "grpc://127.0.0.1:7071"]},
                   "task": {"type": "worker", "index": "1", "trial": ""}, "environment": "cloud"}"#;
    let folder = Folder::new();
    for text in [toml, json] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into(), windows.into_bytes(), utf16] {
            fs::write(folder.path("cluster"), bytes).unwrap();
            let cluster = Cluster::read(folder.path("cluster")).unwrap();
            let tasks: Vec<_> = cluster.tasks().map(|(name, at)| format!("{name} {at}")).collect();
            assert_eq!(
                tasks,
                [
                    "/job:ps/replica:0/task:0 127.0.0.1:7072",
                    "/job:worker/replica:0/task:0 127.0.0.1:7070",
                    "/job:worker/replica:0/task:1 127.0.0.1:7071",
                ]
            );
            assert_eq!(cluster.address(cluster.own_task().unwrap()).unwrap(), "127.0.0.1:7071");
        }
    }
}

#[test]
fn a_wrong_file_names_the_line_and_the_cause() {
    let folder = Folder::new();
    for (text, causes) in [
        ("[cluster]\nworker = [\n\"127.0.0.1\"]", ["line 3", "host:port"]),
        ("[cluster]\n\nmy-job = []", ["line 3", "must be a letter"]),
        ("[cluster]\nlocalhost = []", ["line 2", "kept for the client"]),
        ("[cluster]\nworker = \"127.0.0.1:1\"", ["line 2", "expected a sequence"]),
        ("{\"cluster\": {\"ps\": [],\n\"ps\": []}}", ["line 2", "given twice"]),
        ("{\"cluster\": {\"ps\": [\n\"127.0.0.1:1\",]}}", ["line 2", "trailing comma"]),
        (
            "[cluster]\nps = [\"127.0.0.1:1\"]\n[task]\ntype = \"ps\"\nindex = -1",
            ["line 5", "whole number"],
        ),
        (
            "[cluster]\nps = [\"127.0.0.1:1\"]\n[task]\ntype = \"ps\"\nindex = 1",
            ["task:1", "which has"],
        ),
        ("// ours\n{\"cluster\": {}}", ["line 1", "JSON has no comments"]),
        ("\n# ours\r\n/* all\nof it */ {}", ["line 2", "JSON has no comments"]),
        ("{\"cluster\": {\n\"ps\": [] // none\n}}", ["line 2", "JSON has no comments"]),
        ("worker = [\"127.0.0.1:1\"]", ["no tasks", "[cluster]"]),
    ] {
        fs::write(folder.path("wrong"), text).unwrap();
        for cause in causes {
            folder.fails("run guest.wat:same 1 --cluster wrong", 1, cause);
        }
    }
    let finished = folder.command("run guest.wat:same 1").env("TF_CONFIG", "{").exits_with(1);
    assert!(finished.stderr.contains("TF_CONFIG"), "{}", finished.stderr);
}

#[test]
fn a_run_finds_its_workers_in_a_file_or_the_environment() {
    let (folder, workers) = (Folder::new(), [(); 2].map(|()| WorkerProcess::start(&[])));
    let [ps, worker] = workers.each_ref().map(|worker| [&worker.address]);
    let config = json!({"cluster": {"ps": ps, "worker": worker}}).to_string();
    fs::write(folder.path("cluster.json"), &config).unwrap();
    let lone = json!({"cluster": {"chief": ps}}).to_string();
    fs::write(folder.path("lone.json"), &lone).unwrap();
    for (flags, variable, job) in [
        (" --cluster cluster.json", "{", "worker"),
        (" --cluster cluster.json --device /job:ps", "", "ps"),
        (" --cluster lone.json", "", "chief"),
        ("", &config, "worker"),
        ("", &lone, "localhost"),
        ("", "{}", "localhost"),
    ] {
        let mut run = folder.command(&format!("run guest.wat:same 1 --json{flags}"));
        let printed = run.env("TF_CONFIG", variable).succeeds().stdout;
        assert!(printed.contains(&format!("/job:{job}/replica:0/task:0/")), "{flags}: {printed}");
    }
    folder.fails(
        "run guest.wat:same 1 --cluster cluster.json --dir .",
        2,
        "cannot go with `--cluster`",
    );
}

#[test]
fn a_worker_listens_on_its_tasks_address() {
    let folder = Folder::new();
    // No other test binds these loopback addresses, so the port stays free.
    let port = TcpListener::bind("127.0.0.2:0").unwrap().local_addr().unwrap().port();
    let addresses = [format!("127.0.0.2:{port}"), "127.0.0.3:0".to_owned()];
    let config =
        json!({"cluster": {"ps": addresses}, "task": {"type": "ps", "index": 0}}).to_string();
    assert_eq!(start_worker(folder.command("worker").env("TF_CONFIG", config)).1, addresses[0]);

    fs::write(folder.path("cluster.json"), json!({"cluster": {"ps": addresses}}).to_string())
        .unwrap();
    let mut second = folder.command("worker --cluster cluster.json --task /job:ps/task:1");
    assert!(start_worker(&mut second).1.starts_with("127.0.0.3:"));
    folder.fails("worker --cluster cluster.json", 2, "--task");
    folder.fails("worker --cluster cluster.json --task /job:ps", 1, "must name one task");
}
