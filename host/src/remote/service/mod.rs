//! The worker's gRPC methods.

mod allowance;
mod holdings;
mod hosted;
mod items;
mod outbox;
mod pace;
mod receiving;
mod run;
mod shelf;
mod stream;
mod unary;

use std::{pin::Pin, sync::Arc};

pub use holdings::Holdings;
use tensorpen_proto::{self as pb, worker_server};
use tonic::{Request, Response, Status, Streaming};

use self::{hosted::Hosted, receiving::first, shelf::Refusal};
use super::{
    server::Caller,
    transfer,
    wire::{self, required},
};
use crate::{Error, Result, system};

type Reply<T> = Result<Response<T>, Status>;

pub struct Service {
    incarnation: u64,
}

impl Service {
    pub fn new() -> Result<Self> {
        Ok(Self { incarnation: u64::from_le_bytes(system::random()?) })
    }

    fn find(&self, caller: &Caller, context: Option<pb::ContextRef>) -> Result<Arc<Hosted>> {
        let context = required(context, "context")?;
        if context.incarnation != self.incarnation {
            return Err(wire::restarted());
        }
        caller.tenant.holdings.find(&context).ok_or_else(wire::expired)
    }

    /// As `find`, for a request that shows the client to be alive.
    fn renew(&self, caller: &Caller, context: Option<pb::ContextRef>) -> Result<Arc<Hosted>> {
        self.find(caller, context).inspect(|hosted| hosted.renew())
    }
}

fn parts<T>(request: Request<T>) -> Result<(Caller, T), Status> {
    let (_, mut extensions, message) = request.into_parts();
    let unchecked = || wire::status(Error::internal("a request has no caller"));
    Ok((extensions.remove().ok_or_else(unchecked)?, message))
}

fn reply<T>(outcome: Result<T, impl Into<Refusal>>) -> Reply<T> {
    outcome.map(Response::new).map_err(|refusal| refusal.into().into_status())
}

fn stored(hash: crate::ContentHash) -> pb::Stored {
    pb::Stored { hash: wire::hash_to_wire(hash) }
}

#[tonic::async_trait]
impl worker_server::Worker for Service {
    type EnqueueStream = outbox::Responses;
    type DownloadStream =
        Pin<Box<dyn tokio_stream::Stream<Item = Result<pb::DownloadResponse, Status>> + Send>>;

    async fn call(&self, request: Request<pb::CallRequest>) -> Reply<pb::CallResponse> {
        let time_left = unary::time_left_us(request.metadata());
        let (caller, mut request) = parts(request)?;
        let timeout = &mut request.options.get_or_insert_default().timeout_us;
        *timeout = timeout.iter().copied().chain(time_left).min();
        reply(unary::call(&caller.tenant, request).await)
    }

    async fn put(&self, request: Request<Streaming<pb::PutRequest>>) -> Reply<pb::Stored> {
        let (caller, mut messages) = parts(request)?;
        let putting = async {
            let (shelf, first) = (Holdings::shelf(&caller.tenant)?, first(&mut messages).await?);
            receiving::put(&shelf, first, Some(messages)).await
        };
        reply(putting.await.map(stored))
    }

    async fn register_function(&self, request: Request<pb::Manifest>) -> Reply<pb::Stored> {
        let (caller, manifest) = parts(request)?;
        let registering = async { Holdings::shelf(&caller.tenant)?.register(manifest, &[]).await };
        reply(registering.await.map(|function| stored(function.hash)))
    }

    async fn create_context(
        &self,
        request: Request<pb::CreateContextRequest>,
    ) -> Reply<pb::CreateContextResponse> {
        let (caller, request) = parts(request)?;
        let hosted = Holdings::create(&caller, self.incarnation, request);
        reply(hosted.map(|hosted| hosted.description(self.incarnation, &caller.tenant.quotas)))
    }

    async fn keep_alive(&self, request: Request<pb::ContextRef>) -> Reply<pb::KeepAliveResponse> {
        let (caller, context) = parts(request)?;
        reply(self.renew(&caller, Some(context)).map(|_| pb::KeepAliveResponse {}))
    }

    async fn close_context(
        &self,
        request: Request<pb::ContextRef>,
    ) -> Reply<pb::CloseContextResponse> {
        let (caller, context) = parts(request)?;
        let id = context.id;
        if self.find(&caller, Some(context)).is_ok() {
            caller.tenant.holdings.close_context(id);
        }
        Ok(Response::new(pb::CloseContextResponse {}))
    }

    async fn enqueue(
        &self,
        request: Request<Streaming<pb::EnqueueRequest>>,
    ) -> Reply<Self::EnqueueStream> {
        let (caller, mut requests) = parts(request)?;
        let opening = async {
            let mut first = first(&mut requests).await?;
            let mut open = required(first.open.take(), "open")?;
            let hosted = self.find(&caller, open.context.take())?;
            stream::attach(caller.tenant, hosted, &open, first, requests).await
        };
        reply(opening.await)
    }

    async fn upload(
        &self,
        request: Request<Streaming<pb::UploadRequest>>,
    ) -> Reply<pb::UploadResponse> {
        let (caller, mut messages) = parts(request)?;
        let storing = async {
            let first = first(&mut messages).await?;
            let mut header = required(first.header, "header")?;
            let hosted = self.renew(&caller, header.context.take())?;
            receiving::upload(&hosted, header, first.chunk, messages).await
        };
        reply(storing.await.map(|()| pb::UploadResponse {}))
    }

    async fn download(&self, request: Request<pb::DownloadRequest>) -> Reply<Self::DownloadStream> {
        let (caller, request) = parts(request)?;
        let pb::DownloadRequest { context, handle, offset, after_items } = request;
        let sending = async {
            let hosted = self.renew(&caller, context)?;
            let tensor = hosted.tensor(required(handle, "handle")?, after_items).await?;
            let ty = wire::type_to_wire(tensor.dtype(), tensor.shape());
            let bytes = transfer::tensor_bytes(tensor);
            if offset > bytes.len() as u64 {
                let len = bytes.len();
                return Err(Error::invalid(format!("the offset {offset} is past {len} bytes")));
            }
            let message =
                |ty: Option<_>, chunk| Ok(pb::DownloadResponse { r#type: ty.flatten(), chunk });
            let messages = transfer::messages(ty, bytes.slice(offset as usize..), message);
            Ok(Box::pin(tokio_stream::iter(messages)) as Self::DownloadStream)
        };
        reply(sending.await)
    }
}
