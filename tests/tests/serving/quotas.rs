use tensorpen::{ErrorKind, Function, Tensor};
use tensorpen_proto::{self as pb, item::Kind};
use tensorpen_tests::guest;
use tokio_stream::StreamExt;
use tonic::Code;

use crate::{
    expect::{Fails, Yields, constant_module, eventually, int},
    isolation::{Client, create, manifest, opening, part},
    support::*,
};

const MIB: u64 = 1 << 20;

fn filled(mebibytes: usize, value: i64) -> Tensor {
    Tensor::from_slice(&[mebibytes << 17], &vec![value; mebibytes << 17]).unwrap()
}

#[test]
fn contexts_are_counted_and_a_reload_changes_the_quota() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.contexts = 2"));
    let [first, second] = [(); 2].map(|()| worker.connect(ANN).unwrap());
    worker.connect(ANN).map(drop).fails(ErrorKind::Busy, &["`ann`", "`contexts` = 2"]);
    worker.connect(BOB).unwrap();
    drop(first);
    eventually("it is given back", || worker.held(ANN, "contexts") == 1);
    let _third = worker.connect(ANN).unwrap();
    folder.write("worker.toml", format!("{TENANTS}quotas.contexts = 3"));
    worker.hang_up("reloaded");
    worker.connect(ANN).unwrap();
    works(&second);
}

#[test]
fn memory_is_bounded_over_all_of_a_tenants_contexts() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.memory = '40MiB'"));
    let [first, second, bobs] = [ANN, ANN, BOB].map(|token| worker.connect(token).unwrap());
    let held = first.tensor_on(filled(24, 1), FIRST).unwrap();
    let facts = ["24.0 MiB", "the tenant may hold 40.0 MiB", "quota `memory`"];
    second.tensor_on(filled(24, 2), FIRST).fails(ErrorKind::LimitExceeded, &facts);
    let hoard = probe(&second, "step").call().device(FIRST).arg(int(0)).attr("script", "hoard 24");
    hoard.fails(ErrorKind::LimitExceeded, &["quota `memory`"]);
    bobs.tensor_on(filled(48, 3), FIRST).unwrap();
    drop(held);
    eventually("it is given back", || worker.held(ANN, "memory") < 16 * MIB);
    second.tensor_on(filled(24, 2), FIRST).unwrap();
}

#[test]
fn one_contexts_idle_instances_give_way_to_anothers_need() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.memory = '40MiB'"));
    let [first, second] = [ANN, ANN].map(|token| worker.connect(token).unwrap());
    let hoard = probe(&first, "step").call().device(FIRST).arg(int(4)).attr("script", "hoard 24");
    assert_eq!(hoard.int(), 4);
    assert!(worker.held(ANN, "memory") > 24 * MIB);
    second.tensor_on(filled(24, 2), FIRST).unwrap();
}

/// A function to which 8 MiB are bound, and which does not read them.
fn with_weights(context: &tensorpen::Context, weight: i64) -> Function {
    constant(context, 5).bind("ignored", filled(8, weight)).unwrap()
}

#[test]
fn modules_and_bound_tensors_are_charged_once_and_sent_again_after_eviction() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.memory = '20MiB'"));
    let contexts = [(); 5].map(|()| worker.connect(ANN).unwrap());
    let functions = contexts.each_ref().map(|context| with_weights(context, 1));
    functions.iter().for_each(|function| assert_eq!(function.call().device(FIRST).int(), 5));
    assert_eq!(worker.held(ANN, "modules"), 1);
    assert!((8 * MIB..16 * MIB).contains(&worker.held(ANN, "memory")));
    drop((functions, contexts));

    for weight in [2, 3, 4, 1] {
        eventually("the last context is closed", || worker.held(ANN, "contexts") == 0);
        let context = worker.connect(ANN).unwrap();
        assert_eq!(with_weights(&context, weight).call().device(FIRST).int(), 5);
    }
}

#[test]
fn modules_in_use_are_bounded_and_the_others_are_evicted() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.modules = 2"));
    let call = |context: &_, value| constant(context, value).call().device(FIRST);
    let first = worker.connect(ANN).unwrap();
    assert_eq!([call(&first, 1).int(), call(&first, 2).int()], [1, 2]);
    call(&first, 3).fails(ErrorKind::LimitExceeded, &["`ann`", "`modules` = 2"]);
    drop(first);
    for value in [3, 4, 1] {
        let context = worker.connect(ANN).unwrap();
        eventually("there is room", || call(&context, value).outcome().is_ok());
        assert_eq!((call(&context, value).int(), worker.held(ANN, "modules")), (value, 2));
    }

    let context = worker.connect(ANN).unwrap();
    let composed = probe(&context, "compose").bind("first", constant(&context, 6)).unwrap();
    let composed = composed.bind("second", constant(&context, 7)).unwrap();
    composed.call().device(FIRST).arg(int(0)).fails(ErrorKind::LimitExceeded, &["`modules` = 2"]);
}

#[test]
fn a_stock_client_is_told_which_module_was_evicted() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.modules = 2"));
    block_on(async {
        let mut client = Client::new(channel(&worker.address).await);
        let mut call = async |value, sends_module: bool| {
            let wasm = wat::parse_str(constant_module("constant", value)).unwrap();
            let parts = if sends_module { vec![part(&wasm)] } else { Vec::new() };
            let manifest = Some(manifest(&wasm, "constant"));
            let request = pb::CallRequest { parts, manifest, ..Default::default() };
            client
                .call(signed(ANN, request))
                .await
                .map_or_else(|status| status.code(), |_| Code::Ok)
        };
        for (value, sends_module, code) in [
            (1, true, Code::Ok),
            (2, true, Code::Ok),
            (1, false, Code::Ok),
            (3, true, Code::Ok),
            (1, false, Code::Ok),
            (2, false, Code::NotFound),
            (2, true, Code::Ok),
        ] {
            assert_eq!(call(value, sends_module).await, code, "module {value}");
        }
    });
}

#[test]
fn a_call_too_many_is_refused_at_once_and_may_be_tried_again() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.calls = 2"));
    let contexts = [ANN, ANN, BOB].map(|token| worker.connect(token).unwrap());
    let [first, second, bobs] = contexts.each_ref().map(|context| probe(context, "step"));
    let held = [folder.hold(&first, "a"), folder.hold(&second, "b")];
    folder.gated(&first, "c").fails(ErrorKind::Busy, &["`ann`", "`calls` = 2"]);
    assert!(!folder.path("gates/c.reached").exists());
    block_on(async {
        let wasm = wat::parse_str(constant_module("constant", 1)).unwrap();
        let (parts, manifest) = (vec![part(&wasm)], Some(manifest(&wasm, "constant")));
        let request = signed(ANN, pb::CallRequest { parts, manifest, ..Default::default() });
        let refusal = Client::new(channel(&worker.address).await).call(request).await;
        assert_eq!(refusal.unwrap_err().code(), Code::Unavailable);
    });
    assert_eq!(worker.metric("calls_total{tenant=\"ann\",outcome=\"Busy\"}"), 2.0);
    folder.open("c");
    assert_eq!(folder.gated(&bobs, "c").int(), 7);
    folder.open("a");
    held[0].wait().unwrap();
    assert_eq!(folder.gated(&first, "c").int(), 7);
}

#[test]
fn a_lone_context_paces_itself_to_the_quota() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.calls = 2"));
    let context = client(ANN).asynchronous(true).workers([&worker.address]).build().unwrap();
    let step = probe(&context, "step");
    let calls: Vec<_> = (0..200).map(|x| step.call().device(FIRST).arg(int(x)).one()).collect();
    assert!(calls.iter().map(Yields::int).eq(0..200));
}

#[test]
fn claiming_to_be_nested_escapes_no_quota() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas = {{ calls = 2, nested_calls = 3 }}"));
    let wasm = std::fs::read(guest("guest-probe")).unwrap();
    block_on(async {
        let client = &mut Client::new(channel(&worker.address).await);
        client.put(signed(ANN, tokio_stream::once(part(&wasm)))).await.unwrap();
        let (manifest, context) = (Some(manifest(&wasm, "tree")), create(client, ANN, 1).await);
        let mut items =
            vec![Kind::Instantiate(pb::Instantiate { op_id: 1, manifest, ..Default::default() })];
        let attributes = {
            use pb::attribute::Value::{Int, String, Strings};
            let values = [
                ("depth", Int(0)),
                ("width", Int(0)),
                ("devices", Strings(Default::default())),
                ("at_leaf", String("sleep".into())),
            ];
            values.map(|(name, value)| (name.to_owned(), pb::Attribute { value: Some(value) }))
        };
        items.extend((0..20).map(|index| {
            Kind::Run(pb::Run {
                op_id: 2 + u64::from(index),
                function_id: 1,
                depth: index % 10,
                on_behalf: index % 2 == 1,
                attributes: attributes.clone().into(),
                ..Default::default()
            })
        }));
        let requests = tokio_stream::once(opening(&context, items)).chain(tokio_stream::pending());
        let mut responses = client.enqueue(signed(ANN, requests)).await.unwrap().into_inner();
        let mut refusals = Vec::new();
        while refusals.len() < 15 {
            let replies = responses.message().await.unwrap().unwrap().replies;
            refusals.extend(replies.into_iter().filter_map(|reply| reply.error));
        }
        let is_named = |error: &pb::Error| error.message.contains("`nested_calls` = 3");
        assert!(
            refusals.iter().all(|error| error.kind == "Busy" && is_named(error)),
            "{refusals:?}"
        );
        assert_eq!([worker.held(ANN, "calls"), worker.held(ANN, "nested_calls")], [2, 3]);
    });
}

#[test]
fn instances_are_counted_over_contexts_and_idle_ones_give_way() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}quotas.instances = 1"));
    let [first, second, bobs] = [ANN, ANN, BOB].map(|token| worker.connect(token).unwrap());
    works(&second);
    let held = folder.hold(&probe(&first, "step"), "gate");
    let call = probe(&second, "step").call().device(FIRST).arg(int(0)).attr("script", "");
    call.fails(ErrorKind::Busy, &["`instances` = 1"]);
    works(&bobs);
    folder.open("gate");
    assert_eq!(held.int(), 7);
    works(&second);
}

#[test]
fn calls_that_are_not_in_a_sandbox_show_as_waiting() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("{TENANTS}limits.concurrent_calls = 1"));
    let context = worker.connect(ANN).unwrap();
    let step = probe(&context, "step");
    let running = folder.hold(&step, "gate");
    assert_eq!(worker.tenant(ANN).calls_waiting, 0);
    let queued = [(); 2].map(|()| folder.gated(&step, "gate").start().unwrap());
    eventually("both wait", || worker.tenant(ANN).calls_waiting == 2);
    folder.open("gate");
    assert_eq!([&running].into_iter().chain(&queued).map(Yields::int).sum::<i64>(), 21);
}

#[test]
fn a_reload_leaves_the_modules_in_use_counted() {
    let folder = Folder::new();
    let worker = folder.worker(TENANTS);
    let context = worker.connect(ANN).unwrap();
    works(&context);
    folder.write("worker.toml", format!("{TENANTS}limits.timeout = '77s'"));
    worker.hang_up("reloaded");
    assert_eq!(worker.held(ANN, "modules"), 1);
}
