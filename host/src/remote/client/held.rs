//! What a worker holds for this process.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use async_trait::async_trait;
use tensorpen_proto::{self as pb, item::Kind};
use tokio::sync::OnceCell;

use super::{mirrors::Mirrors, session::Session};
use crate::{
    DType, Result, Tensor,
    remote::{
        transfer::INLINE,
        wire::{self, Type},
    },
    runtime::{RemoteTensor, Value},
    sandbox::Control,
    tensor::{Charged, byte_len},
};

/// A tensor or a variable on a worker, which may not have been computed yet. Whoever uses it holds
/// this until the use has been sent, so the drop never overtakes that.
pub struct Name {
    pub session: Arc<Session>,
    pub handle: pb::Handle,
    /// How many items the worker must have had before it knows the handle.
    pub after_items: u64,
    pub mirrors: Mirrors,
    pub release: Release,
    is_small: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Release {
    Drop,
    /// Also stops the transfer that brings it.
    Abandon,
    /// The worker has been told already.
    Done,
}

impl Name {
    pub fn new(session: &Arc<Session>, op_id: u64, output_num: u32, after_items: u64) -> Self {
        Self {
            session: session.clone(),
            handle: pb::Handle { origin: session.origin, op_id, output_num },
            after_items,
            mirrors: Mirrors::default(),
            release: Release::Drop,
            is_small: false.into(),
        }
    }

    pub fn released_by(mut self, release: Release) -> Self {
        self.release = release;
        self
    }

    /// Freeing it is not urgent.
    pub fn mark_small(&self) {
        self.is_small.store(true, Relaxed);
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        match self.release {
            Release::Drop if *self.is_small.get_mut() => {
                self.session.send_lazily(Kind::Drop(self.handle))
            }
            Release::Drop => self.session.send(Kind::Drop(self.handle)),
            Release::Abandon => self.session.send(Kind::Abandon(self.handle.op_id)),
            Release::Done => 0,
        };
    }
}

/// A tensor that exists on a worker.
pub struct Held {
    pub name: Arc<Name>,
    ty: Type,
    /// Its mirror in this process. A small tensor has one from the start.
    copy: OnceCell<Charged>,
}

impl Held {
    pub fn value(name: Arc<Name>, ty: Type, copy: Option<Charged>) -> Value {
        Value::Remote(Arc::new(Self { name, ty, copy: OnceCell::new_with(copy) }))
    }

    /// A result, as a reply describes it.
    pub fn result(name: Arc<Name>, tensor: pb::Tensor) -> Result<Value> {
        let (dtype, shape) = wire::tensor_type(tensor.r#type).map_err(wire::bad_reply)?;
        if byte_len(dtype, &shape)? <= INLINE {
            name.mark_small();
        }
        let copy = tensor.data.map(|data| {
            let tensor = Tensor::from_bytes(dtype, &shape, &data).map_err(wire::bad_reply)?;
            name.session.link.membership.account.adopt(tensor)
        });
        let copy = copy.transpose()?;
        Ok(Self::value(name, (dtype, shape), copy))
    }

    /// Its copy here, if sending that is cheaper than having it fetched.
    pub fn small_copy(&self) -> Option<Charged> {
        self.copy.get().filter(|copy| copy.as_bytes().len() <= INLINE).cloned()
    }
}

#[async_trait]
impl RemoteTensor for Held {
    fn dtype(&self) -> DType {
        self.ty.0
    }

    fn shape(&self) -> &[usize] {
        &self.ty.1
    }

    async fn download(&self, mirrors: bool, control: &Control) -> Result<Charged> {
        let Name { session, handle, after_items, .. } = &*self.name;
        // Even if there is a copy, so that a handle's fate does not depend on its size.
        session.check()?;
        let fetch = || session.download(*handle, *after_items, Some(self.ty.clone()));
        match self.copy.get() {
            Some(copy) => Ok(copy.clone()),
            None if mirrors => control.guard(self.copy.get_or_try_init(fetch)).await.cloned(),
            None => control.guard(fetch()).await,
        }
    }
}
