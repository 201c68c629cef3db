//! A context on one worker, as one origin knows it. It outlives connections, and ends when the
//! worker restarts or gives the context up.

use std::{
    pin::Pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker},
    time::Duration,
};

use parking_lot::Mutex;
use tensorpen_proto::{self as pb, MAX_MESSAGE, MAX_PARTS, item::Kind};
use tokio::sync::{Notify, Semaphore, oneshot};
use tonic::Streaming;

use super::{
    Client,
    link::Link,
    queue::{BATCH, Next, Queue},
    shipping::{Entry, Shipped},
    transfers::Bulk,
};
use crate::{
    Error, ErrorKind, Result,
    remote::{FEATURES, dial, helping::help, wire},
    system,
    text::listed,
};

/// What is not urgent waits this long for a message to go with.
const LINGER: Duration = Duration::from_millis(10);

pub struct Session {
    pub link: Arc<Link>,
    pub context: pb::ContextRef,
    pub cpu_devices: u32,
    pub bulk: Bulk,
    pub shipped: Shipped,
    /// The places in the worker's queue.
    pub window: Arc<Semaphore>,
    pub origin: u64,
    renewal: Duration,
    next_id: AtomicU64,
    /// The view of the cluster that the worker has been sent.
    view: AtomicU64,
    queue: Mutex<Queue>,
    is_lingering: AtomicBool,
    linger: Notify,
    ended: OnceLock<Error>,
}

/// A connection that carries the session's stream.
pub struct Attachment {
    responses: Streaming<pb::EnqueueResponse>,
    _connected: Connected,
}

struct Connected(Arc<Session>);

impl Drop for Connected {
    fn drop(&mut self) {
        let waker = self.0.queue.lock().disconnect();
        wake(waker);
    }
}

fn wake(waker: Option<Waker>) {
    waker.into_iter().for_each(Waker::wake);
}

impl Session {
    pub fn new(
        link: &Arc<Link>,
        id: u64,
        created: pb::CreateContextResponse,
        view: u64,
    ) -> Result<Arc<Self>> {
        let lacks = |feature: &&str| !created.features.iter().any(|known| known == feature);
        if FEATURES.iter().any(lacks) {
            let (address, lacking) = (&link.address, listed(FEATURES.into_iter().filter(lacks)));
            let message =
                format!("the worker at {address} lacks the features {lacking}; upgrade it");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let (incarnation, secret) = (created.incarnation, link.membership.secret.clone());
        Ok(Arc::new(Self {
            link: link.clone(),
            context: pb::ContextRef { id, incarnation, secret },
            cpu_devices: wire::device_count(created.cpu_devices)
                .map_err(|error| wire::bad_reply(error).about(&link.address))?,
            bulk: Bulk::default(),
            shipped: Shipped::default(),
            window: Arc::new(Semaphore::new(created.queue_size.clamp(1, 1 << 26) as usize)),
            // A new one each time, so that no id of an earlier session can pass for one of this.
            origin: u64::from_le_bytes(system::random()?) >> 1,
            renewal: Duration::from_millis(created.lease_ms.clamp(100, 3_600_000) / 4),
            next_id: 1.into(),
            view: view.into(),
            queue: Mutex::default(),
            is_lingering: false.into(),
            linger: Notify::new(),
            ended: OnceLock::new(),
        }))
    }

    pub fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Relaxed)
    }

    /// Fails once all that the session made is gone.
    pub fn check(&self) -> Result<()> {
        self.ended.get().cloned().map_or(Ok(()), Err)
    }

    pub fn was_connected(&self) -> bool {
        self.queue.lock().was_connected
    }

    pub fn holder(&self) -> pb::Holder {
        pb::Holder { task: self.link.task.clone(), incarnation: self.context.incarnation }
    }

    /// Queues a small item, and gives how many there have been.
    pub fn send(&self, item: Kind) -> u64 {
        self.push(item, None, true).unwrap_or(0)
    }

    /// As `send`, for an item that is not worth a message of its own.
    pub fn send_lazily(&self, item: Kind) -> u64 {
        let count = self.push(item, None, false).unwrap_or(0);
        self.linger();
        count
    }

    fn linger(&self) {
        if !self.is_lingering.swap(true, Relaxed) {
            self.linger.notify_one();
        }
    }

    /// Queues an item that gets a reply, and whose size the user may decide.
    pub fn ask(self: &Arc<Self>, op_id: u64, item: Kind) -> Result<Awaited> {
        check_size(&item)?;
        let (waiter, reply) = oneshot::channel();
        let after_items = self.push(item, Some((op_id, waiter)), true)?;
        Ok(Awaited { session: self.clone(), op_id, after_items, reply, is_settled: false })
    }

    fn push(
        &self,
        item: Kind,
        waiter: Option<(u64, super::queue::Waiter)>,
        is_urgent: bool,
    ) -> Result<u64> {
        // Cancelling a closing context's calls one by one would let queued ones take their place.
        if self.link.membership.scope.closed.is_raised() {
            return Err(Error::new(ErrorKind::Cancelled, "the context was closed"));
        }
        let mut queue = self.queue.lock();
        self.check()?;
        // With other calls under way, more are likely to follow, and can share a message.
        let is_alone = waiter.is_some() && queue.waiting.is_empty();
        queue.waiting.extend(waiter);
        let (count, waker) = (queue.push(item), is_urgent.then(|| queue.flush()).flatten());
        drop(queue);
        if is_alone {
            help(&self.link.membership.scope.threads.io, || wake(waker));
        } else {
            wake(waker);
        }
        Ok(count)
    }

    /// Sends the worker the cluster, unless it has it. Only the client does.
    pub fn announce(self: &Arc<Self>) -> Option<Awaited> {
        let membership = &self.link.membership;
        let cluster = membership.cluster.lock().clone();
        if membership.own.is_some() || self.view.fetch_max(cluster.view, Relaxed) >= cluster.view {
            return None;
        }
        let op_id = self.new_id();
        self.ask(op_id, Kind::Update(pb::Update { op_id, cluster: Some(cluster) })).ok()
    }

    pub async fn attach(self: &Arc<Self>, mut client: Client) -> Result<Attachment> {
        let (connection, mode, replies_received) = self.queue.lock().connect();
        let _connected = Connected(self.clone());
        let open = Some(pb::Open {
            context: Some(self.context.clone()),
            origin: self.origin,
            mode: mode.into(),
            from_worker: self.link.membership.own.is_some(),
            replaces: self.link.given_up(),
        });
        let first = Some(pb::EnqueueRequest { open, items: Vec::new(), replies_received });
        let opened = client.enqueue(Requests { session: self.clone(), connection, first }).await;
        let mut responses = opened.map_err(|status| self.link.failed(&status))?.into_inner();
        self.receive(&mut responses).await?;
        let waker = self.queue.lock().flush();
        wake(waker);
        Ok(Attachment { responses, _connected })
    }

    /// Hands out replies and renews the lease, until the connection breaks.
    pub async fn pump(&self, mut attachment: Attachment) -> Error {
        let replies = async {
            loop {
                if let Err(error) = self.receive(&mut attachment.responses).await {
                    return error;
                }
            }
        };
        let stragglers = async {
            loop {
                let is_lingering = self.is_lingering.load(Relaxed)
                    || tokio::time::timeout(self.renewal, self.linger.notified()).await.is_ok();
                if is_lingering {
                    tokio::time::sleep(LINGER).await;
                }
                self.is_lingering.store(false, Relaxed);
                self.shipped.forget(Entry::is_dead_weight);
                let mut queue = self.queue.lock();
                let waker = (!is_lingering || queue.has_news()).then(|| queue.flush()).flatten();
                drop(queue);
                wake(waker);
            }
        };
        tokio::select! {
            biased;
            error = replies => error,
            error = stragglers => error,
        }
    }

    async fn receive(&self, responses: &mut Streaming<pb::EnqueueResponse>) -> Result<()> {
        let response = responses.message().await.map_err(|status| self.link.failed(&status))?;
        let ended = || dial::unreachable(&self.link.address, "it ended the stream");
        let replies = self.queue.lock().receive(response.ok_or_else(ended)?);
        for (waiter, reply) in replies.map_err(wire::bad_reply)? {
            let _ = waiter.send(Ok(reply));
        }
        self.linger();
        Ok(())
    }

    /// The worker is out of reach. What it holds may still be there when it is back.
    pub fn fail_waiters(&self, error: &Error) {
        let waiting = std::mem::take(&mut self.queue.lock().waiting);
        waiting.into_values().for_each(|waiter| drop(waiter.send(Err(error.clone()))));
    }

    pub fn end(&self, error: &Error) {
        self.ended.get_or_init(|| error.clone());
        self.fail_waiters(error);
        self.shipped.clear();
    }
}

/// An item must fit a message, beside those that it is batched with.
fn check_size(item: &Kind) -> Result<()> {
    let parts = || {
        let mut encoded = Vec::new();
        item.encode(&mut encoded);
        pb::parts::<pb::Item>(&encoded)
    };
    let (len, most) = (item.encoded_len(), MAX_MESSAGE - 2 * BATCH);
    let excess = if len > most {
        format!("take {len} bytes, and may take {most}")
    } else if len > MAX_PARTS && parts() > MAX_PARTS / 2 {
        format!("have over {} parts, the most for one request", MAX_PARTS / 2)
    } else {
        return Ok(());
    };
    let message =
        format!("a call's arguments, attributes and labels {excess}; pass one tensor instead");
    Err(Error::new(ErrorKind::LimitExceeded, message))
}

struct Requests {
    session: Arc<Session>,
    connection: u64,
    first: Option<pb::EnqueueRequest>,
}

impl tokio_stream::Stream for Requests {
    type Item = pb::EnqueueRequest;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        if let Some(first) = self.first.take() {
            return Poll::Ready(Some(first));
        }
        match self.session.queue.lock().next(self.connection, context.waker()) {
            Next::Message(message) => Poll::Ready(Some(message)),
            Next::Wait => Poll::Pending,
            Next::End => Poll::Ready(None),
        }
    }
}

/// An op whose reply is due. Dropping it cancels the op and frees its results, unless it is settled.
pub struct Awaited {
    pub session: Arc<Session>,
    pub op_id: u64,
    /// How many items there had been with the op's own.
    pub after_items: u64,
    reply: oneshot::Receiver<Result<pb::Reply>>,
    is_settled: bool,
}

impl Awaited {
    /// It may be asked again only after a future that was dropped unfinished.
    pub async fn reply(&mut self) -> Result<pb::Reply> {
        (&mut self.reply).await.unwrap_or_else(|_| Err(Error::internal("a reply was lost")))
    }

    /// Something else now frees what the op makes.
    pub fn forget(mut self) {
        self.is_settled = true;
    }

    pub async fn succeeded(mut self) -> Result<()> {
        match self.reply().await?.error {
            Some(error) => Err(wire::error(error, std::time::Instant::now())),
            None => {
                self.forget();
                Ok(())
            }
        }
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        if !self.is_settled {
            let _waiter = self.session.queue.lock().waiting.remove(&self.op_id);
            self.session.send(Kind::Abandon(self.op_id));
        }
    }
}
