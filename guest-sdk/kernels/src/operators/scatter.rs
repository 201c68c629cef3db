//! Operators that write updates into a tensor, or combine them with its elements.

use super::cast::convert;
use super::dtypes::{Linked, Wide, dispatch, unsupported, widest};
use super::gather::{Tuples, element_places};
use super::places::put;
use super::scalar::{Arithmetic, Ordered};
use crate::error::rejected;
use crate::{DType, Element, Executor, Result, Value, memory, shape};

pub fn scatter_elements<'a, S: Linked>(
    executor: &dyn Executor,
    data: Value<'a>,
    indices: Value<'a>,
    updates: Value<'a>,
    axis: i64,
    reduction: &str,
) -> Result<Value<'a>> {
    let places = element_places(data.shape(), &indices, axis)?;
    let targets = Tuples { places, block: 1, shape: indices.shape().to_vec() };
    scatter::<S>(executor, data, &targets, updates, reduction)
}

pub fn scatter_nd<'a, S: Linked>(
    executor: &dyn Executor,
    data: Value<'a>,
    indices: Value<'a>,
    updates: Value<'a>,
    reduction: &str,
) -> Result<Value<'a>> {
    let targets = Tuples::new(data.shape(), &indices, 0)?;
    scatter::<S>(executor, data, &targets, updates, reduction)
}

/// Updates take effect in order, so the last of several for one place stays.
fn scatter<'a, S: Linked>(
    executor: &dyn Executor,
    data: Value<'a>,
    targets: &Tuples,
    updates: Value<'a>,
    reduction: &str,
) -> Result<Value<'a>> {
    let (dtype, sizes) = (data.dtype(), data.shape().to_vec());
    updates.expect(dtype)?;
    if updates.shape() != targets.shape {
        let (given, wanted) = (updates.shape(), &targets.shape);
        return Err(rejected!("`updates` has the shape {given:?}, but `indices` needs {wanted:?}"));
    }
    match reduction {
        "none" => return put(data, targets.block, &targets.places, &updates),
        "mean" if dtype == DType::Bool => return Err(unsupported(dtype)),
        "add" | "mul" | "max" | "min" | "mean" => {}
        _ => {
            return Err(rejected!(
                r#"`reduction` must be "none", "add", "mul", "max", "min" or "mean""#
            ));
        }
    }
    let data = convert::<Wide<S>>(executor, data, widest(dtype))?;
    let updates = convert::<Wide<S>>(executor, updates, widest(dtype))?;
    let result = dispatch!(Wide<S>, data.dtype(), T: [i64, u64, f64] => {
        let (mut elements, updates) = (data.into_array::<T>()?.into_parts().1, updates.data::<T>()?);
        let combine: Option<fn(T, T) -> T> = match reduction {
            "add" => Some(T::plus),
            "mul" => Some(T::times),
            "max" => Some(T::greater),
            "min" => Some(T::lesser),
            _ => None,
        };
        match combine {
            Some(combine) => each_update(targets, updates.len(), &mut |at, update| {
                elements[at] = combine(elements[at], updates[update]);
            }),
            None => average(&mut elements, targets, updates)?,
        }
        Value::from_vec(sizes, elements)?
    });
    convert::<Wide<S>>(executor, result.ok_or_else(|| unsupported(dtype))?, dtype)
}

/// Visits each of `count` updates, with the element of the data that it goes to.
#[inline(never)]
fn each_update(targets: &Tuples, count: usize, visit: &mut dyn FnMut(usize, usize)) {
    let Tuples { places, block, .. } = targets;
    for (index, place) in places.iter().enumerate().take(count) {
        (0..*block).for_each(|at| visit(place * block + at, index * block + at));
    }
}

fn average<T: Averaged>(elements: &mut [T], targets: &Tuples, updates: &[T]) -> Result<()> {
    let mut sums = memory::reserve(elements.len())?;
    sums.extend(elements.iter().map(|element| (element.added_to(T::Sum::default()), 1)));
    each_update(targets, updates.len(), &mut |at, update| {
        sums[at] = (updates[update].added_to(sums[at].0), sums[at].1 + 1);
    });
    for (element, (sum, count)) in elements.iter_mut().zip(sums) {
        if count > 1 {
            *element = T::mean(sum, count);
        }
    }
    Ok(())
}

/// Numbers whose mean is found although their sum may not fit their type.
trait Averaged: Element {
    type Sum: Copy + Default;

    fn added_to(self, sum: Self::Sum) -> Self::Sum;
    fn mean(sum: Self::Sum, count: usize) -> Self;
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Averaged for $ty {
            type Sum = i128;

            fn added_to(self, sum: i128) -> i128 {
                sum + i128::from(self)
            }

            fn mean(sum: i128, count: usize) -> Self {
                sum.div_euclid(count as i128) as Self
            }
        }
    )*};
}

integers!(i64, u64);

/// More than there can be updates.
const SCALE: f64 = (1u64 << 63) as f64;

impl Averaged for f64 {
    /// The sum, and the sum over `SCALE`, which cannot overflow.
    type Sum = [f64; 2];

    fn added_to(self, [sum, scaled]: [f64; 2]) -> [f64; 2] {
        [sum + self, scaled + self / SCALE]
    }

    fn mean([sum, scaled]: [f64; 2], count: usize) -> Self {
        if sum.is_finite() { sum / count as f64 } else { scaled / count as f64 * SCALE }
    }
}

#[allow(clippy::extra_unused_type_parameters)]
pub fn tensor_scatter<'a, S>(
    _: &dyn Executor,
    cache: Value<'a>,
    update: Value<'a>,
    write_indices: Option<Vec<i64>>,
    axis: i64,
    mode: &str,
) -> Result<Value<'a>> {
    let circular = match mode {
        "linear" => false,
        "circular" => true,
        _ => return Err(rejected!(r#"`mode` must be "linear" or "circular""#)),
    };
    let (sizes, axis) = (cache.shape(), shape::axis(axis, cache.rank())?);
    if axis == 0 {
        return Err(rejected!("`axis` cannot be 0, which is the batch"));
    }
    let (len, steps) = (sizes[axis], update.shape().get(axis).copied().unwrap_or_default());
    if steps > len || update.shape() != shape::with_size(sizes, axis, steps) {
        return Err(rejected!(
            "`update` has the shape {:?}, which must be {sizes:?} or shorter along axis {axis}",
            update.shape()
        ));
    }
    let starts = write_indices.as_deref();
    if let Some(given) = starts.map(<[i64]>::len).filter(|&given| given != sizes[0]) {
        return Err(rejected!("`write_indices` has {given} numbers for a batch of {}", sizes[0]));
    }
    let overruns = |&&start: &&i64| !circular && (start < 0 || start as u64 > (len - steps) as u64);
    if let Some(start) = starts.unwrap_or_default().iter().find(overruns) {
        return Err(rejected!(
            "{steps} entries from the index {start} do not fit a cache of {len}"
        ));
    }
    let block = shape::product(&sizes[axis + 1..]);
    let rows = if update.len() == 0 { 0 } else { shape::product(&sizes[..axis]) };
    let mut places = memory::reserve(rows * steps)?;
    for row in 0..rows {
        let start = starts.map_or(0, |starts| starts[row / (rows / sizes[0])]);
        let start = start.rem_euclid(len as i64) as usize;
        places.extend((0..steps).map(|step| row * len + (start + step) % len));
    }
    put(cache, block, &places, &update)
}
