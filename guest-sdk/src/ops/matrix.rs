//! Products of matrices that lie in slices.

use crate::Result;
use crate::parallel::Threads;

/// A slice of `f32` seen as a matrix, for [`matmul_into`].
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a>(tensorpen_kernels::Matrix<'a>);

impl<'a> Matrix<'a> {
    /// A matrix stored by rows. Fails unless there are `rows * columns` elements.
    pub fn new(elements: &'a [f32], rows: usize, columns: usize) -> Result<Self> {
        Ok(Self(tensorpen_kernels::Matrix::new(elements, rows, columns)?))
    }

    /// The transpose, without a copy.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self(self.0.transposed())
    }
}

/// Writes the product of `a` and `b` over `out`, by rows. Fails unless their sizes fit.
///
/// Unlike [`matmul`](super::matmul), it takes parts of tensors and reuses the result's memory. It
/// allocates scratch space, so a task of a [parallel loop](crate::parallel) must not call it.
///
/// ```
/// use tensorpen_guest::ops::{Matrix, matmul_into};
///
/// let x = Matrix::new(&[1.0, 2.0, 3.0, 4.0], 2, 2)?;
/// let mut out = [0.0; 4];
/// matmul_into(x, x.transposed(), &mut out)?;
/// assert_eq!(out, [5.0, 11.0, 11.0, 25.0]);
/// # Ok::<(), tensorpen_guest::Error>(())
/// ```
pub fn matmul_into(a: Matrix<'_>, b: Matrix<'_>, out: &mut [f32]) -> Result<()> {
    Ok(tensorpen_kernels::gemm(&Threads, a.0, b.0, out)?)
}
