//! Fourier transforms of whole signals and of their frames.

use super::checks::{at_least, misshapen};
use super::compute::{Compute, filled};
use super::fft::{Complex, Fourier, conjugate};
use crate::error::rejected;
use crate::tasks::update_rows;
use crate::{Executor, Result, Value, shape};

/// Transforms of `len` points, one for each row of `shape`, whose last two sizes say how many
/// points and parts to keep. `read(row, points)` gives a signal, in a task.
fn transforms(
    executor: &dyn Executor,
    shape: &[usize],
    len: usize,
    inverse: bool,
    read: &(dyn Fn(usize, &mut [Complex]) + Sync),
) -> Result<Value<'static>> {
    let (mut y, parts) = (filled(shape, 0.0)?, shape[shape.len() - 1]);
    if !y.is_empty() {
        let (fourier, kept) = (Fourier::new(len)?, shape[shape.len() - 2]);
        update_rows(executor, &mut y, [kept * parts, 2 * fourier.room], 64, &|row, out, room| {
            room.fill(0.0);
            let points = room.as_chunks_mut().0;
            read(row, &mut points[..len]);
            points.iter_mut().filter(|_| inverse).for_each(|point| *point = conjugate(*point));
            fourier.transform(points);
            for (out, &point) in out.chunks_mut(parts).zip(&*points) {
                let point =
                    if inverse { conjugate(point).map(|part| part / len as f64) } else { point };
                out.iter_mut().zip(point).for_each(|(out, part)| *out = part);
            }
        })?;
    }
    Value::from_vec(shape.to_vec(), y)
}

fn complex(parts: &[f64]) -> Complex {
    [parts[0], parts.get(1).copied().unwrap_or(0.0)]
}

pub fn dft<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    length: Option<i64>,
    axis: Option<i64>,
    inverse: bool,
    onesided: bool,
) -> Result<Value<'a>> {
    let (compute, dtype, rank) = (Compute(executor), input.dtype(), input.rank());
    let [_, .., parts @ (1 | 2)] = *input.shape() else {
        return Err(misshapen("input", &input, "[..., points, 1 or 2]"));
    };
    let axis = shape::axis(axis.unwrap_or(-2), rank)?;
    if axis == rank - 1 {
        return Err(rejected!(
            "`axis` must not be the last, which holds the real and imaginary parts"
        ));
    }
    let (given, to_real) = (input.shape()[axis], inverse && onesided);
    let natural =
        if to_real { (given as i64).saturating_sub(1).saturating_mul(2) } else { given as i64 };
    let len = at_least(1, "dft_length", length.unwrap_or(natural))?;
    let mut swap = Vec::from_iter(0..rank);
    swap.swap(axis, rank - 2);
    let input = compute.permute(input, &swap)?;
    let kept = [if onesided && !inverse { len / 2 + 1 } else { len }, if to_real { 1 } else { 2 }];
    let (shape, x) = ([&input.shape()[..rank - 2], &kept].concat(), compute.doubles(input)?);
    let y = transforms(executor, &shape, len, inverse, &|row, points| {
        let signal = x[row * given * parts..][..given * parts].chunks(parts);
        points.iter_mut().zip(signal).for_each(|(point, parts)| *point = complex(parts));
        // The spectrum of a real signal mirrors itself.
        (len / 2 + 1..len)
            .filter(|_| to_real)
            .for_each(|at| points[at] = conjugate(points[len - at]));
    })?;
    compute.permute(compute.cast(y, dtype)?, &swap)
}

pub fn stft<'a, S>(
    executor: &dyn Executor,
    signal: Value<'a>,
    step: i64,
    window: Option<Value<'a>>,
    length: Option<i64>,
    onesided: bool,
) -> Result<Value<'a>> {
    let (compute, dtype) = (Compute(executor), signal.dtype());
    let (batch, samples, parts) = match *signal.shape() {
        [batch, samples, parts @ (1 | 2)] => (batch, samples, parts),
        // PyTorch exports a real signal without the last axis.
        [batch, samples] => (batch, samples, 1),
        _ => return Err(misshapen("signal", &signal, "[batch, samples, 1 or 2]")),
    };
    let natural = window.as_ref().map_or(samples, Value::len) as i64;
    let (step, len) =
        (at_least(1, "frame_step", step)?, at_least(1, "frame_length", length.unwrap_or(natural))?);
    if len > samples {
        return Err(rejected!("a frame has {len} samples, but the signal has only {samples}"));
    }
    let (x, window) =
        (compute.doubles(signal)?, compute.parameter_or(1.0, "window", window, &[len])?);
    let frames = (samples - len) / step + 1;
    let shape = [batch, frames, if onesided { len / 2 + 1 } else { len }, 2];
    let y = transforms(executor, &shape, len, false, &|frame, points| {
        let signal = x[(frame / frames * samples + frame % frames * step) * parts..].chunks(parts);
        for ((point, parts), weight) in points.iter_mut().zip(signal).zip(&window) {
            *point = complex(parts).map(|part| part * weight);
        }
    })?;
    compute.cast(y, dtype)
}
