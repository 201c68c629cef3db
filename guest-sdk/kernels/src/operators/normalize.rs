//! Operators that scale each row by statistics of that row.
#![allow(unsafe_code)]

use super::arithmetic::{add, mul};
use super::cast::convert;
use super::dtypes::{Linked, dispatch, dispatch_real, narrow, unsupported, widen};
use super::movement::permute;
use crate::error::rejected;
use crate::parallel::{self, Shared};
use crate::simd::{self, Real, unrolled};
use crate::{DType, Executor, Result, Value, shape};

/// Combines what `visit(vector, count)` gives for each vector of a row of `len` elements, where
/// the last may hold fewer than the others. A long row is summed in blocks, to keep its precision.
#[inline(always)]
fn sweep<V: Real>(
    len: usize,
    identity: V,
    combine: impl Fn(V, V) -> V,
    visit: impl Fn(usize, usize) -> V,
) -> V {
    let (whole, mut at, mut total) = (len / V::WIDTH, 0, identity);
    while at + 4 <= whole {
        let (end, mut block) = (whole.min(at + 512), identity);
        while at + 4 <= end {
            let mut parts = [identity; 4];
            unrolled!(index in [0 1 2 3] { parts[index] = visit(at + index, V::WIDTH) });
            let [a, b, c, d] = parts;
            block = combine(block, combine(combine(a, b), combine(c, d)));
            at += 4;
        }
        total = combine(total, block);
    }
    while at * V::WIDTH < len {
        total = combine(total, visit(at, V::WIDTH.min(len - at * V::WIDTH)));
        at += 1;
    }
    total.across(combine)
}

/// Runs `visit` as [`sweep`] does, for its effect.
#[inline(always)]
fn each<V: Real>(len: usize, visit: impl Fn(usize, usize)) {
    let zero = V::constant(0.0);
    sweep(
        len,
        zero,
        |_, _| zero,
        #[inline(always)]
        |at, count| {
            visit(at, count);
            zero
        },
    );
}

/// # Safety
/// Both rows have `len` elements. They are the same row, or apart.
unsafe fn softmax_row<V: Real, const LOG: bool>(from: *const u8, to: *mut u8, len: usize) {
    if const { V::WIDTH == 4 && !LOG } {
        // SAFETY: the caller's promise, and these are rows of `f32`.
        return unsafe { simd::softmax(from.cast(), to.cast(), len) };
    }
    let (from, to) = (from.cast::<V>(), to.cast::<V>());
    let (zero, lowest) = (V::constant(0.0), V::constant(f64::NEG_INFINITY));
    // SAFETY: the sweeps stay inside the row.
    unsafe {
        let read = |at, count| V::read(from.add(at), count, lowest);
        let max = sweep(len, lowest, V::at_least, read);
        let one = V::constant(1.0);
        if LOG {
            // A maximum's own 1 is left out of the sum, or it would swallow the small terms.
            let lead = |at, count| read(at, count) - max;
            let maxima = sweep(len, zero, V::add, |at, count| {
                lead(at, count).if_less(zero, zero, lead(at, count) + one)
            });
            let others = sweep(
                len,
                zero,
                V::add,
                #[inline(always)]
                |at, count| lead(at, count).if_less(zero, lead(at, count).exp(), zero),
            );
            let log = (maxima - one + others).ln_1p();
            each::<V>(len, |at, count| (lead(at, count) - log).write(to.add(at), count));
        } else {
            let sum = sweep(len, zero, V::add, |at, count| {
                let power = (read(at, count) - max).exp();
                power.write(to.add(at), count);
                power
            });
            let scale = one / sum;
            each::<V>(len, |at, count| {
                (V::read(to.add(at), count, zero) * scale).write(to.add(at), count)
            });
        }
    }
}

fn cost(len: usize) -> u64 {
    (len as u64).saturating_add(32)
}

type SoftmaxRow = unsafe fn(*const u8, *mut u8, usize);

pub fn softmax<'a, S: Linked>(
    executor: &dyn Executor,
    input: Value<'a>,
    axis: i64,
) -> Result<Value<'a>> {
    along::<S>(
        executor,
        input,
        axis,
        |dtype| dispatch_real!(S, dtype, V => softmax_row::<V, false> as SoftmaxRow),
    )
}

pub fn log_softmax<'a, S: Linked>(
    executor: &dyn Executor,
    input: Value<'a>,
    axis: i64,
) -> Result<Value<'a>> {
    along::<S>(
        executor,
        input,
        axis,
        |dtype| dispatch_real!(S, dtype, V => softmax_row::<V, true> as SoftmaxRow),
    )
}

/// Swaps `axis` with the last one, applies a function to each row, and swaps back.
fn along<'a, S: Linked>(
    executor: &dyn Executor,
    input: Value<'a>,
    axis: i64,
    choose: fn(DType) -> Option<SoftmaxRow>,
) -> Result<Value<'a>> {
    let (dtype, axis) = (input.dtype(), shape::axis(axis, input.rank())?);
    let len = input.shape()[axis];
    let mut swap: Vec<usize> = (0..input.rank()).collect();
    swap.swap(axis, input.rank() - 1);
    let mut input = [permute(executor, widen::<S>(executor, input)?, &swap)?];
    let (working, shape) = (input[0].dtype(), input[0].shape().to_vec());
    let row = choose(working).ok_or_else(|| unsupported(dtype))?;
    let (from, bytes) = (Shared::new(input[0].pointer()), len.wrapping_mul(working.size()));
    // SAFETY: each row of the result is written by one task, which alone reads that row of the
    // input. No task allocates.
    let result = unsafe {
        let result = Value::recycle(working, shape, &mut input)?;
        parallel::for_ranges(executor, result.len() / len.max(1), cost(len), &|rows, _| {
            for at in rows.map(|index| index * bytes) {
                row(from.at(at), result.pointer().add(at), len);
            }
        });
        result
    };
    narrow::<S>(executor, permute(executor, result, &swap)?, dtype)
}

/// What the rows of a layer normalisation share.
struct Layer<'l> {
    len: usize,
    epsilon: f32,
    scale: Option<&'l Value<'l>>,
    bias: Option<&'l Value<'l>>,
}

/// # Safety
/// Both rows, the scale and the bias have `layer.len` elements. The rows are the same, or apart.
/// `statistics` has places for the mean and the inverse of the deviation.
unsafe fn layer_row<V: Real>(
    layer: &Layer<'_>,
    from: *const u8,
    to: *mut u8,
    statistics: [*mut u8; 2],
) {
    let (from, to, len) = (from.cast::<V>(), to.cast::<V>(), layer.len);
    let [scale, bias] =
        [layer.scale, layer.bias].map(|value| value.map(|value| value.pointer().cast::<V>()));
    let (zero, size) = (V::constant(0.0), V::constant(len as f64));
    // SAFETY: the sweeps stay inside the row.
    unsafe {
        let mean = sweep(len, zero, V::add, |at, count| V::read(from.add(at), count, zero)) / size;
        let centred = |at, count| V::read(from.add(at), count, mean) - mean;
        let squares = sweep(len, zero, V::add, |at, count| centred(at, count) * centred(at, count));
        let inverse =
            V::constant(1.0) / (squares / size + V::constant(layer.epsilon.into())).sqrt();
        mean.write(statistics[0].cast(), 1);
        inverse.write(statistics[1].cast(), 1);
        each::<V>(
            len,
            #[inline(always)]
            |at, count| {
                let mut y = centred(at, count) * inverse;
                if let Some(scale) = scale {
                    y = y * V::read(scale.add(at), count, zero);
                }
                if let Some(bias) = bias {
                    y = y + V::read(bias.add(at), count, zero);
                }
                y.write(to.add(at), count);
            },
        );
    }
}

pub(super) fn check_stash_type(code: i64) -> Result<()> {
    if code != i64::from(DType::F32.code()) {
        return Err(rejected!("`stash_type` is {code}, but only 1 (f32) is supported"));
    }
    Ok(())
}

pub fn layer_normalization<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    scale: Value<'a>,
    bias: Option<Value<'a>>,
    axis: i64,
    epsilon: f32,
    stash_type: i64,
) -> Result<(Value<'a>, Value<'a>, Value<'a>)> {
    type LayerRow = unsafe fn(&Layer<'_>, *const u8, *mut u8, [*mut u8; 2]);
    check_stash_type(stash_type)?;
    let (dtype, axis, shape) = (x.dtype(), shape::axis(axis, x.rank())?, x.shape().to_vec());
    let prepare = |name, value: Value<'a>| {
        value.expect(dtype)?;
        shape::check_broadcasts_to(name, value.shape(), &shape)?;
        widen::<S>(executor, value)
    };
    let (scale, bias) =
        (prepare("Scale", scale)?, bias.map(|bias| prepare("B", bias)).transpose()?);
    let mut x = [widen::<S>(executor, x)?];
    let working = x[0].dtype();
    let row = dispatch_real!(S, working, V => layer_row::<V> as LayerRow)
        .ok_or_else(|| unsupported(dtype))?;

    // A scale and a bias of one whole row are applied on the way; others broadcast afterwards.
    let (len, size) = (shape::product(&shape[axis..]), working.size());
    let is_row = |value: &Value<'_>| value.len() == len && value.shape().ends_with(&shape[axis..]);
    let fused = is_row(&scale) && bias.as_ref().is_none_or(is_row);
    let layer = Layer {
        len,
        epsilon,
        scale: Some(&scale).filter(|_| fused),
        bias: bias.as_ref().filter(|_| fused),
    };
    let mut reduced = shape.clone();
    reduced[axis..].fill(1);
    let from = Shared::new(x[0].pointer());
    // SAFETY: each row of the results is written by one task, which alone reads that row of the
    // input. No task allocates.
    let (mut y, mean, inverse) = unsafe {
        let (mean, inverse) =
            (Value::uninit(working, reduced.clone())?, Value::uninit(working, reduced)?);
        let y = Value::recycle(working, shape, &mut x)?;
        parallel::for_ranges(executor, mean.len(), cost(len), &|rows, _| {
            for index in rows {
                let statistics = [&mean, &inverse].map(|value| value.pointer().add(index * size));
                let at = index * len * size;
                row(&layer, from.at(at), y.pointer().add(at), statistics);
            }
        });
        (y, mean, inverse)
    };
    if !fused {
        y = mul::<S>(executor, y, scale)?;
        if let Some(bias) = bias {
            y = add::<S>(executor, y, bias)?;
        }
    }
    let stash = |value| convert::<(S, f32)>(executor, value, DType::F32);
    Ok((narrow::<S>(executor, y, dtype)?, stash(mean)?, stash(inverse)?))
}
