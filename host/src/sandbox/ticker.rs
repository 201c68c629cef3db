//! Advances the engines' epochs while guests run, from a thread that does nothing else.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use super::{Threads, engine::Engine, pool};

/// How long a guest runs before its deadline is checked and others get a turn.
pub const TIME_SLICE: Duration = Duration::from_millis(5);
const TIDY_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Ticker {
    running: AtomicUsize,
    /// Whether a guest has started since the last tidying. While that holds, the ticker stays
    /// awake, so that a run of short calls does not pay for waking it each time.
    in_use: AtomicBool,
    stopped: AtomicBool,
    thread: OnceLock<Thread>,
}

/// Keeps the epochs advancing.
pub struct Ticking<'a>(&'a Ticker);

impl Ticker {
    pub fn begin(&self) -> Ticking<'_> {
        self.running.fetch_add(1, SeqCst);
        if !self.in_use.load(SeqCst) {
            self.in_use.store(true, SeqCst);
            self.unpark();
        }
        Ticking(self)
    }

    pub(super) fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.unpark();
    }

    fn unpark(&self) {
        if let Some(thread) = self.thread.get() {
            thread.unpark();
        }
    }

    pub(super) fn run(&self, threads: &Arc<Threads>) {
        self.thread.get_or_init(thread::current);
        std::sync::atomic::fence(SeqCst);
        let mut tidied = Instant::now();
        while !self.stopped.load(SeqCst) {
            let awake = self.in_use.load(SeqCst) || self.running.load(SeqCst) > 0;
            thread::park_timeout(if awake { TIME_SLICE } else { TIDY_EVERY });
            Engine::tick_all();
            if tidied.elapsed() >= TIDY_EVERY {
                tidied = Instant::now();
                self.in_use.store(false, SeqCst);
                threads.forget_idle();
                threads.spawn(async { pool::tidy_all() });
            }
        }
        // The pool is joined next, so no guest may be left without a tick.
        Engine::tick_all();
        Engine::tick_all();
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}
