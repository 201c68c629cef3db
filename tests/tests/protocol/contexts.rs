//! Making, keeping and closing contexts.

use std::time::Duration;

use tensorpen_proto as pb;
use tonic::Code;

use crate::raw::*;

#[tokio::test]
async fn a_context_lives_on_its_lease_and_not_on_a_connection() {
    let worker = worker(&[]);
    let (mut raw, mut brief) = (Raw::open(&worker, 1, 0).await, Raw::open(&worker, 2, 100).await);
    raw.upload(1, 1, &[1, 2, 3, 4]).await.unwrap();
    raw.client = connect(&worker.address).await;
    assert_eq!(raw.download(1).await.unwrap(), [1, 2, 3, 4]);

    tokio::time::sleep(Duration::from_millis(1500)).await;
    assert_refused(brief.client.keep_alive(brief.context).await, EXPIRED, "lease");
    // As when a peer has made it again, and asks for what the client had left there.
    assert_refused(Raw::open(&worker, 2, 0).await.download(1).await, EXPIRED, "lease");
    assert_refused(Raw::open(&worker, 3, 0).await.download(1).await, NOT_FOUND, "1:0");

    let incarnation = raw.context.incarnation ^ 1;
    let restarted = pb::ContextRef { incarnation, ..raw.context.clone() };
    let outcome = raw.client.keep_alive(restarted.clone()).await;
    assert_refused(outcome, (Code::Aborted, "WorkerRestarted"), "restarted");
    raw.client.close_context(restarted).await.unwrap();
    assert_eq!(raw.download(1).await.unwrap(), [1, 2, 3, 4]);
    for _ in 0..2 {
        raw.client.close_context(raw.context.clone()).await.unwrap();
    }
    assert_refused(raw.download(1).await, EXPIRED, "closed");
}

#[tokio::test]
async fn a_context_is_closed_to_those_without_its_secret() {
    let worker = worker(&[]);
    let mut raw = Raw::open(&worker, 1, 0).await;
    raw.upload(1, 1, &[1, 2, 3, 4]).await.unwrap();
    for secret in ["", "secre", "Secret"] {
        let mut stranger = raw.clone();
        stranger.context.secret = secret.into();
        assert_refused(stranger.download(1).await, EXPIRED, "");
        stranger.client.close_context(stranger.context).await.unwrap();
    }
    // Making it again with the secret is harmless, since the first answer may have been lost.
    assert_eq!(Raw::open(&worker, 1, 0).await.download(1).await.unwrap(), [1, 2, 3, 4]);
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
    let with_peer = |name: &str, address: &str, cpu_devices| {
        let (name, address) = (name.to_owned(), address.to_owned());
        let tasks = vec![pb::cluster::Task { name, address, cpu_devices, context_id: 9 }];
        pb::CreateContextRequest { cluster: Some(pb::Cluster { view: 1, tasks }), ..request(2, "") }
    };
    let peer = "/job:worker/replica:0/task:1";
    for (request, cause) in [
        (request(1, ""), "in use"),
        (request(0, ""), "other than 0"),
        (request(2, "/job:worker"), "one task"),
        (request(2, "\x1b[2J"), "not a device name"),
        (pb::CreateContextRequest { secret: vec![1; 65].into(), ..request(2, "") }, "secret"),
        (with_peer("worker", &worker.address, 1), "not a device name"),
        (with_peer(peer, "127.0.0.1", 1), "host:port"),
        (with_peer(peer, &worker.address, u32::MAX), "devices"),
    ] {
        assert_refused(client.create_context(request).await, INVALID, cause);
    }
    // A status this long would break the connection if it were not cut.
    let required_features = vec!["resume".to_owned(), "teleport".to_owned(), "数".repeat(300_000)];
    let demanding = pb::CreateContextRequest { required_features, ..request(2, "") };
    let status = assert_refused(client.create_context(demanding).await, UNSUPPORTED, "teleport");
    assert!(!status.message().contains("resume"), "{status}");
    client.create_context(request(2, "")).await.unwrap();
}
