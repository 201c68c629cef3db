//! The limits of a cluster and of the protocol.

use std::sync::Arc;

use prost::Message;
use tensorpen::{Context, DType, Error, ErrorKind, Result};
use tensorpen_proto::{self as pb, item::Kind, manifest::binding::Value};
use tensorpen_tests::{Place, WorkerProcess};
use tokio::task::spawn_blocking;
use tonic::{Code, Status};

use crate::{
    guest::Guest,
    raw::{self, Raw, assert_refused},
    support::*,
    table::{Row, figure},
};

fn block_on<T>(work: impl Future<Output = Result<T, Status>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(work).map_err(|status| {
        let named = status.metadata().get(pb::KIND_METADATA).unwrap_or_else(|| panic!("{status}"));
        error(named.to_str().unwrap(), status.message())
    })
}

fn error(kind: &str, message: &str) -> Error {
    Error::new(*ErrorKind::ALL.iter().find(|known| known.name() == kind).unwrap(), message)
}

/// Makes a context whose peers have these numbers of devices. None of them is dialed.
fn create(worker: &WorkerProcess, devices: Vec<usize>) -> Result<()> {
    let id = devices.len() as u64;
    let task = |(index, devices)| pb::cluster::Task {
        name: format!("/job:peer/task:{index}"),
        address: worker.address.clone(),
        cpu_devices: devices as u32,
        context_id: 1,
    };
    let tasks = devices.into_iter().enumerate().map(task).collect();
    let cluster = Some(pb::Cluster { view: 1, tasks });
    let request = pb::CreateContextRequest { id, cluster, ..Default::default() };
    block_on(async { raw::connect(&worker.address).await.create_context(request).await.map(drop) })
}

#[test]
fn workers_and_their_devices() {
    let (workers, worker) = (Row::named("Workers"), raw::worker(&[]));
    workers.is_edge_of(&["1025 workers", "several"], |count| create(&worker, vec![1; count]));
    // Their number is refused before their lack of devices is noticed.
    workers.refuses(create(&worker, vec![0; workers.most() + 1]), &["1025 workers"]);
    Row::named("Devices of workers").is_edge_of(&["65537 devices", "several"], |count| {
        create(&worker, vec![1; count].chunks(1024).map(<[_]>::len).collect())
    });

    // A client that dialed before it counted would be told that this one is busy.
    let full = raw::worker(&["--quota", "contexts=0"]);
    let context = Context::builder().workers(vec![&full.address; workers.most() + 1]).build();
    workers.refuses(context, &["1025 workers", "several"]);
}

#[test]
fn parts_of_a_function() {
    let (worker, wasm) = (raw::worker(&[]), wat::parse_str(Guest::new().text()).unwrap());
    Row::named("Parts of a function").is_edge_of(&["16385", "as handles"], |count| {
        block_on(async {
            let client = &mut raw::connect(&worker.address).await;
            let module_hash = raw::put(client, raw::part(&[], wasm.len(), None, &wasm)).await?;
            let tensor = raw::put(client, raw::part(&[], 4, raw::vector_type(1), &[0; 4])).await?;
            let value =
                Some(Value::Tensors(pb::manifest::Hashes { hashes: vec![tensor; count - 1] }));
            let bindings = vec![pb::manifest::Binding { name: "xs".into(), value }];
            let function = pb::manifest::Function { module_hash, name: "same".into(), bindings };
            client.register_function(pb::Manifest { functions: vec![function] }).await
        })
    });
}

#[tokio::test]
async fn instantiated_functions() {
    let (row, worker) = (Row::named("Instantiated functions"), raw::worker(&[]));
    let (mut raw, most) = (Raw::with_module(&worker).await, row.most() as u64);
    let manifest = Some(raw::manifest("double"));
    let instantiate = |op_id| {
        Kind::Instantiate(pb::Instantiate {
            op_id,
            manifest: manifest.clone(),
            ..Default::default()
        })
    };
    let mut queue = raw.enqueue((1..=most + 1).map(instantiate).collect()).await;
    let mut replies = queue.replies(row.most() + 1).await.unwrap();
    let refusal = replies.pop().unwrap().error.unwrap();
    let refusal = Err::<(), _>(error(&refusal.kind, &refusal.message));
    row.refuses(refusal, &[&most.to_string(), "release some"]);
    assert!(replies.iter().all(|reply| reply.error.is_none()));
    queue.send(vec![Kind::Release(1), instantiate(most + 2)]);
    assert_eq!(queue.replies(1).await.unwrap()[0].error, None);
}

/// A call of a function with this body.
fn unary(body: &str) -> pb::CallRequest {
    let wasm = wat::parse_str(Guest::of(body).pages(2).text()).unwrap();
    let module_hash = <sha2::Sha256 as sha2::Digest>::digest(&wasm).to_vec().into();
    let function = pb::manifest::Function { module_hash, name: "f".into(), bindings: Vec::new() };
    let manifest = Some(pb::Manifest { functions: vec![function] });
    let parts = vec![raw::part(&[], wasm.len(), None, &wasm)];
    pb::CallRequest { parts, manifest, ..Default::default() }
}

#[tokio::test]
async fn message() {
    let (row, worker) = (Row::named("Message"), raw::worker(&[]));
    let mut client = raw::connect(&worker.address).await;
    let of_len = |len: usize| {
        let labelled = |len| {
            let labels = vec![pb::options::Label { key: "k".into(), value: "v".repeat(len) }];
            let options = Some(pb::Options { labels, ..Default::default() });
            pb::CallRequest { options, ..unary("") }
        };
        labelled(2 * len - labelled(len).encoded_len())
    };
    let status = client.call(of_len(row.most() + 1)).await.unwrap_err();
    let facts = format!("{} bytes, and may have {}; send", row.most() + 1, row.most());
    assert!(status.code() == Code::OutOfRange && status.message().contains(&facts), "{status}");
    client.call(of_len(row.most())).await.unwrap();

    let mut raw = Raw::open(&worker, 1, 0).await;
    let mut queue = raw.enqueue(vec![raw::store(1, &[1.0])]).await;
    queue.send(vec![raw::store(2, &vec![0.0; row.most() / 4])]);
    assert_refused(queue.replies(1).await, raw::INVALID, "in chunks");
    raw.download(1).await.unwrap();
}

#[test]
fn what_call_gives() {
    let worker = raw::worker(&[]);
    let call = |body: &str| {
        block_on(async {
            let client = raw::connect(&worker.address).await;
            client.max_decoding_message_size(usize::MAX).call(unary(body)).await.map(drop)
        })
    };
    let row = Row::named("Results of Call");
    let give = |len| call(&format!("(call $result (call $draft ##{len}))"));
    row.refuses(give(row.most()), &[&row.most().to_string(), "use a context"]);
    give(row.most() - 200).unwrap();

    let most = Row::named("Status text").most();
    for len in [most, most + 1] {
        let body = format!("(memory.fill #1024 #120 #{len}) (call $fail #1024 #{len}) (return #2)");
        assert_eq!(call(&body).unwrap_err().message(), "x".repeat(most));
    }
}

#[tokio::test]
async fn buffers() {
    let row = Row::named("quota buffers");
    let least = figure(row.bounds.split_once("At least").unwrap().1);
    let too_small = tensorpen::TenantConfig::new("").quota("buffers", &(least - 1).to_string());
    refused(too_small.map(drop), ErrorKind::InvalidArgument, &["`buffers`", "at least 16.0 MiB"]);
    let site = Arc::new(Place::Worker.setup().flag("--quota", format!("buffers={least}")).start());
    let kept = site.tensor(bytes([7]));
    let own = site.clone();
    spawn_blocking(move || own.code("").succeeds()).await.unwrap();

    let mut raw = Raw::open(&site.workers[0], 1, 0).await;
    let hoarder = raw.enqueue(vec![raw::store(1, &vec![0.0; least / 4 - 100])]).await;
    let mut late = raw.enqueue(Vec::new()).await;
    late.send(vec![raw::store(2, &[0.0; 4096])]);
    assert_refused(late.replies(1).await, (Code::Unavailable, "Busy"), "`buffers`");
    let (own, upload) = (site.clone(), || zeros(DType::U8, &[MIB]));
    let delayed = spawn_blocking(move || {
        let outcome = own.context.tensor_on(upload(), &own.device(0));
        row.refuses(outcome, &[&format!("`buffers` = {least}"), "later", "raise it"]);
        own.still_works();
        own.code("").label("long", &"x".repeat(MIB)).start().unwrap()
    });
    let delayed = delayed.await.unwrap();

    drop(hoarder);
    let finishing = spawn_blocking(move || {
        delayed.succeeds();
        assert_eq!(site.tensor(upload()).fetch().unwrap(), upload());
        assert_eq!(site.code("(call $result (call $x #0))").arg(kept).tensors(), [bytes([7])]);
    });
    finishing.await.unwrap();
}
