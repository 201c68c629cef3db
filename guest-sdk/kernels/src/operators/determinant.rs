//! Determinants, by elimination in `f64`.

use super::cast::convert;
use super::dtypes::{Linked, require_float};
use crate::error::rejected;
use crate::{DType, Executor, Result, Value, memory, shape};

pub fn det<'a, S: Linked>(executor: &dyn Executor, x: Value<'a>) -> Result<Value<'a>> {
    let dtype = x.dtype();
    require_float(dtype)?;
    let (batch, side) = match *x.shape() {
        [ref batch @ .., rows, cols] if rows == cols => (batch.to_vec(), rows),
        ref sizes => return Err(rejected!("the shape {sizes:?} does not end in a square matrix")),
    };
    let count = shape::count(&batch)?;
    let (_, mut elements) =
        convert::<(S, f64)>(executor, x, DType::F64)?.into_array()?.into_parts();
    let area = elements.len() / count.max(1);
    let results =
        memory::tabulate(count, |at| eliminate(&mut elements[at * area..][..area], side))?;
    convert::<(S, f64)>(executor, Value::from_vec(batch, results)?, dtype)
}

fn eliminate(matrix: &mut [f64], side: usize) -> f64 {
    if matrix.iter().any(|element| element.is_nan()) {
        return f64::NAN;
    }
    // The exponent is kept apart, since a part of the product can overflow where all does not.
    let (mut fraction, mut exponent) = (1.0, 0i32);
    for col in 0..side {
        let size = |row: usize| matrix[row * side + col].abs();
        let best =
            (col..side).fold(col, |best, row| if size(row) > size(best) { row } else { best });
        if best != col {
            (col..side).for_each(|at| matrix.swap(col * side + at, best * side + at));
            fraction = -fraction;
        }
        let (pivots, below) = matrix[col * side..].split_at_mut(side);
        if pivots[col] == 0.0 {
            return 0.0;
        }
        let (scaled, more) = libm::frexp(fraction * pivots[col]);
        (fraction, exponent) = (scaled, exponent.saturating_add(more));
        for row in below.chunks_exact_mut(side) {
            let factor = row[col] / pivots[col];
            row.iter_mut().zip(&*pivots).skip(col).for_each(|(x, pivot)| *x -= factor * pivot);
        }
    }
    libm::scalbn(fraction, exponent)
}
