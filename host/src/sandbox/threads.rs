//! The process's threads: a pool that runs guests, a ticker that interrupts them, and tokio
//! runtimes for timers, files and sockets. All contexts share them, and the last one joins them.

use std::{
    cell::Cell,
    ops::Deref,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Waker},
    thread::{self, JoinHandle, Thread},
    time::{Duration, Instant},
};

use async_task::Runnable;
use parking_lot::{Mutex, MutexGuard};
use tokio::{runtime, sync::oneshot, task::unconstrained};

use super::{
    code::SharedCode,
    ticker::Ticker,
    turns::{FairQueue, Lane},
};
use crate::{ContentHash, Error, PerProcess, Result, system};

/// Waking a sleeping thread costs about this much, so an idle one looks for work this long.
const IDLE_SPIN: Duration = Duration::from_micros(40);
/// A compile or a blocked read cannot be stopped, so closing waits only this long for one.
const BLOCKING_GRACE: Duration = Duration::from_millis(200);

thread_local!(static ON_POOL: Cell<bool> = const { Cell::new(false) });

/// One context's way to the threads. What it spawns takes its turns, and its tenant's.
pub struct Threads {
    shared: Arc<Shared>,
    lane: Lane,
}

impl Deref for Threads {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

/// The pool is our own because guests need strict turns. tokio's scheduler keeps a task that a
/// worker spawns for that same worker, which would leave a parallel section's helper waiting.
pub struct Shared {
    queue: Mutex<Queue>,
    queued: AtomicUsize,
    pub io: runtime::Handle,
    /// For connections that carry large transfers, so that those do not hold up small messages.
    pub bulk: runtime::Handle,
    pub ticker: Ticker,
    /// Compiled code, which is kept for as long as the threads run.
    pub code: Arc<SharedCode>,
}

#[derive(Default)]
struct Queue {
    tasks: FairQueue<Runnable>,
    /// No `Condvar`: parking_lot lists its sleepers in one table, which a fork would leave corrupt.
    sleepers: Vec<Thread>,
    spinning: bool,
    stopped: bool,
}

/// Keeps the threads running.
pub struct ThreadsLease {
    /// For work that is no context's.
    pub threads: Arc<Threads>,
    stops: Vec<oneshot::Sender<()>>,
    joins: Vec<JoinHandle<()>>,
}

impl ThreadsLease {
    pub fn acquire() -> Result<Arc<Self>> {
        static CURRENT: PerProcess<Mutex<Weak<ThreadsLease>>> = PerProcess::new(Mutex::default);
        let mut current = CURRENT.lock();
        if let Some(lease) = current.upgrade() {
            return Ok(lease);
        }
        let lease = Arc::new(Self::start().map_err(|error| Error::io("start threads", error))?);
        *current = Arc::downgrade(&lease);
        Ok(lease)
    }

    /// For a new context. Without a tenant, it has the share of one.
    pub fn threads(&self, tenant: Option<&str>) -> Arc<Threads> {
        static CONTEXTS: AtomicU64 = AtomicU64::new(1);
        let context = CONTEXTS.fetch_add(1, Relaxed);
        let of_name = |name: &str| {
            let hash = ContentHash::of(name.as_bytes());
            hash.as_bytes()[..8].iter().fold(0, |id, &byte| id << 8 | u64::from(byte)) | 1 << 63
        };
        let lane = Lane { tenant: tenant.map_or(context, of_name), context };
        Arc::new(Threads { shared: self.threads.shared.clone(), lane })
    }

    fn start() -> std::io::Result<Self> {
        let (io, stop_io, io_thread) = start_runtime("io")?;
        let (bulk, stop_bulk, bulk_thread) = start_runtime("bulk")?;
        let shared = Arc::new(Shared {
            queue: Mutex::default(),
            queued: AtomicUsize::new(0),
            io,
            bulk,
            ticker: Ticker::default(),
            code: SharedCode::new(),
        });
        let threads = Arc::new(Threads { shared, lane: Lane::default() });
        let (stops, joins) = (vec![stop_io, stop_bulk], vec![io_thread, bulk_thread]);
        let mut lease = Self { threads: threads.clone(), stops, joins };
        for _ in 0..system::cores() {
            let threads = threads.clone();
            lease.joins.push(named("pool").spawn(move || threads.serve())?);
        }
        lease.joins.push(named("tick").spawn(move || threads.ticker.run(&threads))?);
        Ok(lease)
    }
}

fn named(name: &str) -> thread::Builder {
    thread::Builder::new().name(format!("tensorpen-{name}"))
}

/// A runtime, what stops it when dropped, and its thread. It is made and dropped on that thread,
/// since ours may be inside another runtime.
fn start_runtime(
    name: &str,
) -> std::io::Result<(runtime::Handle, oneshot::Sender<()>, JoinHandle<()>)> {
    let (stop, stopped) = oneshot::channel();
    let (send_handle, handle) = std::sync::mpsc::channel();
    let thread = named(name).spawn(move || {
        let mut builder = runtime::Builder::new_current_thread();
        match builder.enable_all().thread_name("tensorpen-block").build() {
            Ok(runtime) => {
                let _ = send_handle.send(Ok(runtime.handle().clone()));
                let _ = runtime.block_on(stopped);
                runtime.shutdown_timeout(BLOCKING_GRACE);
            }
            Err(error) => drop(send_handle.send(Err(error))),
        }
    })?;
    Ok((handle.recv().map_err(std::io::Error::other)??, stop, thread))
}

impl Drop for ThreadsLease {
    fn drop(&mut self) {
        let abandoned = {
            let mut queue = self.threads.queue.lock();
            queue.stopped = true;
            queue.sleepers.iter().for_each(Thread::unpark);
            std::mem::take(&mut queue.tasks)
        };
        drop(abandoned);
        self.threads.ticker.stop();
        self.stops.clear();
        for join in self.joins.drain(..).filter(|join| join.thread().id() != thread::current().id())
        {
            let _ = join.join();
        }
        self.threads.code.clear();
    }
}

impl Threads {
    /// Runs `work` on the pool. It is dropped unfinished if the threads stop.
    pub fn spawn(self: &Arc<Self>, work: impl Future<Output = ()> + Send + 'static) {
        self.task(work).schedule();
    }

    /// As `start_here`, for work that is likely to wait. The pool is left alone until it is woken.
    pub fn spawn_here(self: &Arc<Self>, work: impl Future<Output = ()> + Send + 'static) {
        self.task(unconstrained(work)).run();
    }

    fn task(self: &Arc<Self>, work: impl Future<Output = ()> + Send + 'static) -> Runnable {
        let threads = self.clone();
        let schedule = move |runnable| threads.enqueue(threads.lane, runnable);
        let (runnable, task) = async_task::spawn(work, schedule);
        task.detach();
        runnable
    }

    /// Runs `work` on this thread until it first has to wait, and from then on in the pool.
    pub fn start_here(self: &Arc<Self>, mut work: Pin<Box<dyn Future<Output = ()> + Send>>) {
        if work.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            self.spawn(work);
        }
    }

    /// A number that the tenant's contexts share.
    pub(super) fn tenant(&self) -> u64 {
        self.lane.tenant
    }
}

impl Shared {
    /// Whether the guest on this thread should give way: to queued work, or to move to the pool.
    pub fn should_yield(&self) -> bool {
        self.has_queued() || !ON_POOL.get()
    }

    /// Whether this thread is one of the pool's, which must not wait for the others.
    pub fn is_in_pool(&self) -> bool {
        ON_POOL.get()
    }

    fn has_queued(&self) -> bool {
        self.queued.load(Relaxed) > 0
    }

    /// Spins until `done`, for at most `limit`, and only while the pool has nothing else to do.
    pub fn spin_until(&self, limit: Duration, done: impl Fn() -> bool) -> bool {
        let start = Instant::now();
        while !done() {
            if self.has_queued() || start.elapsed() > limit {
                return false;
            }
            std::hint::spin_loop();
        }
        true
    }

    pub(super) fn forget_idle(&self) {
        self.queue.lock().tasks.forget_idle();
    }

    fn enqueue(&self, lane: Lane, runnable: Runnable) {
        let mut queue = self.queue.lock();
        if queue.stopped {
            // Dropping a task can wake others, which takes the lock.
            drop(queue);
            return;
        }
        queue.tasks.push(lane, runnable);
        self.queued.store(queue.tasks.len(), Relaxed);
        let needs_thread = queue.tasks.len() > usize::from(queue.spinning);
        let sleeper = queue.sleepers.pop_if(|_| needs_thread);
        drop(queue);
        if let Some(sleeper) = sleeper {
            sleeper.unpark();
        }
    }

    fn serve(&self) {
        ON_POOL.set(true);
        let mut queue = self.queue.lock();
        let mut has_spun = false;
        while !queue.stopped {
            if let Some((lane, runnable)) = queue.tasks.pop() {
                self.queued.store(queue.tasks.len(), Relaxed);
                // A task that panics is dropped, and that fails whatever waits for it.
                let took = MutexGuard::unlocked(&mut queue, || {
                    let start = Instant::now();
                    drop(catch_unwind(AssertUnwindSafe(|| runnable.run())));
                    start.elapsed()
                });
                queue.tasks.finish(lane, took);
                has_spun = false;
            } else if has_spun || queue.spinning {
                let this = thread::current();
                queue.sleepers.push(this.clone());
                MutexGuard::unlocked(&mut queue, thread::park);
                queue.sleepers.retain(|sleeper| sleeper.id() != this.id());
            } else {
                queue.spinning = true;
                MutexGuard::unlocked(&mut queue, || self.spin_until(IDLE_SPIN, || false));
                (queue.spinning, has_spun) = (false, true);
            }
        }
    }
}
