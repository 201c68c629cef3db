//! Which calls run on the network's thread. Handing a call to the pool and its reply back takes
//! longer than a short call itself. So a function that was short last time starts on that thread,
//! and leaves it at the first tick.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{TensorHandle, Usage, system};

const QUICK: Duration = Duration::from_micros(100);
const OVERRUN: Duration = Duration::from_millis(1);
/// So wrong guesses take at most a twentieth of the time.
const PENALTY: u32 = 20;

/// Whether a function's next call may be taken to be short, after one like this.
pub fn was_quick(usage: &Usage) -> bool {
    usage.warm && usage.run_time < QUICK
}

/// Where a tenant's call is not short after all, its calls go to the pool for a while.
#[derive(Default)]
pub struct Pace(Mutex<Option<Instant>>);

impl Pace {
    /// `start` is told whether it may run the call here.
    pub fn run(&self, start: impl FnOnce(bool)) {
        let began = Instant::now();
        let is_trusted = self.0.lock().is_none_or(|until| until <= began);
        let cpu_before = recent_cpu_time(began);
        start(is_trusted);
        let took = began.elapsed();
        // That the system ran another thread meanwhile is not the tenant's doing.
        if is_trusted && took > OVERRUN && system::thread_cpu_time() - cpu_before > OVERRUN {
            *self.0.lock() = Some(began + PENALTY * took);
        }
    }
}

/// This thread's CPU time a moment ago. Reading it for every call would slow the short ones.
fn recent_cpu_time(now: Instant) -> Duration {
    thread_local!(static LAST: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) });
    let recent = LAST.get().filter(|&(read, _)| now - read < OVERRUN / 2);
    let (read, cpu_time) = recent.unwrap_or_else(|| (now, system::thread_cpu_time()));
    LAST.set(Some((read, cpu_time)));
    cpu_time
}

/// Once one short call of a chain is in the pool, each next one would find its argument pending
/// and follow it there. So a stream waits a moment for that argument, unless it lately did in vain.
#[derive(Default)]
pub struct Patience {
    /// The id of the stream's last call.
    pub previous: u64,
    spent_until: Option<Instant>,
}

impl Patience {
    pub async fn wait_for(&mut self, argument: TensorHandle) {
        let began = Instant::now();
        if self.spent_until.is_none_or(|until| until <= began) {
            let _ = tokio::time::timeout(OVERRUN, argument.wait_async()).await;
            let took = began.elapsed();
            self.spent_until = Some(began + if took > QUICK { PENALTY * took } else { took });
        }
    }
}
