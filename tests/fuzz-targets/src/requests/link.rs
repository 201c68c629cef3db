//! A worker in this process, and a connection to it.

use std::error::Error;

use bytes::Bytes;
use prost::Message;
use tensorpen::{ContextBuilder, ErrorKind, Worker, WorkerConfig};
use tensorpen_proto::{self as pb, KIND_METADATA};
use tensorpen_tests::grpc;
use tokio::runtime::{Builder, Runtime};
use tonic::{
    Request, Status,
    transport::{Channel, Endpoint},
};

use crate::rig::{PATIENCE, assert_printable};

pub struct Link {
    pub address: String,
    pub runtime: Runtime,
    pub channel: Channel,
    _worker: Worker,
}

impl Link {
    pub fn start(settings: ContextBuilder, memory_quota: &str) -> Self {
        let config = WorkerConfig::new(settings).listen("127.0.0.1:0");
        let _worker = Worker::start(&config.quota("memory", memory_quota).unwrap()).unwrap();
        let address = _worker.address().to_string();
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let endpoint = Endpoint::from_shared(format!("http://{address}")).unwrap();
        let channel = runtime.block_on(async { endpoint.connect_lazy() });
        Self { address, runtime, channel, _worker }
    }

    pub fn ask<R: Message + Default>(
        &self,
        method: &str,
        request: impl Message,
    ) -> Result<R, ErrorKind> {
        let asking = exchange(self.channel.clone(), method, vec![request.encode_to_vec().into()]);
        let (mut responses, status) = self.runtime.block_on(asking);
        status.map_or_else(
            || Ok(R::decode(responses.remove(0)).unwrap()),
            |status| Err(kind(&status)),
        )
    }

    pub fn put(&self, r#type: Option<pb::TensorType>, bytes: &[u8]) -> Bytes {
        self.ask::<pb::Stored>("Worker/Put", part(r#type, bytes)).unwrap().hash
    }

    pub fn register(&self, manifest: pb::Manifest) -> Result<Bytes, ErrorKind> {
        self.ask("Worker/RegisterFunction", manifest).map(|stored: pb::Stored| stored.hash)
    }
}

pub fn part(r#type: Option<pb::TensorType>, bytes: &[u8]) -> pb::PutRequest {
    let header =
        pb::put_request::Header { length: bytes.len() as u64, r#type, ..Default::default() };
    pb::PutRequest { header: Some(header), chunk: bytes.to_vec().into() }
}

/// Sends all the messages, and gives all that come back. The RPC must end.
pub async fn exchange(
    channel: Channel,
    method: &str,
    messages: Vec<Bytes>,
) -> (Vec<Bytes>, Option<Status>) {
    let (path, mut responses) = (format!("/tensorpen.v1.{method}"), Vec::new());
    let talking = async {
        let request = Request::new(tokio_stream::iter(messages));
        let mut stream = grpc::call(channel, &path, request).await?.into_inner();
        while let Some(response) = stream.message().await? {
            responses.push(response);
        }
        Ok::<_, Status>(())
    };
    let Ok(outcome) = tokio::time::timeout(PATIENCE, talking).await else {
        panic!("{method} does not end");
    };
    (responses, outcome.err())
}

/// The kind of an error that a request may cause.
pub fn named_kind(name: &str, message: &str) -> ErrorKind {
    assert_printable(message);
    // A worker cannot tell whether its client or its peer is wrong about a type.
    if name == "Internal" && message.contains("reply is malformed: it gave") {
        return ErrorKind::Internal;
    }
    let kind = ErrorKind::ALL.iter().find(|kind| kind.name() == name);
    *kind.filter(|kind| !matches!(kind, ErrorKind::Internal | ErrorKind::Io)).unwrap_or_else(|| {
        panic!("a request caused an error of the kind {name:?}: {message}");
    })
}

pub fn kind(status: &Status) -> ErrorKind {
    assert!(status.source().is_none(), "the connection broke: {status:?}");
    let name = status.metadata().get(KIND_METADATA).map_or("", |name| name.to_str().unwrap());
    let kind = named_kind(name, status.message());
    assert_eq!(kind.grpc_code(), status.code() as i32);
    kind
}
