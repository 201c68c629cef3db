//! Products of the dtypes that have no tuned kernel.

use super::Plan;
use crate::parallel::{self, Shared};
use crate::{Executor, Result, Value};

/// `add_row(a, b, out)` adds the product of a row and a matrix to a row, all given as bytes. The
/// operands have one dtype, which is not `bool`.
pub(crate) fn by_rows(
    executor: &dyn Executor,
    a: &Value<'_>,
    b: &Value<'_>,
    add_row: fn(&[u8], &[u8], &mut [u8]),
) -> Result<Value<'static>> {
    let Plan { shape, batch, m, k, n } = Plan::new(a.shape(), b.shape())?;
    let size = a.dtype().size();
    // SAFETY: each row is zeroed and summed by one task, which allocates nothing.
    unsafe {
        let result = Value::uninit(a.dtype(), shape)?;
        let (rows, out) = (result.len() / n.max(1), Shared::new(result.pointer()));
        parallel::for_ranges(
            executor,
            rows,
            (k.max(1) as u64).saturating_mul(n as u64),
            &|rows, _| {
                for row in rows {
                    let (left, right) = batch.operands(row / m);
                    let a = &a.bytes()[(left * m + row % m) * k * size..][..k * size];
                    let b = &b.bytes()[right * k * n * size..][..k * n * size];
                    let out = out.at(row * n * size);
                    out.write_bytes(0, n * size);
                    add_row(a, b, std::slice::from_raw_parts_mut(out, n * size));
                }
            },
        );
        Ok(result)
    }
}
