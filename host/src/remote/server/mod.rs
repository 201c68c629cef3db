//! A worker: its listener, its tenants, and what its operator sees of it.

mod admin;
mod buffers;
mod config;
mod connection;
mod drain;
mod file;
mod gate;
mod ledger;
mod lobby;
mod metrics;
mod plan;
mod quotas;
mod routes;
mod socket;
mod tenants;

use std::{
    net::{SocketAddr, ToSocketAddrs},
    sync::{Arc, atomic::AtomicU64},
    time::{Duration, Instant},
};

pub use config::{TenantConfig, WorkerConfig};
use parking_lot::RwLock;
pub use quotas::Quotas;
pub use tenants::Caller;
pub(crate) use tenants::Tenant;
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::watch,
};
use tonic::service::Routes;
use tonic_health::server::HealthReporter;

use self::{
    lobby::Lobby,
    plan::{Door, Plan},
    routes::Services,
    tenants::Tenants,
};
use super::{cache::CacheService, dial::Dialer};
use crate::{
    Context, Error, Result,
    sandbox::{Signal, Threads, block_on},
    tensor::Budget,
};

const DEFAULT_ADDRESS: &str = "127.0.0.1:7070";
const TIDY_INTERVAL: Duration = Duration::from_millis(250);
const BACKLOG: u32 = 4096;

/// Serves contexts to clients over gRPC, in the background, until it is dropped.
pub struct Worker {
    address: SocketAddr,
    metrics_address: Option<SocketAddr>,
    server: Arc<Server>,
    /// Keeps the threads and the engine ready between clients.
    _context: Context,
}

/// What a worker's connections share.
struct Server {
    threads: Arc<Threads>,
    routes: Routes,
    health: HealthReporter,
    cache: Arc<CacheService>,
    door: RwLock<Door>,
    tenants: RwLock<Tenants>,
    /// The worker's own, which has no token.
    dialer: Dialer,
    lobby: Arc<Lobby>,
    /// Each task of the worker holds a receiver.
    notices: watch::Sender<bool>,
    /// Counts the requests that are being served on the bulk thread.
    transfers: Arc<Budget>,
    /// Of bad tokens and handshakes.
    refusals: AtomicU64,
    started: Instant,
    draining: Arc<Signal>,
}

impl Worker {
    /// Starts a worker. It refuses to listen beyond loopback unless it has TLS, and tokens or
    /// client certificates, or is [`insecure`](WorkerConfig::insecure).
    pub fn start(config: &WorkerConfig) -> Result<Self> {
        let context = config.contexts.clone().workers::<String>([]).build()?;
        let threads = context.core.scope.threads.clone();
        let (socket, address) = bind(config.listen.as_deref().unwrap_or(DEFAULT_ADDRESS))?;
        let (dialer, cache) = (Dialer::default(), CacheService::new(&threads));
        let plan = Plan::new(config, address, &dialer, false)?;
        let listener = listen(socket, address, &threads)?;
        let metrics = config.metrics.as_deref().map(|at| listen_for_scrapers(at, &threads));
        let (scrapers, metrics_address) = metrics.transpose()?.unzip();
        let (services, health) = Services::new(&cache)?;
        let server = Arc::new_cyclic(|server| Server {
            routes: services.of(server.clone()),
            started: Instant::now(),
            draining: Arc::default(),
            door: RwLock::default(),
            tenants: RwLock::default(),
            lobby: Arc::default(),
            notices: watch::Sender::new(false),
            transfers: Budget::new(u64::MAX),
            refusals: 0.into(),
            threads,
            dialer,
            cache,
            health,
        });
        server.apply(plan);
        let shared = server.clone();
        server.spawn(async move {
            tokio::join!(connection::accept(listener, &shared), shared.keep_tidy());
        });
        if let Some(listener) = scrapers {
            server.spawn(metrics::serve(listener, server.clone()));
        }
        Ok(Self { address, metrics_address, server, _context: context })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Where it serves `/metrics`, if it does.
    pub fn metrics_address(&self) -> Option<SocketAddr> {
        self.metrics_address
    }

    /// Takes new tenants, tokens, quotas, certificates and peers, and reads their files again. A
    /// token that is gone loses its contexts and connections. Its addresses stay as they are, and
    /// after an error so does everything.
    pub fn reload(&self, config: &WorkerConfig) -> Result<()> {
        let keeps_tokens = self.server.tenants.read().wants_tokens();
        self.server.apply(Plan::new(config, self.address, &self.server.dialer, keeps_tokens)?);
        Ok(())
    }
}

/// A socket that has its address, but lets nobody connect yet.
fn bind(address: &str) -> Result<(TcpSocket, SocketAddr)> {
    let attempt = |candidate: SocketAddr| {
        let socket = if candidate.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(candidate)?;
        socket.local_addr().map(|bound| (socket, bound))
    };
    let bound = address.to_socket_addrs().and_then(|candidates| {
        let none = Err(std::io::Error::other("it names no address"));
        candidates.fold(none, |bound, candidate| bound.or_else(|_| attempt(candidate)))
    });
    bound.map_err(|error| Error::io(format_args!("listen on {address}"), error))
}

fn listen(socket: TcpSocket, address: SocketAddr, threads: &Threads) -> Result<TcpListener> {
    let _runtime = threads.io.enter();
    socket.listen(BACKLOG).map_err(|error| Error::io(format_args!("listen on {address}"), error))
}

fn listen_for_scrapers(place: &str, threads: &Threads) -> Result<(TcpListener, SocketAddr)> {
    let on_loopback = place.parse::<u16>().map(|port| format!("127.0.0.1:{port}"));
    let bound = bind(on_loopback.as_deref().unwrap_or(place));
    let (socket, address) = bound.map_err(|error| error.about("metrics"))?;
    if !address.ip().to_canonical().is_loopback() {
        tracing::warn!("whoever reaches {address} can read the tenants' names and usage");
    }
    Ok((listen(socket, address, threads)?, address))
}

impl Server {
    fn apply(&self, plan: Plan) {
        let has_new_peers = self.door.read().cache_from != plan.door.cache_from;
        *self.door.write() = plan.door;
        self.cache.apply(&plan.cache);
        *self.dialer.policy.write() = plan.dialing;
        self.tenants.write().replace(plan.tenants, &self.dialer, &self.draining);
        for tenant in self.tenants() {
            if has_new_peers {
                tenant.holdings.retire_shelf();
            }
            tenant.holdings.tidy(&tenant.quotas);
        }
        self.notices.send_modify(|_| {});
    }

    fn tenants(&self) -> Vec<Arc<Tenant>> {
        self.tenants.read().by_name.values().cloned().collect()
    }

    /// Runs `work` until the worker stops.
    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut notices = self.notices.subscribe();
        self.threads.io.spawn(async move {
            tokio::select! {
                () = work => {}
                _ = notices.wait_for(|&is_stopping| is_stopping) => {}
            }
        });
    }

    async fn keep_tidy(&self) {
        loop {
            tokio::time::sleep(TIDY_INTERVAL).await;
            self.tenants().iter().for_each(|tenant| tenant.holdings.tidy(&tenant.quotas));
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.server.tenants().iter().for_each(|tenant| tenant.holdings.close());
        self.server.notices.send_replace(true);
        block_on(self.server.notices.closed());
    }
}
