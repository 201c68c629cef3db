//! Tasks that each need scratch space.
#![allow(unsafe_code)]

use crate::parallel::{Shared, share};
use crate::{Executor, Result, memory};

/// Enough to even out the threads, and few enough that starting them costs nothing.
const TASKS_PER_THREAD: usize = 16;

/// A cache line of values, so that no vector straddles two lines and no two threads share one.
#[repr(C, align(64))]
struct Line([f32; 16]);

/// Calls `work(unit, scratch)` for each unit below `units`, on the calling thread if `threads` is
/// 1. The scratch space has room for `len` values, which are not initialised.
///
/// # Safety
/// `work` keeps the rules of [`Executor::run`].
pub(crate) unsafe fn for_units(
    executor: &dyn Executor,
    threads: usize,
    units: usize,
    len: usize,
    work: &(dyn Fn(usize, *mut f32) + Sync),
) -> Result<()> {
    let slots = if threads > 1 && units > 1 { executor.threads() } else { 1 };
    let lines = len.div_ceil(16);
    let mut room = memory::reserve::<Line>(lines.saturating_mul(slots))?;
    let room = Shared::new(room.as_mut_ptr());
    let tasks = if slots == 1 { 1 } else { units.min(threads * TASKS_PER_THREAD) };
    let task = |task: usize, thread: usize| {
        share(units, tasks, task).for_each(|unit| work(unit, room.at(thread * lines).cast()));
    };
    if slots == 1 {
        task(0, 0);
    } else {
        // SAFETY: the caller's promise, and tasks that overlap have different slots.
        unsafe { executor.run(tasks, &task) };
    }
    Ok(())
}
