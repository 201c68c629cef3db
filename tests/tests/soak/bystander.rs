//! A tenant that has no part in the trouble. It keeps one context, and none of its jobs may fail.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use fastrand::Rng;

use crate::{expect::eventually, jobs::Tenant, watchdog::watched};

pub const BYSTANDER: &str = "bystander";
const BETWEEN_JOBS: Duration = Duration::from_millis(10);

pub struct Bystander {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    /// The jobs that it has done, and the time of the slowest.
    done: Mutex<(u64, Duration)>,
    /// Held during a job.
    turn: Mutex<()>,
    must_stop: AtomicBool,
}

impl Bystander {
    /// Returns when its code is compiled.
    pub fn start(address: &str) -> Self {
        let mut tenant = Tenant::connect(BYSTANDER, &[address.to_owned()]).unwrap();
        let mut random = Rng::with_seed(0);
        watched("the bystander's start", || {
            (0..20).for_each(|_| tenant.any_job(&mut random).unwrap())
        });
        let shared = Arc::<Shared>::default();
        let own = shared.clone();
        let thread = thread::spawn(move || {
            while !own.must_stop.load(Relaxed) {
                thread::sleep(BETWEEN_JOBS);
                let (_turn, start) = (own.turn.lock().unwrap(), Instant::now());
                let outcome = watched("a bystander's job", || tenant.any_job(&mut random));
                outcome.expect("the bystander is unharmed");
                let mut done = own.done.lock().unwrap();
                *done = (done.0 + 1, done.1.max(start.elapsed()));
            }
        });
        Self { shared, thread: Some(thread) }
    }

    /// Waits until it has done some more jobs.
    #[track_caller]
    pub fn goes_on(&self) {
        let jobs = || self.shared.done.lock().unwrap().0;
        let before = jobs();
        eventually("the bystander goes on", || jobs() >= before + 5);
    }

    pub fn resting<T>(&self, meanwhile: impl FnOnce() -> T) -> T {
        let _turn = self.shared.turn.lock().unwrap();
        meanwhile()
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        self.goes_on();
        self.shared.must_stop.store(true, Relaxed);
        self.thread.take().map(JoinHandle::join);
        let (jobs, slowest) = *self.shared.done.lock().unwrap();
        println!("the bystander did {jobs} jobs right, the slowest in {slowest:.1?}");
    }
}
