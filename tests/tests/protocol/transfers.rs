//! Modules and tensors in chunks.

use std::time::Duration;

use sha2::{Digest, Sha256};
use tensorpen_tests::Proxy;
use tokio::time::{sleep, timeout};
use tokio_stream::StreamExt;
use tonic::Code;

use crate::raw::*;

#[tokio::test]
async fn a_part_counts_only_when_its_length_and_hash_match() {
    let worker = worker(&[]);
    let (mut client, (hash, wasm)) = (connect(&worker.address).await, module());
    let (mut altered, len) = (wasm.to_vec(), wasm.len());
    *altered.last_mut().unwrap() ^= 1;
    let (native, text) = (b"\x7fELF", b"(module)");
    let no_module = (Code::InvalidArgument, "InvalidModule");
    for (part, refusal, cause) in [
        (part(&hash, len, None, &wasm[..len / 2]), INVALID, "only"),
        (part(&hash, len - 1, None, &wasm), INVALID, "more than"),
        (part(&hash, len, None, &altered), INVALID, "hash"),
        (part(&hash[..31], len, None, &wasm), INVALID, "hash"),
        (part(&hash, 1 << 50, None, &wasm), LIMIT, "module_size"),
        (part(&Sha256::digest(native), 4, None, native), no_module, "binary"),
        (part(&[], text.len(), None, text), no_module, "binary"),
        (part(&hash, 4, vector_type(1), &[0; 4]), INVALID, "hash"),
        (part(&[], 8, vector_type(1), &[0; 8]), INVALID, "bytes"),
        (part(&[], 1 << 50, vector_type(1 << 48), &[]), LIMIT, "tensor_size"),
        (Default::default(), INVALID, "header"),
    ] {
        assert_refused(put(&mut client, part).await, refusal, cause);
    }
    assert_refused(client.register_function(manifest("double")).await, NOT_FOUND, "");
    for _ in 0..2 {
        assert_eq!(put(&mut client, module_part()).await.unwrap(), hash);
    }
    client.register_function(manifest("double")).await.unwrap();
}

#[tokio::test]
async fn half_an_upload_leaves_nothing_behind() {
    let worker = worker(&["--limit", "memory_budget=12MiB"]);
    let (mut raw, data) = (Raw::open(&worker, 1, 0).await, vec![7; 8 * MIB]);
    let (len, half) = (data.len() / 4, &data[..4 * MIB]);
    assert_refused(raw.upload(1, len, half).await, INVALID, "only 4194304");
    assert_refused(raw.upload(1, 1, half).await, INVALID, "more than");
    assert_refused(raw.upload(1, 1 << 60, half).await, LIMIT, "tensor_size");

    // Five more MiB fit only while the budget is free of the stalled eight.
    let becomes = async |raw: &mut Raw, fits: bool| {
        while (raw.upload(2, 5 * MIB / 4, &[]).await.unwrap_err().code() == INVALID.0) != fits {
            sleep(Duration::from_millis(20)).await;
        }
    };
    let proxy = Proxy::to(&worker.address);
    for cuts in [true, false] {
        let mut client = connect(&proxy.address).await;
        let (more, rest) = tokio::sync::mpsc::unbounded_channel();
        let rest = tokio_stream::wrappers::UnboundedReceiverStream::new(rest);
        let stalled = tokio_stream::iter(raw.upload_messages(1, len, half)).chain(rest);
        proxy.take_traffic();
        let sender = tokio::spawn(async move { client.upload(stalled).await });
        while proxy.traffic().up < half.len() as u64 {
            sleep(Duration::from_millis(20)).await;
        }
        timeout(PATIENCE, becomes(&mut raw, false)).await.unwrap();
        if cuts {
            proxy.cut();
        } else {
            sender.abort();
            drop(more);
        }
        timeout(PATIENCE, becomes(&mut raw, true)).await.unwrap();
    }
    assert_refused(raw.download(1).await, NOT_FOUND, "1:0");
    raw.upload(1, len, &data).await.unwrap();
    assert!(raw.download(1).await.unwrap() == data);
}

#[tokio::test]
async fn half_a_part_leaves_nothing_behind() {
    let worker = worker(&["--quota", "memory=12MiB"]);
    let (mut other, proxy) = (connect(&worker.address).await, Proxy::to(&worker.address));
    let declaring = |len: usize, data: &[u8]| part(&[], len, vector_type(len / 4), data);
    // Five more MiB fit only while the quota is free of the stalled eight.
    let mut becomes = async |fits: bool| {
        while (put(&mut other, declaring(5 * MIB, &[])).await.unwrap_err().code() == INVALID.0)
            != fits
        {
            sleep(Duration::from_millis(20)).await;
        }
    };
    for cuts in [true, false] {
        let mut client = connect(&proxy.address).await;
        let (more, rest) = tokio::sync::mpsc::unbounded_channel();
        more.send(declaring(8 * MIB, &vec![7; 4 * MIB])).unwrap();
        let stalled = tokio_stream::wrappers::UnboundedReceiverStream::new(rest);
        proxy.take_traffic();
        let sender = tokio::spawn(async move { client.put(stalled).await });
        while proxy.traffic().up < 4 * MIB as u64 {
            sleep(Duration::from_millis(20)).await;
        }
        sleep(Duration::from_millis(100)).await;
        timeout(PATIENCE, becomes(false)).await.unwrap();
        if cuts {
            proxy.cut();
        } else {
            sender.abort();
            drop(more);
        }
        timeout(PATIENCE, becomes(true)).await.unwrap();
    }
}

#[tokio::test]
async fn a_download_starts_at_its_offset_and_an_upload_replaces_nothing() {
    let worker = worker(&[]);
    let mut raw = Raw::open(&worker, 1, 0).await;
    let data: Vec<u8> = (0..MIB).map(|index| (index % 251) as u8).collect();
    raw.upload(1, MIB / 4, &data).await.unwrap();
    assert_refused(raw.upload(1, 1, &[0; 4]).await, INVALID, "in use");
    for offset in [0, 1, MIB / 2 + 3, MIB] {
        assert!(raw.download_from(1, offset as u64).await.unwrap() == data[offset..], "{offset}");
    }
    for offset in [MIB as u64 + 1, u64::MAX] {
        assert_refused(raw.download_from(1, offset).await, INVALID, "offset");
    }
}
