//! The three transforms, each on four things at once, one in each lane.
//!
//! A row of a filter or a patch is taken as a polynomial, and evaluated at 0, ±P, ±Q and infinity.
//! These points lose less precision than the usual ±1 and ±2. Each transform is applied along the
//! rows, and then down the columns.

use std::f32::consts::{FRAC_1_SQRT_2 as P, SQRT_2 as Q};

use crate::simd::{F32x4, Real, four, hide, pin, unrolled};

pub(super) const POINTS: usize = 36;
const P2: f32 = 0.5;
const Q2: f32 = 2.0;
/// Lagrange's weights for ±P and ±Q. They are applied to the sums, which are fewest.
const P_WEIGHT: f32 = 1.0 / (2.0 * P2 * (P2 - Q2));
const Q_WEIGHT: f32 = 1.0 / (2.0 * Q2 * (Q2 - P2));

/// A place for each of the 36 points, `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct Points {
    pub first: *mut f32,
    pub stride: usize,
}

impl Points {
    #[inline(always)]
    pub fn at(self, point: usize) -> *mut f32 {
        self.first.wrapping_add(point * self.stride)
    }

    #[inline(always)]
    pub fn shifted(self, by: usize) -> Self {
        Self { first: self.first.wrapping_add(by), ..self }
    }

    /// Writes the next six points. Stepping takes fewer registers than 36 offsets would.
    #[inline(always)]
    unsafe fn push(&mut self, values: [F32x4; 6]) {
        unrolled!(index in [0 1 2 3 4 5] {
            // SAFETY: the caller promises that the points have room.
            unsafe { values[index].store(self.first) };
            self.first = self.at(1);
        });
    }

    /// Reads the next six points.
    #[inline(always)]
    unsafe fn take(&mut self) -> [F32x4; 6] {
        let mut values = [F32x4::splat(0.0); 6];
        unrolled!(index in [0 1 2 3 4 5] {
            // SAFETY: the caller promises that the points are initialised.
            values[index] = unsafe { F32x4::load(self.first) };
            self.first = self.at(1);
        });
        values
    }
}

/// Where a tile's patch begins in a padded channel, and which results it gives.
pub(super) struct Tile {
    pub patch: usize,
    pub result: usize,
    pub rows: usize,
    pub cols: usize,
}

/// One channel of the result, and its epilogue.
pub(super) struct Plane {
    pub out: *mut f32,
    pub width: usize,
    pub bias: f32,
    pub residual: Option<*const f32>,
    pub bounds: [F32x4; 2],
}

/// `base + factor * x`.
#[inline(always)]
fn plus(base: F32x4, factor: f32, x: F32x4) -> F32x4 {
    x.mul_add(F32x4::splat(factor), base)
}

#[inline(always)]
fn filter_line([a, b, c]: [F32x4; 3]) -> [F32x4; 6] {
    let (p_even, q_even) = (plus(a, P2, c), plus(a, Q2, c));
    let (p_odd, q_odd) = (b * F32x4::splat(P), b * F32x4::splat(Q));
    [a, p_even + p_odd, p_even - p_odd, q_even + q_odd, q_even - q_odd, c]
}

#[inline(always)]
fn patch_line([a, b, c, d, e, f]: [F32x4; 6]) -> [F32x4; 6] {
    let (p_even, p_odd) = (plus(e, -Q2, c), plus(d, -Q2, b) * F32x4::splat(P));
    let (q_even, q_odd) = (plus(e, -P2, c), plus(d, -P2, b) * F32x4::splat(Q));
    let (zero, infinity) = (plus(a + e, -(P2 + Q2), c), plus(b + f, -(P2 + Q2), d));
    [zero, p_even + p_odd, p_even - p_odd, q_even + q_odd, q_even - q_odd, infinity]
}

#[inline(always)]
fn result_line([zero, p, minus_p, q, minus_q, infinity]: [F32x4; 6]) -> [F32x4; 4] {
    let c = F32x4::splat;
    let (p_even, p_odd) = ((p + minus_p) * c(P_WEIGHT), (p - minus_p) * c(P_WEIGHT * P));
    let (q_even, q_odd) = ((q + minus_q) * c(Q_WEIGHT), (q - minus_q) * c(Q_WEIGHT * Q));
    [
        zero + p_even + q_even,
        p_odd + q_odd,
        plus(p_even * c(P2), Q2, q_even),
        plus(plus(infinity, P2, p_odd), Q2, q_odd),
    ]
}

/// Transforms `count` 3 x 3 filters in each lane, which begin `step` apart. The points of each go
/// `to_step` after those of the one before.
///
/// # Safety
/// The filters exist, and the points have room for them.
#[inline(never)]
pub(super) unsafe fn filters(
    lanes: [*const f32; 4],
    [count, step]: [usize; 2],
    to: Points,
    to_step: usize,
) {
    for index in 0..count {
        let lanes = four(|lane| hide(lanes[lane].wrapping_add(index * step)));
        let mut lines = [[F32x4::splat(0.0); 6]; 3];
        unrolled!(row in [0 1 2] {
            // The last row is read with the value before it, to stay inside the filter.
            let (start, skip) = if row == 2 { (5, 1) } else { (3 * row, 0) };
            // SAFETY: these four values are inside the lane's filter.
            let lane = |lane: usize| unsafe { F32x4::load(lanes[lane].add(start)) };
            let taps = F32x4::transpose([lane(0), lane(1), lane(2), lane(3)]);
            lines[row] = filter_line([taps[skip], taps[skip + 1], taps[skip + 2]]);
            pin(&mut lines[row], row);
        });
        let mut to = to.shifted(index * to_step);
        unrolled!(col in [0 1 2 3 4 5] {
            // SAFETY: the caller's promise.
            unsafe { to.push(filter_line([lines[0][col], lines[1][col], lines[2][col]])) };
        });
    }
}

/// Transforms four patches of a channel whose rows begin `pitch` apart.
///
/// # Safety
/// The patches are inside the channel, and the points have room.
#[inline(never)]
pub(super) unsafe fn patches(
    channel: *const f32,
    starts: &[usize; 4],
    pitch: usize,
    mut to: Points,
) {
    let mut lines = [[F32x4::splat(0.0); 6]; 6];
    unrolled!(row in [0 1 2 3 4 5] {
        let from = channel.wrapping_add(row * pitch);
        // SAFETY: each of these rows has six values.
        let read = |col: usize| F32x4::transpose(four(|lane| unsafe { F32x4::load(from.add(starts[lane] + col)) }));
        let ([a, b, c, d], [_, _, e, f]) = (read(0), read(2));
        lines[row] = patch_line([a, b, c, d, e, f]);
        pin(&mut lines[row], row);
    });
    unrolled!(col in [0 1 2 3 4 5] {
        let at = |row: usize| lines[row][col];
        // SAFETY: the caller's promise.
        unsafe { to.push(patch_line([at(0), at(1), at(2), at(3), at(4), at(5)])) };
    });
}

/// Transforms one filter's sums back, and writes them to the tiles of its plane.
///
/// # Safety
/// Each point has a sum for each tile, rounded up to four. The tiles are the caller's to write.
#[inline(never)]
pub(super) unsafe fn results(sums: Points, tiles: &[Tile], plane: &Plane) {
    let (bias, [min, max]) = (F32x4::splat(plane.bias), plane.bounds);
    for (index, tiles) in tiles.chunks(4).enumerate() {
        let (mut from, mut lines) = (sums.shifted(4 * index), [[bias; 4]; 6]);
        unrolled!(col in [0 1 2 3 4 5] {
            // SAFETY: the caller's promise.
            lines[col] = result_line(unsafe { from.take() });
            pin(&mut lines[col], col);
        });
        let mut rows = [[bias; 4]; 4];
        unrolled!(row in [0 1 2 3] {
            let at = |col: usize| lines[col][row];
            rows[row] = F32x4::transpose(result_line([at(0), at(1), at(2), at(3), at(4), at(5)]));
        });
        for (lane, tile) in tiles.iter().enumerate() {
            // SAFETY: the tile has so many rows and columns, in the result and in the residual.
            let put = |row: usize, count: usize| unsafe {
                let (at, mut value) = (tile.result + row * plane.width, rows[row][lane] + bias);
                if let Some(residual) = plane.residual {
                    value = value + F32x4::read(residual.add(at).cast(), count, bias);
                }
                value.at_least(min).at_most(max).write(plane.out.add(at).cast(), count);
            };
            if (tile.rows, tile.cols) == (4, 4) {
                unrolled!(row in [0 1 2 3] { put(row, 4) });
            } else {
                (0..tile.rows).for_each(|row| put(row, tile.cols));
            }
        }
    }
}
