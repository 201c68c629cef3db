//! Copies parts of the operands into the order in which a tile reads them.

use std::ops::Range;

use super::Matrix;
use super::tile::{COLS, Panels, ROWS, STEPS, STRIP_GROUP};
use crate::simd::{F32x4, four, hide, unrolled};

/// Room for part of B. The eight values of a step in a panel lie side by side, so this describes
/// panels as well as a plain matrix.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub first: *mut f32,
    pub panel_stride: usize,
    pub step_stride: usize,
}

impl Room {
    #[inline(always)]
    pub fn at(&self, panel: usize, step: usize) -> *mut f32 {
        self.first.wrapping_add(panel * self.panel_stride + step * self.step_stride)
    }

    /// # Safety
    /// The room has this panel and this step.
    #[inline(always)]
    pub unsafe fn put(&self, panel: usize, step: usize, [left, right]: [F32x4; 2]) {
        // SAFETY: the caller's promise.
        unsafe {
            left.store(self.at(panel, step));
            right.store(self.at(panel, step).add(4));
        }
    }

    /// Writes zeros from step `steps` to the end of its group.
    ///
    /// # Safety
    /// The room has so many panels, of whole groups.
    pub unsafe fn finish_group(&self, panels: usize, steps: usize) {
        for step in steps..steps.next_multiple_of(STEPS) {
            // SAFETY: the caller's promise.
            (0..panels).for_each(|panel| unsafe { self.put(panel, step, [F32x4::splat(0.0); 2]) });
        }
    }
}

/// The right operand of a product, which need not exist as a matrix.
pub(crate) trait Right {
    /// Writes these rows and columns, and any values to fill up the last panel.
    ///
    /// # Safety
    /// They exist, and there is room for whole panels. Unless this is a plain matrix, `cols`
    /// starts at a multiple of eight.
    unsafe fn copy(&self, steps: Range<usize>, cols: Range<usize>, to: Room);

    /// The panels from this step and column on, if they need no copy.
    fn panels(&self, _step: usize, _col: usize) -> Option<Panels> {
        None
    }

    /// The operand, if it is a plain matrix.
    fn matrix(&self) -> Option<&Matrix<'_>> {
        None
    }
}

/// Writes a strip: five rows of `a` from `row` on. Past the last row, it repeats that one.
///
/// # Safety
/// The row and the steps exist, and `to` has room for whole groups.
#[inline(never)]
pub(super) unsafe fn strip(a: &Matrix<'_>, row: usize, steps: Range<usize>, mut to: *mut f32) {
    let (mut from, stride) = ([a.pointer(row, steps.start); ROWS], a.col_stride);
    unrolled!(index in [1 2 3 4] { from[index] = a.pointer((row + index).min(a.rows - 1), steps.start) });
    let mut left = steps.len();
    // SAFETY: `left` steps remain in each row, and `to` has room for them.
    unsafe {
        while stride == 1 && left >= 4 * STEPS {
            unrolled!(row in [0 1 2 3 4] {
                unrolled!(group in [0 1 2 3] {
                    let values = F32x4::load(from[row].add(group * STEPS));
                    values.store(to.add(group * STRIP_GROUP + row * STEPS));
                });
                from[row] = hide(from[row].add(4 * STEPS));
            });
            (left, to) = (left - 4 * STEPS, hide(to.add(4 * STRIP_GROUP)).cast_mut());
        }
        while left >= STEPS {
            unrolled!(row in [0 1 2 3 4] {
                let values = F32x4::new(four(|step| *from[row].add(step * stride)));
                values.store(to.add(row * STEPS));
                from[row] = from[row].wrapping_add(STEPS * stride);
            });
            (left, to) = (left - STEPS, to.add(STRIP_GROUP));
        }
        if left > 0 {
            unrolled!(row in [0 1 2 3 4] {
                let at = |step| if step < left { *from[row].add(step * stride) } else { 0.0 };
                F32x4::new(four(at)).store(to.add(row * STEPS));
            });
        }
    }
}

impl Right for Matrix<'_> {
    #[inline(never)]
    unsafe fn copy(&self, steps: Range<usize>, cols: Range<usize>, to: Room) {
        let (panels, whole_panels) = (cols.len().div_ceil(COLS), cols.len() / COLS);
        let whole_steps = steps.len() / STEPS * STEPS;
        let corner = |panel, step| self.pointer(steps.start + step, cols.start + panel * COLS);
        // SAFETY: whole groups of whole panels are inside the matrix, and all is inside the room.
        // Each order reads along the memory.
        unsafe {
            if self.col_stride == 1 {
                let stride = self.row_stride;
                for step in (0..whole_steps).step_by(STEPS) {
                    for panel in 0..whole_panels {
                        unrolled!(index in [0 1 2 3] {
                            let from = corner(panel, step).add(index * stride);
                            to.put(panel, step + index, [F32x4::load(from), F32x4::load(from.add(4))]);
                        });
                    }
                }
            } else {
                let stride = self.col_stride;
                for panel in 0..whole_panels {
                    for step in (0..whole_steps).step_by(STEPS) {
                        let at = |col: usize| F32x4::load(corner(panel, step).add(col * stride));
                        let left = F32x4::transpose([at(0), at(1), at(2), at(3)]);
                        let right = F32x4::transpose([at(4), at(5), at(6), at(7)]);
                        unrolled!(index in [0 1 2 3] {
                            to.put(panel, step + index, [left[index], right[index]]);
                        });
                    }
                }
            }
            for panel in 0..panels {
                let col = cols.start + panel * COLS;
                for step in if panel < whole_panels { whole_steps } else { 0 }..steps.len() {
                    let row = steps.start + step;
                    to.put(panel, step, [padded(self, row, col), padded(self, row, col + 4)]);
                }
            }
        }
    }

    fn matrix(&self) -> Option<&Matrix<'_>> {
        Some(self)
    }
}

/// Four values along a row, with zeros for those outside the matrix.
#[inline(always)]
fn padded(matrix: &Matrix<'_>, row: usize, col: usize) -> F32x4 {
    F32x4::new(four(|lane| matrix.padded(row, col + lane)))
}
