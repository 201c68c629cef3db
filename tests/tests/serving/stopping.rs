//! How calls end when their worker or their client goes.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use tensorpen::{ErrorKind, Tensor};
use tensorpen_proto as pb;
use tensorpen_tests::{guest, signal};
use tokio_stream::StreamExt;

use crate::{
    expect::{Fails, PATIENCE, Yields, constant_module, eventually},
    isolation::{Client, manifest, part},
    support::*,
};

#[test]
fn sigterm_refuses_new_work_and_lets_the_rest_end() {
    let folder = Folder::new();
    let mut worker = folder.worker(&format!("drain_timeout = '1h'\n{TENANTS}"));
    let context = worker.connect(ANN).unwrap();
    let (step, large) = (probe(&context, "step"), vec![4i64; 1 << 20]);
    let call = step.call().device(FIRST).arg(Tensor::from_slice(&[1 << 20], &large).unwrap());
    let running = call.attr("script", folder.gate("a")).start().unwrap();
    folder.wait_until_reached("a");
    // This one keeps the worker up for as long as the test needs it.
    let last = folder.hold(&step, "b");

    signal(&worker.child, "TERM");
    eventually("it fails its health check", || !is_healthy(&worker.address));
    assert!(client(ANN).worker_status(&worker.address).unwrap().is_draining);
    worker.connect(BOB).map(drop).fails(ErrorKind::Busy, &["about to stop"]);
    folder.gated(&step, "c").fails(ErrorKind::Busy, &["about to stop"]);
    folder.open("a");
    assert!(running.ints() == large);
    folder.open("b");
    assert_eq!(last.int(), 7);
    worker.wait();
    assert!(worker.logged("`drain_timeout`").is_empty());
}

#[test]
fn a_drain_ends_at_its_timeout_or_a_second_signal_and_logs_what_it_cancels() {
    for (timeout, second_signal) in [("100ms", None), ("1h", Some("TERM")), ("1h", Some("INT"))] {
        let folder = Folder::new();
        let mut worker = folder.worker(&format!("drain_timeout = '{timeout}'"));
        let context = worker.connect(ANN).unwrap();
        let _running = folder.hold(&probe(&context, "step"), "never");
        signal(&worker.child, "TERM");
        eventually("it drains", || !worker.logged("draining").is_empty());
        second_signal.inspect(|name| signal(&worker.child, name));
        worker.wait();
        let [call] = &worker.logged("call")[..] else { panic!("{}", worker.log_text()) };
        assert_eq!(call["outcome"], "Cancelled");
        assert_eq!(worker.logged("`drain_timeout`").len(), usize::from(second_signal.is_none()));
    }
}

#[test]
fn a_drain_does_not_take_an_idle_stream_for_the_transfer_that_began_its_connection() {
    let folder = Folder::new();
    let mut worker = folder.worker("drain_timeout = '1h'");
    let (wasm, started) = (wat::parse_str(constant_module("one", 1)).unwrap(), Instant::now());
    block_on(async {
        let mut client = Client::new(channel(&worker.address).await);
        client.put(tokio_stream::once(part(&wasm))).await.unwrap();
        let request = pb::CreateContextRequest { id: 1, ..Default::default() };
        let incarnation = client.create_context(request).await.unwrap().get_ref().incarnation;
        let context = Some(pb::ContextRef { id: 1, incarnation, ..Default::default() });
        let open = Some(pb::Open { context, ..Default::default() });
        let first = tokio_stream::once(pb::EnqueueRequest { open, ..Default::default() });
        let _idle = client.enqueue(first.chain(tokio_stream::pending())).await.unwrap();
        signal(&worker.child, "TERM");
        while worker.child.try_wait().unwrap().is_none() {
            tokio::time::sleep(Duration::from_millis(20)).await;
            assert!(started.elapsed() < PATIENCE, "it still waits");
        }
    });
}

#[test]
fn a_call_is_logged_once_although_its_client_is_killed() {
    for (config, outcome) in [("", "Ok"), ("limits.lease = '1s'", "Cancelled")] {
        let folder = Folder::new();
        let mut worker = folder.worker(config);
        let mut run = folder.command(&format!("run --connect {}", worker.address));
        run.arg(format!("{}:step", guest("guest-probe").display()));
        run.args(["1", "--attr", &format!("script={}", folder.gate("a"))]);
        let mut run = run.stdout(Stdio::null()).spawn().unwrap();
        folder.wait_until_reached("a");
        run.kill().unwrap();
        run.wait().unwrap();
        if outcome == "Ok" {
            folder.open("a");
        }
        eventually("it is logged", || !worker.logged("call").is_empty());
        worker.stop();
        let [call] = &worker.logged("call")[..] else { panic!("{}", worker.log_text()) };
        assert_eq!((&call["function"], &call["outcome"]), (&"step".into(), &outcome.into()));
        assert_ne!(call["context"], "0000000000000000");
    }
}

#[test]
fn a_call_ends_at_its_rpcs_deadline_although_its_client_does_nothing() {
    let worker = Folder::new().worker_with("");
    let spin = constant_module("spin", 0).replace("(i64.store", "(loop $on (br $on)) (i64.store");
    let wasm = wat::parse_str(spin).unwrap();
    let (parts, manifest) = (vec![part(&wasm)], Some(manifest(&wasm, "spin")));
    let mut request = signed(ANN, pb::CallRequest { parts, manifest, ..Default::default() });
    // tonic's client heeds a deadline only if it has at most eight digits.
    request.metadata_mut().insert("grpc-timeout", "000000100m".parse().unwrap());
    let answer = block_on(async {
        let mut client = Client::new(channel(&worker.address).await);
        tokio::time::timeout(PATIENCE, client.call(request)).await.unwrap()
    });
    assert_eq!(answer.unwrap_err().code(), tonic::Code::DeadlineExceeded);
}
