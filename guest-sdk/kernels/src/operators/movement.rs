//! Operators that copy elements without reading them as numbers.
// Every operator takes the set of dtypes to link, though these have no code for any.
#![allow(clippy::extra_unused_type_parameters)]

use crate::error::rejected;
use crate::parallel;
use crate::strided::{broadcast_strides, copy_bytes, rearrange};
use crate::{Executor, Result, Value, memory, shape};

pub fn transpose<'a, S>(
    executor: &dyn Executor,
    data: Value<'a>,
    perm: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let rank = data.rank();
    let axes = match perm {
        Some(perm) if perm.len() != rank => {
            return Err(rejected!("`perm` names {} axes, but there are {rank}", perm.len()));
        }
        Some(perm) => shape::axes(&perm, rank)?,
        None => (0..rank).rev().collect(),
    };
    permute(executor, data, &axes)
}

pub(super) fn permute<'a>(
    executor: &dyn Executor,
    data: Value<'a>,
    axes: &[usize],
) -> Result<Value<'a>> {
    let strides = shape::strides(data.shape());
    let strides: Vec<isize> = axes.iter().map(|&axis| strides[axis]).collect();
    let shape = axes.iter().map(|&axis| data.shape()[axis]).collect();
    rearrange(executor, data, 0, shape, &strides)
}

fn sizes(given: &[i64]) -> Result<Vec<usize>> {
    let mut sizes = memory::reserve(given.len())?;
    for &size in given {
        sizes.push(shape::size(size)?);
    }
    Ok(sizes)
}

pub fn expand<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    shape: Vec<i64>,
) -> Result<Value<'a>> {
    shape::check_rank(shape.len())?;
    let shape = shape::broadcast_or_reject(input.shape(), &sizes(&shape)?)?;
    let strides = broadcast_strides(input.shape(), shape.len());
    rearrange(executor, input, 0, shape, &strides)
}

pub fn tile<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    repeats: Vec<i64>,
) -> Result<Value<'a>> {
    if repeats.len() != input.rank() {
        let (given, rank) = (repeats.len(), input.rank());
        return Err(rejected!("`repeats` has {given} numbers, but there are {rank} axes"));
    }
    // Each axis becomes two: the repetitions, and the axis itself.
    let (mut shape, mut split, mut strides) = (Vec::new(), Vec::new(), Vec::new());
    let axes = input.shape().iter().zip(shape::strides(input.shape()));
    for ((&size, stride), count) in axes.zip(sizes(&repeats)?) {
        shape.push(shape::count(&[count, size])?);
        for (size, stride) in [(count, 0), (size, stride)].into_iter().filter(|step| step.0 != 1) {
            split.push(size);
            strides.push(stride);
        }
    }
    rearrange(executor, input, 0, split, &strides)?.reshaped(shape)
}

pub fn slice<'a, S>(
    executor: &dyn Executor,
    data: Value<'a>,
    starts: Vec<i64>,
    ends: Vec<i64>,
    axes: Option<Vec<i64>>,
    steps: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let count = starts.len();
    for (name, list) in [("ends", Some(&ends)), ("axes", axes.as_ref()), ("steps", steps.as_ref())]
    {
        if let Some(len) = list.map(Vec::len).filter(|&len| len != count) {
            return Err(rejected!("`starts` has {count} numbers, but `{name}` has {len}"));
        }
    }
    let axes = shape::axes(&axes.unwrap_or_else(|| (0..count as i64).collect()), data.rank())?;
    let (mut shape, mut strides, mut first) =
        (data.shape().to_vec(), shape::strides(data.shape()), 0usize);
    for (index, axis) in axes.into_iter().enumerate() {
        let step = steps.as_ref().map_or(1, |steps| steps[index]);
        if step == 0 {
            return Err(rejected!("the step along axis {axis} is 0"));
        }
        let (start, len) = clamp_range(starts[index], ends[index], step, shape[axis]);
        // These wrap only where they are not used: in an empty result, or for a single element.
        first = first.wrapping_add(start.wrapping_mul(strides[axis] as usize));
        (shape[axis], strides[axis]) = (len, strides[axis].wrapping_mul(step as isize));
    }
    rearrange(executor, data, first, shape, &strides)
}

/// The first index and the number of indices that a slice takes from an axis of this size.
fn clamp_range(start: i64, end: i64, step: i64, size: usize) -> (usize, usize) {
    if size == 0 {
        return (0, 0);
    }
    let size = size as i64;
    let [start, end] = [start, end].map(|index| if index < 0 { index + size } else { index });
    let (start, distance) = if step > 0 {
        let start = start.clamp(0, size);
        (start, end.clamp(0, size) - start)
    } else {
        let start = start.clamp(0, size - 1);
        (start, start - end.clamp(-1, size - 1))
    };
    (start as usize, (distance.max(0) as u64).div_ceil(step.unsigned_abs()) as usize)
}

pub fn split<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    split: Option<Vec<i64>>,
    axis: i64,
    num_outputs: Option<i64>,
) -> Result<Vec<Value<'a>>> {
    /// Far more parts than a call can return, and few enough to make at once.
    const MOST_PARTS: i64 = 1 << 16;
    let axis = shape::axis(axis, input.rank())?;
    let len = input.shape()[axis];
    let parts = match (split, num_outputs) {
        (Some(split), None) => sizes(&split)?,
        (None, Some(count @ 1..=MOST_PARTS)) => {
            let each = len.div_ceil(count as usize);
            let part = |index: usize| each.min(len.saturating_sub(index.saturating_mul(each)));
            (0..count as usize).map(part).collect()
        }
        (None, Some(count)) => {
            return Err(rejected!("`num_outputs` is {count}, not from 1 to {MOST_PARTS}"));
        }
        _ => return Err(rejected!("give either `split` or `num_outputs`")),
    };
    let total = parts.iter().fold(0u64, |total, &size| total.saturating_add(size as u64));
    if total != len as u64 {
        return Err(rejected!("`split` adds up to {total}, but axis {axis} has {len} elements"));
    }
    let (strides, mut start) = (shape::strides(input.shape()), 0usize);
    let mut results = memory::reserve(parts.len())?;
    for size in parts {
        let first = start.wrapping_mul(strides[axis] as usize);
        let shape = shape::with_size(input.shape(), axis, size);
        results.push(rearrange(executor, input.borrowed(), first, shape, &strides)?.into_owned()?);
        start += size;
    }
    Ok(results)
}

#[allow(unsafe_code)]
pub fn concat<'a, S>(
    executor: &dyn Executor,
    inputs: Vec<Value<'a>>,
    axis: i64,
) -> Result<Value<'a>> {
    let first = inputs.first().ok_or_else(|| rejected!("there must be at least one input"))?;
    let (dtype, axis) = (first.dtype(), shape::axis(axis, first.rank())?);
    let mut total = 0usize;
    for input in &inputs {
        input.expect(dtype)?;
        let (a, b) = (first.shape(), input.shape());
        if a.len() != b.len() || a[..axis] != b[..axis] || a[axis + 1..] != b[axis + 1..] {
            return Err(rejected!("cannot join the shapes {a:?} and {b:?} along axis {axis}"));
        }
        total =
            total.checked_add(b[axis]).ok_or_else(|| rejected!("axis {axis} would be too long"))?;
    }
    // SAFETY: each input fills its own part of each of the result's rows. Tasks take disjoint
    // ranges of the input's bytes, and allocate nothing.
    unsafe {
        let result = Value::uninit(dtype, shape::with_size(first.shape(), axis, total))?;
        let mut start = 0;
        for input in inputs.iter().filter(|input| input.len() > 0) {
            let width = shape::product(&input.shape()[axis..]) * dtype.size();
            let stride = width / input.shape()[axis] * total;
            parallel::for_ranges(executor, input.len(), 1, &|range, _| {
                let (mut at, end) = (range.start * dtype.size(), range.end * dtype.size());
                let (mut row, mut col) = (at / width, at % width);
                while at < end {
                    let len = (width - col).min(end - at);
                    copy_bytes(
                        input.pointer().add(at),
                        result.pointer().add(row * stride + start + col),
                        len,
                    );
                    (at, row, col) = (at + len, row + 1, 0);
                }
            });
            start += width;
        }
        Ok(result)
    }
}
