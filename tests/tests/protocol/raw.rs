//! A client made of the generated stubs alone.

use std::time::Duration;

use bytes::Bytes;
use sha2::{Digest, Sha256};
use tensorpen_proto::{
    self as pb, KIND_METADATA, item::Kind, open::Mode, worker_client::WorkerClient,
};
use tensorpen_tests::{WorkerProcess, guest};
use tokio::{sync::mpsc, time::timeout};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{
    Code, Status, Streaming,
    transport::{Channel, Endpoint},
};

pub const F32: u32 = 1;
pub const MIB: usize = 1 << 20;
/// Only a test that is about to fail waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub type Client = WorkerClient<Channel>;
/// A gRPC code, and the kind of error that comes with it.
pub type Refusal = (Code, &'static str);

pub const INVALID: Refusal = (Code::InvalidArgument, "InvalidArgument");
pub const NOT_FOUND: Refusal = (Code::NotFound, "NotFound");
pub const LIMIT: Refusal = (Code::ResourceExhausted, "LimitExceeded");
pub const EXPIRED: Refusal = (Code::Aborted, "ContextExpired");
pub const UNSUPPORTED: Refusal = (Code::Unimplemented, "Unsupported");

#[derive(Clone)]
pub struct Raw {
    pub client: Client,
    pub context: pb::ContextRef,
}

pub fn worker(flags: &[&str]) -> WorkerProcess {
    WorkerProcess::start(&flags.iter().map(|&flag| flag.to_owned()).collect::<Vec<_>>())
}

pub async fn connect(address: &str) -> Client {
    let endpoint = Endpoint::from_shared(format!("http://{address}")).unwrap();
    WorkerClient::new(endpoint.connect().await.unwrap())
}

/// Of the origin 0.
pub fn handle(op_id: u64) -> Option<pb::Handle> {
    Some(pb::Handle { origin: 0, op_id, output_num: 0 })
}

pub fn vector_type(len: usize) -> Option<pb::TensorType> {
    Some(pb::TensorType { dtype: F32, shape: vec![len as u64] })
}

pub fn vector(values: &[f32]) -> Option<pb::Tensor> {
    let data = Some(bytemuck::cast_slice(values).to_vec().into());
    Some(pb::Tensor { r#type: vector_type(values.len()), data })
}

pub fn values(tensor: &pb::Tensor) -> Vec<f32> {
    let (words, _) = tensor.data.as_ref().unwrap().as_chunks();
    words.iter().map(|&word| f32::from_le_bytes(word)).collect()
}

/// The hash and the binary of `guest-bench`.
pub fn module() -> (Bytes, Bytes) {
    let wasm = std::fs::read(guest("guest-bench")).unwrap();
    (Sha256::digest(&wasm).to_vec().into(), wasm.into())
}

pub fn manifest(name: &str) -> pb::Manifest {
    let (module_hash, name) = (module().0, name.to_owned());
    let function = pb::manifest::Function { module_hash, name, bindings: Vec::new() };
    pb::Manifest { functions: vec![function] }
}

/// One message that declares `length` bytes and carries `chunk`.
pub fn part(
    hash: &[u8],
    length: usize,
    r#type: Option<pb::TensorType>,
    chunk: &[u8],
) -> pb::PutRequest {
    let header = pb::put_request::Header {
        hash: hash.to_vec().into(),
        length: length as u64,
        r#type,
        model: false,
    };
    pb::PutRequest { header: Some(header), chunk: chunk.to_vec().into() }
}

pub fn module_part() -> pb::PutRequest {
    let (hash, wasm) = module();
    part(&hash, wasm.len(), None, &wasm)
}

pub async fn put(client: &mut Client, part: pb::PutRequest) -> Result<Bytes, Status> {
    Ok(client.put(tokio_stream::once(part)).await?.into_inner().hash)
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T, Status>, (code, kind): Refusal, cause: &str) -> Status {
    let status = outcome.err().expect("the request is refused");
    assert_eq!(status.code(), code, "{status}");
    assert_eq!(status.metadata().get(KIND_METADATA).unwrap(), kind, "{status}");
    assert!(status.message().contains(cause), "{status}");
    status
}

impl Raw {
    pub async fn open(worker: &WorkerProcess, id: u64, lease_ms: u64) -> Self {
        let (mut client, secret) = (connect(&worker.address).await, Bytes::from_static(b"secret"));
        let request =
            pb::CreateContextRequest { id, lease_ms, secret: secret.clone(), ..Default::default() };
        let incarnation = client.create_context(request).await.unwrap().get_ref().incarnation;
        Self { client, context: pb::ContextRef { id, incarnation, secret } }
    }

    /// A context on a worker that has `guest-bench`.
    pub async fn with_module(worker: &WorkerProcess) -> Self {
        let mut raw = Self::open(worker, 1, 0).await;
        put(&mut raw.client, module_part()).await.unwrap();
        raw
    }

    /// The messages that declare `len` floats and carry `data`.
    pub fn upload_messages(&self, op_id: u64, len: usize, data: &[u8]) -> Vec<pb::UploadRequest> {
        let header = pb::upload_request::Header {
            context: Some(self.context.clone()),
            handle: handle(op_id),
            r#type: vector_type(len),
        };
        let chunk = |chunk: &[u8]| pb::UploadRequest { header: None, chunk: chunk.to_vec().into() };
        let first = pb::UploadRequest { header: Some(header), ..Default::default() };
        [first].into_iter().chain(data.chunks(MIB).map(chunk)).collect()
    }

    pub async fn upload(&mut self, op_id: u64, len: usize, data: &[u8]) -> Result<(), Status> {
        let messages = self.upload_messages(op_id, len, data);
        self.client.upload(tokio_stream::iter(messages)).await.map(drop)
    }

    pub async fn start_download(
        &mut self,
        op_id: u64,
        offset: u64,
    ) -> Result<Streaming<pb::DownloadResponse>, Status> {
        let (context, handle) = (Some(self.context.clone()), handle(op_id));
        let request = pb::DownloadRequest { context, handle, offset, after_items: 0 };
        Ok(self.client.download(request).await?.into_inner())
    }

    pub async fn download_from(&mut self, op_id: u64, offset: u64) -> Result<Vec<u8>, Status> {
        let (mut chunks, mut data) = (self.start_download(op_id, offset).await?, Vec::new());
        while let Some(message) = chunks.message().await? {
            data.extend(message.chunk);
        }
        Ok(data)
    }

    pub async fn download(&mut self, op_id: u64) -> Result<Vec<u8>, Status> {
        timeout(PATIENCE, self.download_from(op_id, 0)).await.unwrap()
    }

    /// Opens a stream with this as its first message.
    pub async fn begin(&mut self, first: pb::EnqueueRequest) -> Result<Queue, Status> {
        let (requests, outgoing) = mpsc::unbounded_channel();
        requests.send(first).unwrap();
        let responses = self.client.enqueue(UnboundedReceiverStream::new(outgoing)).await?;
        Ok(Queue { requests, responses: responses.into_inner() })
    }

    pub fn opening(&self, mode: Mode, items: Vec<Kind>) -> pb::EnqueueRequest {
        let context = Some(self.context.clone());
        let open = pb::Open { context, origin: 0, mode: mode.into(), ..Default::default() };
        pb::EnqueueRequest { open: Some(open), ..batch(items) }
    }

    /// Opens a plain stream with these items.
    pub async fn enqueue(&mut self, items: Vec<Kind>) -> Queue {
        self.begin(self.opening(Mode::Plain, items)).await.unwrap()
    }

    /// The status that ends a stream with this first message.
    pub async fn refusal(&mut self, first: pb::EnqueueRequest) -> Result<(), Status> {
        self.begin(first).await?.replies(usize::MAX).await.map(drop)
    }
}

pub struct Queue {
    requests: mpsc::UnboundedSender<pb::EnqueueRequest>,
    responses: Streaming<pb::EnqueueResponse>,
}

fn batch(items: Vec<Kind>) -> pb::EnqueueRequest {
    let items = items.into_iter().map(|kind| pb::Item { kind: Some(kind) }).collect();
    pb::EnqueueRequest { items, ..Default::default() }
}

impl Queue {
    pub fn send(&self, items: Vec<Kind>) {
        self.requests.send(batch(items)).unwrap();
    }

    pub async fn response(&mut self) -> Result<pb::EnqueueResponse, Status> {
        Ok(timeout(PATIENCE, self.responses.message()).await.unwrap()?.expect("the stream goes on"))
    }

    /// The next `count` replies, by op id.
    pub async fn replies(&mut self, count: usize) -> Result<Vec<pb::Reply>, Status> {
        let mut replies = Vec::new();
        while replies.len() < count {
            replies.extend(self.response().await?.replies);
        }
        replies.sort_by_key(|reply| reply.op_id);
        Ok(replies)
    }

    /// The result of the last of the next `count` replies.
    pub async fn result(&mut self, count: usize) -> Vec<f32> {
        let reply = self.replies(count).await.unwrap().pop().unwrap();
        assert_eq!(reply.error, None);
        values(&reply.results[0])
    }
}

pub fn kind(reply: &pb::Reply) -> &str {
    reply.error.as_ref().map_or("", |error| &error.kind)
}

pub fn instantiate(op_id: u64, name: &str) -> Kind {
    Kind::Instantiate(pb::Instantiate {
        op_id,
        manifest: Some(manifest(name)),
        ..Default::default()
    })
}

pub fn store(op_id: u64, values: &[f32]) -> Kind {
    Kind::Store(pb::Store { handle: handle(op_id), tensor: vector(values) })
}

pub fn call(op_id: u64, function_id: u64, inputs: &[u64]) -> pb::Run {
    let argument = |&op_id: &u64| pb::run::Argument { handle: handle(op_id), ..Default::default() };
    let arguments = inputs.iter().map(argument).collect();
    pb::Run { op_id, function_id, arguments, ..Default::default() }
}

pub fn run(op_id: u64, function_id: u64, inputs: &[u64]) -> Kind {
    Kind::Run(call(op_id, function_id, inputs))
}

pub fn operate(op_id: u64, operation: pb::run::Operation, inputs: &[u64]) -> Kind {
    Kind::Run(pb::Run { operation: operation.into(), ..call(op_id, 0, inputs) })
}

/// The attribute that makes `total` sleep for ten minutes.
pub fn linger() -> std::collections::BTreeMap<String, pb::Attribute> {
    let time = pb::Attribute { value: Some(pb::attribute::Value::Int(600_000)) };
    [("linger_ms".to_owned(), time)].into()
}

pub fn long_run(op_id: u64, function_id: u64, input: u64) -> Kind {
    Kind::Run(pb::Run { attributes: linger(), ..call(op_id, function_id, &[input]) })
}
