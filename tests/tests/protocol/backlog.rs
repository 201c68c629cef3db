//! What a client leaves unread, or a guest says at length, costs the connection nothing.

use std::time::{Duration, Instant};

use bytes::Bytes;
use tensorpen::Context;
use tensorpen_proto::{self as pb, item::Kind};
use tensorpen_tests::{Proxy, Way, grpc};
use tokio::time::{sleep, timeout};
use tonic::{Code, Request, transport::Endpoint};

use crate::raw::*;

const IMPORTS: &str = include_str!("../../guests/wat/imports.wat");
const WASI: &str = include_str!("../../guests/wat/wasi.wat");

/// Sends a module whose one function has this body, and whose memory starts with this text.
async fn send_function(client: &mut Client, text: &str, body: &str) -> pb::Manifest {
    let is_used = |line: &&str| line.contains("\"fail\"") || line.contains("\"fd_write\"");
    let imports: String = IMPORTS.lines().chain(WASI.lines()).filter(is_used).collect();
    let wasm = wat::parse_str(format!(
        r#"(module {imports} (memory (export "memory") 32) (data (i32.const 0) "{text}")
          (@custom "tensorpen" "{{\"abi\": 1, \"name\": \"f\"}}")
          (func (export "tensorpen:f") (result i32) (local $i i32) {body}))"#
    ))
    .unwrap();
    let module_hash = put(client, part(&[], wasm.len(), None, &wasm)).await.unwrap();
    let function = pb::manifest::Function { module_hash, name: "f".into(), bindings: Vec::new() };
    pb::Manifest { functions: vec![function] }
}

#[tokio::test]
async fn unread_downloads_hold_up_neither_a_cancellation_nor_the_health_check() {
    let worker = worker(&[]);
    let mut raw = Raw::with_module(&worker).await;
    let mut bulk = Raw { client: connect(&worker.address).await, ..raw.clone() };
    bulk.upload(1, 8 * MIB, &vec![0; 32 * MIB]).await.unwrap();
    let mut unread = Vec::new();
    for _ in 0..16 {
        unread.push(bulk.start_download(1, 0).await.unwrap());
    }
    let mut queue = raw.enqueue(vec![instantiate(2, "total"), store(3, &[1.0])]).await;
    queue.replies(1).await.unwrap();
    let endpoint = Endpoint::from_shared(format!("http://{}", worker.address)).unwrap();
    // A busy machine can delay any one round, but a blocked worker would delay them all.
    let mut times = Vec::new();
    for op_id in 10..15 {
        queue.send(vec![long_run(op_id, 2, 3)]);
        raw.client.keep_alive(raw.context.clone()).await.unwrap();
        let start = Instant::now();
        queue.send(vec![Kind::Cancel(op_id)]);
        assert_eq!(kind(&queue.replies(1).await.unwrap()[0]), "Cancelled");
        let ask = Request::new(tokio_stream::once(Bytes::new()));
        let channel = endpoint.connect().await.unwrap();
        let health = grpc::call(channel, "/grpc.health.v1.Health/Check", ask);
        let mut answer = timeout(PATIENCE, health).await.unwrap().unwrap().into_inner();
        // Field 1 is the status, and 1 is SERVING.
        assert_eq!(answer.message().await.unwrap().unwrap()[..], [8, 1]);
        times.push(start.elapsed());
    }
    times.sort();
    assert!(times[2] < Duration::from_secs(1), "{times:?}");
}

/// An HTTP/2 peer may close a connection on which very many tiny frames pile up.
#[tokio::test]
async fn one_byte_log_writes_to_a_slow_reader_keep_the_connection() {
    let worker = worker(&[]);
    let (mut direct, proxy) = (Raw::open(&worker, 1, 0).await, Proxy::to(&worker.address));
    let mut slow = Raw { client: connect(&proxy.address).await, ..direct.clone() };
    let writes = |count: usize| {
        format!(
            "(i64.store (i32.const 8) (i64.const 0x1_0000_0000))
             (loop $next
               (drop (call $fd_write (i32.const 1) (i32.const 8) (i32.const 1) (i32.const 16)))
               (local.set $i (i32.add (local.get $i) (i32.const 1)))
               (br_if $next (i32.lt_u (local.get $i) (i32.const {count}))))
             (i32.const 0)"
        )
    };
    let ended =
        || Context::builder().worker_status(&worker.address).unwrap().tenants[0].calls_ended;
    // One call that writes them all, and many that write a few each.
    for (first, calls) in [(1, 1), (10, 500)] {
        let each = 100_000 / calls;
        let manifest = Some(send_function(&mut direct.client, "x", &writes(each)).await);
        let function = pb::Instantiate { op_id: first, manifest, ..Default::default() };
        let mut queue = slow.enqueue(vec![Kind::Instantiate(function)]).await;
        assert_eq!(kind(&queue.replies(1).await.unwrap()[0]), "");
        let before = ended();
        proxy.stall(Way::Down);
        queue.send((first + 1..).take(calls).map(|op_id| run(op_id, first, &[])).collect());
        let start = Instant::now();
        while ended() < before + calls as u64 {
            assert!(start.elapsed() < PATIENCE, "the calls wait for their reader");
            sleep(Duration::from_millis(20)).await;
        }
        proxy.heal();
        for reply in queue.replies(calls).await.unwrap() {
            assert_eq!(reply.error, None);
            assert!(reply.usage.unwrap().log == "x".repeat(each));
        }
    }
}

#[tokio::test]
async fn a_huge_error_that_is_not_ascii_keeps_its_code_and_the_channel() {
    let worker = worker(&[]);
    let mut raw = Raw::with_module(&worker).await;
    let text = "数".repeat(MIB / 3 + 1);
    let body = format!("(call $fail (i32.const 0) (i32.const {})) (i32.const 1)", text.len());
    let manifest = Some(send_function(&mut raw.client, &text, &body).await);
    let request = pb::CallRequest { manifest, ..Default::default() };
    // A plain stream dies with its connection, so it shows that the channel has kept this one.
    let mut queue = raw.enqueue(vec![instantiate(1, "double"), store(2, &[1.0])]).await;
    let refusal = (Code::InvalidArgument, "Rejected");
    let status = assert_refused(raw.client.call(request).await, refusal, "数数数");
    // Percent-encoding triples it, and other clients accept 8 KiB of headers.
    assert!(3 * status.message().len() < 8 << 10, "{}", status.message().len());
    queue.send(vec![run(3, 1, &[2])]);
    assert_eq!(queue.result(2).await, [2.0]);
}
