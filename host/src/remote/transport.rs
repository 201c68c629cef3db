//! One HTTP/2 connection to a worker, as a service that gRPC clients can share.

use std::{
    io,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use http::{
    HeaderValue, Request, Response, Uri,
    header::AUTHORIZATION,
    uri::{Authority, Scheme},
};
use hyper::{
    body::Incoming,
    client::conn::http2::{Builder, SendRequest},
    rt::Executor,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::{Mutex, RwLock};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWrite},
    net::TcpStream,
    runtime::Handle,
    sync::watch,
    time::timeout,
};
use tonic::{body::Body, codegen::Service};

use super::{
    dial::{Lane, Policy, broken, unreachable},
    helping::Helped,
    tls,
};
use crate::{Error, Result};

/// Large windows and frames double the rate of transfers. A large connection window also keeps a
/// few unread streams from stalling the rest.
pub const STREAM_WINDOW: u32 = 8 << 20;
pub const CONNECTION_WINDOW: u32 = 256 << 20;
pub const MAX_FRAME: u32 = 1 << 20;
/// A peer that leaves a ping unanswered for this long is taken to be gone. On a slow link the
/// answer may have to wait behind much data.
pub const PING_TIMEOUT: Duration = Duration::from_secs(20);
const CONTROL_PING_TIMEOUT: Duration = Duration::from_secs(5);
const PING_INTERVAL: Duration = Duration::from_secs(1);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A worker speaks first after the handshake, but a proxy may not.
const GREETING_TIMEOUT: Duration = Duration::from_secs(1);

/// Empty while the connection is being made. All requests that wait share its outcome.
type Attempt = watch::Receiver<Option<Result<SendRequest<Body>>>>;

/// Its requests may be polled on any thread, in a runtime or not.
#[derive(Clone)]
pub struct Transport(Arc<Link>);

struct Link {
    address: Authority,
    authorization: Option<HeaderValue>,
    policy: Arc<RwLock<Policy>>,
    lane: Lane,
    runtime: Handle,
    latest: Mutex<Option<Attempt>>,
}

impl Transport {
    pub(super) fn new(
        address: Authority,
        authorization: Option<HeaderValue>,
        policy: Arc<RwLock<Policy>>,
        lane: Lane,
        runtime: Handle,
    ) -> Self {
        let latest = Mutex::default();
        Self(Arc::new(Link { address, authorization, policy, lane, runtime, latest }))
    }
}

impl Service<Request<Body>> for Transport {
    type Response = Response<Incoming>;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        Box::pin(self.0.clone().send(request))
    }
}

impl Link {
    async fn send(self: Arc<Self>, mut request: Request<Body>) -> Result<Response<Incoming>> {
        let mut uri = std::mem::take(request.uri_mut()).into_parts();
        let is_secure = self.policy.read().tls.is_some();
        uri.scheme = Some(if is_secure { Scheme::HTTPS } else { Scheme::HTTP });
        uri.authority = Some(self.address.clone());
        *request.uri_mut() = Uri::from_parts(uri).map_err(|error| self.broken(&error))?;
        if let Some(value) = &self.authorization {
            request.headers_mut().insert(AUTHORIZATION, value.clone());
        }
        let mut refusal = match self.sender().await?.try_send_request(request).await {
            Ok(response) => return Ok(response),
            Err(refusal) => refusal,
        };
        // The connection closed before it took the request, so another may have it.
        match refusal.take_message() {
            Some(request) => self.sender().await?.send_request(request).await,
            None => Err(refusal.into_error()),
        }
        .map_err(|error| self.broken(&error))
    }

    fn broken(&self, error: &(dyn std::error::Error + 'static)) -> Error {
        broken(self.address.as_str(), error)
    }

    async fn sender(self: &Arc<Self>) -> Result<SendRequest<Body>> {
        let is_lost = |attempt: &mut Attempt| {
            let outcome = attempt.borrow();
            outcome.as_ref().is_some_and(|made| !made.as_ref().is_ok_and(|up| !up.is_closed()))
        };
        let mut attempt = {
            let mut latest = self.latest.lock();
            latest.take_if(is_lost);
            latest.get_or_insert_with(|| self.clone().attempt()).clone()
        };
        let outcome = attempt.wait_for(Option::is_some).await.ok().and_then(|made| made.clone());
        outcome.unwrap_or_else(|| Err(unreachable(self.address.as_str(), "the threads stopped")))
    }

    fn attempt(self: Arc<Self>) -> Attempt {
        let (report, attempt) = watch::channel(None);
        self.runtime.clone().spawn(async move {
            let late = |_| Err(unreachable(self.address.as_str(), "it timed out"));
            let outcome = timeout(CONNECT_TIMEOUT, self.connect()).await.unwrap_or_else(late);
            report.send_replace(Some(outcome));
        });
        attempt
    }

    async fn connect(&self) -> Result<SendRequest<Body>> {
        let tls = {
            let policy = self.policy.read();
            policy.check(&self.address)?;
            policy.tls.clone()
        };
        let address = self.address.as_str();
        let failed =
            |error: io::Error| tls::refusal(&error, address).unwrap_or_else(|| self.broken(&error));
        let socket = TcpStream::connect(address).await.map_err(failed)?;
        socket.set_nodelay(true).map_err(failed)?;
        let Some(tls) = tls else { return self.handshake(socket).await };
        let name = tls.server_name.map_or_else(|| tls::server_name(self.address.host()), Ok)?;
        let mut stream = tls.connector.connect(name, socket).await.map_err(failed)?;
        // In TLS 1.3 our certificate is refused only after the handshake, and HTTP/2 would turn
        // that into a lost connection.
        if tls.has_identity
            && let Ok(greeting) = timeout(GREETING_TIMEOUT, stream.fill_buf()).await
        {
            greeting.map_err(failed)?;
        }
        self.handshake(stream).await
    }

    async fn handshake(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> Result<SendRequest<Body>> {
        let executor = Helped(self.runtime.clone());
        let mut builder = Builder::new(executor.clone());
        builder
            .timer(TokioTimer::new())
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_frame_size(MAX_FRAME)
            .keep_alive_interval(PING_INTERVAL)
            .keep_alive_timeout(match self.lane {
                Lane::Control => CONTROL_PING_TIMEOUT,
                Lane::Bulk => PING_TIMEOUT,
            });
        let made = builder.handshake(TokioIo::new(stream)).await;
        let (sender, connection) = made.map_err(|error| self.broken(&error))?;
        executor.execute(connection);
        Ok(sender)
    }
}
