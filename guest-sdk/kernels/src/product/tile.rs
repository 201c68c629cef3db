//! The innermost loop: a 5 x 8 tile of the result, held in ten registers.
//!
//! Ten sums hide the latency of two FMA units, and more would spill. A is packed with each value
//! repeated in a whole vector, since Cranelift takes three instructions for a load and a splat.

use crate::simd::{F32x4, hide, pin, unrolled};

pub(super) const ROWS: usize = 5;
pub(super) const COLS: usize = 8;
/// Packed operands are padded with zeros to a multiple of this many steps along `k`.
pub(super) const STEPS: usize = 4;

/// Four steps of packed A: for each, a column of five values.
pub(super) type GroupA = [[F32x4; ROWS]; STEPS];
/// Four steps of packed B: for each, a row of eight values.
pub(super) type GroupB = [[F32x4; 2]; STEPS];

/// Where a tile goes: `rows` rows of eight values, `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub out: *mut f32,
    pub stride: usize,
    pub rows: usize,
}

/// Adds the product of `a` and `b` to the target, or writes it over the target if `fresh`.
///
/// # Safety
/// The target is writable, and initialised unless `fresh`. `b` is as long as `a`.
#[inline(always)]
pub(super) unsafe fn multiply(a: &[GroupA], b: &[GroupB], target: Target, fresh: bool) {
    let Target { out, stride, rows } = target;
    let mut sums = [[F32x4::splat(0.0); 2]; ROWS];
    let (mut left, mut a, mut b) = (a.len(), a.as_ptr(), b.as_ptr());
    // SAFETY: `left` groups remain behind both pointers.
    unsafe {
        // Longer bodies fall out of the CPU's cache of decoded instructions.
        while left >= 4 {
            unrolled!(group in [0 1 2 3] {
                add_group(&mut sums, &*a.add(group), &*b.add(group), group);
            });
            (left, a, b) = (left - 4, hide(a.add(4)), hide(b.add(4)));
        }
        while left > 0 {
            add_group(&mut sums, &*a, &*b, 4);
            (left, a, b) = (left - 1, hide(a.add(1)), hide(b.add(1)));
        }
    }
    unrolled!(row in [0 1 2 3 4] {
        if row < rows {
            let [mut left, mut right] = sums[row];
            // SAFETY: this row is part of the target.
            unsafe {
                let out = out.add(row * stride);
                if !fresh {
                    (left, right) = (left + F32x4::load(out), right + F32x4::load(out.add(4)));
                }
                left.store(out);
                right.store(out.add(4));
            }
        }
    });
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn add_group(sums: &mut [[F32x4; 2]; ROWS], a: &GroupA, b: &GroupB, group: usize) {
    unrolled!(step in [0 1 2 3] {
        let [left, right] = b[step];
        unrolled!(row in [0 1 2 3 4] {
            let (a, sums) = (a[step][row], &mut sums[row]);
            *sums = if row + 1 < ROWS {
                [a.mul_add(left, sums[0]), a.mul_add(right, sums[1])]
            } else {
                [left.mul_add(a, sums[0]), right.mul_add(a, sums[1])]
            };
            pin(sums, (group * STEPS + step) * ROWS + row);
        });
    });
}
