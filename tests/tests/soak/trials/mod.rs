mod blocked_log;
mod crash_loop;
mod full_disk;
mod huge_call;
mod killed_worker;
mod mixed;
mod short_timeouts;
mod stampede;
mod updates;

use std::time::Duration;

pub struct Trial {
    pub name: &'static str,
    pub run: fn(Size),
    /// Such a trial needs iproute2 and minutes, so it is no part of a brief run.
    pub has_own_network: bool,
}

const fn trial(name: &'static str, run: fn(Size)) -> Trial {
    Trial { name, run, has_own_network: false }
}

pub const TRIALS: &[Trial] = &[
    trial("crash_loop", crash_loop::run),
    trial("stampede", stampede::run),
    trial("updates", updates::run),
    trial("huge_call", huge_call::run),
    trial("short_timeouts", short_timeouts::run),
    trial("full_disk", full_disk::run),
    trial("blocked_log", blocked_log::run),
    trial("killed_worker", killed_worker::run),
    Trial { has_own_network: true, ..trial("network", mixed::across_a_network) },
    trial("mixed", mixed::behind_proxies),
];

#[derive(Clone, Copy)]
pub struct Size {
    pub is_full: bool,
    /// Of the trials that run for a time, instead of their own.
    pub length: Option<Duration>,
}

impl Size {
    fn pick<T>(self, brief: T, full: T) -> T {
        if self.is_full { full } else { brief }
    }
}
