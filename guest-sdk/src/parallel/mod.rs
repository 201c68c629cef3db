//! Loops that use all of the call's threads.
//!
//! Rust's allocator, `Arc`, `Mutex` and atomics are not thread-safe in the sandbox. So a task is
//! a plain `fn`, or a closure that captures nothing. It reads [`Plain`] data and writes its own
//! chunk of the output. It must leave statics alone, and it ends the call if it allocates, frees,
//! prints or calls the host. Its stack has 1 MiB, and passing that is not noticed. A loop inside a
//! task runs on that task's thread.
//!
//! ```
//! use tensorpen_guest::parallel;
//!
//! let x: Vec<f32> = (0..12).map(|i| i as f32).collect();
//! let mut sums = [0.0; 4];
//! parallel::for_each_chunk(&mut sums, 2, (x.as_slice(), 3), |(x, width), start, sums| {
//!     for (sum, row) in sums.iter_mut().zip(x[start * width..].chunks(width)) {
//!         *sum = row.iter().sum();
//!     }
//! });
//! assert_eq!(sums, [3.0, 12.0, 21.0, 30.0]);
//! ```
#![allow(unsafe_code)]

pub(crate) mod threads;

pub(crate) use threads::Threads;
#[cfg(target_arch = "wasm32")]
pub(crate) use threads::current_section;

use crate::{AnyTensor, DType, Element, Tensor, bf16, f16};
use tensorpen_kernels::Executor;

/// How many tasks can run at once. Inside a task it is 1.
pub fn thread_count() -> usize {
    Threads.threads()
}

/// Calls `task(input, start, chunk)` for each chunk of `chunk_len` items of `output`, in any
/// order. `start` is the index of the chunk's first item, and the last chunk may be shorter.
///
/// # Panics
///
/// If `chunk_len` is 0 and `output` is not empty.
#[track_caller]
pub fn for_each_chunk<I: Plain + Copy, T: Plain>(
    output: &mut [T],
    chunk_len: usize,
    input: I,
    task: fn(I, usize, &mut [T]),
) {
    let no_scratch: &mut [()] = &mut [];
    run(output, chunk_len, no_scratch, |start, chunk, _| task(input, start, chunk));
}

/// As [`for_each_chunk`], and each task also gets its thread's part of `scratch`.
///
/// That is split into [`thread_count`] parts of equal length. A part holds whatever the last
/// task left there.
#[track_caller]
pub fn for_each_chunk_with<I: Plain + Copy, T: Plain, S: Plain>(
    output: &mut [T],
    chunk_len: usize,
    scratch: &mut [S],
    input: I,
    task: fn(I, usize, &mut [T], &mut [S]),
) {
    run(output, chunk_len, scratch, |start, chunk, scratch| task(input, start, chunk, scratch));
}

#[track_caller]
fn run<T: Plain, S: Plain>(
    output: &mut [T],
    chunk_len: usize,
    scratch: &mut [S],
    task: impl Fn(usize, &mut [T], &mut [S]) + Sync,
) {
    let len = output.len();
    if len == 0 {
        return;
    }
    assert!(chunk_len > 0, "a parallel loop needs chunks of at least one item");
    let part_len = if scratch.is_empty() { 0 } else { scratch.len() / thread_count() };
    let (output, scratch) = (Parts(output.as_mut_ptr()), Parts(scratch.as_mut_ptr()));
    let task = |index: usize, thread: usize| {
        let start = index * chunk_len;
        // SAFETY: both parts are in bounds. Each index comes once, and no two tasks that run at
        // once have the same thread, so the parts overlap no others in use.
        let (chunk, scratch) = unsafe {
            (
                output.get(start, chunk_len.min(len - start)),
                scratch.get(thread * part_len, part_len),
            )
        };
        task(start, chunk, scratch);
    };
    // SAFETY: a plain `fn` reaches only plain data and its own parts. The allocator and the host
    // refuse a task themselves. No type can keep it from statics, so the docs forbid those: a race
    // on one spoils this instance's memory, and nothing beyond.
    unsafe { Threads.run(len.div_ceil(chunk_len), &task) }
}

/// A slice that tasks split among themselves.
struct Parts<T>(*mut T);

// SAFETY: each item is used by one thread at a time, and is `Send`.
unsafe impl<T: Plain> Sync for Parts<T> {}

impl<T> Parts<T> {
    /// # Safety
    ///
    /// The range is inside the slice, and nothing else uses it during `'a`.
    unsafe fn get<'a>(&self, start: usize, len: usize) -> &'a mut [T] {
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(start), len) }
    }
}

/// Data that tasks can share: numbers and tensors, and references, slices, arrays, `Vec`s,
/// `Option`s and tuples of such.
///
/// # Safety
///
/// Nothing in it changes through a shared reference: it holds no `Arc`, `Mutex`, atomic or cell.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not plain data, so a parallel loop cannot use it",
    note = "use numbers, tensors, slices and tuples: `Arc`, `Mutex` and atomics are not \
            thread-safe in the sandbox"
)]
pub unsafe trait Plain: Send + Sync {}

macro_rules! plain {
    ($([$($generics:tt)*] $ty:ty),* $(,)?) => {$(
        // SAFETY: it has no interior mutability of its own, and its parts are plain.
        unsafe impl<$($generics)*> Plain for $ty {}
    )*};
}

macro_rules! plain_tuples {
    () => { plain!([] ()); };
    ($first:ident $($rest:ident)*) => {
        plain!([$first: Plain, $($rest: Plain),*] ($first, $($rest),*));
        plain_tuples!($($rest)*);
    };
}

plain! {
    [] bool, [] char, [] i8, [] i16, [] i32, [] i64, [] i128, [] isize, [] u8, [] u16, [] u32,
    [] u64, [] u128, [] usize, [] f16, [] bf16, [] f32, [] f64, [] str, [] String, [] DType,
    [] AnyTensor, [T: Element] Tensor<T>, [T: Plain + ?Sized] &T, [T: Plain] [T], [T: Plain] Vec<T>,
    [T: Plain, const N: usize] [T; N], [T: Plain] Option<T>,
}
plain_tuples!(A B C D E F G H I J K L);
