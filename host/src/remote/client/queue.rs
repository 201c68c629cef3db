//! The items for one worker. Each is kept until the worker says that it has had it, so that a new
//! connection goes on exactly where the last one broke.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    task::Waker,
};

use tensorpen_proto::{self as pb, item::Kind, open::Mode};
use tokio::sync::oneshot;

use crate::{Error, Result};

/// Items are sent together until they reach this size.
pub const BATCH: usize = 256 << 10;

pub type Waiter = oneshot::Sender<Result<pb::Reply>>;

#[derive(Default)]
pub struct Queue {
    /// Each with its encoded length.
    items: VecDeque<(Kind, usize)>,
    /// How many items have been let go, and how many of `items` the connection has been given.
    acknowledged: u64,
    sent: usize,
    replies_received: u64,
    replies_told: u64,
    /// By op id.
    pub waiting: HashMap<u64, Waiter>,
    /// Counts the connections. Only the latest is given items, and only once it has been answered.
    connection: u64,
    is_connected: bool,
    pub was_connected: bool,
    is_due: bool,
    waker: Option<Waker>,
}

pub enum Next {
    Message(pb::EnqueueRequest),
    Wait,
    End,
}

impl Queue {
    /// Gives how many items there have been, with this one. It goes with the next message.
    pub fn push(&mut self, item: Kind) -> u64 {
        let len = item.encoded_len();
        self.items.push_back((item, len));
        self.acknowledged + self.items.len() as u64
    }

    pub fn has_news(&self) -> bool {
        self.sent < self.items.len() || self.replies_told < self.replies_received
    }

    /// Has a message sent, even an empty one, once the waker is woken.
    #[must_use]
    pub fn flush(&mut self) -> Option<Waker> {
        self.is_due = true;
        self.waker.take()
    }

    /// Gives the new connection's number, how it must open, and the replies so far.
    pub fn connect(&mut self) -> (u64, Mode, u64) {
        self.replies_told = self.replies_received;
        let mode = if self.was_connected { Mode::Resume } else { Mode::Resumable };
        (self.connection, mode, self.replies_received)
    }

    #[must_use]
    pub fn disconnect(&mut self) -> Option<Waker> {
        (self.connection, self.is_connected) = (self.connection + 1, false);
        self.waker.take()
    }

    /// Gives the replies that somebody waits for.
    pub fn receive(&mut self, response: pb::EnqueueResponse) -> Result<Vec<(Waiter, pb::Reply)>> {
        let had = response.items_received.checked_sub(self.acknowledged);
        let had = had.filter(|&had| had <= self.sent as u64).ok_or_else(|| {
            Error::invalid(format!("it cannot have had {} items", response.items_received))
        })? as usize;
        self.items.drain(..had);
        (self.acknowledged, self.sent) = (response.items_received, self.sent - had);
        if !self.is_connected {
            (self.is_connected, self.was_connected, self.sent) = (true, true, 0);
            self.void_unwanted_calls();
        }
        self.replies_received += response.replies.len() as u64;
        let awaited = |reply: pb::Reply| Some((self.waiting.remove(&reply.op_id)?, reply));
        Ok(response.replies.into_iter().filter_map(awaited).collect())
    }

    /// A call that was given up while there was no connection must not run now. It is still sent,
    /// with no time left, since it may be the last use of its arguments.
    fn void_unwanted_calls(&mut self) {
        let mut cancelled = HashSet::new();
        for (item, _) in self.items.iter_mut().rev() {
            match item {
                Kind::Cancel(op_id) => drop(cancelled.insert(*op_id)),
                Kind::Run(run)
                    if cancelled.contains(&run.op_id) || !self.waiting.contains_key(&run.op_id) =>
                {
                    run.options.get_or_insert_default().timeout_us = Some(0);
                }
                _ => {}
            }
        }
    }

    pub fn next(&mut self, connection: u64, waker: &Waker) -> Next {
        if connection != self.connection {
            return Next::End;
        }
        if !(self.is_connected && self.is_due) {
            self.waker = Some(waker.clone());
            return Next::Wait;
        }
        let (mut items, mut size) = (Vec::new(), 0);
        while let Some((item, len)) = self.items.get(self.sent).filter(|_| size < BATCH) {
            items.push(pb::Item { kind: Some(item.clone()) });
            (self.sent, size) = (self.sent + 1, size + len);
        }
        (self.is_due, self.replies_told) = (self.sent < self.items.len(), self.replies_received);
        Next::Message(pb::EnqueueRequest { open: None, items, replies_received: self.replies_told })
    }
}
