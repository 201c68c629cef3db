//! What every request passes first: who sends it, and on which thread it is served.

use std::{
    convert::Infallible,
    net::SocketAddr,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use http::{Request, Response, header::AUTHORIZATION};
use hyper::body::Incoming;
use parking_lot::Mutex;
use tonic::{body::Body, codegen::BoxFuture, codegen::Service};

use super::{Caller, Server, buffers::Metered, lobby::Seat};
use crate::{
    Error, ErrorKind, Result,
    remote::{dial::Lane, wire::status},
    sandbox::Signal,
    tensor::Charge,
};

const HEALTH: &str = "/grpc.health.v1.Health/";
const CACHE: &str = "/tensorpen.v1.Cache/";
const WORKER: &str = "/tensorpen.v1.Worker/";
const TRANSFERS: &[&str] = &["Upload", "Download", "Put"];
/// The requests that a connection may make before one of them is authenticated.
const STRANGERS_REQUESTS: u32 = 100;

/// What a connection lacks that the worker demands.
#[derive(Clone, Copy)]
pub enum Shortfall {
    Tls,
    Certificate,
}

/// What is known about one connection.
pub struct Visit {
    pub server: Arc<Server>,
    /// Raised if a stranger must go at once.
    pub evicted: Arc<Signal>,
    peer: SocketAddr,
    /// That of its first request.
    lane: OnceLock<Lane>,
    /// Of its latest request. hyper makes each one a task before it looks at the next.
    is_transfer: AtomicBool,
    state: Mutex<State>,
}

struct State {
    /// Held until a request is authenticated.
    seat: Option<Seat>,
    strangers_requests: u32,
    was_refused: bool,
    /// Whose tokens it has shown, each with its share of that tenant's `connections`. Behind a
    /// proxy there may be several.
    callers: Vec<(Caller, Charge)>,
}

impl Visit {
    pub fn new(server: Arc<Server>, peer: SocketAddr) -> Arc<Self> {
        let evicted = Arc::<Signal>::default();
        let capacity = server.door.read().unauthenticated_connections;
        let seat = Some(server.lobby.enter(evicted.clone(), capacity));
        let state = State { seat, strangers_requests: 0, was_refused: false, callers: Vec::new() };
        Arc::new(Self {
            server,
            evicted,
            peer,
            lane: OnceLock::new(),
            is_transfer: false.into(),
            state: state.into(),
        })
    }

    pub fn is_bulk(&self) -> bool {
        self.lane.get() == Some(&Lane::Bulk)
    }

    pub fn is_stranger(&self) -> bool {
        self.state.lock().seat.is_some()
    }

    pub fn is_revoked(&self) -> bool {
        self.state.lock().callers.iter().any(|(caller, _)| caller.revoked.is_raised())
    }

    /// Counts each refusal, and logs the connection's first.
    pub fn note_refusal(&self, reason: &str) {
        self.server.refusals.fetch_add(1, Relaxed);
        if !std::mem::replace(&mut self.state.lock().was_refused, true) {
            tracing::warn!(peer = %self.peer, reason, "refused a client");
        }
    }

    /// A worker that has shown the cache key is no tenant.
    fn admit(&self, caller: Option<&Caller>) -> Result<()> {
        let mut state = self.state.lock();
        if let Some(caller) = caller
            && !state.callers.iter().any(|(known, _)| Arc::ptr_eq(&known.revoked, &caller.revoked))
        {
            state.callers.push((caller.clone(), caller.tenant.quotas.connection()?));
        }
        state.seat = None;
        Ok(())
    }

    /// False if it has made too many requests as a stranger.
    fn is_tolerated(&self) -> bool {
        let mut state = self.state.lock();
        state.strangers_requests += u32::from(state.seat.is_some());
        state.strangers_requests <= STRANGERS_REQUESTS
    }
}

#[derive(Clone)]
pub struct Gate {
    pub visit: Arc<Visit>,
    pub shortfall: Option<Shortfall>,
}

impl Gate {
    /// Who makes the request. Absent for those that need no tenant.
    fn authenticate(&self, request: &Request<Incoming>) -> Result<Option<Caller>> {
        let (path, header) = (request.uri().path(), request.headers().get(AUTHORIZATION));
        if path.starts_with(HEALTH) {
            return Ok(None);
        }
        let server = &self.visit.server;
        let refused = |message: &str| Error::new(ErrorKind::Unauthenticated, message);
        let found = match self.shortfall {
            Some(Shortfall::Tls) => Err(refused(
                "this worker speaks TLS; give the authority of its certificate as `ca` (--tls-ca)",
            )),
            Some(Shortfall::Certificate) => Err(refused(
                "this worker wants a client certificate from its `client_ca`; give one with its \
                 key (--tls-cert, --tls-key)",
            )),
            None if path.starts_with(CACHE) => server.cache.authenticate(header).map(|()| None),
            None => server.tenants.read().authenticate(header).map(Some),
        };
        let caller = found.inspect_err(|error| self.visit.note_refusal(error.message()))?;
        self.visit.admit(caller.as_ref()).map(|()| caller)
    }
}

fn lane(path: &str) -> Lane {
    let is_transfer = path.strip_prefix(WORKER).is_some_and(|method| TRANSFERS.contains(&method));
    if is_transfer || path.starts_with(CACHE) { Lane::Bulk } else { Lane::Control }
}

impl hyper::service::Service<Request<Incoming>> for Gate {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn call(&self, mut request: Request<Incoming>) -> Self::Future {
        let visit = &self.visit;
        let lane = lane(request.uri().path());
        visit.lane.get_or_init(|| lane);
        visit.is_transfer.store(lane == Lane::Bulk, Relaxed);
        let mut outcome = self.authenticate(&request);
        if !matches!(outcome, Ok(Some(_))) && !visit.is_tolerated() {
            visit.evicted.raise();
            outcome = outcome.and(Err(Error::new(ErrorKind::Busy, "too many requests")));
        }
        match outcome {
            Ok(caller) => {
                let quotas = caller.as_ref().map(|caller| caller.tenant.quotas.clone());
                if let Some(caller) = caller {
                    request.extensions_mut().insert(caller);
                }
                let request = request.map(|body| Metered::new(body, quotas));
                Box::pin(visit.server.routes.clone().call(request))
            }
            Err(error) => Box::pin(std::future::ready(Ok(status(error).into_http()))),
        }
    }
}

/// Each request is a task, on the thread of its connection.
impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Gate {
    fn execute(&self, request: F) {
        let (visit, server) = (&self.visit, &self.visit.server);
        let is_transfer = visit.is_transfer.swap(false, Relaxed) && !visit.is_stranger();
        let counted = server.transfers.try_charge(u64::from(is_transfer));
        let thread = if visit.is_bulk() { &server.threads.bulk } else { &server.threads.io };
        thread.spawn(async move {
            request.await;
            drop(counted);
        });
    }
}
