//! Splits work into tasks. Nothing that a kernel computes may depend on the split.
#![allow(unsafe_code)]

use std::ops::Range;

use crate::Executor;

/// Below this many simple steps (about 20 µs), a task does not pay for waking a thread.
/// Unit tests split all work, so that small cases reach every task and every seam.
const MIN_TASK_COST: u64 = if cfg!(test) { 1 } else { 1 << 16 };
/// A few tasks for each thread even out threads that start late or run slowly.
const TASKS_PER_THREAD: usize = 4;

/// A pointer that tasks share. Each use says why the tasks' accesses are disjoint.
pub(crate) struct Shared<T>(*mut T);

// SAFETY: only unsafe code can go through the pointer, and it answers for races.
unsafe impl<T: Send> Sync for Shared<T> {}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<T> {}

impl<T> Shared<T> {
    pub const fn new(pointer: *mut T) -> Self {
        Self(pointer)
    }

    pub fn at(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }
}

/// How many threads work of this cost can keep busy. Small work makes no host call.
pub(crate) fn threads_for(executor: &dyn Executor, cost: u64) -> usize {
    match cost / MIN_TASK_COST {
        0 | 1 => 1,
        most => most.min(executor.threads() as u64) as usize,
    }
}

/// Part number `part` of `0..len`, cut into `parts` nearly equal ranges.
pub(crate) fn share(len: usize, parts: usize, part: usize) -> Range<usize> {
    let start = |part: usize| len / parts * part + part.min(len % parts);
    start(part)..start(part + 1)
}

/// Calls `work(range, thread)` for disjoint ranges that cover `0..len`. An item costs about
/// `item_cost` simple steps. `thread` is 0 if [`threads_for`] the whole cost is 1.
///
/// # Safety
/// `work` keeps the rules of [`Executor::run`].
pub(crate) unsafe fn for_ranges(
    executor: &dyn Executor,
    len: usize,
    item_cost: u64,
    work: &(dyn Fn(Range<usize>, usize) + Sync),
) {
    let cost = item_cost.saturating_mul(len as u64);
    let threads = if len > 1 { threads_for(executor, cost) } else { 1 };
    if threads == 1 {
        if len > 0 {
            work(0..len, 0);
        }
        return;
    }
    let rounds = (cost / MIN_TASK_COST / threads as u64).min(TASKS_PER_THREAD as u64);
    let tasks = len.min(threads * rounds as usize);
    // SAFETY: the caller's promise.
    unsafe { executor.run(tasks, &|task, thread| work(share(len, tasks, task), thread)) }
}
