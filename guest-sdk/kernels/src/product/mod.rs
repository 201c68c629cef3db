//! Matrix products.
#![allow(unsafe_code)]

mod block;
mod grid;
mod pack;
mod plan;
mod rows;
#[cfg(test)]
mod tests;
mod tile;
mod vector;

use crate::error::rejected;
use crate::parallel::Shared;
use crate::{Array, Executor, Result, View, memory, shape};
pub(crate) use block::Block;
pub(crate) use grid::{cost, for_blocks, native_for};
pub(crate) use pack::{Right, Room};
use plan::{Batch, Plan};
pub(crate) use plan::{Shapes, mismatch};
pub(crate) use rows::by_rows;
pub(crate) use tile::{COLS, Panels, ROWS, STEPS, STRIP_GROUP, Target, multiply as multiply_strip};

/// A borrowed `f32` matrix, stored by rows or by columns.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    /// Holds the elements. One of the strides is 1, and only a `strided` matrix has gaps.
    data: &'a [f32],
    rows: usize,
    cols: usize,
    row_stride: usize,
    col_stride: usize,
}

impl<'a> Matrix<'a> {
    /// A matrix stored by rows. Fails unless `data` has `rows * cols` elements.
    pub fn new(data: &'a [f32], rows: usize, cols: usize) -> Result<Self> {
        shape::check_len(&[rows, cols], data.len())?;
        Ok(Self::by_rows(data, rows, cols))
    }

    fn by_rows(data: &'a [f32], rows: usize, cols: usize) -> Self {
        Self { data, rows, cols, row_stride: cols, col_stride: 1 }
    }

    /// A matrix whose rows begin `row_stride` apart. No size is 0.
    pub(crate) fn strided(data: &'a [f32], rows: usize, cols: usize, row_stride: usize) -> Self {
        let data = &data[..(rows - 1) * row_stride + cols];
        Self { data, rows, cols, row_stride, col_stride: 1 }
    }

    pub(crate) fn sizes(&self) -> [usize; 2] {
        [self.rows, self.cols]
    }

    /// The transpose, without a copy.
    #[must_use]
    pub fn transposed(self) -> Self {
        let Self { data, rows, cols, row_stride, col_stride } = self;
        Self { data, rows: cols, cols: rows, row_stride: col_stride, col_stride: row_stride }
    }

    /// Matrix number `index` of those that lie one after another in `data`.
    fn nth(self, index: usize) -> Self {
        let len = self.rows * self.cols;
        Self { data: &self.data[index * len..][..len], ..self }
    }

    /// The element, or zero outside the matrix.
    fn padded(&self, row: usize, col: usize) -> f32 {
        let inside = row < self.rows && col < self.cols;
        if inside { self.data[row * self.row_stride + col * self.col_stride] } else { 0.0 }
    }

    fn pointer(&self, row: usize, col: usize) -> *const f32 {
        self.data.as_ptr().wrapping_add(row * self.row_stride + col * self.col_stride)
    }
}

/// Writes the product of `a` and `b` over `out`, by rows.
///
/// It allocates scratch space, so it must not be called from a task.
pub fn gemm(executor: &dyn Executor, a: Matrix<'_>, b: Matrix<'_>, out: &mut [f32]) -> Result<()> {
    if a.cols != b.rows {
        return Err(plan::mismatch(&[a.rows, a.cols], &[b.rows, b.cols]));
    }
    if a.rows.checked_mul(b.cols) != Some(out.len()) {
        let (shape, len) = ([a.rows, b.cols], out.len());
        return Err(rejected!("the product has the shape {shape:?}, but `out` has {len} elements"));
    }
    // SAFETY: `out` has the product's size.
    unsafe { multiply(executor, a, b, &Batch::SINGLE, out.as_mut_ptr()) }
}

/// The matrix product, as NumPy's `matmul` defines it: leading dimensions broadcast, and an
/// operand of one dimension is a vector.
pub(crate) fn matmul(
    executor: &dyn Executor,
    a: View<'_, f32>,
    b: View<'_, f32>,
) -> Result<Array<f32>> {
    let Plan { shape, batch, m, k, n } = Plan::new(a.shape(), b.shape())?;
    let (a, b) = (Matrix::by_rows(a.data(), m, k), Matrix::by_rows(b.data(), k, n));
    allocate_product(executor, a, b, &batch, shape)
}

/// The product of two matrices whose inner sizes agree, each with whether to transpose it.
pub(crate) fn transposed<'a>(
    executor: &dyn Executor,
    a: (View<'a, f32>, bool),
    b: (View<'a, f32>, bool),
) -> Result<Array<f32>> {
    let [a, b] = [a, b].map(|(view, transposed)| {
        let matrix = Matrix::by_rows(view.data(), view.shape()[0], view.shape()[1]);
        if transposed { matrix.transposed() } else { matrix }
    });
    assert!(a.cols == b.rows);
    allocate_product(executor, a, b, &Batch::SINGLE, vec![a.rows, b.cols])
}

/// `shape` has as many elements as the batch's products.
fn allocate_product(
    executor: &dyn Executor,
    a: Matrix<'_>,
    b: Matrix<'_>,
    batch: &Batch<'_>,
    shape: Vec<usize>,
) -> Result<Array<f32>> {
    let len = shape::count(&shape)?;
    let mut out = memory::reserve(len)?;
    if len > 0 {
        // SAFETY: `out` has room for the products, and `multiply` writes all of them.
        unsafe {
            multiply(executor, a, b, batch, out.as_mut_ptr())?;
            out.set_len(len);
        }
    }
    Array::new(shape, out)
}

/// The data of `a` and `b` hold the matrices that `batch` names, and the products go to `out`, one
/// after another.
///
/// # Safety
/// `out` has room for `batch.len() * a.rows * b.cols` values. They need not be initialised.
unsafe fn multiply(
    executor: &dyn Executor,
    a: Matrix<'_>,
    b: Matrix<'_>,
    batch: &Batch<'_>,
    out: *mut f32,
) -> Result<()> {
    let len = batch.len() * a.rows * b.cols;
    // SAFETY: the caller's promise, and no size is zero where a kernel is called.
    unsafe {
        if len == 0 || a.cols == 0 {
            out.write_bytes(0, len);
        } else if a.rows == 1 || b.cols == 1 {
            vector::multiply(executor, a, b, batch, out);
        } else {
            let (sizes @ [m, _, n], out) = ([a.rows, a.cols, b.cols], Shared::new(out));
            for_blocks(executor, sizes, batch.len(), &|index, block| {
                let (left, right) = batch.operands(index);
                block.multiply(&a.nth(left), &b.nth(right), (out.at(index * m * n), n), &|_, _| {});
            })?;
        }
    }
    Ok(())
}
