//! Operators that read or change only a shape.
// Every operator takes the set of dtypes to link, though these have no code for any.
#![allow(clippy::extra_unused_type_parameters)]

use crate::error::rejected;
use crate::{Executor, Result, Value, shape};

pub fn identity<'a, S>(_: &dyn Executor, input: Value<'a>) -> Result<Value<'a>> {
    Ok(input)
}

pub fn reshape<'a, S>(
    _: &dyn Executor,
    data: Value<'a>,
    wanted: Vec<i64>,
    allow_zero: bool,
) -> Result<Value<'a>> {
    shape::check_rank(wanted.len())?;
    let cannot =
        |reason: &str| rejected!("cannot reshape {:?} to {wanted:?}: {reason}", data.shape());
    let (mut shape, mut inferred) = (Vec::with_capacity(wanted.len()), None);
    for (axis, &size) in wanted.iter().enumerate() {
        shape.push(match size {
            -1 if inferred.replace(axis).is_some() => {
                return Err(cannot("only one size can be -1"));
            }
            -1 => 1,
            0 if !allow_zero => *data.shape().get(axis).ok_or_else(|| {
                cannot("a 0 copies the size at its place, and there is none; see `allowzero`")
            })?,
            size => shape::size(size)?,
        });
    }
    match (inferred, shape::count(&shape)?) {
        (Some(_), 0) => return Err(cannot("beside a size of 0, -1 could be anything")),
        (Some(axis), count) if data.len().is_multiple_of(count) => shape[axis] = data.len() / count,
        (None, count) if count == data.len() => {}
        _ => return Err(cannot("the numbers of elements differ")),
    }
    data.reshaped(shape)
}

pub fn flatten<'a, S>(_: &dyn Executor, input: Value<'a>, axis: i64) -> Result<Value<'a>> {
    let rank = input.rank();
    let axis = if axis == rank as i64 { rank } else { shape::axis(axis, rank)? };
    let (outer, inner) = input.shape().split_at(axis);
    let shape = vec![shape::count(outer)?, shape::count(inner)?];
    input.reshaped(shape)
}

pub fn squeeze<'a, S>(
    _: &dyn Executor,
    data: Value<'a>,
    axes: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let axes = axes.map(|axes| shape::axes(&axes, data.rank())).transpose()?;
    let mut shape = Vec::new();
    for (axis, &size) in data.shape().iter().enumerate() {
        if !axes.as_ref().map_or(size == 1, |axes| axes.contains(&axis)) {
            shape.push(size);
        } else if size != 1 {
            return Err(rejected!("axis {axis} of the shape {:?} is not of size 1", data.shape()));
        }
    }
    data.reshaped(shape)
}

pub fn unsqueeze<'a, S>(_: &dyn Executor, data: Value<'a>, axes: Vec<i64>) -> Result<Value<'a>> {
    let rank = data.rank() + axes.len();
    shape::check_rank(rank)?;
    let (axes, mut shape) = (shape::axes(&axes, rank)?, data.shape().to_vec());
    (0..rank).filter(|axis| axes.contains(axis)).for_each(|axis| shape.insert(axis, 1));
    data.reshaped(shape)
}

pub fn shape<'a, S>(
    _: &dyn Executor,
    data: Value<'a>,
    start: i64,
    end: Option<i64>,
) -> Result<Value<'a>> {
    let rank = data.rank() as i64;
    let clamp = |axis: i64| (if axis < 0 { axis + rank } else { axis }).clamp(0, rank) as usize;
    let sizes = data.shape().get(clamp(start)..clamp(end.unwrap_or(rank))).unwrap_or_default();
    Value::from_vec(vec![sizes.len()], sizes.iter().map(|&size| size as i64).collect())
}

pub fn size<'a, S>(_: &dyn Executor, data: Value<'a>) -> Result<Value<'a>> {
    Value::from_vec(Vec::new(), vec![data.len() as i64])
}
