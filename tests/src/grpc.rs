//! gRPC on messages that are plain bytes, so that one server or client can stand in for any method.

use std::{
    convert::Infallible,
    net::TcpListener,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::{Buf, BufMut, Bytes};
use tonic::{
    Request, Response, Status, Streaming,
    body::Body,
    client,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
    codegen::{BoxFuture, BoxStream, Service, http, tokio_stream::Stream},
    server::{self, StreamingService},
    transport::{Channel, Server, server::TcpIncoming},
};

/// The reply to an RPC of any of the four kinds.
pub type Answer = BoxFuture<Response<BoxStream<Bytes>>, Status>;

/// Answers each RPC with `handler`, which is given the method's path. It never returns.
pub async fn serve(
    listener: TcpListener,
    handler: impl Fn(&str, Request<Streaming<Bytes>>) -> Answer + Send + Sync + 'static,
) {
    listener.set_nonblocking(true).expect("it is a socket");
    let listener = tokio::net::TcpListener::from_std(listener).expect("this is a runtime");
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let service = Handler { answer: Arc::new(handler), path: String::new() };
    Server::builder().serve_with_incoming(service, incoming).await.expect("the server runs");
}

pub async fn call(
    channel: Channel,
    path: &str,
    request: Request<impl Stream<Item = Bytes> + Send + 'static>,
) -> Result<Response<Streaming<Bytes>>, Status> {
    let mut client = client::Grpc::new(channel).max_decoding_message_size(usize::MAX);
    client.ready().await.map_err(|error| Status::unavailable(error.to_string()))?;
    client.streaming(request, path.parse().expect("it is a path"), Verbatim).await
}

type Answering = dyn Fn(&str, Request<Streaming<Bytes>>) -> Answer + Send + Sync;

#[derive(Clone)]
struct Handler {
    answer: Arc<Answering>,
    path: String,
}

impl Service<http::Request<Body>> for Handler {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        let method = Self { answer: self.answer.clone(), path: request.uri().path().to_owned() };
        let mut server = server::Grpc::new(Verbatim).max_decoding_message_size(usize::MAX);
        Box::pin(async move { Ok(server.streaming(method, request).await) })
    }
}

impl StreamingService<Bytes> for Handler {
    type Response = Bytes;
    type ResponseStream = BoxStream<Bytes>;
    type Future = Answer;

    fn call(&mut self, request: Request<Streaming<Bytes>>) -> Answer {
        (self.answer)(&self.path, request)
    }
}

struct Verbatim;

impl Codec for Verbatim {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Verbatim {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, out: &mut EncodeBuf) -> Result<(), Status> {
        out.put(message);
        Ok(())
    }
}

impl Decoder for Verbatim {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, message: &mut DecodeBuf) -> Result<Option<Bytes>, Status> {
        Ok(Some(message.copy_to_bytes(message.remaining())))
    }
}
