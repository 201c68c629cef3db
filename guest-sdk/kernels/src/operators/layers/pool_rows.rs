//! The loops of pooling. The input rows under a row of windows are merged first, with whole
//! vectors, and the windows then slide along that one row.

use std::ops::Range;

use super::compute::{Compute, Scalar, filled, scalar, tabulate};
use super::vectors::{merge_three, update};
use crate::simd::Real;
use crate::tasks::update_rows;
use crate::window::{self, Axis};
use crate::{DType, Executor, Result, Value, shape};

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

/// For each tap that ever reads the input: where it starts, and the windows in which it does.
pub(super) fn slides(axis: &Axis) -> Result<Vec<(usize, Range<usize>)>> {
    let taps = axis.taps(axis.output - 1).start..axis.taps(0).end;
    tabulate(taps.len(), |index| {
        let windows = axis.outputs(taps.start + index);
        (axis.source(windows.start, taps.start + index).unwrap_or(0), windows)
    })
}

/// Merges every `step`th element of `from` into `to`.
#[inline(never)]
fn merge<T: Scalar, const MAX: bool>(to: &mut [T], from: &[T], step: usize) {
    if step == 1 {
        return update(
            to,
            [Some(from), None],
            #[inline(always)]
            |old, new, _| if MAX { old.at_least(new) } else { old + new },
        );
    }
    for (old, &new) in to.iter_mut().zip(from.iter().step_by(step)) {
        *old = if !MAX {
            *old + new
        } else if *old < new {
            new
        } else {
            *old
        };
    }
}

/// Whether [`pool_small`] can do these axes.
fn is_small(down: &Axis, across: &Axis) -> bool {
    let narrow = across.span() <= 3 && across.stride <= 2 && across.before.max(across.after) < 3;
    down.kernel <= 3 && narrow && across.input >= 4 && across.output >= 4
}

/// The windows of most image models, of at most 3 x 3 taps, in two passes over each row.
fn pool_small<const MAX: bool>(
    executor: &dyn Executor,
    x: &[f32],
    [down, across]: [Axis; 2],
    y: &mut [f32],
) -> Result<()> {
    let Axis { input: width, before, .. } = across;
    let (identity, room) = (if MAX { f32::NEG_INFINITY } else { 0.0 }, width + 12);
    // This stands in for a tap that reads padding, or that the window lacks.
    let blank = filled(&[room], identity)?;
    let slide = if across.stride == 1 { merge_three::<MAX, 1> } else { merge_three::<MAX, 2> };
    update_rows(executor, y, [down.output * across.output, room], 2, &|plane, out, merged| {
        let plane = &x[plane * down.input * width..];
        merged.copy_from_slice(&blank);
        for (window, out) in out.chunks_exact_mut(across.output).enumerate() {
            let row = |tap| {
                let row = (tap < down.kernel).then(|| down.source(window, tap)).flatten();
                row.map_or(&blank[..], |row| &plane[row * width..])
            };
            merge_three::<MAX, 1>(&mut merged[before..][..width], [row(0), row(1), row(2)]);
            let column = |tap| {
                if tap < across.kernel { &merged[tap * across.dilation..] } else { &blank[..] }
            };
            slide(out, [column(0), column(1), column(2)]);
        }
    })
}

/// Windows of any size and rank. `y` is full of the identity at first.
fn pool_any<T: Scalar, const MAX: bool>(
    executor: &dyn Executor,
    x: &[T],
    axes: &[Axis],
    y: &mut [T],
) -> Result<()> {
    let (last, leading) = axes.split_last().expect("a window has an axis");
    let slides = slides(last)?;
    let blank = filled(&[last.input], y[0])?;
    let rows = shape::product(&Vec::from_iter(leading.iter().map(|axis| axis.kernel)));
    let cost = rows.saturating_mul(last.stride).saturating_add(last.kernel) / 2;
    update_rows(executor, y, [last.output, last.input], cost, &|index, out, merged| {
        merged.copy_from_slice(&blank);
        for_taps(leading, index, &mut |_, row| merge::<T, MAX>(merged, &x[row * last.input..], 1));
        for (start, windows) in &slides {
            merge::<T, MAX>(&mut out[windows.clone()], &merged[*start..], last.stride);
        }
    })
}

fn merge_windows<T: Scalar, const MAX: bool>(
    executor: &dyn Executor,
    x: &Value<'_>,
    axes: &[Axis],
) -> Result<Value<'static>> {
    let shape = window::output_shape(x.shape()[0], x.shape()[1], axes);
    let mut y = filled(&shape, if MAX { T::LOWEST } else { T::ZERO })?;
    match *axes {
        _ if y.is_empty() || x.len() == 0 => {}
        [down, across] if T::DTYPE == DType::F32 && is_small(&down, &across) => {
            pool_small::<MAX>(
                executor,
                x.data()?,
                [down, across],
                bytemuck::cast_slice_mut(&mut y),
            )?;
        }
        _ => pool_any::<T, MAX>(executor, x.data()?, axes, &mut y)?,
    }
    Value::from_vec(shape, y)
}

pub(super) fn pool<T: Scalar>(
    executor: &dyn Executor,
    x: &Value<'_>,
    axes: &[Axis],
    pooling: Pooling,
) -> Result<Value<'static>> {
    if pooling == Pooling::Max {
        return merge_windows::<T, true>(executor, x, axes);
    }
    let y = merge_windows::<T, false>(executor, x, axes)?;
    let (Pooling::Mean { count_padding }, 1..) = (pooling, y.len()) else { return Ok(y) };
    let (compute, mut divisors) = (Compute(executor), scalar(T::ONE)?);
    for (index, axis) in axes.iter().enumerate() {
        // As in ONNX's reference, what `ceil_mode` lets hang over the end counts as padding.
        let counted = |window| if count_padding { axis.kernel } else { axis.taps(window).len() };
        let counts = tabulate(axis.output, |window| T::nearest(counted(window) as f64))?;
        let shape = shape::with_size(&vec![1; axes.len()], index, axis.output);
        divisors = compute.mul(divisors, Value::from_vec(shape, counts)?)?;
    }
    compute.div(y, divisors)
}
