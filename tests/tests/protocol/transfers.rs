//! Modules and tensors in chunks.

use std::time::Duration;

use sha2::{Digest, Sha256};
use tensorpen_proto::item::Kind;
use tokio::time::{sleep, timeout};
use tokio_stream::StreamExt;
use tonic::Code;

use crate::{raw::*, requests::with_module};

const MIB: usize = 1 << 20;

#[tokio::test]
async fn a_module_counts_only_when_its_length_and_hash_match() {
    let worker = worker(&[]);
    let (mut raw, (hash, wasm)) = (Raw::open(&worker, 1, 0).await, module());
    let mut altered = wasm.clone();
    *altered.last_mut().unwrap() ^= 1;
    let len = wasm.len();
    for (length, sent, cause) in
        [(len, &wasm[..len / 2], "only"), (len - 1, &wasm, "more than"), (len, &altered, "hash is")]
    {
        assert_refused(
            raw.register(&hash, length, sent).await,
            Code::InvalidArgument,
            "InvalidArgument",
            cause,
        );
    }
    assert_refused(
        raw.register(&hash, 1 << 50, &wasm).await,
        Code::ResourceExhausted,
        "LimitExceeded",
        "module_size",
    );
    let native = b"\x7fELF";
    assert_refused(
        raw.register(&Sha256::digest(native), 4, native).await,
        Code::InvalidArgument,
        "InvalidModule",
        "binary",
    );
    assert!(raw.lacks(&hash).await);
    for _ in 0..2 {
        raw.register(&hash, len, &wasm).await.unwrap();
    }
    assert!(!raw.lacks(&hash).await);
    assert!(Raw::open(&worker, 2, 0).await.lacks(&hash).await);
}

#[tokio::test]
async fn half_an_upload_leaves_nothing_behind() {
    let worker = worker(&["--limit", "memory_budget=12MiB"]);
    let (mut raw, data) = (Raw::open(&worker, 1, 0).await, vec![7; 8 * MIB]);
    let (len, half) = (data.len() / 4, &data[..4 * MIB]);
    assert_refused(
        raw.upload(1, len, half).await,
        Code::InvalidArgument,
        "InvalidArgument",
        "only 4194304",
    );
    assert_refused(
        raw.upload(1, 1, half).await,
        Code::InvalidArgument,
        "InvalidArgument",
        "more than",
    );
    assert_refused(
        raw.upload(1, 1 << 60, half).await,
        Code::ResourceExhausted,
        "LimitExceeded",
        "tensor_size",
    );

    let stalled =
        tokio_stream::iter(raw.upload_messages(1, len, half)).chain(tokio_stream::pending());
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let (address, runtime) = (
        worker.address.clone(),
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap(),
    );
    // On a runtime of its own, so that ending it cuts the connection.
    let sender = std::thread::spawn(move || {
        runtime.block_on(async {
            let channel = tonic::transport::Endpoint::from_shared(format!("http://{address}")).unwrap().connect().await.unwrap();
            let mut client = tensorpen_proto::worker_client::WorkerClient::new(channel);
            tokio::select! { outcome = client.upload(stalled) => panic!("{outcome:?}"), _ = stopped => {} }
        });
    });
    // Five more MiB fit only while the budget is free of the stalled eight.
    let fits = async |raw: &mut Raw| {
        raw.upload(2, 5 * MIB / 4, &[]).await.unwrap_err().code() == Code::InvalidArgument
    };
    let becomes = async |raw: &mut Raw, wanted: bool| {
        while fits(raw).await != wanted {
            sleep(Duration::from_millis(100)).await;
        }
    };
    sleep(Duration::from_millis(300)).await;
    timeout(Duration::from_secs(30), becomes(&mut raw, false)).await.unwrap();
    drop(stop);
    sender.join().unwrap();
    timeout(Duration::from_secs(30), becomes(&mut raw, true)).await.unwrap();

    assert_refused(raw.download(1).await, Code::NotFound, "NotFound", "no tensor");
    raw.upload(1, len, &data).await.unwrap();
    assert!(raw.download(1).await.unwrap() == data);
}

#[tokio::test]
async fn unread_downloads_hold_up_no_control_message() {
    let worker = worker(&[]);
    let mut raw = with_module(&worker).await;
    let mut bulk = Raw { client: connect(&worker).await, ..raw };
    bulk.upload(1, 8 * MIB, &vec![0; 32 * MIB]).await.unwrap();
    let mut unread = Vec::new();
    for _ in 0..16 {
        unread.push(bulk.start_download(1).await.unwrap());
    }
    let control = async {
        let mut queue =
            raw.enqueue(vec![instantiate(1, "total"), store(2, &[1.0]), long_run(3, 1, 2)]).await;
        raw.client.keep_alive(raw.context).await.unwrap();
        queue.send(vec![Kind::Cancel(handle(3).unwrap())]);
        queue.replies(1).await.unwrap().remove(0).error.unwrap().kind
    };
    assert_eq!(timeout(Duration::from_secs(10), control).await.unwrap(), "Cancelled");
}
