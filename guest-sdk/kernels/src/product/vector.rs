//! Products of a matrix and a vector. Each element of the matrix is used once, so it is not packed.

use std::ops::Range;

use super::{Batch, Matrix};
use crate::Executor;
use crate::parallel::{self, Shared};
use crate::simd::{F32x4, pin, unrolled};

/// Tasks take the outputs in multiples of this, so that the same ones always fall at an edge.
const UNIT: usize = 16;
/// The outputs that stay in the first-level cache while the matrix streams past.
const SPAN: usize = 2048;

/// # Safety
/// As for [`super::multiply`]. No size is zero, and `a` is one row or `b` is one column.
pub(super) unsafe fn multiply(
    executor: &dyn Executor,
    a: Matrix<'_>,
    b: Matrix<'_>,
    batch: &Batch<'_>,
    out: *mut f32,
) {
    let len = a.rows * b.cols;
    let units = len.div_ceil(UNIT);
    let out = Shared::new(out);
    let work = |range: Range<usize>, _thread: usize| {
        for index in range.start / units..range.end.div_ceil(units) {
            let first = range.start.saturating_sub(index * units);
            let rows = first * UNIT..len.min((range.end - index * units).min(units) * UNIT);
            let (left, right) = batch.operands(index);
            let (a, b) = (a.nth(left), b.nth(right));
            let (matrix, vector) = if b.cols == 1 { (a, b.data) } else { (b.transposed(), a.data) };
            // SAFETY: each output belongs to one unit.
            unsafe {
                if matrix.col_stride == 1 && matrix.cols > 1 {
                    dot_rows(&matrix, vector, rows, out.at(index * len));
                } else {
                    add_columns(&matrix, vector, rows, out.at(index * len));
                }
            }
        }
    };
    let cost = UNIT.min(len) as u64 * a.cols as u64 / 2 + 32;
    // SAFETY: `work` allocates nothing, and units write apart.
    unsafe { parallel::for_ranges(executor, batch.len() * units, cost, &work) }
}

/// For a matrix stored by rows: four dot products at a time.
///
/// # Safety
/// The matrix has these rows, each as long as the vector, and their outputs are the caller's.
unsafe fn dot_rows(matrix: &Matrix<'_>, vector: &[f32], rows: Range<usize>, out: *mut f32) {
    let (quads, rest) = vector.as_chunks::<4>();
    let (runs, quads) = quads.as_chunks::<8>();
    let zeros = [F32x4::splat(0.0); 4];
    for row in rows.clone().step_by(4) {
        let mut from = [0, 1, 2, 3].map(|index| matrix.pointer((row + index).min(rows.end - 1), 0));
        let mut totals = zeros;
        // SAFETY: `from` moves along rows of the matrix in step with the vector.
        unsafe {
            for run in runs {
                let sums = dot_run(run, from[0], from[1], from[2], from[3]);
                unrolled!(index in [0 1 2 3] { totals[index] = totals[index] + sums[index] });
                from = from.map(|from| from.add(32));
            }
            for &quad in quads {
                unrolled!(index in [0 1 2 3] {
                    let values = F32x4::load(from[index]);
                    totals[index] = values.mul_add(F32x4::new(quad), totals[index]);
                });
                from = from.map(|from| from.add(4));
            }
            let [a, b, c, d] = F32x4::transpose(totals);
            let mut total = (a + b) + (c + d);
            for (step, &factor) in rest.iter().enumerate() {
                let values = F32x4::new(from.map(|from| *from.add(step)));
                total = values.mul_add(F32x4::splat(factor), total);
            }
            if row + 4 <= rows.end {
                total.store(out.add(row));
            } else {
                out.add(row).copy_from_nonoverlapping(total.lanes().as_ptr(), rows.end - row);
            }
        }
    }
}

/// # Safety
/// Each of the four rows has 32 values.
#[inline(always)]
unsafe fn dot_run(
    run: &[[f32; 4]; 8],
    a: *const f32,
    b: *const f32,
    c: *const f32,
    d: *const f32,
) -> [F32x4; 4] {
    let mut sums = [F32x4::splat(0.0); 4];
    unrolled!(quad in [0 1 2 3 4 5 6 7] {
        let factors = F32x4::new(run[quad]);
        unrolled!(index in [0 1 2 3] {
            // SAFETY: each row has the run's 32 values.
            let values = unsafe { F32x4::load([a, b, c, d][index].add(4 * quad)) };
            sums[index] = values.mul_add(factors, sums[index]);
        });
        pin(&mut sums, quad);
    });
    sums
}

/// For a matrix stored by columns: adds multiples of them to the outputs.
///
/// # Safety
/// As for [`dot_rows`], with the values of each column side by side.
unsafe fn add_columns(matrix: &Matrix<'_>, vector: &[f32], rows: Range<usize>, out: *mut f32) {
    let (quads, rest) = vector.as_chunks::<4>();
    for row in rows.clone().step_by(SPAN) {
        let len = SPAN.min(rows.end - row);
        // SAFETY: the outputs are the caller's, and each column has these rows side by side.
        unsafe {
            out.add(row).write_bytes(0, len);
            let out = std::slice::from_raw_parts_mut(out.add(row), len);
            for (quad, factors) in quads.iter().enumerate() {
                add_multiples(
                    [0, 1, 2, 3].map(|i| matrix.pointer(row, 4 * quad + i)),
                    factors,
                    out,
                );
            }
            for (index, &factor) in rest.iter().enumerate() {
                add_multiples([matrix.pointer(row, 4 * quads.len() + index)], &[factor], out);
            }
        }
    }
}

/// # Safety
/// Each column has as many values as `out`.
#[inline(always)]
unsafe fn add_multiples<const N: usize>(
    columns: [*const f32; N],
    factors: &[f32; N],
    out: &mut [f32],
) {
    let splats = factors.map(F32x4::splat);
    let add = |out: &mut [f32; 4], at: usize| {
        let mut sum = F32x4::new(*out);
        for (column, &factor) in columns.iter().zip(&splats) {
            // SAFETY: `at` is the place of these four outputs.
            sum = unsafe { F32x4::load(column.add(at)) }.mul_add(factor, sum);
        }
        *out = sum.lanes();
    };
    let (quads, rest) = out.as_chunks_mut::<4>();
    let (runs, quads) = quads.as_chunks_mut::<4>();
    for (index, run) in runs.iter_mut().enumerate() {
        unrolled!(quad in [0 1 2 3] { add(&mut run[quad], 16 * index + 4 * quad) });
    }
    for (index, quad) in quads.iter_mut().enumerate() {
        add(quad, 16 * runs.len() + 4 * index);
    }
    for (index, out) in rest.iter_mut().enumerate() {
        let at = 16 * runs.len() + 4 * quads.len() + index;
        for (column, factor) in columns.iter().zip(factors) {
            // SAFETY: `at` is the place of this output.
            *out += unsafe { *column.add(at) } * factor;
        }
    }
}
