//! Brings tensors to a worker, and remembers the copies so that each goes there once.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use tensorpen_proto::{self as pb, item::Kind};

use super::{
    held::{Held, Name, Release},
    session::Session,
};
use crate::{
    Result,
    remote::{transfer::INLINE, wire},
    runtime::{RemoteName, Value, downcast},
    tensor::Charged,
};

/// A tensor's copies on workers, which go when it does.
#[derive(Default)]
pub struct Mirrors(Mutex<Vec<Arc<Mirror>>>);

struct Mirror {
    session: Weak<Session>,
    /// Held during an upload. If that is given up, the next in line starts its own.
    turn: tokio::sync::Mutex<()>,
    copy: Mutex<Copy>,
}

/// Until a copy is known to have arrived, only the calls that wait for it hold it. So it is
/// cancelled with the last of them, and a failure is not remembered.
#[derive(Default)]
struct Copy {
    name: Weak<Name>,
    arrived: Option<Arc<Name>>,
}

/// A copy that a call uses before it is known to have arrived.
pub struct Arriving {
    mirror: Arc<Mirror>,
    name: Arc<Name>,
    /// The worker that holds it must not drop it before it has been fetched.
    _source: Option<Arc<Name>>,
}

pub enum Source {
    Local(Charged),
    /// With its copy in this process, if it is small.
    Remote(Arc<Name>, Option<Charged>),
}

impl Source {
    pub fn of(value: Value) -> Result<Self> {
        match value {
            Value::Local(tensor) => Ok(Self::Local(tensor)),
            Value::Remote(tensor) => {
                let held = downcast::<Held>(tensor)?;
                Ok(Self::Remote(held.name.clone(), held.small_copy()))
            }
        }
    }

    pub fn promised(name: RemoteName) -> Result<Self> {
        Ok(Self::Remote(downcast(name)?, None))
    }

    fn mirror(&self, session: &Arc<Session>) -> Arc<Mirror> {
        match self {
            Self::Local(tensor) => tensor.note::<Mirrors>().on(session),
            Self::Remote(name, _) => name.mirrors.on(session),
        }
    }

    pub fn is_on(&self, session: &Arc<Session>) -> bool {
        matches!(self, Self::Remote(name, _) if Arc::ptr_eq(&name.session, session))
    }

    /// Its name if that worker holds it. It fails if its own worker has lost it.
    pub fn name_on(&self, session: &Arc<Session>) -> Result<Option<Arc<Name>>> {
        let Self::Remote(name, _) = self else { return Ok(None) };
        name.session.check()?;
        Ok(self.is_on(session).then(|| name.clone()))
    }

    fn small(&self) -> Option<&Charged> {
        match self {
            Self::Local(tensor) => Some(tensor).filter(|tensor| tensor.as_bytes().len() <= INLINE),
            Self::Remote(_, copy) => copy.as_ref(),
        }
    }
}

impl Mirrors {
    fn on(&self, session: &Arc<Session>) -> Arc<Mirror> {
        let mut mirrors = self.0.lock();
        if let Some(mirror) = mirrors.iter().find(|m| m.session.as_ptr() == Arc::as_ptr(session)) {
            return mirror.clone();
        }
        mirrors.retain(|mirror| mirror.session.upgrade().is_some_and(|s| s.check().is_ok()));
        let (session, turn, copy) = (Arc::downgrade(session), Default::default(), Mutex::default());
        mirrors.push_mut(Arc::new(Mirror { session, turn, copy })).clone()
    }
}

impl Arriving {
    /// The call has succeeded, or else the copy may be what failed.
    pub fn settle(self, has_arrived: bool) {
        let mut copy = self.mirror.copy.lock();
        if copy.name.as_ptr() == Arc::as_ptr(&self.name) && copy.arrived.is_none() {
            match has_arrived {
                true => copy.arrived = Some(self.name.clone()),
                false => copy.name = Weak::new(),
            }
        }
    }
}

impl Session {
    /// The tensor's name on this worker, for a call that is about to be sent.
    pub async fn mirror(self: &Arc<Self>, source: Source) -> Result<(Arc<Name>, Option<Arriving>)> {
        if let Some(name) = source.name_on(self)? {
            return Ok((name, None));
        }
        let mirror = source.mirror(self);
        let turn = mirror.turn.lock().await;
        let known = {
            let copy = mirror.copy.lock();
            copy.name.upgrade().map(|name| (name, copy.arrived.is_some()))
        };
        let (name, has_arrived) = match (known, source.small(), &source) {
            (Some(known), ..) => known,
            (None, Some(tensor), _) => (self.store(tensor), false),
            (None, None, Source::Local(tensor)) => (Box::pin(self.upload(tensor)).await?, true),
            (None, None, Source::Remote(there, _)) => {
                let (name, pull) = self.pull(there);
                self.send(pull);
                (name, false)
            }
        };
        let arrived = has_arrived.then(|| name.clone());
        let mut copy = mirror.copy.lock();
        (copy.name, copy.arrived) = (Arc::downgrade(&name), arrived.or(copy.arrived.take()));
        drop((copy, turn));
        let _source = if let Source::Remote(there, _) = source { Some(there) } else { None };
        Ok((name.clone(), (!has_arrived).then(|| Arriving { mirror, name, _source })))
    }

    /// A copy that its caller keeps, and so is no mirror.
    pub async fn copy(self: &Arc<Self>, source: &Source) -> Result<(Arc<Name>, Option<Charged>)> {
        let mirrored = source.mirror(self).copy.lock().arrived.clone();
        let name = match (source.name_on(self)?.or(mirrored), source.small(), source) {
            (Some(name), ..) => name,
            (None, Some(tensor), _) => self.store(tensor),
            (None, None, Source::Local(tensor)) => self.upload(tensor).await?,
            (None, None, Source::Remote(there, _)) => {
                let (name, pull) = self.pull(there);
                self.ask(name.handle.op_id, pull)?.succeeded().await?;
                name
            }
        };
        Ok((name, source.small().cloned()))
    }

    fn store(self: &Arc<Self>, tensor: &Charged) -> Arc<Name> {
        let mut name = Name::new(self, self.new_id(), 0, 0);
        // A copy, since the queue is locked while it drops items, and a tensor's mirrors use it.
        let data = Some(Bytes::copy_from_slice(tensor.as_bytes()));
        let tensor =
            pb::Tensor { r#type: wire::type_to_wire(tensor.dtype(), tensor.shape()), data };
        let store = pb::Store { handle: Some(name.handle), tensor: Some(tensor) };
        name.after_items = self.send_lazily(Kind::Store(store));
        name.mark_small();
        Arc::new(name)
    }

    /// The item that has this worker fetch a tensor, and its name here.
    fn pull(self: &Arc<Self>, there: &Name) -> (Arc<Name>, Kind) {
        let (op_id, holder) = (self.new_id(), Some(there.session.holder()));
        let pull =
            pb::Pull { op_id, holder, handle: Some(there.handle), after_items: there.after_items };
        (Arc::new(Name::new(self, op_id, 0, 0).released_by(Release::Abandon)), Kind::Pull(pull))
    }
}
