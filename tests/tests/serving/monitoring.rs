use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use tensorpen::ErrorKind;
use tensorpen_tests::{Run, reference};

use crate::{
    expect::{Fails, Yields, eventually, int},
    support::*,
};

/// Ann makes three calls of which one fails, and Bob makes one.
fn use_it(worker: &Running) -> [tensorpen::Context; 2] {
    let contexts = [ANN, BOB].map(|token| worker.connect(token).unwrap());
    let step = probe(&contexts[0], "step");
    let call = |script: &str| step.call().device(FIRST).arg(int(1)).attr("script", script);
    assert_eq!([call("").int(), call("").int()], [1, 1]);
    call("panic").fails(ErrorKind::Panic, &[]);
    works(&contexts[1]);
    contexts
}

#[test]
fn status_shows_a_tenant_only_its_own_and_an_operator_all() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("devices = 2\n{TENANTS}quotas.memory = '1GiB'"));
    let _contexts = use_it(&worker);
    let status = |name: &str, flag: &str| {
        let args = format!("status {} --token-file {name}.token {flag}", worker.address);
        folder.command(&args).succeeds().stdout
    };
    let report = |name| serde_json::from_str::<Value>(&status(name, "--json")).unwrap();
    let (own, all) = (&report("ann")["workers"][0], &report("ops")["workers"][0]);
    assert_eq!(
        (&own["devices"], &own["draining"], &own["totals"]),
        (&json!(2), &json!(false), &json!({}))
    );
    let [ann] = &own["tenants"].as_array().unwrap()[..] else { panic!("{own}") };
    assert_eq!(
        (&ann["name"], &ann["calls_ended"], &ann["calls_failed"]),
        (&json!("ann"), &json!(3), &json!(1))
    );
    assert_eq!(ann["quotas"]["memory"], 1 << 30);
    let names: Vec<_> = all["tenants"].as_array().unwrap().iter().map(|one| &one["name"]).collect();
    assert_eq!(names, ["ann", "bob", "ops"]);
    assert!(all["totals"]["memory_bytes"].as_f64().unwrap() > 0.0);

    let table = status("ann", "");
    assert!(
        table.contains("serving") && table.contains("/1.0GiB") && !table.contains("bob"),
        "{table}"
    );
    assert!(status("ops", "").contains("\n  bob "));
}

#[test]
fn status_reports_the_workers_that_answer_beside_those_that_do_not() {
    let folder = Folder::new();
    let (open, closed) = (folder.worker_with(""), folder.worker(TENANTS));
    let args = format!("status {},{}", closed.address, open.address);
    let finished = folder.command(&args).exits_with(1);
    assert!(
        finished.stdout.starts_with(&open.address) && finished.stderr.contains(&closed.address)
    );
    let printed = folder.command(&args).arg("--json").exits_with(1).stdout;
    let workers = &serde_json::from_str::<Value>(&printed).unwrap()["workers"];
    assert_eq!(workers[0]["error"]["kind"], "Unauthenticated");
    assert_eq!(workers[1]["tenants"][0]["name"], "default");
}

#[test]
fn prometheus_reads_the_metrics() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.calls = 9"));
    let _contexts = use_it(&worker);
    assert!(worker.metrics.starts_with("127.0.0.1:"));
    assert!(worker.http_get("/").starts_with("HTTP/1.1 404"));
    let printed = reference("scrape.py").arg(&worker.metrics).succeeds().stdout;
    for line in [
        "counter tensorpen_calls_total ann Ok 2",
        "counter tensorpen_calls_total ann Panic 1",
        "counter tensorpen_calls_total bob Ok 1",
        "gauge tensorpen_quota ann calls 9",
        "gauge tensorpen_draining 0",
        "histogram tensorpen_call_duration_seconds_bucket ann +Inf 3",
        "histogram tensorpen_call_duration_seconds_count ann 3",
    ] {
        assert!(printed.lines().any(|found| found == line), "{line} is not in\n{printed}");
    }
    let page =
        std::fs::read_to_string(tensorpen_tests::repo_root().join("docs/workers.md")).unwrap();
    let scraped = worker.http_get("/metrics");
    for line in scraped.lines().filter_map(|line| line.strip_prefix("# TYPE tensorpen_")) {
        let name = line.split(' ').next().unwrap();
        assert!(page.contains(&format!("`{name}`")), "the manual lacks {name}");
    }
}

#[test]
fn a_callers_text_cannot_pose_as_a_field_or_a_line() {
    let folder = Folder::new();
    let forged = "x\" tenant=bob\ntime=1 message=call \u{1b}[2J\u{202e}";
    for format in ["json", "text"] {
        let mut worker = Running::start(&mut folder.command(&WORKER.replace("json", format)));
        let context = worker.connect(ANN).unwrap();
        let call = constant(&context, 1).call().device(FIRST).label("who", forged);
        call.label("long", &"y".repeat(10_000)).run().unwrap();
        drop(context);
        worker.stop();
        let log = worker.log_text();
        let calls: Vec<_> = log.lines().filter(|line| line.contains("call")).collect();
        assert!(calls.len() == 1 && calls[0].len() < 1500, "{log}");
        assert!(!log.contains(['\u{1b}', '\u{202e}']), "{log}");
        if format == "json" {
            let call = &worker.logged("call")[0];
            assert!(call["labels"].as_str().unwrap().starts_with(&format!("who={forged},long=y")));
            assert_eq!((&call["tenant"], &call["outcome"]), (&json!("default"), &json!("Ok")));
        } else {
            assert!(calls[0].contains(" level=INFO message=call tenant=default "), "{log}");
        }
    }
}

#[test]
fn a_log_that_nobody_reads_stalls_no_call_and_counts_what_it_loses() {
    const CALLS: u64 = 2000;
    let folder = Folder::new();
    let mut worker = Running::start_unheard(&mut folder.command(WORKER));
    let context = worker.connect(ANN).unwrap();
    let (function, long) = (constant(&context, 1), "y".repeat(200));
    let run = || {
        let call = function.call().device(FIRST);
        (0..16).fold(call, |call, key| call.label(&format!("{key}{long}"), &long)).run().unwrap();
    };
    (0..CALLS).for_each(|_| run());
    let (mut calls, mut dropped) = (0, 0);
    let mut lines = BufReader::new(worker.child.stderr.take().unwrap()).lines();
    while calls + dropped < CALLS {
        let event: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        calls += u64::from(event["message"] == "call");
        dropped += event["dropped"].as_u64().unwrap_or(0);
    }
    assert!(calls + dropped == CALLS && dropped > 0, "{calls} and {dropped}");

    // The pipe fills again, and the worker can still stop.
    (0..100).for_each(|_| run());
    eventually("they are counted", || worker.tenant(ANN).calls_ended == CALLS + 100);
    drop(context);
    worker.stop();
}
