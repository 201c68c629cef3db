//! Comparisons, logic, bits, and choosing by a condition.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use super::arithmetic::pairwise;
use super::broadcast::{apply, compute};
use super::dtypes::{Linked, dispatch};
use super::loops::{HEAVY, LIGHT, Loop, binary, ternary, unary};
use crate::error::rejected;
use crate::{DType, Element, Executor, Result, Value};

pairwise! {
    equal: T in ordered => |a, b| a == b;
    less: T in numbers => |a, b| a < b;
    less_or_equal: T in numbers => |a, b| a <= b;
    greater: T in numbers => |a, b| a > b;
    greater_or_equal: T in numbers => |a, b| a >= b;
    and: T in [bool] => T::bitand;
    or: T in [bool] => T::bitor;
    xor: T in [bool] => T::bitxor;
    bitwise_and: T in integers => T::bitand;
    bitwise_or: T in integers => T::bitor;
    bitwise_xor: T in integers => T::bitxor;
}

pub fn not<'a, S: Linked>(executor: &dyn Executor, x: Value<'a>) -> Result<Value<'a>> {
    compute::<S>(
        executor,
        &mut [x],
        &|dtype| dispatch!(S, dtype, T: [bool] => unary::<LIGHT, T, T>(T::not)),
    )
}

pub fn bitwise_not<'a, S: Linked>(executor: &dyn Executor, x: Value<'a>) -> Result<Value<'a>> {
    compute::<S>(
        executor,
        &mut [x],
        &|dtype| dispatch!(S, dtype, T: integers => unary::<LIGHT, T, T>(T::not)),
    )
}

pub fn bit_shift<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    y: Value<'a>,
    direction: &str,
) -> Result<Value<'a>> {
    let left = match direction {
        "LEFT" => true,
        "RIGHT" => false,
        _ => return Err(rejected!("`direction` must be \"LEFT\" or \"RIGHT\"")),
    };
    compute::<S>(executor, &mut [x, y], &|dtype| {
        dispatch!(S, dtype, T: integers => binary::<HEAVY, T, T, T>(move |x, y| {
            let distance = u32::try_from(i128::from(y)).unwrap_or(u32::MAX);
            if left { x.unbounded_shl(distance) } else { x.unbounded_shr(distance) }
        }))
    })
}

pub fn is_nan<'a, S: Linked>(executor: &dyn Executor, x: Value<'a>) -> Result<Value<'a>> {
    compute::<S>(
        executor,
        &mut [x],
        &|dtype| dispatch!(S, dtype, T: floats => unary::<LIGHT, T, bool>(T::is_nan)),
    )
}

pub fn is_inf<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    negative: bool,
    positive: bool,
) -> Result<Value<'a>> {
    compute::<S>(executor, &mut [x], &|dtype| {
        dispatch!(S, dtype, T: floats => {
            // Nothing equals NaN.
            let low = if negative { T::NEG_INFINITY } else { T::NAN };
            let high = if positive { T::INFINITY } else { T::NAN };
            unary::<LIGHT, T, bool>(move |x| (x == low) | (x == high))
        })
    })
}

/// Moves elements as integers of their size, whatever their dtype.
#[allow(unsafe_code, clippy::extra_unused_type_parameters)]
pub fn select<'a, S: Linked>(
    executor: &dyn Executor,
    condition: Value<'a>,
    mut x: Value<'a>,
    mut y: Value<'a>,
) -> Result<Value<'a>> {
    fn choose<T: Element>() -> Loop {
        ternary::<LIGHT, T, T, bool, T>(|x, y, condition| if condition { x } else { y })
    }
    let dtype = x.dtype();
    y.expect(dtype)?;
    let inner = match dtype.size() {
        1 => choose::<u8>(),
        2 => choose::<u16>(),
        4 => choose::<f32>(),
        _ => choose::<u64>(),
    };
    condition.expect(DType::Bool)?;
    // SAFETY: the sizes are the same, and each element of the result is one of `x` or `y`.
    unsafe {
        x.relabel(inner.output);
        y.relabel(inner.output);
        let mut result = apply(executor, &mut [x, y, condition], &inner)?;
        result.relabel(dtype);
        Ok(result)
    }
}
