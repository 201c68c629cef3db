//! The loops of pooling. The input rows under a row of windows are merged first, with whole
//! vectors, and the windows then slide along that one row.

use super::compute::{Scalar, filled, tabulate};
use super::tasks::update_rows;
use crate::simd::{F32x4, unrolled};
use crate::window::{self, Axis};
use crate::{Executor, Result, Value, shape};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pooling {
    /// Passes over NaN, as ONNX's reference does.
    Max,
    Sum,
    Mean {
        count_padding: bool,
    },
}

/// Calls `visit(tap, place)` for each tap of a window that reads no padding. Windows, taps and
/// places are numbered in row-major order; an index beyond the windows goes on in the next plane.
pub(super) fn for_taps(axes: &[Axis], window: usize, visit: &mut dyn FnMut(usize, usize)) {
    let Some((last, rest)) = axes.split_last() else { return visit(0, window) };
    let output = window % last.output;
    let taps = last.taps(output);
    for_taps(rest, window / last.output, &mut |outer_tap, outer_place| {
        for tap in taps.clone() {
            let place = output * last.stride + tap * last.dilation - last.before;
            // Only a pooling's taps can be too many to number, and it ignores the number.
            let tap = outer_tap.wrapping_mul(last.kernel).wrapping_add(tap);
            visit(tap, outer_place * last.input + place);
        }
    });
}

pub(super) trait Merge: Scalar {
    /// As [`merge`], for as many elements as whole vectors can do. Returns how many those are.
    fn merge_vectors<const MAX: bool>(_to: &mut [Self], _from: &[Self], _step: usize) -> usize {
        0
    }
}

impl Merge for f64 {}

impl Merge for f32 {
    #[inline(always)]
    fn merge_vectors<const MAX: bool>(to: &mut [f32], from: &[f32], step: usize) -> usize {
        let merge = |to: &mut [f32; 4], from: F32x4| {
            let old = F32x4::new(*to);
            *to = if MAX { old.at_least(from) } else { old + from }.lanes();
        };
        let (to, from) = (to.as_chunks_mut::<4>().0, from.as_chunks::<4>().0);
        match step {
            1 => {
                let blocks = to.as_chunks_mut::<4>().0.iter_mut().zip(from.as_chunks::<4>().0);
                let done = blocks.len() * 16;
                for (to, from) in blocks {
                    unrolled!(at in [0 1 2 3] { merge(&mut to[at], F32x4::new(from[at])) });
                }
                done
            }
            2 => {
                let blocks = to.iter_mut().zip(from.as_chunks::<2>().0);
                let done = blocks.len() * 4;
                for (to, &[low, high]) in blocks {
                    merge(to, F32x4::new(low).shuffle::<0, 2, 4, 6>(F32x4::new(high)));
                }
                done
            }
            _ => 0,
        }
    }
}

/// Merges every `step`th element of `from` into `to`.
#[inline(never)]
fn merge<T: Merge, const MAX: bool>(to: &mut [T], from: &[T], step: usize) {
    for at in T::merge_vectors::<MAX>(to, from, step)..to.len() {
        let (old, new) = (to[at], from[at * step]);
        to[at] = if !MAX {
            old + new
        } else if old < new {
            new
        } else {
            old
        };
    }
}

/// How many taps of a window count towards a mean.
fn counted(axis: &Axis, output: usize, count_padding: bool) -> usize {
    let padded = Axis { input: axis.before + axis.input + axis.after, before: 0, ..*axis };
    if count_padding { &padded } else { axis }.taps(output).len()
}

pub(super) fn pool<T: Merge>(
    executor: &dyn Executor,
    x: &Value<'_>,
    axes: &[Axis],
    pooling: Pooling,
) -> Result<Value<'static>> {
    let shape = window::output_shape(x.shape()[0], x.shape()[1], axes);
    type Merger<T> = fn(&mut [T], &[T], usize);
    let (identity, merge): (T, Merger<T>) = match pooling {
        Pooling::Max => (T::LOWEST, merge::<T, true>),
        _ => (T::ZERO, merge::<T, false>),
    };
    let (x, mut y) = (x.data::<T>()?, filled(&shape, identity)?);
    let (last, leading) = axes.split_last().expect("a window has an axis");
    if y.is_empty() {
        return Value::from_vec(shape, y);
    }
    // For each tap that ever reads the input: the windows in which it does, and where it starts.
    let taps = last.taps(last.output - 1).start..last.taps(0).end;
    let slides = tabulate(taps.len(), |index| {
        let windows = last.outputs(taps.start + index);
        (last.source(windows.start, taps.start + index).unwrap_or(0), windows)
    })?;
    let counts = match pooling {
        Pooling::Mean { count_padding } => {
            tabulate(last.output, |at| T::nearest(counted(last, at, count_padding) as f64))?
        }
        _ => Vec::new(),
    };
    let rows = shape::product(&Vec::from_iter(leading.iter().map(|axis| axis.kernel)));
    let cost = rows.saturating_mul(last.stride).saturating_add(last.kernel) / 2;
    update_rows(executor, &mut y, [last.output, last.input], cost, &|index, out, merged| {
        let mut fresh = true;
        for_taps(leading, index, &mut |_, row| {
            let row = &x[row * last.input..][..last.input];
            // A NaN must not start a maximum, since it would stay.
            if std::mem::take(&mut fresh) {
                merged.fill(identity);
            }
            merge(merged, row, 1);
        });
        for (start, windows) in slides.iter().filter(|_| !fresh) {
            merge(&mut out[windows.clone()], &merged[*start..], last.stride);
        }
        if let Pooling::Mean { count_padding } = pooling {
            let (mut rows, mut index) = (T::ONE, index);
            for axis in leading.iter().rev() {
                rows = rows * T::nearest(counted(axis, index % axis.output, count_padding) as f64);
                index /= axis.output;
            }
            out.iter_mut().zip(&counts).for_each(|(sum, &count)| *sum = *sum / (count * rows));
        }
    })?;
    Value::from_vec(shape, y)
}
