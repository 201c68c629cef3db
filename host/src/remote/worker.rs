use std::{
    net::{SocketAddr, TcpListener},
    sync::Arc,
    time::Duration,
};

use tensorpen_proto::{DESCRIPTORS, MAX_MESSAGE, worker_server::WorkerServer};
use tokio::sync::oneshot;
use tokio_stream::StreamExt;
use tonic::transport::{Server, server::TcpIncoming};

use super::{
    CONNECTION_WINDOW, MAX_FRAME, PING_INTERVAL, PING_TIMEOUT, STREAM_WINDOW, service::Service,
};
use crate::{Context, ContextBuilder, CopyPolicy, Error, Result, sandbox::block_on};

const LEASE_CHECK: Duration = Duration::from_millis(250);
const STOP_TIMEOUT: Duration = Duration::from_secs(1);

/// Serves contexts to clients over gRPC, in the background, until it is dropped. Anyone who can
/// reach its address can run sandboxed code on it.
pub struct Worker {
    address: SocketAddr,
    service: Arc<Service>,
    /// The way to stop the server, and its task.
    server: Option<(oneshot::Sender<()>, tokio::task::JoinHandle<()>)>,
    /// Keeps the threads and the engine ready between clients.
    context: Context,
}

impl Worker {
    /// Listens on `address`, such as `127.0.0.1:7070`; port 0 picks a free one. Each client gets a
    /// context of its own, with the limits, devices and folders of `settings`.
    pub fn listen(address: &str, settings: ContextBuilder) -> Result<Self> {
        let settings = settings.workers::<String>([]).copy_policy(CopyPolicy::Silent).trace(false);
        let (context, service) = (settings.clone().build()?, Arc::new(Service::new(settings)?));
        let io = &context.core.scope.threads.io;
        let bind = || {
            let listener = TcpListener::bind(address)?;
            listener.set_nonblocking(true)?;
            let _runtime = io.enter();
            Ok((listener.local_addr()?, tokio::net::TcpListener::from_std(listener)?))
        };
        let (address, listener) =
            bind().map_err(|error| Error::io(format_args!("listen on {address}"), error))?;
        let (stop, stopped) = oneshot::channel();
        let server = Some((stop, io.spawn(serve(listener, service.clone(), stopped))));
        Ok(Self { address, service, server, context })
    }

    /// The address that it listens on.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

async fn serve(
    listener: tokio::net::TcpListener,
    service: Arc<Service>,
    stopped: oneshot::Receiver<()>,
) {
    // While descriptors have run out, accepting fails at once, and would fail again at once.
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true)).then(async |accepted| {
        if accepted.is_err() {
            tokio::time::sleep(LEASE_CHECK).await;
        }
        accepted
    });
    let (reporter, health) = tonic_health::server::health_reporter();
    reporter.set_serving::<WorkerServer<Service>>().await;
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let server = Server::builder()
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .max_frame_size(MAX_FRAME)
        .http2_keepalive_interval(Some(PING_INTERVAL))
        .http2_keepalive_timeout(Some(PING_TIMEOUT))
        .add_service(WorkerServer::from_arc(service.clone()).max_decoding_message_size(MAX_MESSAGE))
        .add_service(health)
        .add_optional_service(reflection().build_v1().ok())
        // Many clients still speak only this version.
        .add_optional_service(reflection().build_v1alpha().ok())
        .serve_with_incoming_shutdown(incoming, async { drop(stopped.await) });
    let end_leases = async {
        loop {
            tokio::time::sleep(LEASE_CHECK).await;
            service.close_sessions(|_, session| session.has_expired());
        }
    };
    tokio::select! {
        outcome = server => drop(outcome.inspect_err(|error| tracing::error!("the worker has stopped: {error}"))),
        () = end_leases => {}
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.service.stop();
        let Some((stop, mut server)) = self.server.take() else { return };
        drop(stop);
        let stopping = async move {
            if tokio::time::timeout(STOP_TIMEOUT, &mut server).await.is_err() {
                server.abort();
                drop(server.await);
            }
        };
        drop(block_on(self.context.core.scope.threads.io.spawn(stopping)));
    }
}
