//! Products with weights that were packed once.

use std::ops::Range;

use super::Epilogue;
use crate::error::rejected;
use crate::parallel::{self, Shared};
use crate::product::{self, COLS, Panels, Right, Room, STEPS};
use crate::simd::{F32x4, unrolled};
use crate::{Array, Executor, Matrix, Result, View, memory, shape};

/// Whole panels, one after another, each with all of the `depth` steps.
struct Packed<'a> {
    data: &'a [f32],
    depth: usize,
}

impl Packed<'_> {
    fn pointer(&self, step: usize, col: usize) -> *const f32 {
        self.data.as_ptr().wrapping_add(col * self.depth + step * COLS)
    }
}

impl Right for Packed<'_> {
    unsafe fn copy(&self, steps: Range<usize>, cols: Range<usize>, to: Room) {
        // Only the host's product asks for a copy. Its passes are of whole groups, and its room is
        // as deep. Four panels at a time keep more reads from memory under way.
        let panels = cols.len().div_ceil(COLS);
        for first in (0..panels).step_by(4) {
            for step in (0..steps.len()).step_by(STEPS) {
                for panel in first..panels.min(first + 4) {
                    let from = self.pointer(steps.start + step, cols.start + panel * COLS);
                    unrolled!(index in [0 1 2 3] {
                        // SAFETY: panels are whole, and padded to whole groups.
                        unsafe {
                            let half = |at: usize| F32x4::load(from.add(index * COLS + at));
                            to.put(panel, step + index, [half(0), half(4)]);
                        }
                    });
                }
            }
        }
    }

    fn panels(&self, step: usize, col: usize) -> Option<Panels> {
        Some(Panels { first: self.pointer(step, col), stride: self.depth * COLS })
    }
}

/// How many values the packed form of a `k` x `n` matrix has.
pub fn packed_matrix_len(k: usize, n: usize) -> Result<usize> {
    shape::count(&[k.div_ceil(STEPS), STEPS, n.div_ceil(COLS), COLS])
}

fn check_packed(len: usize, k: usize, n: usize) -> Result<()> {
    match packed_matrix_len(k, n)? {
        needed if needed == len => Ok(()),
        needed => Err(rejected!("packed {k} x {n} weights take {needed} values, not {len}")),
    }
}

/// Writes the form of `b` that [`linear`] takes over all of `packed`.
pub fn pack_matrix(executor: &dyn Executor, b: Matrix<'_>, packed: &mut [f32]) -> Result<()> {
    /// The columns in one unit of work, which are whole cache lines of a row.
    const SPAN: usize = 64;
    let [k, n] = b.sizes();
    check_packed(packed.len(), k, n)?;
    if packed.is_empty() {
        return Ok(());
    }
    let (depth, packed) = (k.next_multiple_of(STEPS), Shared::new(packed.as_mut_ptr()));
    // SAFETY: each unit writes its own panels, and allocates nothing.
    unsafe {
        parallel::for_ranges(executor, n.div_ceil(SPAN), k as u64 * SPAN as u64, &|units, _| {
            for col in units.map(|unit| unit * SPAN) {
                let (first, cols) = (packed.at(col * depth), col..n.min(col + SPAN));
                let room = Room { first, panel_stride: depth * COLS, step_stride: COLS };
                room.finish_group(cols.len().div_ceil(COLS), k);
                b.copy(0..k, cols, room);
            }
        });
    }
    Ok(())
}

/// The product of `x`, whose last size is `k`, and a packed `k` x `n` matrix.
pub fn linear(
    executor: &dyn Executor,
    x: View<'_, f32>,
    packed: &[f32],
    [k, n]: [usize; 2],
    epilogue: Epilogue<'_>,
) -> Result<Array<f32>> {
    check_packed(packed.len(), k, n)?;
    if x.shape().last() != Some(&k) {
        return Err(product::mismatch(x.shape(), &[k, n]));
    }
    let shape = shape::with_size(x.shape(), x.shape().len() - 1, n);
    let len = shape::count(&shape)?;
    epilogue.check(n, len)?;
    let mut result = memory::reserve(len)?;
    if len > 0 {
        let (m, out) = (len / n, Shared::new(result.as_mut_ptr()));
        let a = Matrix::new(x.data(), m, k)?;
        let b = Packed { data: packed, depth: k.next_multiple_of(STEPS) };
        // SAFETY: the blocks cover the result once, and nothing in them allocates.
        unsafe {
            let finish = |rows: Range<usize>, cols: Range<usize>| {
                for at in rows.map(|row| row * n) {
                    epilogue.apply(out.at(0), at + cols.start..at + cols.end, cols.start, true);
                }
            };
            if k == 0 {
                out.at(0).write_bytes(0, len);
                finish(0..m, 0..n);
            } else {
                product::for_blocks(executor, [m, k, n], 1, &|_, block| {
                    block.multiply(&a, &b, (out.at(0), n), &finish);
                })?;
            }
            result.set_len(len);
        }
    }
    Array::new(shape, result)
}
