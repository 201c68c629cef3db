//! Normalisations by channel, group or row.

use super::checks::{at_least, divide, misshapen, planes};
use super::compute::{Compute, Scalar, in_precision};
use super::vectors::{moment, update};
use crate::error::rejected;
use crate::operators::normalize::check_stash_type;
use crate::operators::{self, dtypes::Every};
use crate::simd::Real;
use crate::tasks::{by_rows, map_rows};
use crate::{DType, Executor, Result, Value, shape};

/// Turns each element into `(element - mean) * factor + bias`.
#[inline(never)]
fn shift_and_scale<T: Scalar>(row: &mut [T], terms: [f64; 3]) {
    let [mean, factor, bias] = terms.map(T::Vector::constant);
    update(
        row,
        [None; 2],
        #[inline(always)]
        |x, _, _| (x - mean) * factor + bias,
    );
}

pub fn batch_normalization<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    scale: Value<'a>,
    bias: Value<'a>,
    input_mean: Value<'a>,
    input_variance: Value<'a>,
    epsilon: f32,
    momentum: f32,
    training: bool,
    _outputs: usize,
) -> Result<Vec<Value<'a>>> {
    fn apply<T: Scalar>(
        executor: &dyn Executor,
        x: Value<'_>,
        len: usize,
        terms: &(dyn Fn(usize) -> [f64; 3] + Sync),
    ) -> Result<Value<'static>> {
        map_rows::<T>(executor, x, len, 1, &|index, row| shift_and_scale(row, terms(index)))
    }
    let (compute, dtype, shape) = (Compute(executor), x.dtype(), x.shape().to_vec());
    // Old models may have parameters for each place, not only for each channel.
    let kept = (1 + scale.rank().max(1)).min(shape.len());
    let each = match shape.len() {
        0 => return Err(misshapen("X", &x, "[batch, channels, ...]")),
        1 => &[1],
        _ => &shape[1..kept],
    };
    let x = compute.floats(x)?;
    let (scale, bias) =
        (compute.parameter("scale", scale, each)?, compute.parameter("B", bias, each)?);
    let mut mean = compute.parameter("input_mean", input_mean.borrowed(), each)?;
    let mut variance = compute.parameter("input_var", input_variance.borrowed(), each)?;
    let mut running = [input_mean, input_variance];
    if training {
        let axes = Vec::from_iter([0].into_iter().chain(kept..shape.len()));
        let (centre, spread) = moments(compute, x.borrowed(), &axes)?;
        for ((used, seen), running) in
            [&mut mean, &mut variance].into_iter().zip([centre, spread]).zip(&mut running)
        {
            let mut blend = std::mem::replace(used, compute.doubles(seen)?);
            for (old, new) in blend.iter_mut().zip(&*used) {
                *old = *old * f64::from(momentum) + new * (1.0 - f64::from(momentum));
            }
            *running = compute.tensor(each, blend, running.dtype())?;
        }
    }
    let terms = |row: usize| {
        let at = row % scale.len();
        [mean[at], scale[at] / (variance[at] + f64::from(epsilon)).sqrt(), bias[at]]
    };
    let y = in_precision!(x.dtype(), apply(executor, x, shape::product(&shape[kept..]), &terms))?;
    let [mean, variance] = running;
    Ok(vec![compute.cast(y, dtype)?, mean, variance])
}

/// The mean and the variance.
fn moments(
    compute: Compute<'_>,
    x: Value<'_>,
    axes: &[usize],
) -> Result<(Value<'static>, Value<'static>)> {
    let mean = compute.reduce_mean(x.borrowed(), axes)?;
    let centred = compute.sub(x, mean.borrowed())?;
    let squares = compute.mul(centred.borrowed(), centred.borrowed())?;
    Ok((mean, compute.reduce_mean(squares, axes)?))
}

pub fn mean_variance_normalization<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    axes: Vec<i64>,
    epsilon: f32,
) -> Result<Value<'a>> {
    let (compute, dtype) = (Compute(executor), x.dtype());
    let axes =
        if axes.is_empty() { (0..x.rank()).collect() } else { shape::axes(&axes, x.rank())? };
    let x = compute.floats(x)?;
    let (mean, variance) = moments(compute, x.borrowed(), &axes)?;
    let deviation = operators::sqrt::<Every>(executor, variance)?;
    let divisor = compute.add(deviation, compute.constant(epsilon.into(), x.dtype())?)?;
    compute.cast(compute.div(compute.sub(x, mean)?, divisor)?, dtype)
}

/// Normalises each `members` neighbouring channels together.
fn groups<T: Scalar>(
    executor: &dyn Executor,
    x: Value<'_>,
    members: usize,
    scale: &[f64],
    bias: &[f64],
    epsilon: f32,
) -> Result<Value<'static>> {
    let plane = shape::product(&x.shape()[2..]);
    map_rows::<T>(executor, x, plane.wrapping_mul(members), 2, &|group, row| {
        let mean = moment::<T, false>(row, 0.0);
        let deviation = (moment::<T, true>(row, mean) + f64::from(epsilon)).sqrt();
        for (member, plane) in row.chunks_mut(plane).enumerate() {
            let channel = (group * members + member) % scale.len();
            shift_and_scale(plane, [mean, scale[channel] / deviation, bias[channel]]);
        }
    })
}

pub fn instance_normalization<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    scale: Value<'a>,
    bias: Value<'a>,
    epsilon: f32,
) -> Result<Value<'a>> {
    let (compute, dtype, each) = (Compute(executor), x.dtype(), [planes("input", &x)?.1]);
    let (scale, bias) =
        (compute.parameter("scale", scale, &each)?, compute.parameter("B", bias, &each)?);
    let x = compute.floats(x)?;
    compute.cast(in_precision!(x.dtype(), groups(executor, x, 1, &scale, &bias, epsilon))?, dtype)
}

pub fn group_normalization<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    scale: Value<'a>,
    bias: Value<'a>,
    epsilon: f32,
    num_groups: i64,
    stash_type: i64,
) -> Result<Value<'a>> {
    check_stash_type(stash_type)?;
    let (compute, dtype, channels) = (Compute(executor), x.dtype(), planes("X", &x)?.1);
    let members = divide(channels, "num_groups", num_groups)?;
    let for_channels = |name, value: Value<'_>| {
        // Before opset 21 there was one for each group.
        if value.shape() == [num_groups as usize] {
            let value = value.reshaped(vec![num_groups as usize, 1])?;
            return compute.doubles(compute.expand(
                name,
                value,
                &[num_groups as usize, members],
            )?);
        }
        compute.parameter(name, value, &[channels])
    };
    let (scale, bias, x) =
        (for_channels("scale", scale)?, for_channels("bias", bias)?, compute.floats(x)?);
    compute.cast(
        in_precision!(x.dtype(), groups(executor, x, members, &scale, &bias, epsilon))?,
        dtype,
    )
}

pub fn rms_normalization<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    scale: Value<'a>,
    axis: i64,
    epsilon: f32,
    stash_type: i64,
) -> Result<Value<'a>> {
    fn rows<T: Scalar>(
        executor: &dyn Executor,
        x: Value<'_>,
        len: usize,
        epsilon: f32,
    ) -> Result<Value<'static>> {
        map_rows::<T>(executor, x, len, 1, &|_, row| {
            let root = (moment::<T, true>(row, 0.0) + f64::from(epsilon)).sqrt();
            shift_and_scale(row, [0.0, 1.0 / root, 0.0]);
        })
    }
    check_stash_type(stash_type)?;
    shape::check_broadcasts_to("scale", scale.shape(), x.shape())?;
    let len = shape::product(&x.shape()[shape::axis(axis, x.rank())?..]);
    let (compute, dtype) = (Compute(executor), scale.dtype());
    let (x, scale) = (compute.floats(x)?, compute.floats(scale)?);
    let y =
        compute.cast(in_precision!(x.dtype(), rows(executor, x, len, epsilon))?, scale.dtype())?;
    compute.cast(compute.mul(y, scale)?, dtype)
}

pub fn lp_normalization<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    axis: i64,
    p: i64,
) -> Result<Value<'a>> {
    if p != 1 && p != 2 {
        return Err(rejected!("`p` must be 1 or 2, not {p}"));
    }
    let (compute, dtype, axis) = (Compute(executor), x.dtype(), shape::axis(axis, x.rank())?);
    let (len, mut swap) = (x.shape()[axis], Vec::from_iter(0..x.rank()));
    swap.swap(axis, x.rank() - 1);
    let x = compute.cast(compute.permute(compute.floats(x)?, &swap)?, DType::F64)?;
    let y = map_rows(executor, x, len, 16, &|_, row: &mut [f64]| {
        // Squares of the elements themselves could overflow or vanish.
        let largest = row.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
        if largest > 0.0 && largest.is_finite() {
            row.iter_mut().for_each(|x| *x /= largest);
        }
        let sum: f64 = row.iter().map(|x| if p == 1 { x.abs() } else { x * x }).sum();
        let norm = if p == 1 { sum } else { sum.sqrt() };
        row.iter_mut().filter(|_| norm != 0.0).for_each(|x| *x /= norm);
    })?;
    compute.permute(compute.cast(y, dtype)?, &swap)
}

pub fn lrn<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    alpha: f32,
    beta: f32,
    bias: f32,
    size: i64,
) -> Result<Value<'a>> {
    let (compute, dtype, shape) = (Compute(executor), x.dtype(), x.shape().to_vec());
    let ((_, channels, spatial), size) = (planes("X", &x)?, at_least(1, "size", size)?);
    let (x, len) = (compute.doubles(x)?, shape::product(&spatial));
    let y = by_rows(executor, &shape, len, 64, &|plane, out: &mut [f64]| {
        let channel = plane % channels;
        let (below, above) = (channel.min((size - 1) / 2), (channels - 1 - channel).min(size / 2));
        for other in x[(plane - below) * len..(plane + above + 1) * len].chunks(len) {
            out.iter_mut().zip(other).for_each(|(sum, x)| *sum += x * x);
        }
        for (out, x) in out.iter_mut().zip(&x[plane * len..]) {
            *out =
                x / libm::pow(f64::from(bias) + f64::from(alpha) / size as f64 * *out, beta.into());
        }
    })?;
    compute.cast(y, dtype)
}
