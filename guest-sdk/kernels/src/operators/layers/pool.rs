//! Pooling over sliding windows and over whole planes.

use super::checks::{at_least, expect_shape, index_below, planes};
use super::compute::{Compute, filled, in_precision};
use super::pool_rows::{Pooling, for_taps, pool};
use super::tasks::by_rows;
use crate::error::rejected;
use crate::operators::arguments::integers;
use crate::window::{self, Axis, Window};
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
    let mut results = vec![compute.cast(y, dtype)?];
    if outputs > 1 {
        results.push(places_of_maxima(compute, x, &axes, column_major)?);
    }
    Ok(results)
}

/// The first place in all of `x` at which each window has its maximum, or -1 if it has none.
fn places_of_maxima(
    compute: Compute<'_>,
    x: Value<'_>,
    axes: &[Axis],
    column_major: bool,
) -> Result<Value<'static>> {
    let shape = window::output_shape(x.shape()[0], x.shape()[1], axes);
    let (x, len) = (compute.doubles(x)?, shape[shape.len() - 1]);
    let transposed = |mut place: usize| {
        let (mut inside, mut plane) = (0, 1);
        for axis in axes.iter().rev() {
            (inside, place) = (inside * axis.input + place % axis.input, place / axis.input);
            plane *= axis.input;
        }
        place * plane + inside
    };
    by_rows(compute.0, &shape, len, 64, &|row, out: &mut [i64]| {
        for (at, out) in out.iter_mut().enumerate() {
            let mut best = None;
            for_taps(axes, row * len + at, &mut |_, place| {
                if best.is_none_or(|best: usize| x[best] < x[place] || x[best].is_nan()) {
                    best = Some(place);
                }
            });
            *out =
                best.map_or(-1, |best| if column_major { transposed(best) } else { best } as i64);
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
