//! MatMul and Gemm.

use super::arithmetic::add;
use super::broadcast::compute;
use super::cast::convert;
use super::dtypes::{Linked, dispatch, narrow, unsupported, widen};
use super::loops::{LIGHT, binary, unary};
use super::movement::{permute, transpose};
use super::scalar::Arithmetic;
use crate::error::rejected;
use crate::{DType, Executor, Result, Value, product, shape};

pub fn matmul<'a, S: Linked>(
    executor: &dyn Executor,
    a: Value<'a>,
    b: Value<'a>,
) -> Result<Value<'a>> {
    let dtype = a.dtype();
    b.expect(dtype)?;
    let (a, b) = (widen::<S>(executor, a)?, widen::<S>(executor, b)?);
    let product = dispatch!(S, a.dtype(), T: [f32] => {
        product::matmul(executor, a.view::<T>()?, b.view()?)?.into()
    });
    let product = match product {
        Some(product) => Some(product),
        None => dispatch!(S, a.dtype(), T: [i8, i16, i32, i64, u8, u16, u32, u64, f64] => {
            product::by_rows(executor, &a, &b, add_row::<T>)?
        }),
    };
    narrow::<S>(executor, product.ok_or_else(|| unsupported(dtype))?, dtype)
}

/// One row of a product, which is zeros at first, from a row of A and all of B.
fn add_row<T: Arithmetic + bytemuck::Pod>(a: &[u8], b: &[u8], out: &mut [u8]) {
    let (a, b): (&[T], &[T]) = (bytemuck::cast_slice(a), bytemuck::cast_slice(b));
    let out: &mut [T] = bytemuck::cast_slice_mut(out);
    for (&factor, row) in a.iter().zip(b.chunks_exact(out.len())) {
        for (sum, &value) in out.iter_mut().zip(row) {
            *sum = sum.plus(value.times(factor));
        }
    }
}

#[allow(clippy::too_many_arguments)]
pub fn gemm<'a, S: Linked>(
    executor: &dyn Executor,
    a: Value<'a>,
    b: Value<'a>,
    c: Option<Value<'a>>,
    alpha: f32,
    beta: f32,
    transpose_a: bool,
    transpose_b: bool,
) -> Result<Value<'a>> {
    let dtype = a.dtype();
    let (mut shape, transpose_a) = (a.shape().to_vec(), transpose_a && a.rank() > 1);
    if transpose_a {
        shape.swap(a.rank() - 2, a.rank() - 1);
    }
    let right = match *b.shape() {
        [rows, cols] => [[rows, cols], [cols, rows]][usize::from(transpose_b)],
        ref shape => return Err(rejected!("`B` must be a matrix, but has the shape {shape:?}")),
    };
    let [k, n] = right;
    if shape.last() != Some(&k) {
        return Err(rejected!(
            "cannot multiply the shapes {shape:?} and {right:?}, as `transA` and `transB` leave them: the inner sizes differ"
        ));
    }
    shape.pop();
    let m = shape::count(&shape)?;
    shape.push(n);
    b.expect(dtype)?;
    if let Some(c) = &c {
        c.expect(dtype)?;
        shape::check_broadcasts_to("C", c.shape(), &shape)?;
    }
    let (a, transpose_a) = match a.rank() {
        2 => (a, transpose_a),
        rank if transpose_a => {
            let axes: Vec<usize> = (0..rank - 2).chain([rank - 1, rank - 2]).collect();
            (permute(executor, a, &axes)?.reshaped(vec![m, k])?, false)
        }
        _ => (a.reshaped(vec![m, k])?, false),
    };
    let (a, b) = (widen::<S>(executor, a)?, widen::<S>(executor, b)?);
    let product: Value<'_> = if a.dtype() == DType::F32 {
        product::transposed(executor, (a.view()?, transpose_a), (b.view()?, transpose_b))?.into()
    } else {
        let turn = |x, turned| if turned { transpose::<S>(executor, x, None) } else { Ok(x) };
        matmul::<S>(executor, turn(a, transpose_a)?, turn(b, transpose_b)?)?
    };
    let product = product.reshaped(shape)?;
    // As in BLAS, a `beta` of 0 ignores C, even where it is NaN.
    let c = c.filter(|_| beta != 0.0).map(|c| widen::<S>(executor, c)).transpose()?;
    let result = match c {
        None if alpha == 1.0 => product,
        Some(c) if alpha == 1.0 && beta == 1.0 => add::<S>(executor, product, c)?,
        c if dtype.is_float() => scale_and_add::<S>(executor, product, c, alpha, beta)?,
        c => {
            let real = |x| convert::<(S, f64)>(executor, x, DType::F64);
            let (product, c) = (real(product)?, c.map(real).transpose()?);
            let sum = scale_and_add::<(S, f64)>(executor, product, c, alpha, beta)?;
            convert::<(S, f64)>(executor, sum, dtype)?
        }
    };
    narrow::<S>(executor, result, dtype)
}

fn scale_and_add<'a, S: Linked>(
    executor: &dyn Executor,
    product: Value<'a>,
    c: Option<Value<'a>>,
    alpha: f32,
    beta: f32,
) -> Result<Value<'a>> {
    match c {
        Some(c) => compute::<S>(executor, &mut [product, c], &|dtype| {
            dispatch!(S, dtype, T: floats => {
                binary::<LIGHT, T, T, T>(move |x, c| x * alpha as T + c * beta as T)
            })
        }),
        None => compute::<S>(
            executor,
            &mut [product],
            &|dtype| dispatch!(S, dtype, T: floats => unary::<LIGHT, T, T>(move |x| x * alpha as T)),
        ),
    }
}
