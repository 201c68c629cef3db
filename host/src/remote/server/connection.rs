//! The life of one connection: its handshake, its thread and its end.

use std::{
    future::poll_fn,
    net::SocketAddr,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use hyper::server::conn::http2::{Builder, Connection};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{
    Server,
    gate::{Gate, Shortfall, Visit},
    socket::Socket,
};
use crate::remote::transport::{CONNECTION_WINDOW, MAX_FRAME, PING_TIMEOUT, STREAM_WINDOW};

/// How long a connection that must end may take to deliver what it has.
pub const FAREWELL: Duration = Duration::from_secs(1);
const PING_INTERVAL: Duration = Duration::from_secs(5);
const MAX_STREAMS: u32 = 16_384;
/// While descriptors have run out, accepting fails at once, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);
/// The first byte that a TLS client sends.
const TLS_HANDSHAKE: u8 = 22;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// True once the worker stops. It also changes at each reload.
pub type Notices = watch::Receiver<bool>;

pub async fn next_socket(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

pub async fn accept(listener: TcpListener, server: &Arc<Server>) {
    loop {
        let (socket, peer) = next_socket(&listener).await;
        tokio::spawn(open(socket, Visit::new(server.clone(), peer), server.notices.subscribe()));
        // Lets a client that has already spoken leave the lobby before a flood fills it.
        tokio::task::yield_now().await;
    }
}

async fn open(socket: TcpStream, visit: Arc<Visit>, mut notices: Notices) {
    let deadline = Instant::now() + visit.server.door.read().auth_timeout;
    let must_move = Arc::<AtomicBool>::default();
    let secured = tokio::select! {
        secured = secure(socket, &visit, must_move.clone()) => secured,
        () = sleep_until(deadline) => None,
        () = visit.evicted.wait() => None,
        _ = notices.wait_for(|&is_stopping| is_stopping) => None,
    };
    let Some((stream, shortfall)) = secured else { return };
    let gate = Gate { visit: visit.clone(), shortfall };
    let http = Builder::new(gate.clone())
        .timer(TokioTimer::new())
        .auto_date_header(false)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_frame_size(MAX_FRAME)
        .max_concurrent_streams(MAX_STREAMS)
        // A client may cancel many requests before we have read them.
        .max_pending_accept_reset_streams(MAX_STREAMS as usize / 16)
        .keep_alive_interval(PING_INTERVAL)
        .keep_alive_timeout(PING_TIMEOUT)
        .serve_connection(TokioIo::new(stream), gate);
    let mut served = Served { http: Box::pin(http), visit, deadline, notices };
    if served.run(Visit::is_bulk).await {
        must_move.store(true, Relaxed);
        let bulk = served.visit.server.threads.bulk.clone();
        bulk.spawn(async move { served.run(|_| false).await });
    }
}

/// A client that lacks TLS or a certificate is still served, so that it can be told so and so
/// that health probes, which have neither, work.
async fn secure(
    socket: TcpStream,
    visit: &Visit,
    must_move: Arc<AtomicBool>,
) -> Option<(Box<dyn Stream>, Option<Shortfall>)> {
    socket.set_nodelay(true).ok()?;
    let mut first = [0];
    socket.peek(&mut first).await.ok().filter(|&count| count > 0)?;
    let (acceptor, needs_certificate) = {
        let door = visit.server.door.read();
        (door.acceptor.clone(), door.needs_certificate)
    };
    let mut socket = Socket::new(socket, must_move);
    match (acceptor, first == [TLS_HANDSHAKE]) {
        (None, false) => return Some((Box::new(socket), None)),
        (Some(_), false) => return Some((Box::new(socket), Some(Shortfall::Tls))),
        (None, true) => {
            visit.note_refusal("it speaks TLS, and this worker has no certificate");
            socket.write_all(b"no TLS here\n").await.ok()?;
        }
        (Some(acceptor), true) => match acceptor.accept(socket).into_fallible().await {
            Ok(stream) => {
                let lacks = needs_certificate && stream.get_ref().1.peer_certificates().is_none();
                return Some((Box::new(stream), lacks.then_some(Shortfall::Certificate)));
            }
            Err((error, returned)) => {
                visit.note_refusal(&error.to_string());
                socket = returned;
            }
        },
    }
    // Closing with unread bytes would reset the connection, and the client might miss the reason.
    socket.shutdown().await.ok()?;
    drop(timeout(FAREWELL, tokio::io::copy(&mut socket, &mut tokio::io::sink())).await);
    None
}

type Http = Connection<TokioIo<Box<dyn Stream>>, Gate, Gate>;

struct Served {
    http: Pin<Box<Http>>,
    visit: Arc<Visit>,
    /// By when it must have authenticated.
    deadline: Instant,
    notices: Notices,
}

impl Served {
    /// Serves it to its end, or until it should `pause`, and then gives true.
    async fn run(&mut self, pause: fn(&Visit) -> bool) -> bool {
        let Self { http, visit, deadline, notices } = self;
        let mut must_end = pin!(async {
            let overstays = async {
                sleep_until(*deadline).await;
                if !visit.is_stranger() {
                    std::future::pending().await
                }
            };
            let is_dismissed = |&is_stopping: &bool| is_stopping || visit.is_revoked();
            tokio::select! {
                () = overstays => {}
                _ = notices.wait_for(is_dismissed) => {}
                () = visit.evicted.wait() => {}
            }
        });
        let outcome = poll_fn(|cx| match http.as_mut().poll(cx) {
            Poll::Ready(_) => Poll::Ready(Some(false)),
            Poll::Pending if pause(visit) => Poll::Ready(Some(true)),
            Poll::Pending => must_end.as_mut().poll(cx).map(|()| None),
        });
        if let Some(is_paused) = outcome.await {
            return is_paused;
        }
        if !visit.is_revoked() {
            http.as_mut().graceful_shutdown();
            tokio::select! {
                () = visit.evicted.wait() => {}
                _ = timeout(FAREWELL, http) => {}
            }
        }
        false
    }
}
