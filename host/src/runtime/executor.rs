//! What a context knows of all its calls: room in the queue, who is active, and unread errors.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore};

use crate::{Error, ErrorKind, Limits, Result};

/// How many errors that nobody has read are kept for `sync`, and how many more are counted.
const MAX_UNREAD: usize = 64;
const MAX_COUNTED: usize = 1 << 20;

pub(super) struct Executor {
    /// For the calls that are running or queued, other than nested ones.
    pub room: Arc<Semaphore>,
    activity: Arc<Activity>,
    unread: Mutex<Unread>,
    /// Makes the order of two calls the same at all the variables that they share.
    pub ordering: Mutex<()>,
}

#[derive(Default)]
struct Unread {
    /// By the number of the call that failed first.
    errors: BTreeMap<u64, Error>,
    /// The numbers of those that did not fit there.
    further: BTreeSet<u64>,
}

#[derive(Default)]
struct Activity {
    count: AtomicUsize,
    waiters: AtomicUsize,
    idle: Notify,
}

/// Work that closing the context, and `sync`, wait for.
pub(super) struct Active(Arc<Activity>);

impl Executor {
    pub fn new(limits: &Limits) -> Self {
        Self {
            room: new_room(limits),
            activity: Arc::default(),
            unread: Mutex::default(),
            ordering: Mutex::new(()),
        }
    }

    pub fn begin(&self) -> Active {
        self.activity.count.fetch_add(1, SeqCst);
        Active(self.activity.clone())
    }

    pub async fn idle(&self) {
        let activity = &self.activity;
        loop {
            let notified = activity.idle.notified();
            activity.waiters.store(1, SeqCst);
            if activity.count.load(SeqCst) == 0 {
                return;
            }
            notified.await;
        }
    }

    pub fn note_unread(&self, id: u64, error: &Error) {
        let Unread { errors, further } = &mut *self.unread.lock();
        if errors.len() < MAX_UNREAD || errors.contains_key(&id) {
            errors.insert(id, error.clone());
        } else if further.len() < MAX_COUNTED {
            further.insert(id);
        }
    }

    pub fn mark_read(&self, error: &Error) {
        if let Some(record) = error.record() {
            let mut unread = self.unread.lock();
            unread.errors.remove(&record.id);
            unread.further.remove(&record.id);
        }
    }

    /// The earliest of the errors that nobody has read. All of them are forgotten.
    pub fn take_unread(&self) -> Result<()> {
        let Unread { mut errors, further } = std::mem::take(&mut *self.unread.lock());
        let count = errors.len() + further.len();
        match errors.pop_first() {
            None if count == 0 => Ok(()),
            None => Err(Error::new(
                ErrorKind::Failed,
                format!("{count} more calls failed; their handles have the errors"),
            )),
            Some((_, first)) if count == 1 => Err(first),
            Some((_, first)) => {
                Err(first.about(format_args!("the first of at least {count} failures")))
            }
        }
    }
}

impl Drop for Active {
    fn drop(&mut self) {
        if self.0.count.fetch_sub(1, SeqCst) == 1 && self.0.waiters.load(SeqCst) > 0 {
            self.0.waiters.store(0, SeqCst);
            self.0.idle.notify_waiters();
        }
    }
}

pub(super) fn room_size(limits: &Limits) -> usize {
    limits.concurrent_calls + limits.queued_calls
}

pub(super) fn new_room(limits: &Limits) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(room_size(limits)))
}
