//! Waiting for a future on a thread of the user's.

use std::{
    cell::Cell,
    pin::pin,
    sync::{
        Arc,
        atomic::{
            AtomicBool,
            Ordering::{AcqRel, Release},
        },
    },
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
    time::{Duration, Instant},
};

use tokio::task::unconstrained;

/// Sleeping and waking would be much of a wait this short, such as for a worker nearby. A thread
/// whose last wait was one stays awake this long, and gives way to any other that can run.
const SHORT_WAIT: Duration = Duration::from_micros(250);

thread_local!(static WAS_SHORT: Cell<bool> = const { Cell::new(false) });

struct Unpark {
    thread: Thread,
    is_woken: AtomicBool,
}

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Release);
        self.thread.unpark();
    }
}

/// Blocks this thread until `future` is ready. Unlike tokio's, it may be called inside a runtime.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    block_up_to(None, future).expect("only a limit ends the wait early")
}

/// As [`block_on`], but gives up once `limit` has passed.
pub fn block_up_to<T>(limit: Option<Duration>, future: impl Future<Output = T>) -> Option<T> {
    // Inside a tokio task, its budget would otherwise run out and never be refilled.
    let mut future = pin!(unconstrained(future));
    if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        return Some(value);
    }
    let unpark = Arc::new(Unpark { thread: thread::current(), is_woken: false.into() });
    let (waker, start) = (Waker::from(unpark.clone()), Instant::now());
    loop {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            WAS_SHORT.set(start.elapsed() < SHORT_WAIT);
            return Some(value);
        }
        while !unpark.is_woken.swap(false, AcqRel) {
            if WAS_SHORT.get() && start.elapsed() < SHORT_WAIT {
                thread::yield_now();
            } else if let Some(limit) = limit {
                thread::park_timeout(limit.checked_sub(start.elapsed())?);
            } else {
                thread::park();
            }
        }
    }
}
