//! A stream that outlives its connection.

use tensorpen_proto::{self as pb, item::Kind, open::Mode, run::Operation};
use tensorpen_tests::Proxy;

use crate::raw::*;

#[tokio::test]
async fn a_resumed_stream_counts_its_items_and_repeats_unseen_replies() {
    let worker = worker(&[]);
    let (mut raw, proxy) = (Raw::open(&worker, 1, 0).await, Proxy::to(&worker.address));
    let mut proxied = Raw { client: connect(&proxy.address).await, ..raw.clone() };
    let variable =
        Kind::NewVariable(pb::NewVariable { op_id: 2, value: handle(1), keeps_writes: false });
    let items = vec![store(1, &[1.0]), variable, operate(3, Operation::Add, &[2, 1])];
    let mut first = proxied.begin(raw.opening(Mode::Resumable, items)).await.unwrap();
    first.replies(2).await.unwrap();
    proxy.cut();

    let resume = |raw: &Raw, replies_received| pb::EnqueueRequest {
        replies_received,
        ..raw.opening(Mode::Resume, vec![])
    };
    let mut second = raw.begin(resume(&raw, 1)).await.unwrap();
    let mut response = second.response().await.unwrap();
    assert_eq!(response.items_received, 3);
    if response.replies.is_empty() {
        response = second.response().await.unwrap();
    }
    assert_eq!(response.replies.iter().map(|reply| reply.op_id).collect::<Vec<_>>(), [3]);
    second.send(vec![operate(4, Operation::Read, &[2])]);
    assert_eq!(second.result(1).await, [2.0]);

    assert_refused(raw.refusal(resume(&raw, 99)).await, INVALID, "99 replies");
}

#[tokio::test]
async fn a_stream_that_never_was_cannot_be_resumed() {
    let worker = worker(&[]);
    let mut raw = Raw::open(&worker, 1, 0).await;
    assert_refused(raw.refusal(raw.opening(Mode::Resume, vec![])).await, EXPIRED, "");
}

#[tokio::test]
async fn a_malformed_item_costs_a_resumable_stream_only_its_connection() {
    let worker = worker(&[]);
    let mut raw = Raw::with_module(&worker).await;
    let items =
        vec![instantiate(1, "double"), store(2, &[1.0]), store(2, &[9.0]), store(3, &[5.0])];
    assert_refused(raw.refusal(raw.opening(Mode::Resumable, items)).await, INVALID, "in use");

    let resume = pb::EnqueueRequest { replies_received: 1, ..raw.opening(Mode::Resume, vec![]) };
    let mut queue = raw.begin(resume).await.unwrap();
    assert_eq!(queue.response().await.unwrap().items_received, 3);
    queue.send(vec![store(3, &[5.0]), run(4, 1, &[2])]);
    assert_eq!(queue.result(1).await, [2.0]);
}

#[tokio::test]
async fn a_stream_that_is_replaced_frees_what_it_made() {
    let worker = worker(&[]);
    let mut raw = Raw::with_module(&worker).await;
    let items = vec![store(1, &[1.0]), instantiate(2, "double")];
    raw.begin(raw.opening(Mode::Resumable, items)).await.unwrap().replies(1).await.unwrap();
    raw.download(1).await.unwrap();

    let mut next = raw.opening(Mode::Resumable, vec![]);
    next.open = next.open.map(|open| pb::Open { origin: 7, replaces: Some(0), ..open });
    raw.begin(next).await.unwrap();
    assert_refused(raw.download(1).await, EXPIRED, "what it held is gone");
}
