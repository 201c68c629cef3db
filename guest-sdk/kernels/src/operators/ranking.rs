//! Operators that find where the greatest or the least elements are.
#![allow(unsafe_code)]

use super::dtypes::{Linked, dispatch, narrow, unsupported, widen};
use super::reduce::Reduction;
use super::scalar::Ordered;
use crate::error::rejected;
use crate::parallel::{self, Shared};
use crate::{DType, Executor, Result, Value, memory, shape};

/// The lines of a tensor along one axis.
#[derive(Clone, Copy)]
struct Lines {
    len: usize,
    /// The distance between a line's elements.
    stride: usize,
}

impl Lines {
    fn new(shape: &[usize], axis: usize) -> Self {
        Self { len: shape[axis], stride: shape::product(&shape[axis + 1..]) }
    }

    fn start(self, line: usize) -> usize {
        line / self.stride * self.len * self.stride + line % self.stride
    }
}

macro_rules! extremes {
    ($($name:ident => $method:ident;)*) => {$(
        pub fn $name<'a, S: Linked>(
            executor: &dyn Executor,
            data: Value<'a>,
            axis: i64,
            keep_dims: bool,
            last: bool,
        ) -> Result<Value<'a>> {
            let axis = shape::axis(axis, data.rank())?;
            let marked = (0..data.rank()).map(|other| other == axis).collect();
            let (reduction, data) = (Reduction { executor, marked }, widen::<S>(executor, data)?);
            let extremes = reduction.$method::<S>(data.borrowed())?;
            reduction.finish(locate::<S>(executor, &data, &extremes, axis, last)?, keep_dims)
        }
    )*};
}

extremes! {
    arg_max => max;
    arg_min => min;
}

/// Where in each line of `data` the line's element of `wanted` stands.
fn locate<S: Linked>(
    executor: &dyn Executor,
    data: &Value<'_>,
    wanted: &Value<'_>,
    axis: usize,
    last: bool,
) -> Result<Value<'static>> {
    type Find = unsafe fn(*const u8, Lines, *const u8, bool) -> usize;
    let (lines, dtype) = (Lines::new(data.shape(), axis), data.dtype());
    if lines.len == 0 {
        return Err(rejected!(
            "axis {axis} of the shape {:?} has no element to choose",
            data.shape()
        ));
    }
    let find =
        dispatch!(S, dtype, T: numbers => find::<T> as Find).ok_or_else(|| unsupported(dtype))?;
    // SAFETY: each line is inside `data`, and one task writes its index. No task allocates.
    unsafe {
        let result = Value::uninit(DType::I64, wanted.shape().to_vec())?;
        let out = Shared::new(result.pointer().cast::<i64>());
        parallel::for_ranges(executor, result.len(), lines.len as u64 / 2 + 16, &|range, _| {
            for line in range {
                let from = data.pointer().add(lines.start(line) * dtype.size());
                let index = find(from, lines, wanted.pointer().add(line * dtype.size()), last);
                out.at(line).write(index as i64);
            }
        });
        Ok(result)
    }
}

/// A line that has a NaN has that as its extreme, so any NaN matches.
///
/// # Safety
/// `from` starts a whole line of `T`, which is not empty, and `wanted` points to one `T`.
unsafe fn find<T: Ordered>(from: *const u8, lines: Lines, wanted: *const u8, last: bool) -> usize {
    // SAFETY: the caller passes a whole line and one element, of type `T`.
    let (line, wanted) = unsafe {
        let span = (lines.len - 1) * lines.stride + 1;
        (std::slice::from_raw_parts(from.cast::<T>(), span), wanted.cast::<T>().read())
    };
    let matches = |value: T| (value == wanted) | value.is_nan();
    let mut skipped = 0;
    if const { matches!(T::DTYPE, DType::F32) } && lines.stride == 1 && !last {
        let misses = |run: &&[T; 16]| !run.iter().fold(false, |any, &value| any | matches(value));
        skipped = 16 * line.as_chunks().0.iter().take_while(misses).count();
    }
    let mut indices =
        (skipped..lines.len).map(|step| if last { lines.len - 1 - step } else { step });
    indices.find(|index| matches(line[index * lines.stride])).unwrap_or(0)
}

/// An element's key and its index. Of two entries, the lesser ranks first.
type Entry = (u64, usize);
/// Writes the keys of elements that lie `stride` apart. Keys rise with the elements.
type Keys = unsafe fn(from: *const u8, stride: usize, keys: &mut [u64]);

/// The result is sorted either way, which ONNX allows.
pub fn top_k<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    k: i64,
    axis: i64,
    largest: bool,
    _sorted: bool,
) -> Result<(Value<'a>, Value<'a>)> {
    let (dtype, axis) = (x.dtype(), shape::axis(axis, x.rank())?);
    let lines = Lines::new(x.shape(), axis);
    let Some(k) = usize::try_from(k).ok().filter(|&k| k <= lines.len) else {
        return Err(rejected!("`K` is {k}, but axis {axis} has {} elements", lines.len));
    };
    let x = widen::<S>(executor, x)?;
    let keys = dispatch!(S, x.dtype(), T: numbers => keys::<T> as Keys)
        .ok_or_else(|| unsupported(dtype))?;
    let (shape, size) = (shape::with_size(x.shape(), axis, k), x.dtype().size());
    // SAFETY: each line is inside `x`, and one task writes its part of both results. A task uses
    // only its thread's heap, and allocates nothing.
    unsafe {
        let values = Value::uninit(x.dtype(), shape.clone())?;
        let indices = Value::uninit(DType::I64, shape)?;
        let (count, cost) = (values.len() / k.max(1), (lines.len as u64).saturating_mul(4));
        let spread =
            count > 1 && parallel::threads_for(executor, cost.saturating_mul(count as u64)) > 1;
        let room = if spread { executor.threads().saturating_mul(k) } else { k.min(values.len()) };
        let mut heaps = memory::reserve::<Entry>(room)?;
        heaps.resize(room, (0, 0));
        let heaps = Shared::new(heaps.as_mut_ptr());
        parallel::for_ranges(executor, count, cost, &|range, thread| {
            let heap = std::slice::from_raw_parts_mut(heaps.at(thread * k), k);
            for line in range {
                let from = x.pointer().add(lines.start(line) * size);
                rank(heap, lines.len, largest, &|start, to| {
                    keys(from.add(start * lines.stride * size), lines.stride, to);
                });
                let first = Lines { len: k, ..lines }.start(line);
                for (place, &(_, index)) in heap.iter().enumerate() {
                    let at = first + place * lines.stride;
                    indices.pointer().cast::<i64>().add(at).write(index as i64);
                    let from = from.add(index * lines.stride * size);
                    crate::strided::copy_bytes(from, values.pointer().add(at * size), size);
                }
            }
        });
        Ok((narrow::<S>(executor, values, dtype)?, indices))
    }
}

/// Fills `heap` with the first entries of a line, in order. `keys` gives keys from an index on.
fn rank(heap: &mut [Entry], len: usize, largest: bool, keys: &dyn Fn(usize, &mut [u64])) {
    let flip = if largest { u64::MAX } else { 0 };
    let mut block = [0; 128];
    for start in (0..len).step_by(block.len()) {
        let block = &mut block[..(len - start).min(128)];
        keys(start, block);
        for (index, key) in (start..).zip(block.iter().map(|key| key ^ flip)) {
            if index < heap.len() {
                heap[index] = (key, index);
                if index + 1 == heap.len() {
                    (0..heap.len() / 2).rev().for_each(|node| sift(heap, node));
                }
            } else if key < heap[0].0 {
                heap[0] = (key, index);
                sift(heap, 0);
            }
        }
    }
    for end in (1..heap.len()).rev() {
        heap.swap(0, end);
        sift(&mut heap[..end], 0);
    }
}

/// Moves an entry down until none below it ranks later.
#[inline(never)]
fn sift(heap: &mut [Entry], mut node: usize) {
    loop {
        let left = 2 * node + 1;
        let child =
            if left + 1 < heap.len() && heap[left + 1] > heap[left] { left + 1 } else { left };
        if child >= heap.len() || heap[child] < heap[node] {
            return;
        }
        heap.swap(node, child);
        node = child;
    }
}

/// A key for each element. Keys rise with the elements, and are equal where those are.
pub(super) fn sort_keys<S: Linked>(executor: &dyn Executor, x: Value<'_>) -> Result<Vec<u64>> {
    let x = widen::<S>(executor, x)?;
    let write = dispatch!(S, x.dtype(), T: ordered => keys::<T> as Keys)
        .ok_or_else(|| unsupported(x.dtype()))?;
    let mut keys = memory::filled(x.shape(), 0)?;
    // SAFETY: there is an element of that type for each key.
    unsafe { write(x.pointer(), 1, &mut keys) };
    Ok(keys)
}

/// NaN gets the greatest key, and both zeros get the same.
///
/// # Safety
/// `from` has an element of `T` for each key, `stride` apart.
unsafe fn keys<T: Ordered + super::cast::Convert>(
    from: *const u8,
    stride: usize,
    keys: &mut [u64],
) {
    const SIGN: u64 = 1 << 63;
    for (index, key) in keys.iter_mut().enumerate() {
        // SAFETY: the caller passes an element of type `T` for each key.
        let value = unsafe { from.cast::<T>().add(index * stride).read() };
        *key = if value.is_nan() {
            u64::MAX
        } else if T::DTYPE.is_float() {
            let bits = (value.to::<f64>() + 0.0).to_bits();
            bits ^ ((bits as i64 >> 63) as u64 | SIGN)
        } else if T::DTYPE == DType::U64 {
            value.to()
        } else {
            value.to::<u64>() ^ SIGN
        };
    }
}
