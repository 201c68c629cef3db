//! Shares the rows of a result among threads.
//!
//! The closures run as tasks, so they keep the rules of [`Executor::run`]: above all, they neither
//! allocate nor free memory. Breaking that rule corrupts nothing, since the SDK's allocator ends
//! the call first, and this crate has no statics that change.
#![allow(unsafe_code)]

use crate::memory::filled;
use crate::parallel::{self, Shared};
use crate::{Element, Executor, Result, Value};

type Work<'w, T> = &'w (dyn Fn(usize, &mut [T], &mut [T]) + Sync);

/// Calls `work(index, row, scratch)` for each row of `len` elements, each of which costs about
/// `cost` simple steps. The scratch space has `scratch` elements of any value.
#[inline(never)]
pub(crate) fn update_rows<T: Element>(
    executor: &dyn Executor,
    data: &mut [T],
    [len, scratch]: [usize; 2],
    cost: usize,
    work: Work<'_, T>,
) -> Result<()> {
    if data.is_empty() {
        return Ok(());
    }
    let (rows, cost) =
        (data.len() / len, (len as u64).saturating_mul(cost as u64).saturating_add(16));
    let threads = parallel::threads_for(executor, cost.saturating_mul(rows as u64));
    // A gap keeps the threads off each other's cache lines.
    let pitch = if scratch == 0 { 0 } else { scratch.saturating_add(32) };
    let mut spaces =
        filled(&[if threads > 1 { executor.threads() } else { 1 }, pitch], T::default())?;
    let (data, spaces) = (Shared::new(data.as_mut_ptr()), Shared::new(spaces.as_mut_ptr()));
    // SAFETY: each row belongs to one task, and each scratch space to one thread. There is a space
    // for every thread unless the cost keeps all rows on thread 0. For `work`, see above.
    unsafe {
        parallel::for_ranges(executor, rows, cost, &|rows, thread| {
            let space = std::slice::from_raw_parts_mut(spaces.at(thread * pitch), scratch);
            for index in rows {
                work(index, std::slice::from_raw_parts_mut(data.at(index * len), len), space);
            }
        });
    }
    Ok(())
}

/// A new tensor, whose rows of `len` elements are zeros until `work(index, row)` writes them.
#[inline(never)]
pub(crate) fn by_rows<T: Element>(
    executor: &dyn Executor,
    shape: &[usize],
    len: usize,
    cost: usize,
    work: &(dyn Fn(usize, &mut [T]) + Sync),
) -> Result<Value<'static>> {
    let mut data = filled(shape, T::default())?;
    update_rows(executor, &mut data, [len, 0], cost, &|index, row, _| work(index, row))?;
    Value::from_vec(shape.to_vec(), data)
}

/// Lets `work(index, row)` change each row of `len` elements, in place if the tensor is owned.
#[inline(never)]
pub(crate) fn map_rows<T: Element>(
    executor: &dyn Executor,
    x: Value<'_>,
    len: usize,
    cost: usize,
    work: &(dyn Fn(usize, &mut [T]) + Sync),
) -> Result<Value<'static>> {
    let (shape, mut data) = x.into_array::<T>()?.into_parts();
    update_rows(executor, &mut data, [len, 0], cost, &|index, row, _| work(index, row))?;
    Value::from_vec(shape, data)
}
