//! What others do to the process that we live in: they fork it, and replace its signal handlers.
#![allow(unsafe_code)]

use std::{
    mem, ptr,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use tensorpen::{Error, ErrorKind, Result, internal::forks};

/// A value that a forked child can neither use nor drop, since either would wait for threads that
/// the child lacks, or write to its parent's sockets.
pub struct Owned<T> {
    value: Option<T>,
    forks: u64,
}

impl<T> From<T> for Owned<T> {
    fn from(value: T) -> Self {
        Self { value: Some(value), forks: forks() }
    }
}

impl<T> Owned<T> {
    pub fn get(&self) -> Result<&T> {
        let message = "this belongs to a context of the process that forked this one; make a new \
                       context here, or send functions pickled";
        let own = self.value.as_ref().filter(|_| self.forks == forks());
        own.ok_or_else(|| Error::new(ErrorKind::Closed, message))
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if self.forks != forks() {
            mem::forget(self.value.take());
        }
    }
}

/// A guest's traps arrive as these signals.
const TRAPS: [i32; 4] = [libc::SIGSEGV, libc::SIGILL, libc::SIGFPE, libc::SIGBUS];

fn action(signal: i32) -> libc::sigaction {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut action = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        action
    }
}

/// Keeps the sandbox's trap handlers ahead of crash reporters, such as `faulthandler` and Ray's,
/// which would end the process at a guest's panic. The first call must follow the first context.
///
/// A reporter shows by its handler for `SIGABRT`. A runtime that needs these signals for itself,
/// such as Java's, leaves that alone and passes on the faults that are not its own.
pub fn keep_trap_handlers() {
    static OURS: OnceLock<[libc::sigaction; 4]> = OnceLock::new();
    static REPORTER: AtomicUsize = AtomicUsize::new(0);
    let (ours, reporter) = (OURS.get_or_init(|| TRAPS.map(action)), action(libc::SIGABRT));
    let has_changed = REPORTER.swap(reporter.sa_sigaction, Relaxed) != reporter.sa_sigaction;
    // It may also have gone and come again since the last call.
    let current = action(libc::SIGILL).sa_sigaction;
    if has_changed || [libc::SIG_DFL, reporter.sa_sigaction].contains(&current) {
        for (signal, action) in TRAPS.into_iter().zip(ours) {
            // SAFETY: this very action was in place before, and its code is never unloaded.
            unsafe { libc::sigaction(signal, action, ptr::null_mut()) };
        }
    }
}
