//! Arithmetic on shapes, apart from any data.

use tensorpen_abi::MAX_RANK;

use crate::Result;
use crate::error::rejected;

/// The number of elements in a tensor of this shape.
#[inline(never)]
pub(crate) fn count(shape: &[usize]) -> Result<usize> {
    if shape.contains(&0) {
        return Ok(0);
    }
    let product = shape.iter().try_fold(1usize, |product, &size| product.checked_mul(size));
    product.ok_or_else(|| rejected!("the shape {shape:?} has too many elements"))
}

/// Checks that `len` elements fill this shape.
#[inline(never)]
pub(crate) fn check_len(shape: &[usize], len: usize) -> Result<()> {
    match count(shape)? {
        count if count == len => Ok(()),
        count => Err(rejected!("the shape {shape:?} takes {count} elements, but there are {len}")),
    }
}

/// The shape to which `a` and `b` both broadcast, if there is one.
pub(crate) fn broadcast(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *size == 1 {
            *size = other;
        } else if other != 1 && other != *size {
            return None;
        }
    }
    Some(shape)
}

/// Which element of a tensor of shape `from` stands at `index` once it is broadcast to `to`.
pub(crate) fn broadcast_source(from: &[usize], to: &[usize], mut index: usize) -> usize {
    let (mut source, mut stride) = (0, 1);
    for (&from, &to) in from.iter().rev().zip(to.iter().rev()) {
        source += index % to % from * stride;
        stride *= from;
        index /= to;
    }
    source
}

/// As [`broadcast`], with an error that names both shapes.
pub(crate) fn broadcast_or_reject(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    broadcast(a, b).ok_or_else(|| rejected!("the shapes {a:?} and {b:?} do not broadcast"))
}

/// Checks that the input `name`, of shape `from`, broadcasts to `to` without changing that.
pub(crate) fn check_broadcasts_to(name: &str, from: &[usize], to: &[usize]) -> Result<()> {
    match broadcast(from, to) {
        Some(shape) if shape == to => Ok(()),
        _ => Err(rejected!("`{name}` has the shape {from:?}, which does not broadcast to {to:?}")),
    }
}

/// A size that came from a tensor or an attribute.
pub(crate) fn size(size: i64) -> Result<usize> {
    let fault = if size < 0 { "negative" } else { "too large" };
    usize::try_from(size).map_err(|_| rejected!("the size {size} is {fault}"))
}

/// A place among `len`, where a negative one counts from the end.
pub fn position(index: i64, len: usize) -> Option<usize> {
    let index = if index < 0 { index + len as i64 } else { index };
    usize::try_from(index).ok().filter(|&index| index < len)
}

#[inline(never)]
pub(crate) fn axis(axis: i64, rank: usize) -> Result<usize> {
    position(axis, rank)
        .ok_or_else(|| rejected!("there is no axis {axis} in a tensor of {rank} dimensions"))
}

/// Axes in the order given, none of which may repeat.
pub(crate) fn axes(given: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut axes = Vec::new();
    for &given in given {
        match axis(given, rank)? {
            axis if axes.contains(&axis) => return Err(rejected!("axis {axis} is named twice")),
            axis => axes.push(axis),
        }
    }
    Ok(axes)
}

pub(crate) fn check_rank(rank: usize) -> Result<()> {
    if rank > MAX_RANK {
        return Err(rejected!("a tensor has at most {MAX_RANK} dimensions, not {rank}"));
    }
    Ok(())
}

/// The number of elements in a part of a shape. It can overflow only in an empty tensor, and then
/// means nothing.
#[inline(never)]
pub(crate) fn product(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |product, &size| product.wrapping_mul(size))
}

/// The shape with another size on one axis.
#[inline(never)]
pub(crate) fn with_size(shape: &[usize], axis: usize, size: usize) -> Vec<usize> {
    let mut shape = shape.to_vec();
    shape[axis] = size;
    shape
}

/// How many elements lie between neighbours along each axis.
pub(crate) fn strides(shape: &[usize]) -> Vec<isize> {
    (0..shape.len()).map(|axis| product(&shape[axis + 1..]) as isize).collect()
}
