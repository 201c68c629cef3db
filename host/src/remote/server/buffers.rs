//! A request's body, which counts against its tenant's quota `buffers`.
//!
//! The decoder sets aside a message's declared length as soon as it reads that, and keeps its
//! buffer until the RPC ends. So an RPC is charged for its longest message, before that is read.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming};
use tensorpen_proto::MAX_MESSAGE;
use tonic::Status;

use super::Quotas;
use crate::{remote::wire, tensor::Charge};

/// The size that the decoder's buffer starts with.
const FREE: usize = 8 << 10;
/// A message starts with a flag and its length.
const PREFIX: usize = 5;

pub struct Metered {
    body: Incoming,
    /// Absent for a request that has no tenant.
    quotas: Option<Arc<Quotas>>,
    prefix: [u8; PREFIX],
    prefix_len: usize,
    /// The bytes of the present message that are still to come.
    unread: usize,
    longest: usize,
    charge: Option<Charge>,
    /// It is given once the messages before the refused one have been.
    refusal: Option<Status>,
}

impl Metered {
    pub fn new(body: Incoming, quotas: Option<Arc<Quotas>>) -> Self {
        let (prefix, charge, refusal) = Default::default();
        Self { body, quotas, prefix, prefix_len: 0, unread: 0, longest: FREE, charge, refusal }
    }

    /// Cuts `data` short of a message that is refused.
    fn follow(&mut self, data: &mut Bytes) {
        let mut place = 0;
        while place < data.len() {
            if self.unread > 0 {
                let step = self.unread.min(data.len() - place);
                (place, self.unread) = (place + step, self.unread - step);
                continue;
            }
            self.prefix[self.prefix_len] = data[place];
            (place, self.prefix_len) = (place + 1, (self.prefix_len + 1) % PREFIX);
            if self.prefix_len == 0 {
                let [_, len @ ..] = self.prefix;
                self.unread = u32::from_be_bytes(len) as usize;
                self.refusal = self.admit(self.unread).err();
                if self.refusal.is_some() {
                    return data.truncate(place.saturating_sub(PREFIX));
                }
            }
        }
    }

    fn admit(&mut self, len: usize) -> Result<(), Status> {
        let Some(quotas) = self.quotas.as_ref().filter(|_| len > self.longest) else {
            return Ok(());
        };
        if len > MAX_MESSAGE {
            return Err(Status::out_of_range(format!(
                "the message has {len} bytes, and may have {MAX_MESSAGE}; send large tensors and \
                 modules in chunks"
            )));
        }
        (self.charge, self.longest) = (None, len);
        self.charge = Some(quotas.buffer(len as u64).map_err(wire::status)?);
        Ok(())
    }
}

impl Body for Metered {
    type Data = Bytes;
    type Error = tonic::codegen::StdError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        if let Some(refusal) = &self.refusal {
            return Poll::Ready(Some(Err(refusal.clone().into())));
        }
        let mut next = ready!(Pin::new(&mut self.body).poll_frame(context));
        if let Some(Ok(frame)) = &mut next
            && let Some(data) = frame.data_mut()
        {
            self.follow(data);
        }
        Poll::Ready(next.map(|frame| frame.map_err(Into::into)))
    }
}
