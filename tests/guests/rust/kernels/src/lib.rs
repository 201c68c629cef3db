//! Calls the kernels as a function's author does: linked in, typed, and on the call's threads.

use tensorpen_guest::ops::{Matrix, Operation, Operator, matmul_into};
use tensorpen_guest::prelude::*;

fn matrix(x: &Tensor<f32>, transposed: bool) -> Result<(Matrix<'_>, [usize; 2])> {
    let [rows, cols] = x.dims()?;
    let matrix = Matrix::new(x.as_slice(), rows, cols)?;
    Ok(if transposed { (matrix.transposed(), [cols, rows]) } else { (matrix, [rows, cols]) })
}

/// The raw product, written over NaNs so that an element that it misses shows.
#[function]
fn product(
    a: Tensor<f32>,
    b: Tensor<f32>,
    #[attr] transpose_a: bool,
    #[attr] transpose_b: bool,
) -> Result<Tensor<f32>> {
    let ((a, [m, _]), (b, [_, n])) = (matrix(&a, transpose_a)?, matrix(&b, transpose_b)?);
    let mut out = Tensor::full([m, n], f32::NAN)?;
    matmul_into(a, b, out.as_mut_slice())?;
    Ok(out)
}

#[function]
fn batched(a: Tensor<f32>, b: Tensor<f32>) -> Result<Tensor<f32>> {
    ops::matmul(&a, &b)
}

/// `max(2 * x + 1, 0)`, and whether that took the memory of `x`.
#[function]
fn in_place(x: Tensor<f32>) -> Result<(Tensor<f32>, Tensor<bool>)> {
    let place = x.as_slice().as_ptr();
    let y = ops::relu(ops::add(Tensor::scalar(1.0), ops::mul(x, Tensor::scalar(2.0))?)?)?;
    let same = y.as_slice().as_ptr() == place;
    Ok((y, Tensor::scalar(same)))
}

#[function]
fn convolve(x: Tensor<f32>, filters: Tensor<f32>) -> Result<AnyTensor> {
    const CONV: Operator = Operator::find("Conv").unwrap();
    Ok(Operation::new(CONV).arg(x).arg(&filters).attr("pads", [1, 0]).run()?.remove(0))
}
