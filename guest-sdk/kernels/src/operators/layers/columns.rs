//! Operators that lay the windows of a convolution side by side, as the columns of a matrix.

use super::checks::{divide, expect_shape, misshapen, planes, sizes};
use super::compute::{Compute, filled};
use super::grid::{Neighbours, weighted_sum};
use super::pool_rows::for_taps;
use crate::convolution::Geometry;
use crate::operators::scalar::Arithmetic;
use crate::tasks::{by_rows, update_rows};
use crate::window::{self, Axis, Window};
use crate::{DType, Executor, Result, Value, shape};

/// The shapes of a convolution that is one matrix product for each sample and group.
pub(super) struct Convolution {
    pub axes: Vec<Axis>,
    pub shape: Vec<usize>,
    pub groups: usize,
    pub taps: usize,
    /// The filters of a group, the weights of a filter, and the windows.
    pub sizes: [usize; 3],
}

impl Convolution {
    pub fn new(x: &Value<'_>, w: &Value<'_>, window: &Window<'_>, group: i64) -> Result<Self> {
        let geometry = Geometry::new(x.shape(), w.shape(), window, group)?;
        let (shape, taps) = (geometry.output_shape(), shape::count(&w.shape()[2..])?);
        let Geometry { filters, groups, axes, .. } = geometry;
        let sizes = [filters / groups, shape::count(&w.shape()[1..])?, shape::count(&shape[2..])?];
        Ok(Self { axes, shape, groups, taps, sizes })
    }
}

pub fn deform_conv<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    w: Value<'a>,
    offset: Value<'a>,
    bias: Option<Value<'a>>,
    mask: Option<Value<'a>>,
    dilations: Option<Vec<i64>>,
    group: i64,
    kernel_shape: Option<Vec<i64>>,
    offset_group: i64,
    pads: Option<Vec<i64>>,
    strides: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let window = Window { dilations, kernel_shape, pads, strides, ..Window::default() };
    let Convolution { axes, shape, groups, taps, sizes: [m, k, n] } =
        Convolution::new(&x, &w, &window, group)?;
    let (compute, dtype, rank) = (Compute(executor), x.dtype(), axes.len());
    let (batch, channels, spatial) = planes("X", &x)?;
    let sharers = divide(channels, "offset_group", offset_group)?;
    let for_each_tap =
        |each| Ok(shape::with_size(&shape, 1, shape::count(&[offset_group as usize, taps, each])?));
    let offset = compute.parameter("offset", offset, &for_each_tap(rank)?)?;
    let mask = compute.parameter_or(1.0, "mask", mask, &for_each_tap(1)?)?;
    let bias = compute.parameter_or(0.0, "B", bias, &[shape[1]])?;
    w.expect(dtype)?;
    let (x, w, plane) = (compute.doubles(x)?, compute.floats(w)?, shape::product(&spatial));
    let columns = by_rows(executor, &[batch, groups, k, n], n, 64, &|row, out: &mut [f64]| {
        let (channel, tap) = (row / taps, row % taps);
        let moved_tap = (channel / channels * offset_group as usize + channel % channels / sharers)
            * taps
            + tap;
        for (window, out) in out.iter_mut().enumerate() {
            let neighbours = |index: usize| {
                let (axis, inner) = (&axes[index], &axes[index + 1..]);
                let output =
                    inner.iter().fold(window, |rest, axis| rest / axis.output) % axis.output;
                let tap = inner.iter().fold(tap, |rest, axis| rest / axis.kernel) % axis.kernel;
                let place =
                    (output * axis.stride + tap * axis.dilation) as f64 - axis.before as f64;
                Neighbours::linear(
                    place + offset[(moved_tap * rank + index) * n + window],
                    axis.input,
                )
            };
            *out = weighted_sum(&x[channel * plane..][..plane], &spatial, 0, &neighbours)
                * mask[moved_tap * n + window];
        }
    })?;
    let (columns, bias) =
        (compute.cast(columns, w.dtype())?, compute.tensor(&[groups, m, 1], bias, w.dtype())?);
    let y = compute.add(compute.matmul(w.reshaped(vec![groups, m, k])?, columns)?, bias)?;
    compute.cast(y, dtype)?.reshaped(shape)
}

fn add_columns<T: Arithmetic>(
    executor: &dyn Executor,
    columns: &Value<'_>,
    axes: &[Axis],
    shape: Vec<usize>,
) -> Result<Value<'static>> {
    let (windows, plane) = (columns.shape()[2], shape::product(&shape[2..]));
    let (columns, mut image) = (columns.data::<T>()?, filled(&shape, T::ZERO)?);
    let each = columns.len() / shape::product(&shape[..2]).max(1);
    update_rows(executor, &mut image, [plane, 0], 32, &|index, plane, _| {
        for window in 0..windows {
            for_taps(axes, window, &mut |tap, place| {
                plane[place] = plane[place].plus(columns[index * each + tap * windows + window]);
            });
        }
    })?;
    Value::from_vec(shape, image)
}

pub fn col2im<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    image_shape: Vec<i64>,
    block_shape: Vec<i64>,
    dilations: Option<Vec<i64>>,
    pads: Option<Vec<i64>>,
    strides: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let (compute, dtype) = (Compute(executor), input.dtype());
    let [batch, rows, _] = sizes("input", &input, "[batch, channels * block, windows]")?;
    shape::check_rank(image_shape.len() + 2)?;
    let image = image_shape.into_iter().map(shape::size).collect::<Result<Vec<_>>>()?;
    let window =
        Window { dilations, kernel_shape: Some(block_shape), pads, strides, ..Window::default() };
    let axes = window.axes(&image, None)?;
    let taps = shape::count(&Vec::from_iter(axes.iter().map(|axis| axis.kernel)))?;
    if rows % taps != 0 {
        return Err(misshapen("input", &input, &format!("[batch, channels * {taps}, windows]")));
    }
    expect_shape(
        "input",
        &input,
        &[batch, rows, shape::count(&window::output_shape(1, 1, &axes))?],
    )?;
    let shape = [&[batch, rows / taps], &image[..]].concat();
    let image = if dtype.is_float() {
        add_columns::<f64>(executor, &compute.cast(input, DType::F64)?, &axes, shape)
    } else {
        add_columns::<i64>(executor, &compute.cast(input, DType::I64)?, &axes, shape)
    };
    compute.cast(image?, dtype)
}
