//! What the unit tests share.
#![allow(unsafe_code)]

mod allocator;

use std::fmt::Debug;

use allocator::forbidding_allocation;
pub use allocator::with_poison;

use crate::{Executor, NativeMatmul, NativeOperands};

/// Runs tasks on this many real threads, last task first.
pub struct Threads(pub usize);

// SAFETY: each task goes to one thread, each thread has its own index, and the scope joins them.
unsafe impl Executor for Threads {
    fn threads(&self) -> usize {
        self.0
    }

    unsafe fn run(&self, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        std::thread::scope(|scope| {
            for thread in 0..self.0 {
                let mine = (thread..tasks).step_by(self.0).rev();
                let work = move || mine.for_each(|index| task(index, thread));
                scope.spawn(|| forbidding_allocation(work));
            }
        });
    }
}

/// Has this many threads in name, and runs their tasks on the calling one, last task first.
pub struct InTurn(pub usize);

// SAFETY: the tasks run one after another, each once.
unsafe impl Executor for InTurn {
    fn threads(&self) -> usize {
        self.0
    }

    unsafe fn run(&self, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        forbidding_allocation(|| (0..tasks).rev().for_each(|index| task(index, index % self.0)));
    }
}

pub fn random(seed: u64, len: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

pub fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// As [`Threads`], and offers a plain loop as the host's product.
pub struct Hosted(pub usize);

// SAFETY: as for `Threads`.
unsafe impl Executor for Hosted {
    fn threads(&self) -> usize {
        self.0
    }

    unsafe fn run(&self, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        // SAFETY: the caller's promise.
        unsafe { Threads(self.0).run(tasks, task) }
    }

    fn native_matmul(&self) -> Option<NativeMatmul> {
        Some(plain_matmul)
    }
}

unsafe fn plain_matmul(operands: &NativeOperands) {
    let &NativeOperands { sizes: [m, k, n], a, a_strides, b, b_strides, .. } = operands;
    assert!(m.max(k).max(n) <= tensorpen_abi::MAX_NATIVE_MATMUL_SIZE);
    for (row, col) in (0..m * n).map(|at| (at / n, at % n)) {
        // SAFETY: the caller's promise.
        unsafe {
            let left = |step| *a.add(row * a_strides[0] + step * a_strides[1]);
            let right = |step| *b.add(step * b_strides[0] + col * b_strides[1]);
            let sum: f32 = (0..k).map(|step| left(step) * right(step)).sum();
            let out = operands.out.add(row * operands.out_stride + col);
            out.write(if operands.accumulate { *out + sum } else { sum });
        }
    }
}

#[track_caller]
pub fn assert_near<T: Copy + Into<f64>>(
    got: &[T],
    expected: &[f64],
    tolerance: f64,
    case: &dyn Debug,
) {
    assert_eq!(got.len(), expected.len(), "{case:?}");
    for (at, (&got, &expected)) in got.iter().zip(expected).enumerate() {
        let got: f64 = got.into();
        let is_near = (got - expected).abs() <= tolerance || (got.is_nan() && expected.is_nan());
        assert!(is_near, "{case:?}, element {at}: {got}, not {expected}");
    }
}
