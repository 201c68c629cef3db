//! Statics that a forked child does not share with its parent.
//!
//! The child has none of the parent's threads, and a lock that one of them held stays locked.
#![allow(unsafe_code)]

use std::{
    marker::PhantomData,
    ops::Deref,
    ptr,
    sync::atomic::{
        AtomicBool, AtomicPtr, AtomicU64,
        Ordering::{AcqRel, Acquire, Relaxed, Release},
    },
};

static FORKS: AtomicU64 = AtomicU64::new(0);

/// A number that is higher in a forked child than in its parent, once [`count_forks`] has run.
#[inline]
pub fn forks() -> u64 {
    FORKS.load(Relaxed)
}

/// A value that is made at its first use in each process, and never dropped.
pub struct PerProcess<T> {
    make: fn() -> T,
    current: AtomicPtr<(u64, T)>,
    _owns: PhantomData<T>,
}

impl<T: Send> PerProcess<T> {
    /// Threads that race for the first use may each call `make`, and all but one value is dropped.
    pub const fn new(make: fn() -> T) -> Self {
        Self { make, current: AtomicPtr::new(ptr::null_mut()), _owns: PhantomData }
    }
}

impl<T> Deref for PerProcess<T> {
    type Target = T;

    fn deref(&self) -> &T {
        loop {
            let (current, forks) = (self.current.load(Acquire), forks());
            // SAFETY: the pointer is null, or to a box that was published whole and is never freed.
            match unsafe { current.as_ref() } {
                Some((made_at, value)) if *made_at == forks => return value,
                _ => count_forks(),
            }
            let new = Box::into_raw(Box::new((forks, (self.make)())));
            if self.current.compare_exchange(current, new, AcqRel, Relaxed).is_err() {
                // SAFETY: the box was not published, so it is still only ours.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}

/// This takes no lock, which a fork could leave held. Counting a fork twice does no harm.
#[cold]
pub fn count_forks() {
    static IS_COUNTING: AtomicBool = AtomicBool::new(false);
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }
    if !IS_COUNTING.load(Acquire) {
        // SAFETY: the handler only changes an atomic, which is allowed after a fork.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        IS_COUNTING.store(true, Release);
    }
}
