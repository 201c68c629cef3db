//! All that a worker holds for one tenant. No request can name another tenant's.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use parking_lot::Mutex;
use tensorpen_proto as pb;

use super::{hosted::Hosted, pace::Pace, shelf::Shelf};
use crate::{
    Error, ErrorKind, Result,
    remote::{
        FEATURES,
        server::{Caller, Quotas, Tenant},
        wire,
    },
    text::listed,
};

const MAX_REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Holdings {
    contexts: Mutex<Contexts>,
    /// Made at its first use.
    shelf: Mutex<Option<Arc<Shelf>>>,
    pub(super) pace: Pace,
}

#[derive(Default)]
struct Contexts {
    open: HashMap<u64, Arc<Hosted>>,
    /// The latest that their clients closed, which a peer that is late must not make again.
    closed: VecDeque<u64>,
    /// The latest that were closed for their clients, which may be made again.
    expired: VecDeque<u64>,
    is_stopped: bool,
    /// The count of shortages when the contexts were last looked through.
    shortages: u64,
}

fn remember(latest: &mut VecDeque<u64>, id: u64) {
    latest.truncate(MAX_REMEMBERED - 1);
    latest.push_front(id);
}

fn stopping() -> Error {
    Error::new(ErrorKind::Unreachable, "the worker is stopping")
}

impl Holdings {
    pub(super) fn shelf(tenant: &Tenant) -> Result<Arc<Shelf>> {
        let holdings = &tenant.holdings;
        let mut shelf = holdings.shelf.lock();
        match &*shelf {
            Some(shelf) => Ok(shelf.clone()),
            None if holdings.contexts.lock().is_stopped => Err(stopping()),
            None => Ok(shelf.insert(Shelf::new(tenant.settings(), tenant.quotas.clone())?).clone()),
        }
    }

    pub(super) fn find(&self, context: &pb::ContextRef) -> Option<Arc<Hosted>> {
        let hosted = self.contexts.lock().open.get(&context.id).cloned();
        hosted.filter(|hosted| hosted.has_secret(&context.secret))
    }

    pub(super) fn create(
        caller: &Caller,
        incarnation: u64,
        mut request: pb::CreateContextRequest,
    ) -> Result<Arc<Hosted>> {
        let is_unknown = |name: &&String| !FEATURES.contains(&name.as_str());
        if request.required_features.iter().any(|name| is_unknown(&name)) {
            let lacking = listed(request.required_features.iter().filter(is_unknown));
            let message = format!("this worker lacks the features {lacking}; upgrade it");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let (id, cluster) = (request.id, request.cluster.take().unwrap_or_default());
        let is_repeatable = !request.secret.is_empty();
        let mut contexts = caller.tenant.holdings.contexts.lock();
        let hosted = match contexts.open.get(&id) {
            Some(hosted) if is_repeatable && hosted.has_secret(&request.secret) => hosted.clone(),
            Some(_) => return Err(Error::invalid("the context id is in use")),
            None if contexts.is_stopped => return Err(stopping()),
            None if is_repeatable && contexts.closed.contains(&id) => return Err(wire::expired()),
            None => Arc::new(Hosted::new(caller, incarnation, request)?),
        };
        hosted.names.lock().has_lost |= contexts.expired.contains(&id);
        hosted.update(cluster)?;
        contexts.open.insert(id, hosted.clone());
        Ok(hosted)
    }

    pub(super) fn close_context(&self, id: u64) {
        let mut contexts = self.contexts.lock();
        contexts.open.remove(&id).inspect(|hosted| hosted.close());
        remember(&mut contexts.closed, id);
    }

    /// Lets the next request make a shelf with the tenant's new settings. What is in use lives on.
    pub fn retire_shelf(&self) {
        let _retired = self.shelf.lock().take();
    }

    /// Ends the leases that have run out, and forgets what has long been unused. After a shortage
    /// it closes abandoned contexts too, or a client that crashes in a loop would lock itself out.
    pub fn tidy(&self, quotas: &Quotas) {
        let mut contexts = self.contexts.lock();
        let shortages = quotas.shortages();
        let is_short = std::mem::replace(&mut contexts.shortages, shortages) != shortages;
        let must_go = |hosted: &Hosted| hosted.has_expired() || (is_short && hosted.is_abandoned());
        let Contexts { open, expired, .. } = &mut *contexts;
        for (id, gone) in open.extract_if(|_, hosted| must_go(hosted)) {
            gone.close();
            remember(expired, id);
        }
        contexts.open.values().for_each(|hosted| hosted.end_orphaned_streams());
        drop(contexts);
        let shelf = self.shelf.lock().clone();
        shelf.inspect(|shelf| shelf.tidy());
    }

    /// Cancels all the tenant's calls and frees all that it holds, for good.
    pub fn close(&self) {
        let mut contexts = self.contexts.lock();
        contexts.is_stopped = true;
        contexts.open.drain().for_each(|(_, hosted)| hosted.close());
        drop(contexts);
        let shelf = self.shelf.lock().take();
        shelf.inspect(|shelf| shelf.context.closed().raise());
    }
}
