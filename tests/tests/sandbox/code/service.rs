//! The cache's formats and protocol, spoken from their documentation: by a client to a worker, and
//! to a worker by a peer that lies.

use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tensorpen_proto::{self as pb, CachePart, cache_client::CacheClient, cache_server};
use tonic::{
    Code, Request, Response, Status,
    transport::{Channel, Endpoint, Server, server::TcpIncoming},
};

use super::*;

fn mac(key: &str, parts: &[&[u8]]) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).unwrap();
    mac.chain_update(parts.concat()).finalize().into_bytes().to_vec()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[derive(Clone)]
struct Stored {
    name: Vec<u8>,
    tag: Vec<u8>,
    manifest: Vec<u8>,
    code: Vec<u8>,
    debug_names: Vec<u8>,
}

impl Stored {
    /// The entry that a call of the module's `f` adds to the worker's folder.
    fn by(node: &Node, module: &[u8]) -> Self {
        let (before, context) = (entry_files(&node.cache()), node.context());
        let function = context.register(module).unwrap().function("f").unwrap();
        function.call().device("/job:worker").succeeds();
        let path =
            entry_files(&node.cache()).into_iter().find(|path| !before.contains(path)).unwrap();
        let (file, stem) = (fs::read(&path).unwrap(), path.file_stem().unwrap().to_str().unwrap());
        let name = (0..32).map(|i| u8::from_str_radix(&stem[2 * i..][..2], 16).unwrap()).collect();

        assert_eq!(&file[..12], b"tpcache\0\x01\0\0\0");
        let length = u32::from_le_bytes(file[12..16].try_into().unwrap());
        let (manifest, parts) = file[48..].split_at(length as usize);
        let code = serde_json::from_slice::<Value>(manifest).unwrap()["code"]["length"].as_u64();
        let (code, debug_names) = parts.split_at(code.unwrap() as usize);
        let [tag, manifest, code, debug_names] =
            [&file[16..48], manifest, code, debug_names].map(Vec::from);
        Self { name, tag, manifest, code, debug_names }
    }

    fn json(&self) -> Value {
        serde_json::from_slice(&self.manifest).unwrap()
    }
}

/// It has no names, and this sort of access to a variable.
fn nameless(access: &str) -> Vec<u8> {
    let param = json!({"name": "v", "kind": "variable", "access": access, "optional": true});
    let signature = json!({"abi": 1, "name": "f", "params": [param]});
    wat::parse_str(format!(
        r#"(module (memory (export "memory") 1) (@custom "tensorpen" {:?})
             (func (export "tensorpen:f") (result i32) (i32.const 0)))"#,
        signature.to_string()
    ))
    .unwrap()
}

struct Client {
    stub: CacheClient<Channel>,
    token: Option<String>,
}

impl Client {
    async fn new(node: &Node, token: Option<String>) -> Self {
        let endpoint = Endpoint::from_shared(format!("http://{}", node.address())).unwrap();
        Self { stub: CacheClient::new(endpoint.connect().await.unwrap()), token }
    }

    fn request<T>(&self, message: T) -> Request<T> {
        let mut request = Request::new(message);
        if let Some(token) = &self.token {
            request
                .metadata_mut()
                .insert("authorization", format!("Bearer {token}").parse().unwrap());
        }
        request
    }

    async fn lookup(&mut self, name: &[u8]) -> Result<pb::CacheLookupResponse, Code> {
        let request = self.request(pb::CacheLookupRequest { name: name.to_vec().into(), rank: 0 });
        let mut replies = self.stub.lookup(request).await.map_err(|s| s.code())?.into_inner();
        Ok(replies.message().await.map_err(|s| s.code())?.unwrap())
    }

    async fn fetch(
        &mut self,
        name: &[u8],
        part: CachePart,
    ) -> Result<Vec<pb::CacheFetchResponse>, Code> {
        let request =
            self.request(pb::CacheFetchRequest { name: name.to_vec().into(), part: part.into() });
        let replies = self.stub.fetch(request).await.map_err(|s| s.code())?.into_inner();
        Ok(tokio_stream::StreamExt::collect::<Result<_, _>>(replies).await.unwrap())
    }
}

fn peer_token(key: &str) -> Option<String> {
    Some(hex(&mac(key, &[b"peer\0"])))
}

#[test]
fn an_entry_tells_how_it_was_made() {
    let (node, wasm) = (Node::start(KEY, &[]), wat::parse_str(module(1).text()).unwrap());
    let stored = Stored::by(&node, &wasm);
    assert_eq!(stored.tag, mac(KEY, &[b"manifest\0", &stored.name, &stored.manifest]));
    let (manifest, sha256) = (stored.json(), |bytes: &[u8]| hex(&Sha256::digest(bytes)));
    assert_eq!(manifest["module"], sha256(&wasm));
    assert_eq!(manifest["code"]["sha256"], sha256(&stored.code));
    assert_eq!(manifest["debug_names"]["sha256"], sha256(&stored.debug_names));
    assert!(wasm.ends_with(&stored.debug_names) && stored.debug_names.len() > 50);
    assert_eq!(
        (&manifest["tenant"], &manifest["functions"]),
        (&json!("default"), &json!(["f", "same"]))
    );
    assert!(manifest["compile_micros"].as_u64() > Some(0));

    let build = &manifest["build"];
    assert_eq!(
        (&build["engine"], &build["settings"]["deterministic"]),
        (&json!("wasmtime 48"), &json!("false"))
    );
    let cpu = fs::read_to_string("/proc/cpuinfo").unwrap();
    let has_avx2 = cpu.split_whitespace().any(|flag| flag == "avx2");
    assert_eq!(build["cpu_features"].as_array().unwrap().contains(&json!("avx2")), has_avx2);

    let writes = |kind| Stored::by(&node, &nameless(kind)).json()["may_modify_variables"].clone();
    assert_eq!(["read", "mut", "accumulate"].map(writes), [false, true, true]);
}

#[tokio::test]
async fn parts_come_in_chunks_and_one_that_does_not_exist_is_empty() {
    let node = Node::start(KEY, &[]);
    let named = Stored::by(&node, padded(1, 700_000).text().as_bytes());
    let bare = Stored::by(&node, &nameless("read"));
    let mut client = Client::new(&node, peer_token(KEY)).await;
    let found = client.lookup(&named.name).await.unwrap();
    assert_eq!((&found.manifest[..], &found.tag[..]), (&named.manifest[..], &named.tag[..]));
    for (part, bytes) in
        [(CachePart::Code, &named.code), (CachePart::DebugNames, &named.debug_names)]
    {
        let chunks = client.fetch(&named.name, part).await.unwrap();
        assert!(chunks.iter().all(|chunk| !chunk.is_empty && chunk.data.len() <= 256 << 10));
        assert!(chunks.iter().flat_map(|chunk| &chunk.data).eq(bytes));
    }
    let empty = pb::CacheFetchResponse { is_empty: true, data: Bytes::new() };
    assert_eq!(client.fetch(&bare.name, CachePart::DebugNames).await, Ok(vec![empty]));

    assert_eq!(client.lookup(&[0; 32]).await, Err(Code::NotFound));
    assert_eq!(client.fetch(&[0; 32], CachePart::DebugNames).await, Err(Code::NotFound));
    assert_eq!(client.lookup(b"short").await, Err(Code::InvalidArgument));
    assert_eq!(client.fetch(&bare.name, CachePart::Unspecified).await, Err(Code::InvalidArgument));
}

#[tokio::test]
async fn without_the_key_nobody_learns_what_a_worker_holds() {
    let (open, guarded) = (Node::start(KEY, &[]), Node::with_tenants(KEY, &["default"], &[]));
    for node in [open, guarded] {
        let stored = Stored::by(&node, &nameless("read"));
        for token in [None, Some(Node::token("default")), peer_token("another key")] {
            let mut client = Client::new(&node, token).await;
            for name in [&stored.name[..], &[0; 32]] {
                assert_eq!(client.lookup(name).await, Err(Code::Unauthenticated));
                assert_eq!(client.fetch(name, CachePart::Code).await, Err(Code::Unauthenticated));
            }
        }
        assert!(Client::new(&node, peer_token(KEY)).await.lookup(&stored.name).await.is_ok());
    }
}

type Replies<T> = tokio_stream::Once<Result<T, Status>>;

/// It answers every request with this entry.
#[tonic::async_trait]
impl cache_server::Cache for Stored {
    type LookupStream = Replies<pb::CacheLookupResponse>;
    type FetchStream = Replies<pb::CacheFetchResponse>;

    async fn lookup(
        &self,
        _: Request<pb::CacheLookupRequest>,
    ) -> Result<Response<Self::LookupStream>, Status> {
        let (manifest, tag) = (self.manifest.clone().into(), self.tag.clone().into());
        Ok(tokio_stream::once(Ok(pb::CacheLookupResponse { pending: false, manifest, tag })).into())
    }

    async fn fetch(
        &self,
        request: Request<pb::CacheFetchRequest>,
    ) -> Result<Response<Self::FetchStream>, Status> {
        let is_code = request.get_ref().part() == CachePart::Code;
        let data = if is_code { &self.code } else { &self.debug_names }.clone().into();
        Ok(tokio_stream::once(Ok(pb::CacheFetchResponse { is_empty: false, data })).into())
    }
}

#[tokio::test]
async fn a_peer_cannot_pass_off_other_code() {
    let honest = Node::start(KEY, &[]);
    let [good, other] = [1, 2].map(|n| Stored::by(&honest, module(n).text().as_bytes()));
    let with_code = |code: &[u8]| Stored { code: code.to_vec(), ..good.clone() };
    let mut forged = with_code(&other.code);
    let mut manifest = good.json();
    manifest["code"] = other.json()["code"].clone();
    forged.manifest = manifest.to_string().into();
    let resigned = mac("another key", &[b"manifest\0", &forged.name, &forged.manifest]);
    let lies = [
        other.clone(),
        with_code(&other.code),
        with_code(&good.code[1..]),
        with_code(&[&good.code[..], &[0]].concat()),
        with_code(&[]),
        Stored { tag: Vec::new(), ..forged.clone() },
        Stored { tag: resigned, ..forged.clone() },
        forged,
    ];
    for (offered, compiles) in lies.into_iter().map(|lie| (lie, true)).chain([(good, false)]) {
        let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let address = incoming.local_addr().unwrap().to_string();
        let service = cache_server::CacheServer::new(offered);
        tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
        let asked =
            tokio::task::spawn_blocking(move || asking(&[&address]).compiles(&module(1), 1));
        assert_eq!(asked.await.unwrap(), compiles);
    }
}
