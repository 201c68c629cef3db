//! Conversions between floats and scaled integers.

use super::checks::{at_least, expect_shape};
use super::compute::{Compute, scalar, tabulate};
use crate::error::rejected;
use crate::operators::broadcast::apply;
use crate::operators::cast::dtype_of_code;
use crate::operators::dtypes::{require_float, unsupported};
use crate::operators::loops::{LIGHT, ternary};
use crate::{DType, Executor, Result, Value, shape};

/// The bits of an integer from `least` to `most`. NaN counts as the least.
#[inline(always)]
fn quantized(x: f32, scale: f32, zero: f32, least: f32, most: f32) -> u32 {
    /// A sum with this is rounded to a whole number, which then stands in the lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let (steps, least, most) = (x / scale, least - zero, most - zero);
    let steps = if least < steps { steps } else { least };
    let steps = if most < steps { most } else { steps };
    (steps + ROUNDER + zero).to_bits()
}

/// The three tensors broadcast, and the result has the dtype of `zero`.
pub(super) fn quantize(
    compute: Compute<'_>,
    x: Value<'_>,
    scale: Value<'_>,
    zero: Value<'_>,
) -> Result<Value<'static>> {
    macro_rules! to {
        ($T:ty) => {
            ternary::<LIGHT, f32, f32, f32, $T>(|x, scale, zero| {
                quantized(x, scale, zero, <$T>::MIN.into(), <$T>::MAX.into()) as $T
            })
        };
    }
    let inner = match zero.dtype() {
        DType::U8 => to!(u8),
        DType::I8 => to!(i8),
        DType::U16 => to!(u16),
        DType::I16 => to!(i16),
        other => {
            return Err(rejected!("cannot quantise to {other}: there are u8, i8, u16 and i16"));
        }
    };
    let single = |x| compute.cast(x, DType::F32);
    apply(compute.0, &mut [single(x)?, single(scale)?, single(zero)?], &inner)
}

/// Makes a scale or a zero point broadcast to `shape`: it is one for all, one for each place along
/// an axis, or one for each block along it.
fn spread<'a>(
    compute: Compute<'_>,
    name: &str,
    value: Value<'a>,
    shape: &[usize],
    axis: i64,
    block_size: i64,
) -> Result<Value<'a>> {
    let block = at_least(0, "block_size", block_size)?;
    if value.len() == 1 && value.rank() <= 1 {
        return value.reshaped(Vec::new());
    }
    let axis = shape::axis(axis, shape.len())?;
    if block == 0 {
        expect_shape(name, &value, &[shape[axis]])?;
        return value.reshaped(shape::with_size(&vec![1; shape.len()], axis, shape[axis]));
    }
    expect_shape(name, &value, &shape::with_size(shape, axis, shape[axis].div_ceil(block)))?;
    compute.take(value, axis, tabulate(shape[axis], |at| (at / block) as i64)?)
}

/// The dtype that an attribute asks for, unless it is 0.
fn chosen(name: &str, code: i64) -> Result<Option<DType>> {
    (code != 0).then(|| dtype_of_code(name, code)).transpose()
}

pub fn quantize_linear<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    scale: Value<'a>,
    zero: Option<Value<'a>>,
    axis: i64,
    block_size: i64,
    output_dtype: i64,
    precision: i64,
    _saturate: bool,
) -> Result<Value<'a>> {
    let (compute, wanted) = (Compute(executor), chosen("output_dtype", output_dtype)?);
    let zero = zero.map_or_else(|| compute.zeros(&[], wanted.unwrap_or(DType::U8)), Ok)?;
    if let Some(wanted) = wanted.filter(|&wanted| wanted != zero.dtype()) {
        return Err(rejected!(
            "`output_dtype` is {wanted}, but `y_zero_point` is of {}",
            zero.dtype()
        ));
    }
    let zero = spread(compute, "y_zero_point", zero, x.shape(), axis, block_size)?;
    let scale = spread(compute, "y_scale", scale, x.shape(), axis, block_size)?;
    let precision = match chosen("precision", precision)?.unwrap_or(scale.dtype()) {
        DType::F32 => return quantize(compute, x, scale, zero),
        precision if precision.is_float() => precision,
        _ => DType::F64,
    };
    let steps = compute.div(compute.cast(x, precision)?, compute.cast(scale, precision)?)?;
    // Rounded at once, since the way through `f32` could make a tie.
    let steps = super::resize::round_to(compute, steps, DType::I32)?;
    quantize(compute, steps, scalar(1.0f32)?, zero)
}

pub fn dequantize_linear<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    scale: Value<'a>,
    zero: Option<Value<'a>>,
    axis: i64,
    block_size: i64,
    output_dtype: i64,
) -> Result<Value<'a>> {
    let (compute, dtype) =
        (Compute(executor), chosen("output_dtype", output_dtype)?.unwrap_or(scale.dtype()));
    require_float(dtype)?;
    if x.dtype().is_float() || x.dtype() == DType::Bool {
        return Err(unsupported(x.dtype()));
    }
    let zero = zero.map_or_else(|| compute.zeros(&[], x.dtype()), Ok)?;
    zero.expect(x.dtype())?;
    let zero = spread(compute, "x_zero_point", zero, x.shape(), axis, block_size)?;
    let scale = spread(compute, "x_scale", scale, x.shape(), axis, block_size)?;
    let single = |x| compute.cast(x, DType::F32);
    let inner = ternary::<LIGHT, f32, f32, f32, f32>(|x, zero, scale| (x - zero) * scale);
    compute.cast(apply(executor, &mut [single(x)?, single(zero)?, single(scale)?], &inner)?, dtype)
}

pub fn dynamic_quantize_linear<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
) -> Result<(Value<'a>, Value<'a>, Value<'a>)> {
    let (compute, flat) = (Compute(executor), || x.borrowed().reshaped(vec![x.len()]));
    let least = compute.reduce_min(flat()?, &[0])?.data::<f32>()?[0].min(0.0);
    let most = compute.reduce_max(flat()?, &[0])?.data::<f32>()?[0].max(0.0);
    let scale = if least == most { 1.0 } else { (most - least) / 255.0 };
    let zero = (-least / scale).round_ties_even() as u8;
    Ok((quantize(compute, x, scalar(scale)?, scalar(zero)?)?, scalar(scale)?, scalar(zero)?))
}
