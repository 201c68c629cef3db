//! The innermost loop: a 5 x 8 tile of the result, held in ten registers.
//!
//! Ten sums hide the latency of two FMA units, and more would spill. At each turn of a loop the
//! deadline check sends them through the stack, so a turn takes 32 steps along `k`.

use crate::simd::{F32x4, Real, hide, pin, unrolled};

pub(crate) const ROWS: usize = 5;
pub(crate) const COLS: usize = 8;
/// Packed operands are padded with zeros to whole groups of this many steps along `k`.
pub(crate) const STEPS: usize = 4;
/// The values in a group of a strip of A: four steps of one row, then of the next.
pub(crate) const STRIP_GROUP: usize = ROWS * STEPS;
/// The values in a group of a panel of B: eight columns of one step, then of the next.
const PANEL_GROUP: usize = STEPS * COLS;

/// Panels of packed B, which begin `stride` values apart.
#[derive(Clone, Copy)]
pub(crate) struct Panels {
    pub first: *const f32,
    pub stride: usize,
}

/// Where a strip's product goes: `rows` rows of `cols` values, which begin `stride` apart.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub out: *mut f32,
    pub stride: usize,
    pub rows: usize,
    pub cols: usize,
}

/// Adds the product of a strip and panels to the target, or writes it over that if `fresh`.
///
/// # Safety
/// The target is writable, and initialised unless `fresh`. The strip has `groups` groups, and so
/// has a panel for every eight columns of the target, or part of eight.
#[inline(never)]
pub(crate) unsafe fn multiply(
    strip: *const f32,
    groups: usize,
    panels: Panels,
    target: Target,
    fresh: bool,
) {
    let Target { mut out, stride, rows, mut cols } = target;
    let mut panel = panels.first;
    // SAFETY: the caller's promise. `out` and `panel` move in step, and `cols` counts what is left.
    unsafe {
        while cols > 0 {
            let sums = tile(strip, panel, groups);
            if cols < COLS {
                return store_edge(&sums, Target { out, stride, rows, cols }, fresh);
            }
            unrolled!(row in [0 1 2 3 4] {
                if row < rows {
                    let (out, [mut left, mut right]) = (out.add(row * stride), sums[row]);
                    if !fresh {
                        (left, right) = (left + F32x4::load(out), right + F32x4::load(out.add(4)));
                    }
                    left.store(out);
                    right.store(out.add(4));
                }
            });
            (out, panel, cols) = (out.add(COLS), panel.wrapping_add(panels.stride), cols - COLS);
        }
    }
}

/// # Safety
/// As for [`multiply`], with a target that is narrower than a panel.
#[inline(never)]
unsafe fn store_edge(sums: &[[F32x4; 2]; ROWS], target: Target, fresh: bool) {
    for (row, sums) in sums.iter().enumerate().take(target.rows) {
        unrolled!(half in [0 1] {
            if let count @ 1.. = target.cols.saturating_sub(4 * half).min(4) {
                // SAFETY: these places are inside the target.
                unsafe {
                    let (out, sum) = (target.out.add(row * target.stride + 4 * half).cast(), sums[half]);
                    (if fresh { sum } else { sum + F32x4::read(out, count, sum) }).write(out, count);
                }
            }
        });
    }
}

/// # Safety
/// Both `a` and `b` point to `groups` groups.
#[inline(always)]
unsafe fn tile(mut a: *const f32, mut b: *const f32, mut groups: usize) -> [[F32x4; 2]; ROWS] {
    let mut sums = [[F32x4::splat(0.0); 2]; ROWS];
    // SAFETY: `groups` groups remain behind both pointers.
    unsafe {
        while groups >= 8 {
            unrolled!(group in [0 1 2 3 4 5 6 7] {
                add_group(&mut sums, a.add(group * STRIP_GROUP), b.add(group * PANEL_GROUP), group);
            });
            (groups, a, b) =
                (groups - 8, hide(a.add(8 * STRIP_GROUP)), hide(b.add(8 * PANEL_GROUP)));
        }
        while groups > 0 {
            add_group(&mut sums, a, b, 8);
            (groups, a, b) = (groups - 1, hide(a.add(STRIP_GROUP)), hide(b.add(PANEL_GROUP)));
        }
    }
    sums
}

/// Cranelift joins a load and a splat into one instruction only if the outcome has one use, and
/// nothing else is loaded in between. The pins see to both.
///
/// # Safety
/// Both `a` and `b` point to a group.
#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn add_group(sums: &mut [[F32x4; 2]; ROWS], a: *const f32, b: *const f32, group: usize) {
    unrolled!(step in [0 1 2 3] {
        let site = (group * STEPS + step) * (2 * ROWS + 1);
        // SAFETY: the step is inside the group.
        let mut b = unsafe { [F32x4::load(b.add(step * COLS)), F32x4::load(b.add(step * COLS + 4))] };
        pin(&mut b, site);
        unrolled!(row in [0 1 2 3 4] {
            // SAFETY: the row and the step are inside the group.
            let mut a = [F32x4::splat(unsafe { *a.add(row * STEPS + step) })];
            pin(&mut a, site + 1 + 2 * row);
            let ([a], [left, right], sums) = (a, b, &mut sums[row]);
            *sums = if row + 1 < ROWS {
                [a.mul_add(left, sums[0]), a.mul_add(right, sums[1])]
            } else {
                [left.mul_add(a, sums[0]), right.mul_add(a, sums[1])]
            };
            pin(sums, site + 2 + 2 * row);
        });
    });
}
