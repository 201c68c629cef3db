//! Products and convolutions of quantised tensors.

use super::checks::{expect_shape, misshapen};
use super::columns::Convolution;
use super::compute::{Compute, filled, scalar};
use super::integer_product::{Bytes, multiply};
use super::quantize::quantize;
use crate::operators::dtypes::{require_float, unsupported};
use crate::product::Shapes;
use crate::tasks::by_rows;
use crate::window::{Axis, Window};
use crate::{DType, Executor, Result, Value, shape};

/// The bits to invert in a byte of this dtype, so that it sorts as a `u8`.
fn flip(dtype: DType) -> Result<u8> {
    match dtype {
        DType::U8 => Ok(0),
        DType::I8 => Ok(0x80),
        other => Err(unsupported(other)),
    }
}

/// The zero points of `x`, broadcast to a shape.
fn zero_points<'a>(
    compute: Compute<'_>,
    name: &str,
    x: &Value<'_>,
    zero: Option<Value<'a>>,
    shape: &[usize],
) -> Result<Value<'a>> {
    let zero = zero.map_or_else(|| compute.zeros(&[], x.dtype()), Ok)?;
    zero.expect(x.dtype())?;
    compute.expand(name, zero, shape)
}

/// A list, with one number for each row of a matrix, as a column.
fn column(value: Value<'_>) -> Result<Value<'_>> {
    match *value.shape() {
        [len] => value.reshaped(vec![len, 1]),
        _ => Ok(value),
    }
}

/// The product in which vectors count as matrices, and the shape that it has without their axes.
fn product(
    compute: Compute<'_>,
    a: Value<'_>,
    b: Value<'_>,
    a_zero: Option<Value<'_>>,
    b_zero: Option<Value<'_>>,
) -> Result<(Value<'static>, Vec<usize>)> {
    let shapes = Shapes::new(a.shape(), b.shape())?;
    let (given, batch) = (shapes.result(), shapes.batch);
    let (m, k, n) = (shapes.rows.unwrap_or(1), shapes.depth, shapes.cols.unwrap_or(1));
    let (flips, shape) = ([flip(a.dtype())?, flip(b.dtype())?], [&batch.out[..], &[m, n]].concat());
    let mut out = filled(&shape, 0)?;
    if out.is_empty() {
        return Ok((Value::from_vec(shape, out)?, given));
    }
    let (a_zero, each_row) = (a_zero.map(column).transpose()?, [batch.a, &[m, 1]].concat());
    let a_zero = zero_points(compute, "a_zero_point", &a, a_zero, &each_row)?;
    let b_zero = zero_points(compute, "b_zero_point", &b, b_zero, &[batch.b, &[1, n]].concat())?;
    // With one right operand, the left ones are the rows of one tall matrix.
    let m = if shape::product(batch.b) == 1 { a_zero.len() } else { m };
    let operands = |index| {
        let (left, right) = batch.operands(index);
        [
            Bytes {
                data: &a.bytes()[left * m * k..],
                flip: flips[0],
                zeros: &a_zero.bytes()[left * m..],
            },
            Bytes {
                data: &b.bytes()[right * k * n..],
                flip: flips[1],
                zeros: &b_zero.bytes()[right * n..],
            },
        ]
    };
    multiply(compute.0, [m, k, n], &operands, &mut out)?;
    Ok((Value::from_vec(shape, out)?, given))
}

pub fn matmul_integer<'a, S>(
    executor: &dyn Executor,
    a: Value<'a>,
    b: Value<'a>,
    a_zero: Option<Value<'a>>,
    b_zero: Option<Value<'a>>,
) -> Result<Value<'a>> {
    let (sums, shape) = product(Compute(executor), a, b, a_zero, b_zero)?;
    sums.reshaped(shape)
}

/// Quantises sums of products, given the named scales of both factors and of the result.
fn requantize(
    compute: Compute<'_>,
    sums: Value<'_>,
    scales: [(&str, Value<'_>); 3],
    zero: Value<'_>,
) -> Result<Value<'static>> {
    for (name, scale) in &scales {
        require_float(scale.dtype())?;
        shape::check_broadcasts_to(name, scale.shape(), sums.shape())?;
    }
    shape::check_broadcasts_to("y_zero_point", zero.shape(), sums.shape())?;
    let [(_, left), (_, right), (_, result)] = scales;
    let factor = compute.cast(compute.div(compute.mul(left, right)?, result)?, DType::F32)?;
    quantize(compute, compute.mul(compute.cast(sums, DType::F32)?, factor)?, scalar(1.0f32)?, zero)
}

pub fn qlinear_matmul<'a, S>(
    executor: &dyn Executor,
    a: Value<'a>,
    a_scale: Value<'a>,
    a_zero: Value<'a>,
    b: Value<'a>,
    b_scale: Value<'a>,
    b_zero: Value<'a>,
    y_scale: Value<'a>,
    y_zero: Value<'a>,
) -> Result<Value<'a>> {
    let compute = Compute(executor);
    let (sums, shape) = product(compute, a, b, Some(a_zero), Some(b_zero))?;
    let scales =
        [("a_scale", column(a_scale)?), ("b_scale", b_scale), ("y_scale", column(y_scale)?)];
    requantize(compute, sums, scales, column(y_zero)?)?.reshaped(shape)
}

/// Copies what one tap reads in each window, and leaves the padding as it is.
fn read_tap(axes: &[Axis], tap: usize, plane: &[u8], out: &mut [u8]) {
    let (axis, rest) = axes.split_first().expect("a window has an axis");
    let inner_taps: usize = rest.iter().map(|axis| axis.kernel).product();
    let windows = axis.outputs(tap / inner_taps);
    let Some(start) = axis.source(windows.start, tap / inner_taps) else { return };
    if rest.is_empty() && axis.stride == 1 {
        return out[windows.clone()].copy_from_slice(&plane[start..][..windows.len()]);
    }
    let (from, to) = (plane.len() / axis.input, out.len() / axis.output);
    for (window, place) in windows.zip((start..).step_by(axis.stride)) {
        if rest.is_empty() {
            out[window] = plane[place];
        } else {
            read_tap(
                rest,
                tap % inner_taps,
                &plane[place * from..][..from],
                &mut out[window * to..][..to],
            );
        }
    }
}

pub fn conv_integer<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    w: Value<'a>,
    x_zero: Option<Value<'a>>,
    w_zero: Option<Value<'a>>,
    auto_pad: &str,
    dilations: Option<Vec<i64>>,
    group: i64,
    kernel_shape: Option<Vec<i64>>,
    pads: Option<Vec<i64>>,
    strides: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let window = Window { auto_pad, ceil_mode: false, dilations, kernel_shape, pads, strides };
    let Convolution { axes, shape, groups, taps, sizes: [m, k, n] } =
        Convolution::new(&x, &w, &window, group)?;
    let (compute, flips) = (Compute(executor), [flip(w.dtype())?, flip(x.dtype())?]);
    let x_zero = zero_points(compute, "x_zero_point", &x, x_zero, &[1])?.bytes()[0];
    let w_zero = zero_points(compute, "w_zero_point", &w, w_zero, &[shape[1]])?;
    let mut out = filled(&shape, 0)?;
    if out.is_empty() || x.len() == 0 {
        return Value::from_vec(shape, out);
    }
    let (x_zeros, plane) = (filled(&[n], x_zero)?, shape::product(&x.shape()[2..]));
    for (sample, out) in x.bytes().chunks(x.len() / shape[0]).zip(out.chunks_mut(shape[1] * n)) {
        let columns = by_rows(executor, &[groups, k, n], n, 1, &|row, out: &mut [u8]| {
            out.fill(x_zero);
            read_tap(&axes, row % taps, &sample[row / taps * plane..][..plane], out);
        })?;
        let operands = |group| {
            [
                Bytes {
                    data: &w.bytes()[group * m * k..],
                    flip: flips[0],
                    zeros: &w_zero.bytes()[group * m..],
                },
                Bytes { data: &columns.bytes()[group * k * n..], flip: flips[1], zeros: &x_zeros },
            ]
        };
        multiply(executor, [m, k, n], &operands, out)?;
    }
    Value::from_vec(shape, out)
}

pub fn qlinear_conv<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    x_scale: Value<'a>,
    x_zero: Value<'a>,
    w: Value<'a>,
    w_scale: Value<'a>,
    w_zero: Value<'a>,
    y_scale: Value<'a>,
    y_zero: Value<'a>,
    bias: Option<Value<'a>>,
    auto_pad: &str,
    dilations: Option<Vec<i64>>,
    group: i64,
    kernel_shape: Option<Vec<i64>>,
    pads: Option<Vec<i64>>,
    strides: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let compute = Compute(executor);
    for (name, value) in [("x_scale", &x_scale), ("y_scale", &y_scale), ("y_zero_point", &y_zero)] {
        if value.len() != 1 {
            return Err(misshapen(name, value, "[]"));
        }
    }
    let mut sums = conv_integer::<()>(
        executor,
        x,
        w,
        Some(x_zero),
        Some(w_zero),
        auto_pad,
        dilations,
        group,
        kernel_shape,
        pads,
        strides,
    )?;
    let channels = [sums.shape()[1]];
    let along_channels = shape::with_size(&vec![1; sums.rank()], 1, channels[0]);
    if let Some(bias) = bias {
        expect_shape("B", &bias, &channels)?;
        sums = compute.add(sums, bias.reshaped(along_channels.clone())?)?;
    }
    let w_scale = compute.expand("w_scale", w_scale, &channels)?.reshaped(along_channels)?;
    requantize(
        compute,
        sums,
        [("x_scale", x_scale), ("w_scale", w_scale), ("y_scale", y_scale)],
        y_zero,
    )
}
