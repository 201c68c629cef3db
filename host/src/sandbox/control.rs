//! What can end a call from outside: its deadline, its CPU time, cancellation, a closed context.

use std::{
    cell::Cell,
    future::poll_fn,
    pin::pin,
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicU64,
            Ordering::{Relaxed, SeqCst},
        },
    },
    task::Poll,
    time::{Duration, Instant},
};

use humantime::format_duration;
use tokio::sync::Notify;

use super::Threads;
use crate::{Error, ErrorKind, Limits, Result, system};

/// Longer timeouts mean "never", and would overflow an `Instant`.
const FOREVER: Duration = Duration::from_secs(365 * 24 * 3600);

/// A flag that is raised once, and can be waited for.
#[derive(Default)]
pub struct Signal {
    raised: AtomicBool,
    /// Most are never waited for, and notifying takes a lock.
    was_awaited: AtomicBool,
    notify: Notify,
}

impl Signal {
    pub fn raise(&self) {
        self.raised.store(true, SeqCst);
        if self.was_awaited.load(SeqCst) {
            self.notify.notify_waiters();
        }
    }

    /// Has those in `wait_for` look again, without raising the flag.
    pub fn nudge(&self) {
        self.notify.notify_waiters();
    }

    pub fn is_raised(&self) -> bool {
        self.raised.load(SeqCst)
    }

    /// Waits until `look` finds something. It looks again at each raise and nudge.
    pub async fn wait_for<T>(&self, mut look: impl FnMut() -> Option<T>) -> T {
        if let Some(found) = look() {
            return found;
        }
        self.was_awaited.store(true, SeqCst);
        loop {
            let notified = self.notify.notified();
            if let Some(found) = look() {
                return found;
            }
            notified.await;
        }
    }

    pub async fn wait(&self) {
        if !self.is_raised() {
            self.wait_for(|| self.is_raised().then_some(())).await;
        }
    }
}

/// The limits that a caller can lower for one call.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub timeout: Duration,
    pub cpu_time: Duration,
    pub memory: u64,
    /// If absent, as many as the process that runs the call has cores.
    pub threads: Option<usize>,
}

impl Allowance {
    pub fn new(limits: &Limits, threads: Option<usize>) -> Self {
        let Limits { timeout, cpu_time, memory, .. } = *limits;
        Self { timeout: timeout.min(FOREVER), cpu_time, memory, threads }
    }
}

/// What all the calls of one context share.
pub struct Scope {
    pub threads: Arc<Threads>,
    pub closed: Signal,
}

pub struct Control {
    pub allowance: Allowance,
    pub submitted: Instant,
    pub deadline: Instant,
    /// How many callers it is nested in.
    pub depth: usize,
    pub scope: Arc<Scope>,
    cpu_nanos: AtomicU64,
    cancelled: Signal,
    parent: Option<Arc<Control>>,
}

impl Control {
    pub fn new(scope: &Arc<Scope>, allowance: Allowance) -> Self {
        let submitted = Instant::now();
        Self {
            allowance,
            submitted,
            deadline: submitted + allowance.timeout,
            depth: 0,
            scope: scope.clone(),
            cpu_nanos: AtomicU64::new(0),
            cancelled: Signal::default(),
            parent: None,
        }
    }

    /// For a nested call, which shares this one's deadline and CPU time and is cancelled with it.
    pub fn child(self: &Arc<Self>) -> Self {
        let (deadline, depth, parent) = (self.deadline, self.depth + 1, Some(self.clone()));
        Self { deadline, depth, parent, ..Self::new(&self.scope, self.allowance) }
    }

    /// For a call whose callers are in another process.
    pub fn at_depth(mut self, depth: usize) -> Self {
        self.depth = depth;
        self
    }

    /// What it may still use before it, or a caller, has had its CPU time.
    pub fn cpu_time_left(&self) -> Duration {
        let left = |control: &Self| control.allowance.cpu_time.saturating_sub(control.cpu_time());
        self.lineage().map(left).min().unwrap_or_default()
    }

    pub fn cancel(&self) {
        self.cancelled.raise();
    }

    pub fn cpu_time(&self) -> Duration {
        Duration::from_nanos(self.cpu_nanos.load(Relaxed))
    }

    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |control| control.parent.as_deref())
    }

    /// For a call that has ended early. A remote caller's cancel at its deadline can arrive a
    /// little before that deadline does here.
    pub fn is_out_of_time(&self) -> bool {
        self.deadline <= Instant::now() + Duration::from_secs(1)
    }

    pub fn check(&self) -> Result<()> {
        self.check_at(Instant::now())
    }

    pub fn check_at(&self, now: Instant) -> Result<()> {
        if self.scope.closed.is_raised() {
            return Err(Error::new(ErrorKind::Cancelled, "the context was closed"));
        }
        if now >= self.deadline {
            let timeout = format_duration(self.allowance.timeout);
            let message =
                format!("the call did not end within {timeout}; raise the limit `timeout`");
            return Err(Error::new(ErrorKind::DeadlineExceeded, message));
        }
        if self.lineage().any(|control| control.cpu_time() > control.allowance.cpu_time) {
            let limit = format_duration(self.allowance.cpu_time);
            return Err(Error::limit(
                format_args!("the call used its {limit} of CPU time"),
                "cpu_time",
            ));
        }
        if self.lineage().any(|control| control.cancelled.is_raised()) {
            return Err(Error::new(ErrorKind::Cancelled, "the call was cancelled"));
        }
        Ok(())
    }

    /// Runs `work`, and drops it as soon as the call must end. Work that never waits costs no timer.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let (mut work, mut alarm) = (pin!(work), None);
        poll_fn(|context| {
            if alarm.is_some() {
                self.check()?;
            }
            if let Poll::Ready(outcome) = work.as_mut().poll(context) {
                return Poll::Ready(outcome);
            }
            self.check()?;
            let alarm = alarm.get_or_insert_with(|| Box::pin(self.alarm()));
            alarm.as_mut().poll(context).map(Err)
        })
        .await
    }

    async fn alarm(&self) -> Error {
        let deadline = {
            let _runtime = self.scope.threads.io.enter();
            tokio::time::sleep_until(self.deadline.into())
        };
        tokio::select! {
            biased;
            () = self.scope.closed.wait() => {}
            () = self.cancelled.wait() => {}
            () = self.parent.as_deref().unwrap_or(self).cancelled.wait() => {}
            () = deadline => {}
        }
        self.check().err().unwrap_or_else(|| Error::internal("a call was stopped for no reason"))
    }

    /// Runs guest code: counts its CPU time, and gives WASI our tokio runtime.
    pub(super) async fn metered<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            let _runtime = self.scope.threads.io.enter();
            Meter::start();
            let outcome = work.as_mut().poll(context);
            self.count_cpu_time();
            outcome
        })
        .await
    }

    /// Adds what this thread has used since it last counted. Only for use inside `metered`.
    pub(super) fn count_cpu_time(&self) {
        self.add_cpu_time(Meter::lap());
    }

    pub fn add_cpu_time(&self, time: Duration) {
        // A peer may report anything, and the sum must not wrap.
        let nanos = time.min(FOREVER).as_nanos() as u64;
        for control in self.lineage() {
            control.cpu_nanos.fetch_add(nanos, Relaxed);
        }
    }
}

/// A thread's CPU clock costs a system call, as much as a whole small call. So short stretches
/// are timed on the wall clock, and the CPU clock is read only to bound the longer ones.
#[derive(Clone, Copy)]
struct Meter {
    lap_start: Instant,
    cpu: Duration,
    cpu_read: Instant,
}

thread_local!(static METER: Cell<Option<Meter>> = const { Cell::new(None) });

impl Meter {
    const SHORT: Duration = Duration::from_micros(200);

    fn start() {
        let now = Instant::now();
        let recent = METER.get().filter(|meter| now - meter.cpu_read < Self::SHORT);
        METER.set(Some(
            recent.map_or_else(|| Self::read(now), |meter| Self { lap_start: now, ..meter }),
        ));
    }

    fn read(now: Instant) -> Self {
        Self { lap_start: now, cpu: system::thread_cpu_time(), cpu_read: now }
    }

    fn lap() -> Duration {
        let Some(meter) = METER.get() else { return Duration::ZERO };
        let now = Instant::now();
        let wall = now - meter.lap_start;
        if wall < Self::SHORT {
            METER.set(Some(Self { lap_start: now, ..meter }));
            return wall;
        }
        let fresh = Self::read(now);
        METER.set(Some(fresh));
        wall.min(fresh.cpu.saturating_sub(meter.cpu))
    }
}
