//! What the unit tests share.
#![allow(unsafe_code)]

use crate::Executor;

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
                scope.spawn(move || mine.for_each(|index| task(index, thread)));
            }
        });
    }
}

pub fn random(seed: u64, len: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

pub fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}
