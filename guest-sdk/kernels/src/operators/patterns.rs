//! Operators whose result follows a pattern: a progression, a diagonal, a triangle, a one in zeros.

use super::cast::{convert, dtype_of_code};
use super::dtypes::{Linked, Wide, require_float, unsupported};
use super::logic::select;
use super::places::{clear, take};
use super::ranking::arg_max;
use crate::error::rejected;
use crate::{DType, Element, Executor, Result, Value, memory, shape};

fn one_number<S: Linked, T: Element>(
    executor: &dyn Executor,
    name: &str,
    value: Value<'_>,
) -> Result<T> {
    match *convert::<Wide<S>>(executor, value, T::DTYPE)?.data()? {
        [number] => Ok(number),
        ref numbers => Err(rejected!("`{name}` must be one number, not {}", numbers.len())),
    }
}

/// Floats are computed in `f64`, which is as exact as either `stash_type` asks.
pub fn range<'a, S: Linked>(
    executor: &dyn Executor,
    start: Value<'a>,
    limit: Value<'a>,
    delta: Value<'a>,
    _stash_type: i64,
) -> Result<Value<'a>> {
    let dtype = start.dtype();
    limit.expect(dtype)?;
    delta.expect(dtype)?;
    let endless = || rejected!("the range has no end: check `start`, `limit` and `delta`");
    let steps = if dtype.is_float() {
        let read = |name, value| one_number::<S, f64>(executor, name, value);
        let (start, delta) = (read("start", start)?, read("delta", delta)?);
        let count = ((read("limit", limit)? - start) / delta).ceil();
        if delta == 0.0 || count.is_nan() || count >= usize::MAX as f64 {
            return Err(endless());
        }
        let step = |step| if step == 0 { start } else { start + step as f64 * delta };
        progression(count as usize, step)?
    } else if matches!(dtype, DType::I8 | DType::I16 | DType::I32 | DType::I64) {
        let read = |name, value| one_number::<S, i64>(executor, name, value);
        let (start, limit) = (read("start", start)?, read("limit", limit)?);
        let delta = read("delta", delta)?;
        if delta == 0 {
            return Err(endless());
        }
        let distance = if (limit > start) == (delta > 0) { limit.abs_diff(start) } else { 0 };
        let count = distance.div_ceil(delta.unsigned_abs()).try_into().map_err(|_| endless())?;
        progression(count, |step| start.wrapping_add(delta.wrapping_mul(step as i64)))?
    } else {
        return Err(unsupported(dtype));
    };
    convert::<Wide<S>>(executor, steps, dtype)
}

fn progression<T: Element>(count: usize, step: impl Fn(usize) -> T) -> Result<Value<'static>> {
    Value::from_vec(vec![count], memory::tabulate(count, step)?)
}

pub fn eye_like<'a, S: Linked>(
    executor: &dyn Executor,
    input: Value<'a>,
    dtype: Option<i64>,
    k: i64,
) -> Result<Value<'a>> {
    let dtype = dtype.map_or(Ok(input.dtype()), |code| dtype_of_code("dtype", code))?;
    let &[_, cols] = input.shape() else {
        return Err(rejected!("the input must be a matrix, but has the shape {:?}", input.shape()));
    };
    let eye = progression(input.len(), |at| (at % cols) as i64 - (at / cols) as i64 == k)?;
    convert::<(S, bool)>(executor, eye.reshaped(input.shape().to_vec())?, dtype)
}

#[allow(clippy::extra_unused_type_parameters)]
pub fn trilu<'a, S>(
    _: &dyn Executor,
    input: Value<'a>,
    k: Option<i64>,
    upper: bool,
) -> Result<Value<'a>> {
    let &[.., rows, cols] = input.shape() else {
        return Err(rejected!("the input must have 2 axes or more, not {}", input.rank()));
    };
    let mut zeros = (0..input.len() / cols.max(1)).map(|row| {
        let edge = k.unwrap_or(0).saturating_add((row % rows) as i64 + i64::from(!upper));
        let (start, edge) = (row * cols, edge.clamp(0, cols as i64) as usize);
        if upper { start..start + edge } else { start + edge..start + cols }
    });
    clear(input, &mut zeros)
}

/// A mask that is true, along `axis`, only at the index that `indices` has for that line.
fn hot(indices: &[i64], sizes: Vec<usize>, axis: usize) -> Result<Value<'static>> {
    let (depth, inner) = (sizes[axis], shape::product(&sizes[axis + 1..]));
    let mut mask = memory::filled(&sizes, false)?;
    for (line, &index) in indices.iter().enumerate() {
        if let Some(place) = shape::position(index, depth) {
            mask[(line / inner * depth + place) * inner + line % inner] = true;
        }
    }
    Value::from_vec(sizes, mask)
}

pub fn one_hot<'a, S: Linked>(
    executor: &dyn Executor,
    indices: Value<'a>,
    depth: Value<'a>,
    values: Value<'a>,
    axis: i64,
) -> Result<Value<'a>> {
    let axis = shape::axis(axis, indices.rank() + 1)?;
    if values.len() != 2 {
        return Err(rejected!("`values` must be two numbers, off and on, not {}", values.len()));
    }
    let mut sizes = indices.shape().to_vec();
    sizes.insert(axis, shape::size(one_number::<S, i64>(executor, "depth", depth)?)?);
    // By way of `f64`, an index too large for `i64` stays too large and does not turn negative.
    let via = if indices.dtype() == DType::U64 { DType::F64 } else { DType::I64 };
    let indices = convert::<Wide<S>>(executor, indices, via)?;
    let mask = hot(convert::<Wide<S>>(executor, indices, DType::I64)?.data()?, sizes, axis)?;
    let value = |place| take(executor, &values, [2, 1], &[place], Vec::new());
    select::<S>(executor, mask, value(1)?, value(0)?)
}

pub fn hardmax<'a, S: Linked>(
    executor: &dyn Executor,
    input: Value<'a>,
    axis: i64,
) -> Result<Value<'a>> {
    let (dtype, sizes) = (input.dtype(), input.shape().to_vec());
    require_float(dtype)?;
    let place = shape::axis(axis, sizes.len())?;
    if input.len() == 0 {
        return Ok(input);
    }
    let mask = hot(arg_max::<S>(executor, input, axis, true, false)?.data()?, sizes, place)?;
    convert::<(S, bool)>(executor, mask, dtype)
}
