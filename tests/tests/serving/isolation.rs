//! What one tenant can learn of another: nothing.

use sha2::{Digest, Sha256};
use tensorpen::ErrorKind;
use tensorpen_proto::{self as pb, worker_client::WorkerClient};
use tonic::{Code, Status, transport::Channel};

use crate::{
    expect::{Fails, Yields, constant_module, eventually, int},
    support::*,
};

pub type Client = WorkerClient<Channel>;

pub fn manifest(wasm: &[u8], name: &str) -> pb::Manifest {
    let module_hash = Sha256::digest(wasm).to_vec().into();
    let entry = pb::manifest::Function { module_hash, name: name.into(), bindings: Vec::new() };
    pb::Manifest { functions: vec![entry] }
}

pub fn part(wasm: &[u8]) -> pb::PutRequest {
    let header = pb::put_request::Header { length: wasm.len() as u64, ..Default::default() };
    pb::PutRequest { header: Some(header), chunk: wasm.to_vec().into() }
}

pub async fn create(client: &mut Client, token: &str, id: u64) -> pb::ContextRef {
    let request = pb::CreateContextRequest { id, ..Default::default() };
    let created = client.create_context(signed(token, request)).await.unwrap().into_inner();
    pb::ContextRef { id, incarnation: created.incarnation, ..Default::default() }
}

pub fn opening(context: &pb::ContextRef, items: Vec<pb::item::Kind>) -> pb::EnqueueRequest {
    let open = pb::Open { context: Some(context.clone()), ..Default::default() };
    let items = items.into_iter().map(|kind| pb::Item { kind: Some(kind) }).collect();
    pb::EnqueueRequest { open: Some(open), items, ..Default::default() }
}

/// All that a client can see of an answer.
fn seen<T>(answer: Result<T, Status>) -> String {
    answer.map_or_else(|status| format!("{status:?}"), |_| "OK".into())
}

fn upload(context: &pb::ContextRef, op_id: u64) -> pb::UploadRequest {
    let header = pb::upload_request::Header {
        context: Some(context.clone()),
        handle: Some(pb::Handle { op_id, ..Default::default() }),
        r#type: Some(pb::TensorType { dtype: 2, shape: vec![3] }),
    };
    pb::UploadRequest { header: Some(header), chunk: b"abc"[..].into() }
}

fn download(context: &pb::ContextRef) -> pb::DownloadRequest {
    let handle = Some(pb::Handle { op_id: 1, ..Default::default() });
    pb::DownloadRequest { context: Some(context.clone()), handle, ..Default::default() }
}

/// Bob's answers to every request that names this context or this function.
async fn pry(
    client: &mut Client,
    context: &pb::ContextRef,
    wasm: &[u8],
    hash: &[u8],
) -> Vec<String> {
    let by_hash = pb::CallRequest { function_hash: hash.to_vec().into(), ..Default::default() };
    let cancel = opening(context, vec![pb::item::Kind::Cancel(1)]);
    vec![
        seen(client.keep_alive(signed(BOB, context.clone())).await),
        seen(client.download(signed(BOB, download(context))).await),
        seen(client.upload(signed(BOB, tokio_stream::once(upload(context, 2)))).await),
        seen(client.enqueue(signed(BOB, tokio_stream::once(cancel))).await),
        seen(client.register_function(signed(BOB, manifest(wasm, "constant"))).await),
        seen(client.call(signed(BOB, by_hash)).await),
        seen(client.close_context(signed(BOB, context.clone())).await),
    ]
}

#[test]
fn anothers_context_and_module_answer_as_if_they_never_were() {
    let folder = Folder::new();
    let worker = folder.worker(&format!("cache_dir = 'cache'\n{TENANTS}"));
    let wasm = wat::parse_str(constant_module("constant", 5)).unwrap();
    let whole = pb::CallRequest {
        parts: vec![part(&wasm)],
        manifest: Some(manifest(&wasm, "constant")),
        ..Default::default()
    };
    block_on(async {
        let client = &mut Client::new(channel(&worker.address).await);
        let elsewhere = folder.worker_with("");
        let answer = Client::new(channel(&elsewhere.address).await).call(whole.clone()).await;
        let hash = answer.unwrap().into_inner().function_hash;
        let context = pb::ContextRef { id: 7, ..create(client, BOB, 1).await };
        let before = pry(client, &context, &wasm, &hash).await;
        assert_eq!(before.iter().filter(|answer| *answer == "OK").count(), 1, "{before:#?}");

        // The context has no secret, so only the tenant sets it apart.
        assert_eq!(create(client, ANN, 7).await, context);
        client.upload(signed(ANN, tokio_stream::once(upload(&context, 1)))).await.unwrap();
        let mut compiles = async |token| {
            let answer = client.call(signed(token, whole.clone())).await.unwrap().into_inner();
            answer.usage.unwrap().compiled
        };
        assert_eq!([compiles(ANN).await, compiles(ANN).await], [true, false]);
        assert_eq!(pry(client, &context, &wasm, &hash).await, before);

        // Bob may use the same id and the same module, and gains nothing from Ann's.
        create(client, BOB, 7).await;
        let lacking = client.download(signed(BOB, download(&context))).await.unwrap_err();
        assert_eq!(lacking.code(), Code::NotFound);
        let answer = client.call(signed(BOB, whole.clone())).await.unwrap().into_inner();
        assert!(answer.usage.unwrap().compiled);
        client.close_context(signed(BOB, context.clone())).await.unwrap();
        let mut kept = client.download(signed(ANN, download(&context))).await.unwrap().into_inner();
        assert_eq!(kept.message().await.unwrap().unwrap().chunk, "abc");
    });
}

#[test]
fn a_tenants_folders_are_its_own_until_they_are_withdrawn() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("anns")).unwrap();
    let worker = folder.worker(&format!("{TENANTS}writable_dirs = ['anns']"));
    folder.write("anns/open", "");
    let script = format!("gate {}", folder.path("anns/open").display());
    let [ann, bob] = [ANN, BOB].map(|token| worker.connect(token).unwrap());
    let write =
        |context| probe(context, "step").call().device(FIRST).arg(int(1)).attr("script", &*script);
    write(&bob).fails(ErrorKind::Failed, &[]);
    assert!(!folder.path("anns/open.reached").exists());
    assert_eq!(write(&ann).int(), 1);

    let [anns, bobs] = [(&ann, "a"), (&bob, "b")]
        .map(|(context, gate)| folder.hold(&probe(context, "step"), gate));
    folder.write("worker.toml", TENANTS);
    worker.hang_up("reloaded");
    anns.wait().unwrap_err();
    write(&worker.connect(ANN).unwrap()).fails(ErrorKind::Failed, &[]);
    folder.open("b");
    assert_eq!(bobs.int(), 7);
}

#[test]
fn revoking_a_token_ends_its_contexts_and_no_others() {
    const SECOND: &str = "anns-second-token-0123456789";
    let folder = Folder::new();
    folder.write("ann.token", format!("{ANN}\n{SECOND}"));
    let worker = folder.worker(TENANTS);
    let contexts = [ANN, SECOND, BOB].map(|token| worker.connect(token).unwrap());
    let [revoked, kept, bobs] =
        [0, 1, 2].map(|index| folder.hold(&probe(&contexts[index], "step"), &index.to_string()));
    assert_eq!([worker.held(SECOND, "contexts"), worker.held(SECOND, "calls")], [2, 2]);

    folder.write("ann.token", SECOND);
    worker.hang_up("reloaded");
    // Its context and its connection end at about the same time.
    let kind = revoked.wait().unwrap_err().kind();
    assert!(matches!(kind, ErrorKind::Unauthenticated | ErrorKind::ContextExpired), "{kind}");
    let again = probe(&contexts[0], "step").call().device("/job:worker").prepare();
    again.fails(ErrorKind::Unauthenticated, &["revoked"]);
    let is_freed = || ["contexts", "calls"].map(|quota| worker.held(SECOND, quota)) == [1, 1];
    eventually("its context and its call are gone", is_freed);
    ["1", "2"].iter().for_each(|gate| folder.open(gate));
    assert_eq!([kept.int(), bobs.int()], [7, 7]);
}
