//! Parallel sections: the host's threads, behind the kernels' `Executor`.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::panic::Location;

use tensorpen_kernels::Executor;

type Task<'a> = &'a (dyn Fn(usize, usize) + Sync);

thread_local! {
    /// In the sandbox this is a plain static, so the tasks on other threads see it too.
    static SECTION: Cell<Option<&'static Location<'static>>> = const { Cell::new(None) };
}

/// Where the parallel section began that is running now, if one is.
pub(crate) fn current_section() -> Option<&'static Location<'static>> {
    SECTION.get()
}

/// Ends the section even if a native test's task panics.
struct Section;

impl Drop for Section {
    fn drop(&mut self) {
        SECTION.set(None);
    }
}

/// The executor that gives the kernels the call's threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Threads;

// SAFETY: the host's `parallel_for` makes the same promises, and so does a loop on thread 0.
unsafe impl Executor for Threads {
    fn threads(&self) -> usize {
        if current_section().is_some() { 1 } else { platform::thread_count() }
    }

    #[track_caller]
    unsafe fn run(&self, tasks: usize, task: Task<'_>) {
        // The compiler must not move a task's allocations across the section's edges.
        let task = std::hint::black_box(task);
        let run_here = || (0..tasks).for_each(|index| task(index, 0));
        if current_section().is_some() {
            return run_here();
        }
        let spread = tasks > 1 && platform::thread_count() > 1;
        SECTION.set(Some(Location::caller()));
        let _section = Section;
        if spread {
            // SAFETY: the caller promises that the tasks keep to a section's rules.
            unsafe { platform::parallel_for(tasks, task) }
        } else {
            run_here();
        }
    }

    #[cfg(target_arch = "wasm32")]
    fn native_matmul(&self) -> Option<tensorpen_kernels::NativeMatmul> {
        // A task may make the product's host call, but not the one that asks for it.
        let is_allowed = current_section().is_none() && platform::has_native_matmul() != 0;
        is_allowed.then_some(platform::native_matmul)
    }
}

#[cfg(target_arch = "wasm32")]
mod platform {
    use super::Task;
    use crate::host::imports;
    pub(super) use crate::host::imports::{has_native_matmul, thread_count};
    use tensorpen_kernels::NativeOperands;

    /// # Safety
    ///
    /// The operands exist, and the result is the caller's to write.
    pub(super) unsafe fn native_matmul(operands: &NativeOperands) {
        let &NativeOperands { sizes: [m, k, n], a, b, out, out_stride, .. } = operands;
        let ([a_row, a_col], [b_row, b_col]) = (operands.a_strides, operands.b_strides);
        let flags = if operands.accumulate { tensorpen_abi::flags::ACCUMULATE } else { 0 };
        // SAFETY: the caller answers for the pointers.
        unsafe {
            imports::native_matmul(
                m, k, n, a, a_row, a_col, b, b_row, b_col, out, out_stride, flags,
            )
        }
    }

    /// # Safety
    ///
    /// The task keeps the rules of `Executor::run`.
    pub(super) unsafe fn parallel_for(tasks: usize, task: Task<'_>) {
        // SAFETY: the context is what `tensorpen_task` expects, and outlives the section.
        unsafe { imports::parallel_for((&raw const task).cast(), tasks) }
    }

    /// Rust cannot export a function only when it is used, but this one costs a few bytes.
    #[unsafe(no_mangle)]
    unsafe extern "C" fn tensorpen_task(context: *const Task<'_>, index: usize, thread: usize) {
        // SAFETY: the host passes back the context from `parallel_for`, while that waits.
        unsafe { (*context)(index, thread) }
    }
}

/// Native tests get two threads in name, so that they use each part of a scratch space.
#[cfg(not(target_arch = "wasm32"))]
mod platform {
    pub(super) fn thread_count() -> usize {
        2
    }

    pub(super) unsafe fn parallel_for(tasks: usize, task: super::Task<'_>) {
        (0..tasks).rev().for_each(|index| task(index, index % thread_count()));
    }
}
