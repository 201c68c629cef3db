//! Loops over rows that take several vectors in each turn, since each turn checks the deadline.
//!
//! The closures must be marked `#[inline(always)]`, or their vectors go through memory.
#![allow(unsafe_code)]

use super::compute::Scalar;
use crate::simd::{F32x4, Real, unrolled};

#[inline(always)]
pub(super) fn splat<T: Scalar>(value: T) -> T::Vector {
    T::Vector::constant(value.into())
}

/// Replaces each vector of `out` by `f(old, a, b)`. An input that is `None` stands for `out`.
#[inline(always)]
pub(super) fn update<T: Scalar>(
    out: &mut [T],
    [a, b]: [Option<&[T]>; 2],
    f: impl Fn(T::Vector, T::Vector, T::Vector) -> T::Vector,
) {
    let (len, width, zero) = (out.len(), T::Vector::WIDTH, T::Vector::constant(0.0));
    let out = out.as_mut_ptr();
    let a = a.map_or(out.cast_const(), |a| a[..len].as_ptr());
    let b = b.map_or(out.cast_const(), |b| b[..len].as_ptr());
    macro_rules! step {
        ($at:expr, $count:expr) => {{
            let old = T::Vector::read(out.add($at).cast(), $count, zero);
            let a = T::Vector::read(a.add($at).cast(), $count, zero);
            let b = T::Vector::read(b.add($at).cast(), $count, zero);
            f(old, a, b).write(out.add($at).cast(), $count);
        }};
    }
    let mut at = 0;
    // SAFETY: all three have `len` elements, and each step stays below that.
    unsafe {
        while at + 4 * width <= len {
            unrolled!(index in [0 1 2 3] { step!(at + index * width, width) });
            at += 4 * width;
        }
        while at < len {
            step!(at, width.min(len - at));
            at += width;
        }
    }
}

/// The mean of the elements' distances from `centre`, or of their squares. It is summed in
/// blocks, to keep its precision.
#[inline(never)]
pub(super) fn moment<T: Scalar, const SQUARED: bool>(row: &[T], centre: f64) -> f64 {
    let (width, centre) = (T::Vector::WIDTH, T::nearest(centre));
    let (whole, rest) = row.split_at(row.len() - row.len() % (4 * width));
    let distances = rest.iter().map(|&x| (x - centre).into());
    let mut total: f64 = distances.map(|x: f64| if SQUARED { x * x } else { x }).sum();
    let (zero, centre) = (splat(T::ZERO), splat(centre));
    for block in whole.chunks(1024) {
        let (mut sum, mut lanes) = (zero, [T::ZERO; 4]);
        for turn in block.chunks_exact(4 * width) {
            let mut terms = [zero; 4];
            unrolled!(index in [0 1 2 3] {
                // SAFETY: a turn has four whole vectors.
                let x = unsafe { T::Vector::read(turn.as_ptr().add(index * width).cast(), width, zero) } - centre;
                terms[index] = if SQUARED { x * x } else { x };
            });
            sum = sum + ((terms[0] + terms[1]) + (terms[2] + terms[3]));
        }
        // SAFETY: a vector has at most four lanes.
        unsafe { sum.write(lanes.as_mut_ptr().cast(), width) };
        total += ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])).into();
    }
    total / row.len() as f64
}

/// Writes over `out`, which has at least four elements, the maxima or the sums of every `STEP`th
/// element of three rows. Each row has `STEP` elements for each of `out`.
#[inline(never)]
pub(super) fn merge_three<const MAX: bool, const STEP: usize>(out: &mut [f32], rows: [&[f32]; 3]) {
    let (len, last) = (out.len(), out.len().checked_sub(4).expect("there is a whole vector"));
    assert!(rows[0].len().min(rows[1].len()).min(rows[2].len()) >= len * STEP);
    let mut start = 0;
    while start < len {
        unrolled!(vector in [0 1 2 3] {
            // The last vectors overlap, which does no harm.
            let at = last.min(start + 4 * vector);
            let mut merged = F32x4::splat(if MAX { f32::NEG_INFINITY } else { 0.0 });
            // SAFETY: `at + 4` is at most `len`.
            unsafe {
                unrolled!(row in [0 1 2] {
                    let from = rows[row].as_ptr().add(at * STEP);
                    let mut new = F32x4::load(from);
                    if STEP == 2 {
                        new = new.shuffle::<0, 2, 4, 6>(F32x4::load(from.add(4)));
                    }
                    merged = if MAX { merged.at_least(new) } else { merged + new };
                });
                merged.store(out.as_mut_ptr().add(at));
            }
        });
        start += 16;
    }
}
