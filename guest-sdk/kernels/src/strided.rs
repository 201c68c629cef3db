//! Reads a tensor's elements in another order: broadcast, transposed or sliced. It moves them by
//! their size, so one copy of the code serves every dtype.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use crate::parallel::{self, Shared};
use crate::simd::{F32x4, hide, unrolled};
use crate::{Executor, Result, Value, shape};

/// One dimension of the order: `size` elements of the source, `stride` apart.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub size: usize,
    pub stride: isize,
}

/// Where each element of a result that is not empty lies in its source.
pub(crate) struct Order {
    start: usize,
    /// Innermost first, with neighbours merged where they can be. There are at least two.
    steps: Vec<Step>,
}

impl Order {
    pub fn new(start: usize, shape: &[usize], strides: &[isize]) -> Self {
        let mut steps = Vec::<Step>::with_capacity(shape.len().max(2));
        for (&size, &stride) in shape.iter().zip(strides).rev().filter(|(size, _)| **size != 1) {
            match steps.last_mut() {
                Some(last) if last.stride.wrapping_mul(last.size as isize) == stride => {
                    last.size *= size;
                }
                _ => steps.push(Step { size, stride }),
            }
        }
        steps.resize(steps.len().max(2), Step { size: 1, stride: 0 });
        Self { start, steps }
    }

    pub fn broadcast(from: &[usize], to: &[usize]) -> Self {
        Self::new(0, to, &broadcast_strides(from, to.len()))
    }

    pub fn row(&self) -> Step {
        self.steps[0]
    }

    /// The place in the source of this element of the result.
    pub fn locate(&self, mut index: usize) -> usize {
        let mut place = self.start;
        for step in &self.steps {
            // Saves the last division, which is slow.
            let outer = if index < step.size { 0 } else { index / step.size };
            place = place.wrapping_add_signed((index - outer * step.size) as isize * step.stride);
            index = outer;
        }
        place
    }

    /// Copies a range of the result's elements, which have `size` bytes, to `to`.
    ///
    /// # Safety
    /// `from` is the source that this order describes, and `to` has room for the range.
    pub unsafe fn copy(&self, from: *const u8, size: usize, range: Range<usize>, mut to: *mut u8) {
        let (row, column) = (self.steps[0], self.steps[1]);
        let mut at = range.start;
        while at < range.end {
            let (left, skipped) = (range.end - at, at % row.size);
            let (rows, cols) = if skipped > 0 || left < row.size {
                (1, left.min(row.size - skipped))
            } else {
                ((left / row.size).min(column.size - at / row.size % column.size), row.size)
            };
            let plane = [Step { size: rows, ..column }, Step { size: cols, ..row }];
            // SAFETY: the plane is a part of the range, and elements are aligned to their size.
            unsafe {
                let from = from.add(self.locate(at) * size);
                match size {
                    1 => copy_plane::<u8>(from, plane, to),
                    2 => copy_plane::<u16>(from.cast(), plane, to.cast()),
                    4 => copy_plane::<u32>(from.cast(), plane, to.cast()),
                    _ => copy_plane::<u64>(from.cast(), plane, to.cast()),
                }
                to = to.add(rows * cols * size);
            }
            at += rows * cols;
        }
    }
}

/// The strides with which a tensor of this shape is read when it is broadcast to `rank`.
pub(crate) fn broadcast_strides(shape: &[usize], rank: usize) -> Vec<isize> {
    let mut strides = vec![0; rank];
    let mut next = 1isize;
    for (stride, &size) in strides.iter_mut().rev().zip(shape.iter().rev()) {
        *stride = if size == 1 { 0 } else { next };
        next = next.wrapping_mul(size as isize);
    }
    strides
}

/// A tensor of `shape` whose element at an index is that of `source` at `start` plus the index
/// times `strides`. If that is `source` itself, nothing is copied.
pub(crate) fn rearrange<'a>(
    executor: &dyn Executor,
    source: Value<'a>,
    start: usize,
    shape: Vec<usize>,
    strides: &[isize],
) -> Result<Value<'a>> {
    let len = shape::count(&shape)?;
    if len == 0 {
        // SAFETY: there are no elements.
        return unsafe { Value::uninit(source.dtype(), shape) };
    }
    let order = Order::new(start, &shape, strides);
    let reach = |step: &Step| (step.size as i64 - 1) * step.stride as i64;
    let lowest = start as i64 + order.steps.iter().map(|step| reach(step).min(0)).sum::<i64>();
    let highest = start as i64 + order.steps.iter().map(|step| reach(step).max(0)).sum::<i64>();
    assert!(lowest >= 0 && highest < source.len() as i64, "strides stay inside the source");
    if len == source.len() && order.row().size == len && (len == 1 || order.row().stride == 1) {
        return source.reshaped(shape);
    }
    // SAFETY: the order stays inside the source, and the tasks write disjoint ranges that cover
    // the result. They allocate nothing.
    unsafe {
        let result = Value::uninit(source.dtype(), shape)?;
        let (to, size) = (Shared::new(result.pointer()), source.dtype().size());
        parallel::for_ranges(executor, len, 1, &|range, _| {
            order.copy(source.pointer(), size, range.clone(), to.at(range.start * size));
        });
        Ok(result)
    }
}

/// A short copy is quicker here than through `memory.copy`, which calls the host.
///
/// # Safety
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub(crate) unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    /// Copies the first and the last `T`, which may overlap.
    #[inline(always)]
    unsafe fn ends<T>(from: *const u8, to: *mut u8, len: usize) {
        for at in [0, len - size_of::<T>()] {
            // SAFETY: `len` is at least the size of `T`.
            unsafe {
                to.add(at).cast::<T>().write_unaligned(from.add(at).cast::<T>().read_unaligned())
            }
        }
    }
    // SAFETY: each arm stays within `len` bytes, and covers them.
    unsafe {
        match len {
            129.. => to.copy_from_nonoverlapping(from, len),
            64.. => ends::<[MaybeUninit<F32x4>; 4]>(from, to, len),
            32.. => ends::<[MaybeUninit<F32x4>; 2]>(from, to, len),
            16.. => ends::<MaybeUninit<F32x4>>(from, to, len),
            8.. => ends::<u64>(from, to, len),
            4.. => ends::<u32>(from, to, len),
            2.. => ends::<u16>(from, to, len),
            1 => to.write(*from),
            0 => {}
        }
    }
}

/// # Safety
/// Every row and column is inside the source, and `to` has room for them all. Both are aligned.
#[inline(never)]
unsafe fn copy_plane<T: Copy>(from: *const T, [rows, cols]: [Step; 2], to: *mut T) {
    /// So many of the source's cache lines stay in reach while the rows go by.
    const BAND: usize = 32;
    let at = |row: usize, col: usize| {
        from.wrapping_offset(row as isize * rows.stride + col as isize * cols.stride)
    };
    // SAFETY: every row and column is inside the plane.
    unsafe {
        if cols.stride == 1 {
            for row in 0..rows.size {
                let to = to.add(row * cols.size).cast();
                copy_bytes(at(row, 0).cast(), to, cols.size * size_of::<T>());
            }
        } else if cols.stride == 0 {
            for row in 0..rows.size {
                fill(to.add(row * cols.size), cols.size, *at(row, 0));
            }
        } else if size_of::<T>() == 4 && rows.stride == 1 && rows.size >= 4 && cols.size >= 4 {
            let transpose =
                if rows.size >= 16 { transpose_plane::<16> } else { transpose_plane::<4> };
            transpose(from.cast(), rows.size, cols, to.cast());
        } else if cols.size < 8 && rows.size >= 8 {
            // Rows this short would not pay for a loop each.
            for first in (0..rows.size).step_by(8 * BAND) {
                let line = Step { size: (rows.size - first).min(8 * BAND), ..rows };
                for col in 0..cols.size {
                    copy_line(at(first, col), line, to.add(first * cols.size + col), cols.size);
                }
            }
        } else {
            let band = if cols.stride.unsigned_abs() < 8 { cols.size } else { BAND };
            for first in (0..cols.size).step_by(band) {
                for row in 0..rows.size {
                    let line = Step { size: band.min(cols.size - first), ..cols };
                    copy_line(at(row, first), line, to.add(row * cols.size + first), 1);
                }
            }
        }
    }
}

/// Copies a line of the source to places that lie `gap` apart.
///
/// # Safety
/// The line is inside the source, and its places are inside the result.
#[inline(always)]
unsafe fn copy_line<T: Copy>(mut from: *const T, line: Step, mut to: *mut T, gap: usize) {
    let [eights_end, end] = [line.size / 8 * 8, line.size].map(|len| to.wrapping_add(len * gap));
    // SAFETY: the caller's line is inside the source, and its places inside the result.
    unsafe {
        while to != eights_end {
            unrolled!(at in [0 1 2 3 4 5 6 7] {
                to.add(at * gap).write(*from.offset(at as isize * line.stride));
            });
            from = from.wrapping_offset(line.stride.wrapping_mul(8));
            to = hide(to.wrapping_add(8 * gap)).cast_mut();
        }
        while to != end {
            to.write(*from);
            (from, to) = (from.wrapping_offset(line.stride), hide(to.wrapping_add(gap)).cast_mut());
        }
    }
}

/// Writes `len` copies of an element.
///
/// # Safety
/// `to` has room for them, and is aligned to the element's size.
#[inline(never)]
pub(crate) unsafe fn fill_elements(to: *mut u8, len: usize, element: &[u8]) {
    let from = element.as_ptr();
    // SAFETY: the caller's promise. Each arm reads as many bytes as the element has.
    unsafe {
        match element.len() {
            1 => fill(to, len, *from),
            2 => fill(to.cast(), len, from.cast::<u16>().read_unaligned()),
            4 => fill(to.cast(), len, from.cast::<u32>().read_unaligned()),
            8 => fill(to.cast(), len, from.cast::<u64>().read_unaligned()),
            _ => unreachable!("no dtype has another size"),
        }
    }
}

/// Writes 16 elements at a time where it can, the last of which overlap those before them.
///
/// # Safety
/// `to` is aligned, and has room for `len` elements.
#[inline(always)]
unsafe fn fill<T: Copy>(mut to: *mut T, len: usize, value: T) {
    // SAFETY: the caller has room for `len` elements.
    unsafe {
        let end = to.add(len);
        if len >= 16 {
            let last = end.sub(16);
            while to < last {
                to.cast::<[T; 16]>().write([value; 16]);
                to = hide(to.add(16)).cast_mut();
            }
            return last.cast::<[T; 16]>().write([value; 16]);
        }
        while to != end {
            to.write(value);
            to = hide(to.add(1)).cast_mut();
        }
    }
}

/// In tiles of `ROWS` x 4: 16 read whole cache lines. The last tiles overlap those before them.
///
/// # Safety
/// As for [`copy_plane`], with at least `ROWS` rows that lie side by side, and four columns.
unsafe fn transpose_plane<const ROWS: usize>(
    from: *const f32,
    rows: usize,
    cols: Step,
    to: *mut f32,
) {
    for row in (0..rows).step_by(ROWS).map(|row| row.min(rows - ROWS)) {
        for col in (0..cols.size).step_by(4).map(|col| col.min(cols.size - 4)) {
            unrolled!(quad in [0 4 8 12] {
                if quad >= ROWS {
                    continue;
                }
                // SAFETY: the tile is inside the plane.
                unsafe {
                    let from = from.add(row + quad).offset(col as isize * cols.stride);
                    let load = |index: isize| F32x4::load(from.offset(index * cols.stride));
                    let tile = F32x4::transpose([load(0), load(1), load(2), load(3)]);
                    let to = to.add((row + quad) * cols.size + col);
                    unrolled!(index in [0 1 2 3] { tile[index].store(to.add(index * cols.size)) });
                }
            });
        }
    }
}
