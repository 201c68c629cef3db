//! Combines the elements along some axes. Long axes are cut into pieces of a fixed length, whose
//! results are combined in turn: threads can share one sum, and its rounding error stays small.
#![allow(unsafe_code)]

use crate::parallel::{self, Shared};
use crate::simd::{hide, unrolled};
use crate::{DType, Element, Executor, Result, Value, shape};

/// The elements in a piece, when they lie side by side.
const ROW_PIECE: usize = 2048;
/// The rows in a piece, when the axis is not the last.
const COLUMN_PIECE: usize = 128;
/// The results that stay in the first-level cache while a piece's rows go by.
const SPAN: usize = 1024;

trait Body: Sync {
    /// Combines each of `count` consecutive runs of `len` elements.
    ///
    /// # Safety
    /// Both pointers are to the fold's dtype: `from` has the runs, and `to` room for one of each.
    unsafe fn runs(&self, from: *const u8, len: usize, to: *mut u8, count: usize);
    /// Combines `rows` rows of `width` elements, which start `stride` apart.
    ///
    /// # Safety
    /// Both pointers are to the fold's dtype: `from` has the rows, and `to` room for one.
    unsafe fn columns(
        &self,
        from: *const u8,
        rows: usize,
        stride: usize,
        to: *mut u8,
        width: usize,
    );
}

/// An associative function of two elements, with its loops.
pub(super) struct Fold {
    dtype: DType,
    body: Box<dyn Body>,
}

impl Fold {
    pub fn new<T: Element>(identity: T, f: impl Fn(T, T) -> T + Sync + 'static) -> Self {
        let body: Box<dyn Body> = if const { matches!(T::DTYPE, DType::F32) } {
            Box::new(Lanes::<T, _, 16> { identity, f })
        } else {
            Box::new(Lanes::<T, _, 2> { identity, f })
        };
        Self { dtype: T::DTYPE, body }
    }

    /// Combines along the marked axes, each of which keeps a size of 1.
    pub fn apply<'a>(
        &self,
        executor: &dyn Executor,
        mut data: Value<'a>,
        marked: &[bool],
    ) -> Result<Value<'a>> {
        data.expect(self.dtype)?;
        let mut sizes = data.shape().to_vec();
        if data.len() == 0 {
            sizes
                .iter_mut()
                .zip(marked)
                .filter(|(_, marked)| **marked)
                .for_each(|(size, _)| *size = 1);
            // SAFETY: with no rows, this writes the identity and reads nothing.
            unsafe {
                let result = Value::uninit(self.dtype, sizes)?;
                self.body.columns(data.pointer(), 0, 0, result.pointer(), result.len());
                return Ok(result);
            }
        }
        while let Some(last) = (0..sizes.len()).rfind(|&axis| marked[axis] && sizes[axis] > 1) {
            let kept = (0..last).rfind(|&axis| !marked[axis] && sizes[axis] > 1);
            let axes = kept.map_or(0, |axis| axis + 1)..last + 1;
            let (mut len, inner) =
                (shape::product(&sizes[axes.clone()]), shape::product(&sizes[axes.end..]));
            while len > 1 {
                (data, len) = self.pass(executor, &data, len, inner)?;
            }
            sizes[axes].fill(1);
        }
        data.reshaped(sizes)
    }

    /// Reads `data` as `[_, len, inner]`, and combines each piece of the middle axis.
    fn pass(
        &self,
        executor: &dyn Executor,
        data: &Value<'_>,
        len: usize,
        inner: usize,
    ) -> Result<(Value<'static>, usize)> {
        let piece = if inner == 1 { ROW_PIECE } else { COLUMN_PIECE };
        let (outer, pieces, spans) =
            (data.len() / len / inner, len.div_ceil(piece), inner.div_ceil(SPAN));
        let (size, cost) = (self.dtype.size(), len.min(piece) * inner.min(SPAN) / 2 + 4);
        // SAFETY: each unit reads inside `data` and writes its own part of the result. Together
        // they cover it, and none allocates.
        unsafe {
            let result = Value::uninit(self.dtype, vec![outer * pieces * inner])?;
            let (from, to) = (Shared::new(data.pointer()), Shared::new(result.pointer()));
            parallel::for_ranges(executor, outer * pieces * spans, cost as u64, &|units, _| {
                if inner == 1 && pieces == 1 {
                    let from = from.at(units.start * len * size);
                    return self.body.runs(from, len, to.at(units.start * size), units.len());
                }
                for unit in units {
                    let (row, col) = (unit / spans, unit % spans * SPAN);
                    let start = row % pieces * piece;
                    let from = from.at(((row / pieces * len + start) * inner + col) * size);
                    let (to, rows) = (to.at((row * inner + col) * size), piece.min(len - start));
                    match inner {
                        1 => self.body.runs(from, rows, to, 1),
                        _ => self.body.columns(from, rows, inner, to, SPAN.min(inner - col)),
                    }
                }
            });
            Ok((result, pieces))
        }
    }
}

/// Works on `N` elements at a time, which LLVM turns into vectors.
struct Lanes<T, F, const N: usize> {
    identity: T,
    f: F,
}

impl<T: Element, F: Fn(T, T) -> T + Sync, const N: usize> Lanes<T, F, N> {
    #[inline(always)]
    fn combine(&self, mut a: [T; N], b: [T; N]) -> [T; N] {
        for lane in 0..N {
            a[lane] = (self.f)(a[lane], b[lane]);
        }
        a
    }

    /// Combines the lanes in pairs, so that few steps wait for each other.
    #[inline(always)]
    fn halve(&self, mut lanes: [T; N]) -> T {
        unrolled!(half in [8 4 2 1] {
            for lane in 0..if half < N { half } else { 0 } {
                lanes[lane] = (self.f)(lanes[lane], lanes[lane + half]);
            }
        });
        lanes[0]
    }
}

/// Calls `visit` with each multiple of `step` elements in `len`, and returns where they end.
#[inline(always)]
fn walk<T>(mut at: *const T, len: usize, step: usize, mut visit: impl FnMut(*const T)) -> *const T {
    let end = at.wrapping_add(len / step * step);
    while at != end {
        visit(at);
        at = hide(at.wrapping_add(step));
    }
    end
}

impl<T: Element, F: Fn(T, T) -> T + Sync, const N: usize> Body for Lanes<T, F, N> {
    unsafe fn runs(&self, from: *const u8, len: usize, to: *mut u8, count: usize) {
        let mut from = from.cast::<T>();
        // SAFETY: `from` moves through the caller's runs, and `to` has a place for each.
        walk(to.cast::<T>(), count, 1, |to| unsafe {
            let mut total = self.identity;
            if len >= N {
                let mut lanes = [self.identity; N];
                from = walk(from, len, N, |at| {
                    lanes = self.combine(lanes, at.cast::<[T; N]>().read())
                });
                // Through memory, or LLVM keeps the lanes apart in the loop as well.
                total = self.halve(std::hint::black_box(lanes));
            }
            from = walk(from, len % N, 1, |at| total = (self.f)(total, *at));
            to.cast_mut().write(total);
        });
    }

    unsafe fn columns(
        &self,
        from: *const u8,
        rows: usize,
        stride: usize,
        to: *mut u8,
        width: usize,
    ) {
        // SAFETY: `to` and each row have `width` elements.
        unsafe {
            walk(to.cast::<T>(), width, 1, |to| to.cast_mut().write(self.identity));
            for row in 0..rows {
                let mut from = from.cast::<T>().add(row * stride);
                let rest = walk(to.cast::<T>(), width, N, |to| {
                    let to = to.cast::<[T; N]>().cast_mut();
                    to.write(self.combine(to.read(), from.cast::<[T; N]>().read()));
                    from = hide(from.add(N));
                });
                walk(rest, width % N, 1, |to| {
                    to.cast_mut().write((self.f)(*to, *from));
                    from = from.add(1);
                });
            }
        }
    }
}
