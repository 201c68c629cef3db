//! The source of `sdk.wat`. The crate `guest-released` builds it with today's SDK.

#[rustfmt::skip]
mod operators;

use tensorpen_guest::prelude::*;

#[init]
fn load(offset: Tensor<i64>) -> Result<i64> {
    offset.item()
}

/// Scales and shifts each element, and adds the results to `total`.
#[function(init = load, shapes = "[n], [n] -> [n]", results = "y")]
fn affine(
    offset: &i64,
    x: Tensor<i64>,
    total: &AccumulateVariable<i64>,
    #[attr(default = 2)] scale: i64,
) -> Result<Tensor<i64>> {
    if scale == 0 {
        reject!("`scale` is 0");
    }
    assert!(scale > 0, "`scale` is negative");
    let mut y = vec![0; x.len()];
    let input = (x.as_slice(), scale, *offset);
    parallel::for_each_chunk(&mut y, 1 << 12, input, |(x, scale, offset), start, y| {
        y.iter_mut().zip(&x[start..]).for_each(|(y, x)| *y = x * scale + offset);
    });
    let y = Tensor::from(y);
    total.add(&y)?;
    Ok(y)
}
