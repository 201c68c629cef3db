//! Moves blocks of elements to and from listed places. Operators that index only make the list.
#![allow(unsafe_code)]

use std::ops::Range;

use super::arguments::integers;
use crate::error::rejected;
use crate::strided::copy_bytes;
use crate::{DType, Executor, Result, Value, memory, parallel, shape};

/// The place that an index names along an axis of `len` elements.
#[inline]
pub(super) fn place(index: i64, axis: usize, len: usize) -> Result<usize> {
    shape::position(index, len).ok_or_else(|| {
        rejected!("the index {index} is outside axis {axis}, which has {len} elements")
    })
}

/// The [`place`] of each element of `indices`.
pub(super) fn places_along(indices: &Value<'_>, axis: usize, len: usize) -> Result<Vec<usize>> {
    let widened =
        if indices.dtype() == DType::I64 { None } else { Some(integers("indices", indices)?) };
    let indices = widened.as_deref().map_or_else(|| indices.data(), Ok)?;
    let (mut places, mut outside) = (memory::reserve(indices.len())?, false);
    // Without an early exit, this becomes vectors.
    places.extend(indices.iter().map(|&index| {
        let place = (index + (index >> 63 & len as i64)) as u64;
        outside |= place >= len as u64;
        place as usize
    }));
    if outside {
        indices.iter().try_for_each(|&index| place(index, axis, len).map(drop))?;
    }
    Ok(places)
}

/// Reads `data` as rows of `len` blocks of `block` elements, and takes the blocks at `places` from
/// each row. They fill `shape`.
pub(super) fn take(
    executor: &dyn Executor,
    data: &Value<'_>,
    [len, block]: [usize; 2],
    places: &[usize],
    shape: Vec<usize>,
) -> Result<Value<'static>> {
    // SAFETY: the assertions keep each block inside `data` and make the blocks fill the result.
    // Each is written by one task, which allocates nothing.
    unsafe {
        let result = Value::uninit(data.dtype(), shape)?;
        if result.len() == 0 {
            return Ok(result);
        }
        let (blocks, width) = (result.len() / block, block * data.dtype().size());
        assert!(
            result.len().is_multiple_of(block)
                && places.iter().fold(0, |most, &at| at.max(most)) < len
        );
        assert!(blocks.div_ceil(places.len()) <= data.len() / block / len);
        parallel::for_ranges(executor, blocks, width as u64 / 4 + 4, &|range, _| {
            let mut at = range.start;
            while at < range.end {
                let (row, first) = (at / places.len(), at % places.len());
                let places = &places[first..places.len().min(first + range.end - at)];
                let from = data.pointer().add(row * len * width);
                take_row(from, places, width, result.pointer().add(at * width));
                at += places.len();
            }
        });
        Ok(result)
    }
}

/// # Safety
/// `from` has a block of `width` bytes at each place, and `to` has room for them all.
unsafe fn take_row(from: *const u8, places: &[usize], width: usize, to: *mut u8) {
    #[inline(always)]
    unsafe fn each(from: *const u8, places: &[usize], width: usize, to: *mut u8) {
        for (index, place) in places.iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { copy_bytes(from.add(place * width), to.add(index * width), width) }
        }
    }
    // Single `f32` go eight at a turn, which hides the deadline check.
    let eights = if width == 4 { places.as_chunks::<8>().0 } else { &[] };
    // SAFETY: the caller's promise.
    unsafe {
        for (index, places) in eights.iter().enumerate() {
            each(from, places, 4, to.add(index * 8 * 4));
        }
        each(from, &places[eights.len() * 8..], width, to.add(eights.len() * 8 * width));
    }
}

/// Writes the blocks of `updates`, in order, over the blocks of `data` at `places`.
pub(super) fn put(
    data: Value<'_>,
    block: usize,
    places: &[usize],
    updates: &Value<'_>,
) -> Result<Value<'static>> {
    updates.expect(data.dtype())?;
    let result = data.into_owned()?;
    if updates.len() > 0 {
        let (len, width) = (result.len() / block, block * result.dtype().size());
        for (&place, update) in places.iter().zip(updates.bytes().chunks_exact(width)) {
            assert!(place < len);
            // SAFETY: the block is inside the result, which is owned and has the same dtype.
            unsafe { copy_bytes(update.as_ptr(), result.pointer().add(place * width), width) }
        }
    }
    Ok(result)
}

/// Sets these ranges of the elements to zero.
pub(super) fn clear(
    data: Value<'_>,
    ranges: &mut dyn Iterator<Item = Range<usize>>,
) -> Result<Value<'static>> {
    let result = data.into_owned()?;
    let size = result.dtype().size();
    for range in ranges.filter(|range| !range.is_empty()) {
        assert!(range.end <= result.len());
        // SAFETY: the range is inside the result, which is owned. Zero bytes fit every dtype.
        unsafe { result.pointer().add(range.start * size).write_bytes(0, range.len() * size) }
    }
    Ok(result)
}
