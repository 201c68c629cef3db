//! Clocks and sleep. Those of `std` panic in the sandbox.

pub use std::time::Duration;
use std::time::SystemTime;

#[cfg(target_arch = "wasm32")]
use super::sys as platform;

/// A reading of a clock that never goes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(Duration);

impl Instant {
    /// Reads the clock.
    pub fn now() -> Self {
        Self(platform::monotonic_time())
    }

    /// The time that has passed since this reading.
    pub fn elapsed(&self) -> Duration {
        Self::now().duration_since(*self)
    }

    /// The time from `earlier` to this reading, or zero if that is later.
    pub fn duration_since(&self, earlier: Instant) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

/// The date and time.
pub fn now() -> SystemTime {
    platform::wall_time()
}

/// Waits without holding a thread. The call's deadline still applies.
pub fn sleep(duration: Duration) {
    platform::sleep(duration);
}

#[cfg(not(target_arch = "wasm32"))]
mod platform {
    use std::sync::LazyLock;
    pub(super) use std::thread::sleep;
    use std::time::{Duration, Instant, SystemTime};

    pub(super) fn monotonic_time() -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }

    pub(super) fn wall_time() -> SystemTime {
        SystemTime::now()
    }
}
