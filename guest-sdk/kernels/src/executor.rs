#![allow(unsafe_code)]

/// Gives kernels their threads.
///
/// # Safety
///
/// [`run`](Self::run) calls `task` exactly once for each index below `tasks`, and returns only
/// when every call has ended and its writes are visible. The thread index is below
/// [`threads`](Self::threads), which is at least 1 and does not change while a kernel runs. No
/// two calls that overlap have the same thread index.
pub unsafe trait Executor {
    /// How many tasks can run at once.
    fn threads(&self) -> usize;

    /// Calls `task(index, thread)` for each index below `tasks`, in any order.
    ///
    /// # Safety
    ///
    /// In a sandbox, tasks run in other instances of the module, on the same memory and without
    /// atomics. So a task must not allocate or free memory, make a host call, or change an
    /// `Arc`, `Rc`, `Mutex`, atomic, thread-local or lazily made static. It may write only to
    /// memory that no other running task reads or writes. A `run` inside a task uses its thread.
    unsafe fn run(&self, tasks: usize, task: &(dyn Fn(usize, usize) + Sync));

    /// The host's matrix product, if its operator allows that. Tasks may call what this gives.
    fn native_matmul(&self) -> Option<NativeMatmul> {
        None
    }
}

/// Makes the host call `native_matmul`. The caller answers for the pointers.
pub type NativeMatmul = unsafe fn(&NativeOperands);

/// The arguments of `native_matmul`, which `docs/abi.md` describes.
#[derive(Debug)]
pub struct NativeOperands {
    pub sizes: [usize; 3],
    pub a: *const f32,
    pub a_strides: [usize; 2],
    pub b: *const f32,
    pub b_strides: [usize; 2],
    pub out: *mut f32,
    pub out_stride: usize,
    pub accumulate: bool,
}

/// Runs every task on the calling thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct Serial;

// SAFETY: the tasks run one after another, each once, on thread 0.
unsafe impl Executor for Serial {
    fn threads(&self) -> usize {
        1
    }

    unsafe fn run(&self, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        (0..tasks).for_each(|index| task(index, 0));
    }
}
