//! Loops over a row of `f32`.

use super::{F32x4, Real, four, hide, math, pin, unrolled};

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
///
/// # Safety
/// The row has `len` values.
#[inline(always)]
unsafe fn greatest(row: *const f32, len: usize) -> F32x4 {
    let lowest = F32x4::splat(f32::NEG_INFINITY);
    let mut max = lowest;
    // SAFETY: every read ends inside the row.
    unsafe {
        if len < 64 {
            for at in (0..len).step_by(4) {
                max = max.at_least(F32x4::read(row.add(at).cast(), 4.min(len - at), lowest));
            }
            return max.across(F32x4::at_least);
        }
        for at in (0..len).step_by(64) {
            // The last run overlaps the one before.
            let (from, mut parts) = (hide(row.add(at.min(len - 64))), [lowest; 4]);
            unrolled!(part in [0 1 2 3] {
                let [a, b, c, d] = four(|quad| F32x4::load(from.add(16 * part + 4 * quad)));
                parts[part] = a.at_least(b).at_least(c.at_least(d));
                pin(&mut parts[part..=part], part);
            });
            let [a, b, c, d] = parts;
            max = max.at_least(a.at_least(b).at_least(c.at_least(d)));
        }
    }
    max.across(F32x4::at_least)
}

/// Writes `e^(x - max)` for each value, and gives four parts of their sum.
///
/// # Safety
/// As for [`softmax`], with `left` values.
#[inline(always)]
unsafe fn powers(mut from: *const f32, mut to: *mut f32, mut left: usize, max: F32x4) -> F32x4 {
    let mut sum = F32x4::splat(0.0);
    // SAFETY: `left` values remain behind both pointers.
    unsafe {
        while left >= 32 {
            unrolled!(half in [0 1] {
                sum = sum + some_powers(from.add(16 * half), to.add(16 * half), 16, max, 1 + half);
                pin(std::slice::from_mut(&mut sum), 8 + half);
            });
            (from, to, left) = (hide(from.add(32)), hide(to.add(32)).cast_mut(), left - 32);
        }
        for at in (0..left).step_by(16) {
            sum = sum + some_powers(from.add(at), to.add(at), 16.min(left - at), max, 3);
        }
    }
    sum
}

/// As [`powers`], for at most 16 values. `site` differs at each use.
#[inline(always)]
unsafe fn some_powers(
    from: *const f32,
    to: *mut f32,
    len: usize,
    max: F32x4,
    site: usize,
) -> F32x4 {
    let mut x = [F32x4::splat(f32::NEG_INFINITY); 4];
    unrolled!(quad in [0 1 2 3] {
        if 4 * quad < len {
            // SAFETY: these are among the `len` values.
            x[quad] = unsafe { F32x4::read(from.add(4 * quad).cast(), 4.min(len - 4 * quad), x[quad]) } - max;
        }
    });
    let powers = math::exp_of_negatives(x, 16 * site);
    unrolled!(quad in [0 1 2 3] {
        if 4 * quad < len {
            // SAFETY: as above.
            unsafe { powers[quad].write(to.add(4 * quad).cast(), 4.min(len - 4 * quad)) };
        }
    });
    (powers[0] + powers[1]) + (powers[2] + powers[3])
}

/// # Safety
/// The row has `left` values, which are the caller's to change.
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
        each_quad(left, |at, count| {
            let place = row.add(at).cast();
            (F32x4::read(place, count, factor) * factor).write(place, count);
        });
    }
}
