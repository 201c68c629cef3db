//! Operators that take the elements that indices or conditions name.
// Every operator takes the set of dtypes to link, though these have no code for any.
#![allow(clippy::extra_unused_type_parameters)]

use super::arguments::{integers, list_of_integers};
use super::places::{place, places_along, take};
use crate::error::rejected;
use crate::strided::Order;
use crate::{Executor, Result, Value, memory, shape};

pub fn gather<'a, S>(
    executor: &dyn Executor,
    data: Value<'a>,
    indices: Value<'a>,
    axis: i64,
) -> Result<Value<'a>> {
    let axis = shape::axis(axis, data.rank())?;
    let places = places_along(&indices, axis, data.shape()[axis])?;
    take_along(executor, &data, axis, &places, indices.shape())
}

/// The entries of an axis at `places`, in axes of the sizes `sizes` that replace it.
pub(super) fn take_along(
    executor: &dyn Executor,
    data: &Value<'_>,
    axis: usize,
    places: &[usize],
    sizes: &[usize],
) -> Result<Value<'static>> {
    let (outer, inner) = (&data.shape()[..axis], &data.shape()[axis + 1..]);
    let row = [data.shape()[axis], shape::product(inner)];
    take(executor, data, row, places, [outer, sizes, inner].concat())
}

pub fn gather_elements<'a, S>(
    executor: &dyn Executor,
    data: Value<'a>,
    indices: Value<'a>,
    axis: i64,
) -> Result<Value<'a>> {
    let places = element_places(data.shape(), &indices, axis)?;
    take(executor, &data, [data.len(), 1], &places, indices.shape().to_vec())
}

/// For each of `indices`, the element that has its coordinates, but that index along `axis`.
pub(super) fn element_places(data: &[usize], indices: &Value<'_>, axis: i64) -> Result<Vec<usize>> {
    let (axis, sizes) = (shape::axis(axis, data.len())?, indices.shape());
    if sizes.len() != data.len() || (0..data.len()).any(|at| at != axis && sizes[at] > data[at]) {
        return Err(rejected!(
            "`indices` has the shape {sizes:?}, which must fit in {data:?} but for axis {axis}"
        ));
    }
    let mut places = places_along(indices, axis, data[axis])?;
    let mut strides = shape::strides(data);
    let stride = std::mem::take(&mut strides[axis]) as usize;
    if !places.is_empty() {
        let others = Order::new(0, sizes, &strides);
        let row = others.row();
        for (index, places) in places.chunks_exact_mut(row.size).enumerate() {
            let start = others.locate(index * row.size);
            for (col, place) in places.iter_mut().enumerate() {
                *place = *place * stride + start + col * row.stride as usize;
            }
        }
    }
    Ok(places)
}

pub fn gather_nd<'a, S>(
    executor: &dyn Executor,
    data: Value<'a>,
    indices: Value<'a>,
    batch_dims: i64,
) -> Result<Value<'a>> {
    let Tuples { places, block, shape } = Tuples::new(data.shape(), &indices, batch_dims)?;
    take(executor, &data, [data.len() / block.max(1), block], &places, shape)
}

/// The blocks that the last axis of a tensor of indices names.
pub(super) struct Tuples {
    pub places: Vec<usize>,
    pub block: usize,
    /// The shape of all those blocks together.
    pub shape: Vec<usize>,
}

impl Tuples {
    pub fn new(data: &[usize], indices: &Value<'_>, batch_dims: i64) -> Result<Self> {
        let Some((&width, outer)) = indices.shape().split_last() else {
            return Err(rejected!("`indices` must have at least one axis"));
        };
        let shared =
            |&count: &usize| outer.get(..count).is_some_and(|sizes| data.starts_with(sizes));
        let Some(batch) = usize::try_from(batch_dims).ok().filter(shared) else {
            return Err(rejected!(
                "`batch_dims` is {batch_dims}, but the shapes {data:?} and {:?} do not start with \
                 so many equal sizes",
                indices.shape()
            ));
        };
        let Some((indexed, inner)) = data[batch..].split_at_checked(width) else {
            let left = data.len() - batch;
            return Err(rejected!("`indices` has tuples of {width}, but there are {left} axes"));
        };
        let (shape, numbers) = ([outer, inner].concat(), integers("indices", indices)?);
        let count = if width == 0 && shape.contains(&0) { 0 } else { shape::count(outer)? };
        let (mut places, per_batch) = (memory::reserve(count)?, shape::product(&outer[batch..]));
        for tuple in 0..count {
            let mut at = tuple / per_batch;
            for (axis, &len) in indexed.iter().enumerate() {
                // This wraps only where the blocks are empty.
                let place = place(numbers[tuple * width + axis], batch + axis, len)?;
                at = at.wrapping_mul(len).wrapping_add(place);
            }
            places.push(at);
        }
        Ok(Self { places, block: shape::product(inner), shape })
    }
}

/// The input and the axis, or the flattened input and its one axis.
pub(super) fn along_or_flat(input: Value<'_>, axis: Option<i64>) -> Result<(usize, Value<'_>)> {
    let len = input.len();
    match axis {
        Some(axis) => Ok((shape::axis(axis, input.rank())?, input)),
        None => Ok((0, input.reshaped(vec![len])?)),
    }
}

pub fn compress<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    condition: Value<'a>,
    axis: Option<i64>,
) -> Result<Value<'a>> {
    let (axis, input) = along_or_flat(input, axis)?;
    if condition.rank() != 1 {
        let shape = condition.shape();
        return Err(rejected!("`condition` must be a list, but has the shape {shape:?}"));
    }
    let places = true_places(condition.data()?)?;
    if let Some(&last) = places.last() {
        place(last as i64, axis, input.shape()[axis])?;
    }
    take_along(executor, &input, axis, &places, &[places.len()])
}

pub(super) fn true_places(mask: &[bool]) -> Result<Vec<usize>> {
    let mut places = memory::reserve(mask.iter().filter(|&&set| set).count())?;
    places.extend((0..mask.len()).filter(|&at| mask[at]));
    Ok(places)
}

pub fn reverse_sequence<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    sequence_lens: Value<'a>,
    batch_axis: i64,
    time_axis: i64,
) -> Result<Value<'a>> {
    let ([first, second, inner @ ..], (0, 1) | (1, 0)) = (input.shape(), (batch_axis, time_axis))
    else {
        return Err(rejected!("`batch_axis` and `time_axis` must be the input's first two axes"));
    };
    let time_first = time_axis == 0;
    let (&steps, &batch) = if time_first { (first, second) } else { (second, first) };
    let lens = list_of_integers("sequence_lens", &sequence_lens)?;
    if lens.len() != batch || lens.iter().any(|&len| len < 0 || len as u64 > steps as u64) {
        return Err(rejected!("`sequence_lens` must be {batch} numbers from 0 to {steps}"));
    }
    if input.len() == 0 {
        return Ok(input);
    }
    let places = memory::tabulate(steps * batch, |at| {
        let (row, col) = (at / second, at % second);
        let (step, sequence) = if time_first { (row, col) } else { (col, row) };
        let step = (lens[sequence] as usize).checked_sub(step + 1).unwrap_or(step);
        if time_first { step * batch + sequence } else { sequence * steps + step }
    })?;
    take(executor, &input, [places.len(), shape::product(inner)], &places, input.shape().to_vec())
}
