//! A client made of the generated stubs alone.

use sha2::{Digest, Sha256};
use tensorpen_proto::{self as pb, KIND_METADATA, item, worker_client::WorkerClient};
use tensorpen_tests::{WorkerProcess, guest};
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{
    Code, Status, Streaming,
    transport::{Channel, Endpoint},
};

pub const F32: u32 = 1;

#[derive(Clone)]
pub struct Raw {
    pub client: WorkerClient<Channel>,
    pub context: pb::ContextRef,
}

pub fn worker(flags: &[&str]) -> WorkerProcess {
    WorkerProcess::start(&flags.iter().map(|&flag| flag.to_owned()).collect::<Vec<_>>())
}

pub async fn connect(worker: &WorkerProcess) -> WorkerClient<Channel> {
    let endpoint = Endpoint::from_shared(format!("http://{}", worker.address)).unwrap();
    WorkerClient::new(endpoint.connect().await.unwrap())
}

pub fn handle(op_id: u64) -> Option<pb::Handle> {
    Some(pb::Handle { origin: 0, op_id, output_num: 0 })
}

pub fn vector_type(len: usize) -> Option<pb::TensorType> {
    Some(pb::TensorType { dtype: F32, shape: vec![len as u64] })
}

pub fn module() -> (Vec<u8>, Vec<u8>) {
    let wasm = std::fs::read(guest("guest-bench")).unwrap();
    (Sha256::digest(&wasm).to_vec(), wasm)
}

#[track_caller]
pub fn assert_refused<T>(outcome: Result<T, Status>, code: Code, kind: &str, cause: &str) {
    let status = outcome.err().expect("the request is refused");
    assert_eq!(status.code(), code, "{status}");
    assert_eq!(status.metadata().get(KIND_METADATA).unwrap(), kind);
    assert!(status.message().contains(cause), "{status}");
}

impl Raw {
    pub async fn open(worker: &WorkerProcess, id: u64, lease_ms: u64) -> Self {
        let mut client = connect(worker).await;
        let request = pb::CreateContextRequest { id, lease_ms, ..Default::default() };
        let incarnation = client.create_context(request).await.unwrap().get_ref().incarnation;
        Self { client, context: pb::ContextRef { id, incarnation } }
    }

    pub async fn register(
        &mut self,
        hash: &[u8],
        length: usize,
        wasm: &[u8],
    ) -> Result<(), Status> {
        let (context, hash, length) = (Some(self.context), hash.to_vec().into(), length as u64);
        let header = Some(pb::register_module_request::Header { context, hash, length });
        let message = pb::RegisterModuleRequest { header, chunk: wasm.to_vec().into() };
        self.client.register_module(tokio_stream::once(message)).await.map(drop)
    }

    pub async fn lacks(&mut self, hash: &[u8]) -> bool {
        let request = pb::FindMissingModulesRequest {
            context: Some(self.context),
            hashes: vec![hash.to_vec().into()],
        };
        self.client.find_missing_modules(request).await.unwrap().get_ref().hashes == [hash]
    }

    /// The messages that declare `len` floats and carry `data`.
    pub fn upload_messages(&self, op_id: u64, len: usize, data: &[u8]) -> Vec<pb::UploadRequest> {
        let header = pb::upload_request::Header {
            context: Some(self.context),
            handle: handle(op_id),
            r#type: vector_type(len),
        };
        let chunks = data
            .chunks(1 << 20)
            .map(|chunk| pb::UploadRequest { header: None, chunk: chunk.to_vec().into() });
        [pb::UploadRequest { header: Some(header), ..Default::default() }]
            .into_iter()
            .chain(chunks)
            .collect()
    }

    pub async fn upload(&mut self, op_id: u64, len: usize, data: &[u8]) -> Result<(), Status> {
        let messages = self.upload_messages(op_id, len, data);
        self.client.upload(tokio_stream::iter(messages)).await.map(drop)
    }

    pub async fn start_download(
        &mut self,
        op_id: u64,
    ) -> Result<Streaming<pb::DownloadResponse>, Status> {
        let request = pb::DownloadRequest { context: Some(self.context), handle: handle(op_id) };
        Ok(self.client.download(request).await?.into_inner())
    }

    pub async fn download(&mut self, op_id: u64) -> Result<Vec<u8>, Status> {
        let (mut chunks, mut data) = (self.start_download(op_id).await?, Vec::new());
        while let Some(message) = chunks.message().await? {
            data.extend(message.chunk);
        }
        Ok(data)
    }

    /// Opens a stream with these items.
    pub async fn enqueue(&mut self, items: Vec<item::Kind>) -> Queue {
        let (requests, outgoing) = mpsc::unbounded_channel();
        requests.send(batch(Some(self.context), items)).unwrap();
        let replies =
            self.client.enqueue(UnboundedReceiverStream::new(outgoing)).await.unwrap().into_inner();
        Queue { requests, replies }
    }
}

pub struct Queue {
    pub requests: mpsc::UnboundedSender<pb::EnqueueRequest>,
    replies: Streaming<pb::EnqueueResponse>,
}

fn batch(context: Option<pb::ContextRef>, items: Vec<item::Kind>) -> pb::EnqueueRequest {
    pb::EnqueueRequest {
        context,
        items: items.into_iter().map(|kind| pb::Item { kind: Some(kind) }).collect(),
    }
}

impl Queue {
    pub fn send(&self, items: Vec<item::Kind>) {
        self.requests.send(batch(None, items)).unwrap();
    }

    /// The next `count` replies, by op id.
    pub async fn replies(&mut self, count: usize) -> Result<Vec<pb::RunReply>, Status> {
        let mut replies = Vec::new();
        while replies.len() < count {
            replies.extend(self.replies.message().await?.expect("the stream goes on").replies);
        }
        replies.sort_by_key(|reply| reply.op_id);
        Ok(replies)
    }
}

pub fn instantiate(function_id: u64, name: &str) -> item::Kind {
    let (module_hash, name) = (module().0.into(), name.to_owned());
    item::Kind::Instantiate(pb::Instantiate {
        function_id,
        module_hash,
        name,
        bindings: Vec::new(),
    })
}

pub fn store(op_id: u64, values: &[f32]) -> item::Kind {
    let data = Some(bytemuck::cast_slice(values).to_vec().into());
    let tensor = Some(pb::Tensor { r#type: vector_type(values.len()), data });
    item::Kind::Store(pb::Store { handle: handle(op_id), tensor })
}

pub fn call(op_id: u64, function_id: u64, inputs: &[u64]) -> pb::Run {
    let argument = |&op_id: &u64| pb::run::Argument { name: String::new(), handle: handle(op_id) };
    pb::Run {
        op_id,
        function_id,
        arguments: inputs.iter().map(argument).collect(),
        ..Default::default()
    }
}

pub fn run(op_id: u64, function_id: u64, inputs: &[u64]) -> item::Kind {
    item::Kind::Run(call(op_id, function_id, inputs))
}

/// A call of `total` that sleeps for a minute.
pub fn long_run(op_id: u64, function_id: u64, input: u64) -> item::Kind {
    let linger = pb::Attribute { value: Some(pb::attribute::Value::Int(60_000)) };
    let attributes = [("linger_ms".to_owned(), linger)].into();
    item::Kind::Run(pb::Run { attributes, ..call(op_id, function_id, &[input]) })
}
