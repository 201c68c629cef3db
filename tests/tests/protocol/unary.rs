//! `Call`, which needs no context.

use std::time::Duration;

use bytes::Bytes;
use tensorpen::{Context, Tensor};
use tensorpen_proto::{self as pb, MISSING_METADATA, manifest::binding::Value};
use tensorpen_tests::guest;
use tonic::{Code, Request, Status};

use crate::raw::*;

fn request(function_hash: &Bytes, values: &[f32]) -> pb::CallRequest {
    let inputs = vec![pb::call_request::Input { name: String::new(), tensor: vector(values) }];
    pb::CallRequest { function_hash: function_hash.clone(), inputs, ..Default::default() }
}

/// One that brings its module along.
fn whole_request(name: &str) -> pb::CallRequest {
    let (manifest, parts) = (Some(manifest(name)), vec![module_part()]);
    pb::CallRequest { manifest, parts, ..request(&Bytes::new(), &[1.0]) }
}

#[track_caller]
fn assert_lacks<T>(outcome: Result<T, Status>, hashes: &[&Bytes]) {
    let status = assert_refused(outcome, NOT_FOUND, "");
    let hex = |hash: &&Bytes| hash.iter().map(|byte| format!("{byte:02x}")).collect();
    let mut expected: Vec<String> = hashes.iter().map(hex).collect();
    let named = status.metadata().get(MISSING_METADATA).unwrap().to_str().unwrap();
    let mut named: Vec<_> = named.split(',').collect();
    named.sort();
    expected.sort();
    assert_eq!(named, expected);
}

fn bound(mut manifest: pb::Manifest, name: &str, value: Value) -> pb::Manifest {
    let binding = pb::manifest::Binding { name: name.to_owned(), value: Some(value) };
    manifest.functions.last_mut().unwrap().bindings.push(binding);
    manifest
}

#[tokio::test]
async fn each_worker_says_what_it_lacks_until_it_can_call() {
    let workers = [worker(&[]), worker(&[])];
    let weights = part(&[], 8, vector_type(2), bytemuck::cast_slice(&[10f32, 20.0]));
    let tensor = put(&mut connect(&workers[0].address).await, weights.clone()).await.unwrap();
    let hashes = pb::manifest::Hashes { hashes: vec![tensor.clone()] };
    let manifest = bound(manifest("add"), "b", Value::Tensors(hashes));

    let context = Context::builder().no_cache().build().unwrap();
    let add = context.register_file(guest("guest-bench")).unwrap().function("add").unwrap();
    let add = add.bind("b", Tensor::from_slice(&[2], &[10f32, 20.0]).unwrap()).unwrap();
    let function = Bytes::copy_from_slice(add.hash().as_bytes());

    let mut client = connect(&workers[1].address).await;
    assert_lacks(client.call(request(&function, &[1.0, 2.0])).await, &[&function]);
    assert_lacks(client.register_function(manifest.clone()).await, &[&module().0, &tensor]);
    put(&mut client, module_part()).await.unwrap();
    assert_lacks(client.register_function(manifest.clone()).await, &[&tensor]);
    put(&mut client, weights).await.unwrap();
    assert_eq!(client.register_function(manifest).await.unwrap().get_ref().hash, function);
    let response = client.call(request(&function, &[1.0, 2.0])).await.unwrap().into_inner();
    assert_eq!(
        (values(&response.results[0]), response.function_hash),
        (vec![11.0, 22.0], function)
    );
}

#[tokio::test]
async fn one_request_can_bring_all_that_it_needs() {
    let worker = worker(&[]);
    let mut client = connect(&worker.address).await;
    let first = client.call(whole_request("double")).await.unwrap().into_inner();
    assert_eq!(values(&first.results[0]), [2.0]);
    let large = vec![1.5; MIB / 2];
    let second = client.call(request(&first.function_hash, &large)).await.unwrap().into_inner();
    assert!(values(&second.results[0]) == vec![3.0; MIB / 2]);
}

#[tokio::test]
async fn only_the_entry_of_a_manifest_can_be_called() {
    let worker = worker(&[]);
    let mut client = connect(&worker.address).await;
    let wasm = std::fs::read(guest("guest-probe")).unwrap();
    let module_hash = put(&mut client, part(&[], wasm.len(), None, &wasm)).await.unwrap();
    put(&mut client, module_part()).await.unwrap();
    let mut relay = manifest("double");
    relay.functions.push(pb::manifest::Function {
        module_hash,
        name: "relay".into(),
        bindings: vec![],
    });
    client.register_function(bound(relay, "step", Value::Function(0))).await.unwrap();

    let context = Context::builder().no_cache().build().unwrap();
    let double = context.register_file(guest("guest-bench")).unwrap().function("double").unwrap();
    let callee = Bytes::copy_from_slice(double.hash().as_bytes());
    assert_lacks(client.call(request(&callee, &[1.0])).await, &[&callee]);
}

#[tokio::test]
async fn a_wrong_request_is_refused_by_its_cause() {
    let worker = worker(&[]);
    let mut client = connect(&worker.address).await;
    type Change = fn(&mut pb::CallRequest);
    let changes: [(Change, Refusal, &str); 11] = [
        (|call| call.manifest = None, INVALID, "hash"),
        (|call| call.function_hash = vec![7; 3].into(), INVALID, "hash"),
        (|call| call.function_hash = vec![7; 32].into(), INVALID, "hash"),
        (|call| call.manifest = Some(Default::default()), INVALID, "functions"),
        (|call| call.manifest = Some(manifest("absent")), NOT_FOUND, "double"),
        (
            |call| call.manifest = Some(bound(manifest("add"), "b", Value::Function(0))),
            INVALID,
            "earlier",
        ),
        (|call| call.inputs.clear(), INVALID, "`x`"),
        (|call| call.inputs[0].tensor = None, INVALID, "tensor"),
        (|call| call.inputs[0].tensor.as_mut().unwrap().r#type = vector_type(2), INVALID, "has 1"),
        (|call| call.attributes = linger(), INVALID, "linger_ms"),
        (|call| call.parts[0].chunk.truncate(9), INVALID, "only"),
    ];
    for (change, refusal, cause) in changes {
        let mut request = whole_request("double");
        change(&mut request);
        assert_refused(client.call(request).await, refusal, cause);
    }
    client.call(whole_request("double")).await.unwrap();
}

#[tokio::test]
async fn a_call_ends_at_its_deadline_or_with_its_rpc() {
    let worker = worker(&["--limit", "concurrent_calls=1"]);
    let mut client = connect(&worker.address).await;
    client.call(whole_request("double")).await.unwrap();
    let long = || pb::CallRequest { attributes: linger(), ..whole_request("total") };
    let options = Some(pb::Options { timeout_us: Some(100_000), ..Default::default() });
    let outcome = client.call(pb::CallRequest { options, ..long() }).await;
    assert_refused(outcome, (Code::DeadlineExceeded, "DeadlineExceeded"), "");

    let mut hurried = Request::new(long());
    hurried.set_timeout(Duration::from_millis(200));
    client.call(hurried).await.unwrap_err();
    tokio::time::timeout(Duration::from_millis(200), client.call(long())).await.unwrap_err();
    // The only sandbox would otherwise stay taken.
    tokio::time::timeout(PATIENCE, client.call(whole_request("double"))).await.unwrap().unwrap();
}
