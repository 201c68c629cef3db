//! Copies parts of the operands into the order in which a tile reads them.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::Matrix;
use super::tile::{COLS, GroupA, GroupB, ROWS, STEPS};
use crate::simd::{F32x4, unrolled};

/// Fills `to` with five rows of `a`, from `row` and from step `start`. Past the last row, it
/// repeats that one.
#[inline(never)]
pub(super) fn strip<'t>(
    a: &Matrix<'_>,
    row: usize,
    start: usize,
    to: &'t mut [MaybeUninit<GroupA>],
) -> &'t [GroupA] {
    let rows: [usize; ROWS] = std::array::from_fn(|index| (row + index).min(a.rows - 1));
    let whole = ((a.cols - start) / STEPS).min(to.len());
    let (inside, edge) = to.split_at_mut(whole);
    let (from, stride) = (rows.map(|row| a.pointer(row, start)), a.col_stride);
    let put = |to: &mut MaybeUninit<GroupA>, row: usize, values: [F32x4; STEPS]| {
        // SAFETY: the place is inside `to`.
        unrolled!(step in [0 1 2 3] { unsafe { (*to.as_mut_ptr())[step][row] = values[step] } });
    };
    if stride == 1 {
        for (group, to) in inside.iter_mut().enumerate() {
            unrolled!(row in [0 1 2 3 4] {
                // SAFETY: the row exists, and has the four steps of a whole group.
                put(to, row, unsafe { F32x4::load(from[row].add(group * STEPS)) }.splat_lanes());
            });
        }
    } else {
        for (group, to) in inside.iter_mut().enumerate() {
            unrolled!(row in [0 1 2 3 4] {
                // SAFETY: the row exists, and has the four steps of a whole group.
                let at = |step| unsafe { *from[row].add((group * STEPS + step) * stride) };
                put(to, row, [at(0), at(1), at(2), at(3)].map(F32x4::splat));
            });
        }
    }
    for to in edge {
        for (index, &row) in rows.iter().enumerate() {
            put(to, index, padded(a, row, start + whole * STEPS).splat_lanes());
        }
    }
    // SAFETY: the loops above wrote every group.
    unsafe { to.assume_init_ref() }
}

/// Fills `to` with panels of eight columns of `b`, each of `groups` groups from step `start`.
#[inline(never)]
pub(super) fn panels<'t>(
    b: &Matrix<'_>,
    cols: Range<usize>,
    start: usize,
    groups: usize,
    to: &'t mut [MaybeUninit<GroupB>],
) -> &'t [GroupB] {
    let panels = cols.len().div_ceil(COLS);
    let to = &mut to[..panels * groups];
    let whole_panels = (b.cols - cols.start).min(cols.len()) / COLS;
    let whole_groups = ((b.rows - start) / STEPS).min(groups);
    let corner = |panel: usize, group: usize| (start + group * STEPS, cols.start + panel * COLS);
    // Each order reads along the memory.
    if b.col_stride == 1 {
        for group in 0..whole_groups {
            for panel in 0..whole_panels {
                let (row, col) = corner(panel, group);
                // SAFETY: a whole group of a whole panel is inside `b`.
                let at = |step, half| unsafe { F32x4::load(b.pointer(row + step, col).add(half)) };
                let row = |step| [at(step, 0), at(step, 4)];
                to[panel * groups + group].write([row(0), row(1), row(2), row(3)]);
            }
        }
    } else {
        for panel in 0..whole_panels {
            for group in 0..whole_groups {
                let (row, col) = corner(panel, group);
                // SAFETY: a whole group of a whole panel is inside `b`, whose row stride is 1.
                let at = |index| unsafe { F32x4::load(b.pointer(row, col + index)) };
                let left = F32x4::transpose([at(0), at(1), at(2), at(3)]);
                let right = F32x4::transpose([at(4), at(5), at(6), at(7)]);
                let row = |step: usize| [left[step], right[step]];
                to[panel * groups + group].write([row(0), row(1), row(2), row(3)]);
            }
        }
    }
    for panel in 0..panels {
        for group in if panel < whole_panels { whole_groups } else { 0 }..groups {
            let (row, col) = corner(panel, group);
            let row = |step| [padded(b, row + step, col), padded(b, row + step, col + 4)];
            to[panel * groups + group].write(std::array::from_fn(row));
        }
    }
    // SAFETY: the loops above wrote every group.
    unsafe { to.assume_init_ref() }
}

/// Four values along a row, with zeros for those outside the matrix.
#[inline(never)]
fn padded(matrix: &Matrix<'_>, row: usize, col: usize) -> F32x4 {
    F32x4::new(std::array::from_fn(|lane| matrix.padded(row, col + lane)))
}
