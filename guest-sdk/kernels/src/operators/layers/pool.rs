//! Pooling over sliding windows and over whole planes.

use super::checks::{at_least, expect_shape, index_below, planes};
use super::compute::{Compute, Scalar, filled, in_precision};
use super::pool_rows::{Pooling, for_taps, pool, slides};
use crate::error::rejected;
use crate::operators::arguments::integers;
use crate::tasks::by_rows;
use crate::window::{Axis, Window};
use crate::{DType, Executor, Result, Value, shape};

pub fn max_pool<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    auto_pad: &str,
    ceil_mode: bool,
    dilations: Option<Vec<i64>>,
    kernel_shape: Vec<i64>,
    pads: Option<Vec<i64>>,
    column_major: bool,
    strides: Option<Vec<i64>>,
    outputs: usize,
) -> Result<Vec<Value<'a>>> {
    let (compute, dtype, kernel_shape) = (Compute(executor), x.dtype(), Some(kernel_shape));
    let window = Window { auto_pad, ceil_mode, dilations, kernel_shape, pads, strides };
    let axes = window.axes(&planes("X", &x)?.2, None)?;
    let x = match dtype {
        DType::I8 | DType::U8 => compute.cast(x, DType::F32)?,
        _ => compute.floats(x)?,
    };
    let y = in_precision!(x.dtype(), pool(executor, &x, &axes, Pooling::Max))?;
    let places = (outputs > 1)
        .then(|| in_precision!(x.dtype(), places_of_maxima(executor, &x, &y, &axes, column_major)));
    let places = places.transpose()?;
    Ok([compute.cast(y, dtype)?].into_iter().chain(places).collect())
}

/// The first place in all of `x` at which each window has its maximum, or -1 if it has none.
fn places_of_maxima<T: Scalar>(
    executor: &dyn Executor,
    x: &Value<'_>,
    y: &Value<'_>,
    axes: &[Axis],
    column_major: bool,
) -> Result<Value<'static>> {
    let (last, leading) = axes.split_last().expect("a window has an axis");
    let (shape, x, y) = (y.shape(), x.data::<T>()?, y.data::<T>()?);
    let slides = if y.is_empty() { Vec::new() } else { slides(last)? };
    let transposed = |mut place: usize| {
        let (mut inside, mut plane) = (0, 1);
        for axis in axes.iter().rev() {
            (inside, place) = (inside * axis.input + place % axis.input, place / axis.input);
            plane *= axis.input;
        }
        place * plane + inside
    };
    by_rows(executor, shape, last.output, 16, &|index, out: &mut [i64]| {
        // As an unsigned number this is the greatest, so the least place wins without a branch.
        out.fill(-1);
        for_taps(leading, index, &mut |_, row| {
            for (start, windows) in &slides {
                let (mut place, maxima) =
                    (row * last.input + start, &y[index * last.output..][windows.clone()]);
                for (out, &maximum) in out[windows.clone()].iter_mut().zip(maxima) {
                    let found = place as u64 | u64::from(x[place] != maximum).wrapping_neg();
                    (*out, place) = (found.min(*out as u64) as i64, place + last.stride);
                }
            }
        });
        for place in out.iter_mut().filter(|place| column_major && **place >= 0) {
            *place = transposed(*place as usize) as i64;
        }
    })
}

pub fn average_pool<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    auto_pad: &str,
    ceil_mode: bool,
    count_padding: bool,
    dilations: Option<Vec<i64>>,
    kernel_shape: Vec<i64>,
    pads: Option<Vec<i64>>,
    strides: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let (compute, dtype, kernel_shape) = (Compute(executor), x.dtype(), Some(kernel_shape));
    let window = Window { auto_pad, ceil_mode, dilations, kernel_shape, pads, strides };
    let (axes, x) = (window.axes(&planes("X", &x)?.2, None)?, compute.floats(x)?);
    let y = in_precision!(x.dtype(), pool(executor, &x, &axes, Pooling::Mean { count_padding }))?;
    compute.cast(y, dtype)
}

/// The `p`-norms of the groups of elements that `sum` adds up.
fn norms(
    compute: Compute<'_>,
    x: Value<'_>,
    p: i64,
    sum: &dyn Fn(Value<'_>) -> Result<Value<'static>>,
) -> Result<Value<'static>> {
    let raise = |x: Value<'_>, power: f64, dtype| {
        let (shape, mut data) = (x.shape().to_vec(), compute.doubles(x)?);
        data.iter_mut().for_each(|value| *value = libm::pow(value.abs(), power));
        compute.tensor(&shape, data, dtype)
    };
    let (p, dtype) = (at_least(1, "p", p)? as f64, x.dtype());
    raise(sum(raise(x, p, DType::F64)?)?, 1.0 / p, dtype)
}

pub fn lp_pool<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    auto_pad: &str,
    ceil_mode: bool,
    dilations: Option<Vec<i64>>,
    kernel_shape: Vec<i64>,
    p: i64,
    pads: Option<Vec<i64>>,
    strides: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let kernel_shape = Some(kernel_shape);
    let window = Window { auto_pad, ceil_mode, dilations, kernel_shape, pads, strides };
    let axes = window.axes(&planes("X", &x)?.2, None)?;
    norms(Compute(executor), x, p, &|x| pool::<f64>(executor, &x, &axes, Pooling::Sum))
}

fn spatial_axes(x: &Value<'_>) -> Result<Vec<usize>> {
    planes("X", x).map(|_| (2..x.rank()).collect())
}

pub fn global_average_pool<'a, S>(executor: &dyn Executor, x: Value<'a>) -> Result<Value<'a>> {
    let (compute, dtype, axes) = (Compute(executor), x.dtype(), spatial_axes(&x)?);
    compute.cast(compute.reduce_mean(compute.floats(x)?, &axes)?, dtype)
}

pub fn global_max_pool<'a, S>(executor: &dyn Executor, x: Value<'a>) -> Result<Value<'a>> {
    let axes = spatial_axes(&x)?;
    Compute(executor).reduce_max(x, &axes)
}

pub fn global_lp_pool<'a, S>(executor: &dyn Executor, x: Value<'a>, p: i64) -> Result<Value<'a>> {
    let (compute, axes) = (Compute(executor), spatial_axes(&x)?);
    norms(compute, x, p, &|x| compute.reduce_sum(x, &axes))
}

pub fn max_unpool<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    places: Value<'a>,
    output_shape: Option<Vec<i64>>,
    kernel_shape: Vec<i64>,
    pads: Option<Vec<i64>>,
    strides: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let (compute, dtype, (batch, channels, spatial)) =
        (Compute(executor), x.dtype(), planes("X", &x)?);
    expect_shape("I", &places, x.shape())?;
    let window = Window { kernel_shape: Some(kernel_shape), pads, strides, ..Window::default() };
    let mut sizes = vec![batch as i64, channels as i64];
    sizes.extend(window.unplaced(&spatial, None)?.iter().map(|axis| {
        (axis.input as i64 - 1) * axis.stride as i64 + axis.kernel as i64
            - (axis.before + axis.after) as i64
    }));
    let sizes = output_shape.unwrap_or(sizes);
    if sizes.len() != x.rank() {
        return Err(rejected!("`output_shape` must have {} sizes, but is {sizes:?}", x.rank()));
    }
    let shape = sizes.into_iter().map(shape::size).collect::<Result<Vec<_>>>()?;
    let mut y = filled(&shape, 0.0)?;
    for (place, value) in integers("I", &places)?.into_iter().zip(compute.doubles(x)?) {
        let place = index_below(y.len(), "I", place)?;
        y[place] = value;
    }
    compute.tensor(&shape, y, dtype)
}
