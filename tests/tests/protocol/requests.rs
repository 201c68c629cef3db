//! Contexts, and the items of the `Enqueue` stream.

use std::time::Duration;

use tensorpen_proto::{self as pb, item::Kind};
use tensorpen_tests::WorkerProcess;
use tonic::Code;

use crate::raw::*;

pub async fn with_module(worker: &WorkerProcess) -> Raw {
    let (mut raw, (hash, wasm)) = (Raw::open(worker, 1, 0).await, module());
    raw.register(&hash, wasm.len(), &wasm).await.unwrap();
    raw
}

fn floats(reply: &pb::RunReply) -> Vec<f32> {
    assert_eq!(reply.error, None);
    let (words, _) = reply.results[0].data.as_ref().unwrap().as_chunks();
    words.iter().map(|&word| f32::from_le_bytes(word)).collect()
}

fn kind(reply: &pb::RunReply) -> &str {
    reply.error.as_ref().map_or("", |error| &error.kind)
}

#[tokio::test]
async fn dependent_calls_go_in_one_batch_and_a_drop_waits_for_its_use() {
    let worker = worker(&[]);
    let mut raw = with_module(&worker).await;
    let drop = |op_id| Kind::Drop(handle(op_id).unwrap());
    let items = vec![
        instantiate(1, "double"),
        store(1, &[1.0, 2.5]),
        run(2, 1, &[1]),
        drop(1),
        run(3, 1, &[2]),
        drop(2),
        drop(2),
        drop(99),
    ];
    let mut queue = raw.enqueue(items).await;
    assert_eq!(floats(&queue.replies(2).await.unwrap()[1]), [4.0, 10.0]);
    assert_eq!(raw.download(3).await.unwrap(), bytemuck::cast_slice::<f32, u8>(&[4.0, 10.0]));
    assert_refused(raw.download(2).await, Code::NotFound, "NotFound", "no tensor 2:0");
}

#[tokio::test]
async fn a_failed_item_poisons_its_uses_and_the_stream_goes_on() {
    let worker = worker(&[]);
    let mut raw = with_module(&worker).await;
    let short = pb::Tensor { r#type: vector_type(3), data: Some(vec![0; 4].into()) };
    let mut queue = raw
        .enqueue(vec![
            instantiate(1, "double"),
            instantiate(2, "absent"),
            store(1, &[1.0]),
            Kind::Store(pb::Store { handle: handle(2), tensor: Some(short) }),
            run(10, 2, &[1]),
            run(11, 7, &[1]),
            run(12, 1, &[55]),
            run(13, 1, &[2]),
            run(14, 1, &[1, 1]),
            run(15, 1, &[14]),
            run(16, 1, &[1]),
        ])
        .await;
    let replies = queue.replies(7).await.unwrap();
    let kinds: Vec<_> = replies.iter().map(kind).collect();
    assert_eq!(
        kinds,
        [
            "NotFound",
            "NotFound",
            "NotFound",
            "InvalidArgument",
            "InvalidArgument",
            "InvalidArgument",
            ""
        ]
    );
    assert!(
        replies[0].error.as_ref().unwrap().message.contains("double"),
        "it lists the functions"
    );
    assert_eq!(
        replies[5].error.as_ref().unwrap().message,
        replies[4].error.as_ref().unwrap().message
    );
    assert_eq!(floats(&replies[6]), [2.0]);
}

#[tokio::test]
async fn a_malformed_item_ends_its_stream_and_leaves_the_context() {
    let worker = worker(&[]);
    let mut raw = with_module(&worker).await;
    let mut queue =
        raw.enqueue(vec![instantiate(1, "double"), store(1, &[1.0]), store(1, &[9.0])]).await;
    assert_refused(
        queue.replies(1).await,
        Code::InvalidArgument,
        "InvalidArgument",
        "op id 1 is in use",
    );
    let mut queue = raw.enqueue(vec![instantiate(1, "add")]).await;
    assert_refused(
        queue.replies(1).await,
        Code::InvalidArgument,
        "InvalidArgument",
        "function id 1",
    );
    let mut queue = raw.enqueue(vec![]).await;
    queue
        .requests
        .send(pb::EnqueueRequest { context: None, items: vec![pb::Item { kind: None }] })
        .unwrap();
    assert_refused(queue.replies(1).await, Code::Unimplemented, "Unsupported", "upgrade");
    assert_eq!(
        floats(&raw.enqueue(vec![run(2, 1, &[1])]).await.replies(1).await.unwrap()[0]),
        [2.0]
    );
}

#[tokio::test]
async fn a_broken_stream_cancels_its_calls() {
    let worker = worker(&["--limit", "concurrent_calls=1"]);
    let mut raw = with_module(&worker).await;
    let items =
        vec![instantiate(1, "double"), instantiate(2, "total"), store(1, &[1.0]), run(2, 1, &[1])];
    let mut queue = raw.enqueue(items).await;
    queue.replies(1).await.unwrap();
    queue.send(vec![long_run(3, 2, 1), run(4, 9, &[1])]);
    queue.replies(1).await.unwrap();
    drop(queue);
    // The only sandbox would otherwise be taken for a minute.
    let hurried = Kind::Run(pb::Run { timeout_us: Some(20_000_000), ..call(5, 1, &[1]) });
    assert_eq!(floats(&raw.enqueue(vec![hurried]).await.replies(1).await.unwrap()[0]), [2.0]);
}

#[tokio::test]
async fn a_context_lives_on_its_lease_and_not_on_a_connection() {
    let worker = worker(&[]);
    let (mut raw, mut brief) = (Raw::open(&worker, 1, 0).await, Raw::open(&worker, 2, 100).await);
    raw.upload(1, 1, &[1, 2, 3, 4]).await.unwrap();
    raw.client = connect(&worker).await;
    assert_eq!(raw.download(1).await.unwrap(), [1, 2, 3, 4]);

    tokio::time::sleep(Duration::from_millis(1500)).await;
    assert_refused(
        brief.client.keep_alive(brief.context).await,
        Code::Aborted,
        "ContextExpired",
        "lease",
    );
    let mut other = Raw::open(&worker, 3, 0).await;
    assert_refused(other.download(1).await, Code::NotFound, "NotFound", "no tensor");

    let restarted = pb::ContextRef { incarnation: raw.context.incarnation ^ 1, ..raw.context };
    assert_refused(
        raw.client.keep_alive(restarted).await,
        Code::Aborted,
        "WorkerRestarted",
        "restarted",
    );
    raw.client.close_context(restarted).await.unwrap();
    assert_eq!(raw.download(1).await.unwrap(), [1, 2, 3, 4]);
    for _ in 0..2 {
        raw.client.close_context(raw.context).await.unwrap();
    }
    assert_refused(raw.download(1).await, Code::Aborted, "ContextExpired", "closed");
}

#[tokio::test]
async fn a_context_that_cannot_be_made_says_why() {
    let worker = worker(&[]);
    let mut client = Raw::open(&worker, 1, 0).await.client;
    let request = |id, task: &str| pb::CreateContextRequest {
        id,
        task: task.to_owned(),
        ..Default::default()
    };
    for (request, cause) in [
        (request(1, ""), "in use"),
        (request(0, ""), "other than 0"),
        (request(2, "/job:worker"), "replica"),
        (request(2, "\x1b[2J"), "not a device name"),
    ] {
        assert_refused(
            client.create_context(request).await,
            Code::InvalidArgument,
            "InvalidArgument",
            cause,
        );
    }
    // A status this long would break the connection if it were not cut.
    let required_features =
        vec!["bindings".to_owned(), "teleport".to_owned(), "数".repeat(300_000)];
    let demanding = pb::CreateContextRequest { required_features, ..request(2, "") };
    assert_refused(
        client.create_context(demanding).await,
        Code::Unimplemented,
        "Unsupported",
        "features teleport",
    );
    client.create_context(request(2, "")).await.unwrap();
}
