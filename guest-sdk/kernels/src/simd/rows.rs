//! Loops over a row of `f32`.

use super::{F32x4, Real, hide, math, pin, unrolled};

/// A long row is summed in blocks of this many values, to keep its precision.
const BLOCK: usize = 2048;

/// Calls `visit(at, count)` for each four values of a row, and for the fewer at its end.
#[inline(always)]
pub(crate) fn each_quad(len: usize, visit: impl Fn(usize, usize)) {
    let mut at = 0;
    while at + 16 <= len {
        unrolled!(quad in [0 1 2 3] { visit(at + 4 * quad, 4) });
        at += 16;
    }
    while at < len {
        visit(at, 4.min(len - at));
        at += 4;
    }
}

/// # Safety
/// Both rows have `len` values. They are the same row, or apart.
#[inline(never)]
pub(crate) unsafe fn softmax(from: *const f32, to: *mut f32, len: usize) {
    // SAFETY: the caller's promise, and the blocks lie inside the rows.
    unsafe {
        let (max, mut sum) = (greatest(from, len), F32x4::splat(0.0));
        for at in (0..len).step_by(BLOCK) {
            sum = sum + powers(from.add(at), to.add(at), BLOCK.min(len - at), max);
        }
        scale(to, len, F32x4::splat(1.0) / sum.across(|a, b| a + b));
    }
}

/// The greatest value, in every lane. With NaN in the row it may be any.
#[inline(always)]
unsafe fn greatest(mut from: *const f32, mut left: usize) -> F32x4 {
    let lowest = F32x4::splat(f32::NEG_INFINITY);
    let mut max = lowest;
    // SAFETY: `left` values remain behind `from`.
    unsafe {
        while left >= 64 {
            let mut parts = [lowest; 4];
            unrolled!(part in [0 1 2 3] {
                let at = |quad: usize| F32x4::load(from.add(16 * part + 4 * quad));
                parts[part] = at(0).at_least(at(1)).at_least(at(2).at_least(at(3)));
                pin(&mut parts[part..=part], part);
            });
            let [a, b, c, d] = parts;
            max = max.at_least(a.at_least(b).at_least(c.at_least(d)));
            (from, left) = (hide(from.add(64)), left - 64);
        }
        for at in (0..left).step_by(4) {
            max = max.at_least(F32x4::read(from.add(at).cast(), 4.min(left - at), lowest));
        }
    }
    max.across(F32x4::at_least)
}

/// Writes `e^(x - max)` for each value, and gives four parts of their sum.
#[inline(always)]
unsafe fn powers(mut from: *const f32, mut to: *mut f32, mut left: usize, max: F32x4) -> F32x4 {
    let mut sum = F32x4::splat(0.0);
    // SAFETY: `left` values remain behind both pointers.
    unsafe {
        while left >= 32 {
            unrolled!(half in [0 1] {
                let at = |quad: usize| F32x4::load(from.add(16 * half + 4 * quad)) - max;
                let powers = math::exp_of_negatives([at(0), at(1), at(2), at(3)], 16 + 16 * half);
                unrolled!(quad in [0 1 2 3] { powers[quad].store(to.add(16 * half + 4 * quad)) });
                sum = sum + ((powers[0] + powers[1]) + (powers[2] + powers[3]));
                pin(std::slice::from_mut(&mut sum), 8 + half);
            });
            (from, to, left) = (hide(from.add(32)), hide(to.add(32)).cast_mut(), left - 32);
        }
        for at in (0..left).step_by(4) {
            let count = 4.min(left - at);
            let x = F32x4::read(from.add(at).cast(), count, F32x4::splat(f32::NEG_INFINITY));
            let [power] = math::exp_of_negatives([x - max], 48);
            power.write(to.add(at).cast(), count);
            sum = sum + power;
        }
    }
    sum
}

#[inline(always)]
unsafe fn scale(mut row: *mut f32, mut left: usize, factor: F32x4) {
    // SAFETY: `left` values remain behind `row`.
    unsafe {
        while left >= 32 {
            unrolled!(quad in [0 1 2 3 4 5 6 7] {
                (F32x4::load(row.add(4 * quad)) * factor).store(row.add(4 * quad));
            });
            (row, left) = (hide(row.add(32)).cast_mut(), left - 32);
        }
        for at in (0..left).step_by(4) {
            let (row, count) = (row.add(at).cast(), 4.min(left - at));
            (F32x4::read(row, count, factor) * factor).write(row, count);
        }
    }
}
