//! Operators whose result's size depends on what they find in their input.

use super::cast::convert;
use super::dtypes::Linked;
use super::gather::{along_or_flat, take_along, true_places};
use super::movement::permute;
use super::ranking::sort_keys;
use crate::{DType, Executor, Result, Value, memory, shape};

pub fn non_zero<'a, S: Linked>(executor: &dyn Executor, x: Value<'a>) -> Result<Value<'a>> {
    let mask = convert::<(S, bool)>(executor, x, DType::Bool)?;
    let places = true_places(mask.data()?)?;
    let sizes = vec![mask.rank(), places.len()];
    let mut coordinates = memory::reserve(shape::count(&sizes)?)?;
    for (&size, stride) in mask.shape().iter().zip(shape::strides(mask.shape())) {
        coordinates.extend(places.iter().map(|place| (place / stride as usize % size) as i64));
    }
    Value::from_vec(sizes, coordinates)
}

pub fn unique<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    axis: Option<i64>,
    sorted: bool,
    _outputs: usize,
) -> Result<Vec<Value<'a>>> {
    let (axis, x) = along_or_flat(x, axis)?;
    let len = x.shape()[axis];
    let mut axes: Vec<usize> = (0..x.rank()).collect();
    axes[..=axis].rotate_right(1);
    let keys = sort_keys::<S>(executor, permute(executor, x.borrowed(), &axes)?)?;
    let width = keys.len() / len.max(1);
    let entry = |index: usize| &keys[index * width..][..width];

    let mut order = memory::tabulate(len, |index| index)?;
    order.sort_unstable_by_key(|&index| (entry(index), index));
    // Each entry's first equal, and then its place in the result.
    let mut inverse = memory::filled(&[len], 0)?;
    let mut firsts = memory::reserve(len)?;
    for equals in order.chunk_by(|&a, &b| entry(a) == entry(b)) {
        firsts.push(equals[0]);
        equals.iter().for_each(|&index| inverse[index] = equals[0]);
    }
    if !sorted {
        firsts.clear();
        firsts.extend((0..len).filter(|&index| inverse[index] == index));
    }
    let (mut places, mut counts) = (order, memory::filled(&[firsts.len()], 0)?);
    firsts.iter().enumerate().for_each(|(place, &first)| places[first] = place);
    for first in &mut inverse {
        *first = places[*first];
        counts[*first] += 1;
    }

    let mut results = vec![take_along(executor, &x, axis, &firsts, &[firsts.len()])?];
    for list in [firsts, inverse, counts] {
        let numbers = memory::tabulate(list.len(), |at| list[at] as i64)?;
        results.push(Value::from_vec(vec![list.len()], numbers)?);
    }
    Ok(results)
}
