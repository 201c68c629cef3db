use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::{Error, Result, sandbox::Signal};

/// Where the producer of one value meets its consumers, on whatever devices they are. Either may
/// come first: sending never blocks, and receiving waits. The first value or error stands.
pub struct Rendezvous<T> {
    value: Mutex<Option<Result<T>>>,
    sent: Signal,
    is_contended: AtomicBool,
}

impl<T: Clone> Rendezvous<T> {
    pub fn new() -> Self {
        Self { value: Mutex::new(None), sent: Signal::default(), is_contended: false.into() }
    }

    /// An error aborts the meeting: every receiver, now or later, gets it.
    pub fn send(&self, value: Result<T>) {
        self.value.lock().get_or_insert(value);
        self.sent.raise();
    }

    pub fn is_sent(&self) -> bool {
        self.sent.is_raised()
    }

    /// Looks at the value without waiting for it.
    pub fn peek<R>(&self, look: impl FnOnce(&Result<T>) -> R) -> Option<R> {
        self.value.lock().as_ref().map(look)
    }

    pub async fn sent(&self) {
        self.sent.wait().await;
    }

    pub async fn receive(&self) -> Result<T> {
        let look = || {
            let value = self.peek(Clone::clone);
            if value.is_none() && self.is_sent() {
                self.is_contended.store(true, Relaxed);
            }
            value
        };
        self.sent.wait_for(look).await
    }

    /// Waits until it is sent, unless `look` finds something first. It looks again at each nudge.
    pub async fn sent_or<R>(&self, mut look: impl FnMut() -> Option<R>) -> Option<R> {
        self.sent.wait_for(|| if self.is_sent() { Some(None) } else { look().map(Some) }).await
    }

    pub fn nudge(&self) {
        self.sent.nudge();
    }

    /// For the last receiver, once the value is sent.
    pub fn take(&self) -> Result<T> {
        let taken = || Err(Error::internal("a value was received after its last receiver"));
        self.value.lock().take().unwrap_or_else(taken)
    }

    /// Lets `borrow` take the value away until it is sent again, which receivers then wait for.
    /// Once one has had to, the value is not lent again.
    pub fn lend<R>(&self, borrow: impl FnOnce(T) -> Result<R, T>) -> Option<R> {
        let mut slot = self.value.lock();
        let value =
            slot.take_if(|value| value.is_ok() && !self.is_contended.load(Relaxed))?.ok()?;
        borrow(value).map_err(|refused| *slot = Some(Ok(refused))).ok()
    }
}
