//! Modules and tensors that arrive in chunks. None shows until all of it has.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use tensorpen_proto as pb;
use tonic::Streaming;

use super::{hosted::Hosted, shelf::Shelf};
use crate::{
    ContentHash, DType, Error, ErrorKind, Result,
    module::{BoundTensor, check_size},
    remote::{
        manifest::Blob,
        names::{self, Key, Named},
        transfer::Assembly,
        wire::{self, required},
    },
    runtime::check_model_size,
    tensor::byte_len,
};

/// A sender that is silent for this long in the middle of a request loses it.
const STALL: Duration = Duration::from_secs(60);

async fn next<M>(messages: &mut Streaming<M>) -> Result<Option<M>> {
    match tokio::time::timeout(STALL, messages.message()).await {
        Ok(message) => message.map_err(|status| {
            over_quota(&status).unwrap_or_else(|| {
                Error::invalid(format!("the stream broke: {}", status.message()))
            })
        }),
        Err(_) => Err(Error::new(
            ErrorKind::DeadlineExceeded,
            format!("nothing came for {STALL:?}; send it again, without long pauses"),
        )),
    }
}

/// The error, if a stream failed because its tenant has no room for the next message.
pub fn over_quota(status: &tonic::Status) -> Option<Error> {
    let is_busy = status.metadata().get(pb::KIND_METADATA)? == ErrorKind::Busy.name();
    is_busy.then(|| Error::new(ErrorKind::Busy, status.message()))
}

pub async fn first<M>(messages: &mut Streaming<M>) -> Result<M> {
    required(next(messages).await?, "first part")
}

async fn fill<M>(
    target: &mut [u8],
    first: Bytes,
    mut rest: Option<Streaming<M>>,
    mut chunk: impl FnMut(M) -> Result<Bytes>,
) -> Result<()> {
    let mut assembly = Assembly::resume(target, 0);
    assembly.push(&first)?;
    while let Some(messages) = &mut rest
        && let Some(message) = next(messages).await?
    {
        assembly.push(&chunk(message)?)?;
    }
    assembly.finish()
}

/// Keeps a name for an upload, which a drop of that name stops.
struct Reservation<'a>(&'a Hosted, Key);

impl Reservation<'_> {
    fn check(&self, names: &names::Names) -> Result<()> {
        let dropped = || Error::new(ErrorKind::Cancelled, "the handle was dropped meanwhile");
        names.is_reserved(self.1).then_some(()).ok_or_else(dropped)
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut names = self.0.names.lock();
        if names.is_reserved(self.1) {
            names.remove(self.1);
        }
    }
}

pub async fn upload(
    hosted: &Hosted,
    header: pb::upload_request::Header,
    first: Bytes,
    rest: Streaming<pb::UploadRequest>,
) -> Result<()> {
    let (key, context) = (names::key(required(header.handle, "handle")?), &hosted.context);
    let (dtype, shape) = wire::tensor_type(header.r#type)?;
    hosted.names.lock().reserve(key)?;
    let reservation = Reservation(hosted, key);
    let mut tensor = context.core.account.draft(dtype, &shape)?;
    let chunk = |message: pb::UploadRequest| {
        hosted.renew();
        reservation.check(&hosted.names.lock()).map(|()| message.chunk)
    };
    hosted.while_open(fill(tensor.draft.bytes_mut(), first, Some(rest), chunk)).await?;
    let tensor = context.core.adopt(tensor.finish())?;
    let mut names = hosted.names.lock();
    reservation.check(&names).map(|()| names.insert(key, Named::Tensor(tensor)))
}

pub async fn put(
    shelf: &Arc<Shelf>,
    first: pb::PutRequest,
    rest: Option<Streaming<pb::PutRequest>>,
) -> Result<ContentHash> {
    let pb::put_request::Header { hash, length, r#type, model } = required(first.header, "header")?;
    if !hash.is_empty() {
        wire::hash(&hash)?;
    }
    let (account, own) = (&shelf.context.core.account, shelf.clone());
    let chunk = |message: pb::PutRequest| Ok(message.chunk);
    if model {
        check_model_size(length)?;
        let mut file = account.draft(DType::U8, &[length as usize])?;
        fill(file.draft.bytes_mut(), first.chunk, rest, chunk).await?;
        return shelf.load_model(file.finish(), hash).await;
    }
    if r#type.is_some() {
        let (dtype, shape) = wire::tensor_type(r#type)?;
        let needed = byte_len(dtype, &shape)?;
        if needed as u64 != length {
            let message =
                format!("{dtype}{shape:?} takes {needed} bytes, not the declared {length}");
            return Err(Error::invalid(message));
        }
        let mut tensor = account.draft(dtype, &shape)?;
        fill(tensor.draft.bytes_mut(), first.chunk, rest, chunk).await?;
        let admit = move || {
            let bound = BoundTensor::new(tensor.finish());
            wire::check_hash(&hash, bound.hash, "tensor")?;
            own.put(Blob::Tensor(bound))
        };
        return shelf.off_thread(admit).await;
    }
    check_size(length, shelf.context.limits())?;
    let receiving = account.footprint(length, "a module")?;
    let mut wasm = vec![0; length as usize];
    fill(&mut wasm, first.chunk, rest, chunk).await?;
    let admit = move || {
        wire::check_hash(&hash, ContentHash::of(&wasm), "module")?;
        // The parser of the text format takes more than linear time.
        if !wasm.starts_with(b"\0asm") {
            let message = "a worker takes only the binary format";
            return Err(Error::new(ErrorKind::InvalidModule, message));
        }
        let code = own.context.check_module(wasm.into())?;
        drop(receiving);
        own.put(Blob::Module(Arc::new(code)))
    };
    shelf.off_thread(admit).await
}
