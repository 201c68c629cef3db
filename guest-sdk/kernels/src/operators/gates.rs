//! Activations of one input that scale another.

use super::arithmetic::mul;
use super::dtypes::{Linked, narrow, widen};
use super::unary::{gelu, swish};
use crate::error::rejected;
use crate::{Executor, Result, Value};

pub fn swi_glu<'a, S: Linked>(
    executor: &dyn Executor,
    a: Value<'a>,
    b: Value<'a>,
    alpha: f32,
) -> Result<Value<'a>> {
    gated::<S>(executor, a, b, &|a| swish::<S>(executor, a, alpha))
}

pub fn ge_glu<'a, S: Linked>(
    executor: &dyn Executor,
    a: Value<'a>,
    b: Value<'a>,
    approximate: &str,
) -> Result<Value<'a>> {
    gated::<S>(executor, a, b, &|a| gelu::<S>(executor, a, approximate))
}

fn gated<'a, S: Linked>(
    executor: &dyn Executor,
    a: Value<'a>,
    b: Value<'a>,
    activation: &dyn Fn(Value<'a>) -> Result<Value<'a>>,
) -> Result<Value<'a>> {
    let dtype = a.dtype();
    b.expect(dtype)?;
    if a.shape() != b.shape() {
        return Err(rejected!("the shapes {:?} and {:?} must be equal", a.shape(), b.shape()));
    }
    let gate = activation(widen::<S>(executor, a)?)?;
    narrow::<S>(executor, mul::<S>(executor, gate, widen::<S>(executor, b)?)?, dtype)
}
