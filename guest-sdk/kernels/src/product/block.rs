//! One task's block of a product, cut into pieces that fit the caches.
//!
//! A task packs what it reads into scratch space of its own, so tasks never wait for each other.
//! Each sum runs over `k` in the same pieces however the result is cut.

use std::mem::MaybeUninit;
use std::ops::Range;

use tensorpen_abi::MAX_NATIVE_MATMUL_SIZE;

use super::Matrix;
use super::pack::{self, Right, Room};
use super::tile::{self, COLS, Panels, ROWS, STEPS, Target};
use crate::{NativeMatmul, NativeOperands};

/// The most steps along `k` in one pass. A strip and a panel then take 20 KiB of the first-level
/// cache.
const DEPTH: usize = 384;
/// The most columns in one pass, which take 384 KiB of the second-level cache.
const WIDTH: usize = 256;
/// The host's product makes passes of this depth itself.
const NATIVE_DEPTH: usize = 256;
/// The most rows in one host call.
const NATIVE_HEIGHT: usize = 128;

/// Called with rows and columns of the result once they are complete, and still in the cache.
pub(crate) type Finish<'f> = &'f dyn Fn(Range<usize>, Range<usize>);

/// Rows and columns of a result, and the means to compute them.
pub(crate) struct Block {
    pub rows: Range<usize>,
    /// Starts at a multiple of eight.
    pub cols: Range<usize>,
    /// Has room for [`scratch_len`](Self::scratch_len) values.
    pub scratch: *mut f32,
    pub native: Option<NativeMatmul>,
}

/// The stride of a copy for the host: an odd number of cache lines, so that its rows fall into
/// all of the cache's sets.
fn skewed(len: usize) -> usize {
    (len.div_ceil(16) | 1) * 16
}

/// The length of the nearly equal pieces of `len`: a multiple of `unit`, and at most `most`.
fn piece(len: usize, unit: usize, most: usize) -> usize {
    len.div_ceil(len.div_ceil(most)).next_multiple_of(unit)
}

fn pieces(range: Range<usize>, unit: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let (len, end) = (piece(range.len(), unit, most), range.end);
    range.step_by(len).map(move |start| start..end.min(start + len))
}

impl Block {
    /// The most columns that one pass takes.
    pub fn width(native: Option<NativeMatmul>) -> usize {
        if native.is_some() { MAX_NATIVE_MATMUL_SIZE } else { WIDTH }
    }

    /// Enough for any block of a product with at most these sizes.
    pub fn scratch_len(k: usize, n: usize, native: Option<NativeMatmul>) -> usize {
        let (depth, left) =
            if native.is_some() { (NATIVE_DEPTH, NATIVE_HEIGHT) } else { (DEPTH, 0) };
        k.min(depth).next_multiple_of(STEPS) * (skewed(n.min(Self::width(native))) + skewed(left))
    }

    /// Writes this block of the product of `a` and `b`, whose rows begin `stride` apart at `out`.
    ///
    /// # Safety
    /// The block is not empty, lies inside the product, and is the caller's to write. `b` has
    /// `a.cols` rows, which is not 0.
    pub unsafe fn multiply(
        &self,
        a: &Matrix<'_>,
        b: &dyn Right,
        (out, stride): (*mut f32, usize),
        finish: Finish<'_>,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.native {
                Some(native) => self.on_host(native, a, b, (out, stride), finish),
                None => self.in_tiles(a, b, (out, stride), finish),
            }
        }
    }

    /// # Safety
    /// As for [`multiply`](Self::multiply).
    unsafe fn in_tiles(
        &self,
        a: &Matrix<'_>,
        b: &dyn Right,
        (out, stride): (*mut f32, usize),
        finish: Finish<'_>,
    ) {
        let mut strip = MaybeUninit::<[f32; ROWS * DEPTH]>::uninit();
        let strip = strip.as_mut_ptr().cast::<f32>();
        for cols in pieces(self.cols.clone(), COLS, WIDTH) {
            for steps in pieces(0..a.cols, 8 * STEPS, DEPTH) {
                let groups = steps.len().div_ceil(STEPS);
                let panels = b.panels(steps.start, cols.start).unwrap_or_else(|| {
                    let panel_stride = groups * STEPS * COLS;
                    let room = Room { first: self.scratch, panel_stride, step_stride: COLS };
                    // SAFETY: the scratch space has room for one pass.
                    unsafe {
                        b.copy(steps.clone(), cols.clone(), room);
                        room.finish_group(cols.len().div_ceil(COLS), steps.len());
                    }
                    Panels { first: self.scratch, stride: panel_stride }
                });
                for row in self.rows.clone().step_by(ROWS) {
                    let rows = ROWS.min(self.rows.end - row);
                    // SAFETY: the target is inside the block, and the first pass initialises it.
                    unsafe {
                        let out = out.add(row * stride + cols.start);
                        pack::strip(a, row, steps.clone(), strip);
                        let target = Target { out, stride, rows, cols: cols.len() };
                        tile::multiply(strip, groups, panels, target, steps.start == 0);
                    }
                    if steps.end == a.cols {
                        finish(row..row + rows, cols.clone());
                    }
                }
            }
        }
    }

    /// # Safety
    /// As for [`multiply`](Self::multiply), with scratch space that was sized for the host.
    unsafe fn on_host(
        &self,
        native: NativeMatmul,
        a: &Matrix<'_>,
        b: &dyn Right,
        (out, stride): (*mut f32, usize),
        finish: Finish<'_>,
    ) {
        // Writes a plain matrix at `first`, and gives its stride.
        let copy = |from: &dyn Right, steps: &Range<usize>, cols: &Range<usize>, first| {
            let room = Room { first, panel_stride: COLS, step_stride: skewed(cols.len()) };
            // SAFETY: the scratch space has room for one pass of each operand.
            unsafe { from.copy(steps.clone(), cols.clone(), room) };
            room.step_stride
        };
        for cols in pieces(self.cols.clone(), 16, MAX_NATIVE_MATMUL_SIZE) {
            for steps in pieces(0..a.cols, STEPS, NATIVE_DEPTH) {
                let room = steps.len().next_multiple_of(STEPS) * skewed(cols.len());
                let (right, b_strides) = match b.matrix() {
                    Some(b) if b.col_stride == 1 => {
                        (b.pointer(steps.start, cols.start), [b.row_stride, 1])
                    }
                    _ => (self.scratch.cast_const(), [copy(b, &steps, &cols, self.scratch), 1]),
                };
                for rows in pieces(self.rows.clone(), 16, NATIVE_HEIGHT) {
                    // The host is quick to read A by columns and B by rows, and several times
                    // slower than we are to transpose them.
                    let (left, a_strides) = if a.row_stride == 1 {
                        (a.pointer(rows.start, steps.start), [1, a.col_stride])
                    } else {
                        let first = self.scratch.wrapping_add(room);
                        (first.cast_const(), [1, copy(&a.transposed(), &steps, &rows, first)])
                    };
                    let operands = NativeOperands {
                        sizes: [rows.len(), steps.len(), cols.len()],
                        a: left,
                        a_strides,
                        b: right,
                        b_strides,
                        out: out.wrapping_add(rows.start * stride + cols.start),
                        out_stride: stride,
                        accumulate: steps.start > 0,
                    };
                    // SAFETY: the result is inside the block, and the first pass initialises it.
                    unsafe { native(&operands) };
                    if steps.end == a.cols {
                        finish(rows, cols.clone());
                    }
                }
            }
        }
    }
}
