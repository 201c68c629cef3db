//! One client's context on a worker.

use std::{
    collections::HashMap,
    ops::Deref,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use parking_lot::Mutex;
use tensorpen_proto::{self as pb, open::Mode};

use super::{allowance::Allowance, outbox::Outbox, stream::Stream};
use crate::{
    ContentHash, Context, ContextBuilder, CopyPolicy, Error, Result,
    remote::{
        FEATURES,
        client::{OwnWorker, Roster},
        names::{self, Names, OWN_ORIGIN},
        server::{Caller, Quotas},
        wire,
    },
    sandbox::Signal,
    tensor::{Charge, Charged},
};

const MAX_SECRET: usize = 64;
/// A peer's stream outlives its connection by this many times the limit `reconnect`.
const PEER_PATIENCE: u32 = 3;

/// A context that runs the calls of other processes.
pub struct ServedContext(Option<Context>);

impl ServedContext {
    pub fn new(settings: ContextBuilder) -> Result<Self> {
        let mut settings = settings.copy_policy(CopyPolicy::Silent).trace(false);
        settings.is_served = true;
        settings.build_local().map(Some).map(Self)
    }

    /// Raising it cancels the calls and ends the streams, which then let go of the context.
    pub fn closed(&self) -> &Signal {
        &self.core.scope.closed
    }
}

impl Deref for ServedContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        self.0.as_ref().expect("it has its context until it is dropped")
    }
}

impl Drop for ServedContext {
    /// Closing waits for calls, which must not hold up the network's thread.
    fn drop(&mut self) {
        let (io, context) = (self.core.scope.threads.io.clone(), self.0.take());
        io.spawn_blocking(move || drop(context));
    }
}

pub struct Hosted {
    pub context: ServedContext,
    pub holder: pb::Holder,
    pub names: Arc<Mutex<Names>>,
    pub roster: Roster,
    pub allowance: Allowance,
    /// The secret's hash, so that the time that comparing takes tells nothing of the secret.
    secret: ContentHash,
    renewed: Mutex<Instant>,
    /// Raised when the token that made it is withdrawn.
    revoked: Arc<Signal>,
    _quota: Charge,
    /// The resumable ones, by origin.
    streams: Mutex<HashMap<u64, Arc<Stream>>>,
}

impl Hosted {
    pub fn new(
        caller: &Caller,
        incarnation: u64,
        request: pb::CreateContextRequest,
    ) -> Result<Self> {
        if request.id == 0 || request.secret.len() > MAX_SECRET {
            return Err(Error::invalid(format!(
                "a context needs an id other than 0, and a secret of at most {MAX_SECRET} bytes"
            )));
        }
        let _quota = caller.tenant.quotas.context()?;
        let mut settings = caller.tenant.settings_of(request.id).dialer(caller.dialer.clone());
        settings.is_deterministic |= request.deterministic;
        if !request.task.is_empty() {
            settings.task = wire::task(&request.task)?;
        }
        if request.lease_ms > 0 {
            let asked = Duration::from_millis(request.lease_ms.max(100));
            settings.limits.lease = settings.limits.lease.min(asked);
        }
        let (context, names) = (ServedContext::new(settings.clone())?, Arc::default());
        let holder = pb::Holder { task: settings.task.to_string(), incarnation };
        let own = OwnWorker { holder: holder.clone(), names: Arc::downgrade(&names) };
        // A copy, since a part of a message would keep all of it.
        let secret = Bytes::copy_from_slice(&request.secret);
        Ok(Self {
            allowance: Allowance::new(&context.core.account, &caller.tenant.quotas),
            secret: ContentHash::of(&secret),
            roster: Roster::new(&context, &settings, secret, Some(own)),
            renewed: Mutex::new(Instant::now()),
            revoked: caller.revoked.clone(),
            _quota,
            streams: Mutex::default(),
            context,
            holder,
            names,
        })
    }

    pub fn description(&self, incarnation: u64, quotas: &Quotas) -> pb::CreateContextResponse {
        let (devices, limits) = (&self.context.core.devices, self.context.limits());
        pb::CreateContextResponse {
            incarnation,
            cpu_devices: devices.iter().filter(|(_, device)| device.is_local()).count() as u32,
            lease_ms: limits.lease.as_millis() as u64,
            features: FEATURES.map(str::to_owned).into(),
            queue_size: quotas
                .calls
                .limit()
                .min((limits.concurrent_calls + limits.queued_calls) as u64),
        }
    }

    pub fn has_secret(&self, secret: &[u8]) -> bool {
        secret.len() <= MAX_SECRET && ContentHash::of(secret) == self.secret
    }

    pub fn update(&self, cluster: pb::Cluster) -> Result<()> {
        self.roster.update(&self.context, cluster)
    }

    pub fn renew(&self) {
        *self.renewed.lock() = Instant::now();
    }

    pub fn has_expired(&self) -> bool {
        self.revoked.is_raised() || self.renewed.lock().elapsed() > self.context.limits().lease
    }

    /// Whether its client lost its connection, and has not come back within `reconnect`.
    pub fn is_abandoned(&self) -> bool {
        let (streams, patience) = (self.streams.lock(), self.context.limits().reconnect);
        let own = streams.values().filter(|stream| !stream.is_from_worker);
        let absence = own.map(|stream| stream.outbox.detached_for()).min().unwrap_or_default();
        absence.min(self.renewed.lock().elapsed()) > patience
    }

    pub fn close(&self) {
        // The streams first, or a call could reply that it was cancelled, and hide the cause.
        for stream in self.streams.lock().values() {
            stream.outbox.end(Some(wire::expired()));
        }
        self.context.closed().raise();
    }

    /// Runs `work` until the context is closed.
    pub async fn while_open<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.context.closed().wait() => Err(wire::expired()),
            outcome = work => outcome,
        }
    }

    /// Waits for a tensor, which the stream of its origin names after so many items.
    pub async fn tensor(&self, handle: pb::Handle, after_items: u64) -> Result<Charged> {
        let stream = self.streams.lock().get(&handle.origin).cloned();
        self.while_open(async {
            if let Some(stream) = stream {
                stream.outbox.has_had(after_items).await;
            }
            let tensor = self.names.lock().tensor(names::key(handle))?;
            tensor.fetch_charged().await
        })
        .await
    }

    pub fn stream(&self, open: &pb::Open) -> Result<Arc<Stream>> {
        if open.origin == OWN_ORIGIN {
            return Err(Error::invalid("the origin 2^64 - 1 is the worker's own"));
        }
        let new = |is_resumable| {
            let outbox = Outbox::new(&self.allowance, is_resumable)?;
            Ok(Arc::new(Stream::new(open, outbox)))
        };
        let mut streams = self.streams.lock();
        match (Mode::try_from(open.mode), streams.get(&open.origin)) {
            (Err(_), _) => Err(wire::unknown_to_worker("the stream's mode")),
            (Ok(Mode::Plain), _) => new(false),
            (Ok(_), Some(stream)) => Ok(stream.clone()),
            (Ok(Mode::Resume), None) => Err(wire::expired()),
            (Ok(Mode::Resumable), None) => {
                new(true).inspect(|stream| drop(streams.insert(open.origin, stream.clone())))
            }
        }
    }

    /// Cancels the stream's unfinished calls. A resumable one's origin loses all that it made.
    pub fn end_stream(&self, stream: &Stream, error: Option<Error>) {
        if !stream.outbox.end(error) {
            return;
        }
        let mut names = self.names.lock();
        names.abandon_stream(stream.number);
        if stream.outbox.is_resumable {
            names.free_origin(stream.origin);
            drop(names);
            let _ended = self.streams.lock().remove(&stream.origin);
        }
    }

    pub fn end_stream_of(&self, origin: u64) {
        let stream = self.streams.lock().get(&origin).cloned();
        stream.inspect(|stream| self.end_stream(stream, Some(wire::expired())));
    }

    /// Ends the streams that have been without a connection for too long.
    pub fn end_orphaned_streams(&self) {
        let limits = self.context.limits();
        let is_orphaned = |stream: &&Arc<Stream>| {
            let patience =
                if stream.is_from_worker { PEER_PATIENCE * limits.reconnect } else { limits.lease };
            stream.outbox.detached_for() > patience
        };
        let orphans: Vec<_> = self.streams.lock().values().filter(is_orphaned).cloned().collect();
        orphans.iter().for_each(|stream| self.end_stream(stream, Some(wire::expired())));
    }
}

impl Drop for Hosted {
    /// Freeing much memory must not hold up the network's thread.
    fn drop(&mut self) {
        let held =
            (std::mem::take(&mut *self.names.lock()), std::mem::take(self.streams.get_mut()));
        self.context.core.scope.threads.io.spawn_blocking(move || drop(held));
    }
}
