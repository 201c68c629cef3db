//! The replies of one stream. A resumable stream keeps each until the client says that it has it.

use std::{
    collections::VecDeque,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use prost::Message;
use tensorpen_proto as pb;
use tonic::Status;

use super::allowance::{Allowance, Payment, SMALL};
use crate::{Error, Result, remote::wire, sandbox::Signal};

/// Replies are sent together until they reach this size.
const BATCH: usize = 256 << 10;
/// A client that leaves this many replies unread gets no further items handled.
const MAX_UNSENT: usize = 1024;
/// A client is told how far its items have got at least this often, so that it can let them go.
const MAX_UNTOLD: u64 = 64;
const STREAM_OVERHEAD: u64 = SMALL;

pub struct Outbox {
    pub is_resumable: bool,
    state: Mutex<State>,
    /// Nudged when something that a reader or a download waits for changes.
    changed: Signal,
    allowance: Allowance,
    _charge: Payment,
}

#[derive(Default)]
struct State {
    /// Each with its encoded length.
    replies: VecDeque<(pb::Reply, usize, Payment)>,
    /// How many replies have been let go, and how many of `replies` the connection has been given.
    acknowledged: u64,
    sent: usize,
    /// The ops that have yet to reply.
    due: usize,
    items: u64,
    /// What the connection was last told of `items`.
    told: Option<u64>,
    /// Counts the connections. Only the latest is given replies.
    connection: u64,
    detached: Option<Instant>,
    waker: Option<Waker>,
    /// Set when no more replies will come, with the error to end on.
    end: Option<Option<Error>>,
    /// What the connection is to fail with, while the stream lives on.
    breach: Option<Error>,
    /// Set when a reply could not be kept.
    overflow: Option<Error>,
    /// Whether a download waits for `items` to grow.
    is_watched: bool,
}

/// Unlocks the state, and has the connection look at it.
fn wake(mut state: MutexGuard<State>) {
    let waker = state.waker.take();
    drop(state);
    waker.into_iter().for_each(Waker::wake);
}

impl Outbox {
    pub fn new(allowance: &Allowance, is_resumable: bool) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            is_resumable,
            state: Mutex::new(State { detached: Some(Instant::now()), ..State::default() }),
            changed: Signal::default(),
            _charge: allowance.charge(STREAM_OVERHEAD, "a stream")?,
            allowance: allowance.clone(),
        }))
    }

    /// Cuts off the present connection, and gives the number of the next.
    pub fn displace(&self) -> u64 {
        let mut state = self.state.lock();
        (state.connection, state.breach) = (state.connection + 1, None);
        state.detached.get_or_insert_with(Instant::now);
        let connection = state.connection;
        wake(state);
        self.changed.nudge();
        connection
    }

    /// The connection has gone.
    pub fn detach(&self, connection: u64) {
        if self.state.lock().connection == connection {
            self.displace();
        }
    }

    /// Answers a breach of the protocol. A resumable stream loses only its connection.
    pub fn refuse(&self, connection: u64, breach: Error) -> Result<()> {
        if !self.is_resumable {
            return Err(breach);
        }
        let mut state = self.state.lock();
        if state.connection == connection {
            state.breach = Some(breach);
            wake(state);
        }
        Ok(())
    }

    /// For a connection that now alone reads items, and whose client has had so many replies.
    pub fn attach(self: &Arc<Self>, connection: u64, replies_received: u64) -> Result<Responses> {
        self.acknowledge(replies_received)?;
        let mut state = self.state.lock();
        if state.connection == connection {
            let told = (!self.is_resumable).then_some(0);
            (state.sent, state.told, state.detached) = (0, told, None);
        }
        Ok(Responses { outbox: self.clone(), connection })
    }

    pub fn acknowledge(&self, replies_received: u64) -> Result<()> {
        if !self.is_resumable {
            return Ok(());
        }
        let mut state = self.state.lock();
        let count = replies_received.saturating_sub(state.acknowledged);
        if count > state.replies.len() as u64 {
            return Err(Error::invalid(format!("there have not been {replies_received} replies")));
        }
        state.replies.drain(..count as usize);
        state.acknowledged += count;
        state.sent = state.sent.saturating_sub(count as usize);
        Ok(())
    }

    pub fn detached_for(&self) -> Duration {
        self.state.lock().detached.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// An op has begun, which will `push` one reply.
    pub fn expect(&self) {
        self.state.lock().due += 1;
    }

    pub fn push(&self, mut reply: pb::Reply) {
        // Results share the bytes of tensors that are paid for.
        let cost = |reply: &pb::Reply, len: usize| {
            let data = reply.results.iter().filter_map(|tensor| tensor.data.as_ref());
            (size_of::<pb::Reply>() + len - data.map(|data| data.len()).sum::<usize>()) as u64
        };
        let mut len = reply.encoded_len();
        let charge = self.allowance.charge(cost(&reply, len), "a reply").or_else(|_| {
            wire::abridge(&mut reply);
            len = reply.encoded_len();
            self.allowance.charge(cost(&reply, len), "a reply that the client has not read")
        });
        let mut state = self.state.lock();
        state.due -= 1;
        match charge {
            Ok(_) if state.end.is_some() => {}
            Ok(charge) => state.replies.push_back((reply, len, charge)),
            Err(error) => {
                state.overflow = Some(error);
                self.changed.nudge();
            }
        }
        wake(state);
    }

    /// Counts an item that has been handled. False if the next must wait for `has_room`.
    pub fn count_item(&self) -> bool {
        let mut state = self.state.lock();
        state.items += 1;
        if std::mem::take(&mut state.is_watched) {
            self.changed.nudge();
        }
        let has_room = state.replies.len() - state.sent < MAX_UNSENT;
        if self.is_resumable && state.items - state.told.unwrap_or(0) >= MAX_UNTOLD {
            wake(state);
        }
        has_room
    }

    async fn wait_until(&self, holds: impl Fn(&mut State) -> bool) {
        self.changed.wait_for(|| holds(&mut self.state.lock()).then_some(())).await;
    }

    pub async fn has_room(&self) {
        self.wait_until(|state| state.replies.len() - state.sent < MAX_UNSENT).await;
    }

    pub async fn has_had(&self, items: u64) {
        self.wait_until(|state| {
            state.is_watched = true;
            state.items >= items || state.end.is_some()
        })
        .await;
    }

    pub async fn is_drained(&self) {
        self.wait_until(|state| state.due == 0 && state.replies.len() == state.sent).await;
    }

    /// Waits until this connection is to read no more items. An error must end the stream.
    pub async fn is_cut(&self, connection: u64) -> Result<()> {
        let look = || {
            let state = self.state.lock();
            let is_cut = state.connection != connection || state.end.is_some();
            state.overflow.clone().map(Err).or(is_cut.then_some(Ok(())))
        };
        self.changed.wait_for(look).await
    }

    /// False if it had ended already.
    pub fn end(&self, error: Option<Error>) -> bool {
        let mut state = self.state.lock();
        let is_new = state.end.is_none();
        state.end.get_or_insert(error);
        wake(state);
        self.changed.nudge();
        is_new
    }
}

/// What one connection sends.
pub struct Responses {
    outbox: Arc<Outbox>,
    connection: u64,
}

impl tokio_stream::Stream for Responses {
    type Item = Result<pb::EnqueueResponse, Status>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        let outbox = &self.outbox;
        let state = &mut *outbox.state.lock();
        if state.connection != self.connection {
            return Poll::Ready(None);
        }
        let was_full = state.replies.len() - state.sent >= MAX_UNSENT;
        let (mut replies, mut size) = (Vec::new(), 0);
        while size < BATCH && state.sent < state.replies.len() {
            size += state.replies[state.sent].1;
            if outbox.is_resumable {
                replies.push(state.replies[state.sent].0.clone());
                state.sent += 1;
            } else {
                replies.extend(state.replies.pop_front().map(|(reply, ..)| reply));
            }
        }
        let is_behind = |told: u64| outbox.is_resumable && state.items - told >= MAX_UNTOLD;
        if !replies.is_empty() || state.told.is_none_or(is_behind) {
            state.told = Some(state.items);
            if was_full || !outbox.is_resumable {
                outbox.changed.nudge();
            }
            let items_received = state.items;
            return Poll::Ready(Some(Ok(pb::EnqueueResponse { replies, items_received })));
        }
        if let Some(breach) = state.breach.take() {
            return Poll::Ready(Some(Err(wire::status(breach))));
        }
        match &mut state.end {
            Some(error) => Poll::Ready(error.take().map(|error| Err(wire::status(error)))),
            None => {
                state.waker = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }
}

impl Drop for Responses {
    fn drop(&mut self) {
        self.outbox.detach(self.connection);
    }
}
