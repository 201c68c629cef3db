//! Element-wise functions of one input.

use super::broadcast::compute;
use super::cast::convert;
use super::dtypes::{Linked, dispatch, dispatch_real, unsupported};
use super::loops::{HEAVY, LIGHT, MEDIUM, unary};
use super::scalar::Arithmetic;
use crate::error::rejected;
use crate::simd::Real;
use crate::simd::activations::{self, logistic};
use crate::{DType, Executor, Result, Value};

/// Operators that are exact, for a class of dtypes.
macro_rules! exact {
    ($($name:ident: $T:ident in $class:tt => $f:expr;)*) => {$(
        pub fn $name<'a, S: Linked>(executor: &dyn Executor, x: Value<'a>) -> Result<Value<'a>> {
            compute::<S>(executor, &mut [x], &|dtype| {
                dispatch!(S, dtype, $T: $class => unary::<LIGHT, $T, $T>($f))
            })
        }
    )*};
}

exact! {
    abs: T in numbers => T::magnitude;
    neg: T in signed => T::negated;
    sign: T in numbers => T::sign;
    relu: T in signed => |x| if x < T::ZERO { T::ZERO } else { x };
    square: T in numbers => |x| x.times(x);
}

/// Operators that are a formula on vectors of floats. In it, `$c` makes a constant, and each
/// attribute is one already.
macro_rules! formulas {
    ($c:ident; $($weight:ident $name:ident($x:ident $(, $attribute:ident)*) $body:block)*) => {$(
        pub fn $name<'a, S: Linked>(
            executor: &dyn Executor,
            x: Value<'a>,
            $($attribute: f32,)*
        ) -> Result<Value<'a>> {
            compute::<S>(executor, &mut [x], &|dtype| {
                dispatch_real!(S, dtype, V => {
                    #[allow(unused_variables)]
                    let $c = V::constant;
                    $(let $attribute = V::constant($attribute.into());)*
                    unary::<$weight, V, V>(#[inline(always)] move |$x| $body)
                })
            })
        }
    )*};
}

// Calls go through `Real` where `f64` has a method of the same name, which is not as portable.
formulas! { c;
    LIGHT floor(x) { x.floor() }
    LIGHT ceil(x) { x.ceil() }
    LIGHT round(x) { x.round_ties_even() }
    LIGHT reciprocal(x) { c(1.0) / x }
    LIGHT sqrt(x) { x.sqrt() }
    LIGHT softsign(x) { x / (c(1.0) + x.abs()) }
    LIGHT leaky_relu(x, alpha) { x.if_less(c(0.0), x * alpha, x) }
    LIGHT thresholded_relu(x, alpha) { alpha.if_less(x, x, c(0.0)) }
    LIGHT hard_sigmoid(x, alpha, beta) { (x * alpha + beta).at_least(c(0.0)).at_most(c(1.0)) }
    LIGHT hard_swish(x) { activations::hard_swish(x) }
    MEDIUM exp(x) { Real::exp(x) }
    MEDIUM log(x) { Real::ln(x) }
    MEDIUM tanh(x) { Real::tanh(x) }
    MEDIUM erf(x) { Real::erf(x) }
    MEDIUM sigmoid(x) { logistic(x) }
    MEDIUM swish(x, alpha) { x * logistic(x * alpha) }
    MEDIUM softplus(x) { smooth_relu(x, x.abs()) }
    MEDIUM mish(x) { x * Real::tanh(smooth_relu(x, x.abs())) }
    MEDIUM elu(x, alpha) { x.if_less(c(0.0), alpha * Real::exp_m1(x), x) }
    MEDIUM selu(x, alpha, gamma) { gamma * x.if_less(c(0.0), alpha * Real::exp_m1(x), x) }
    MEDIUM celu(x, alpha) { x.at_least(c(0.0)) + (alpha * Real::exp_m1(x / alpha)).at_most(c(0.0)) }
    MEDIUM exact_gelu(x) { activations::gelu(x) }
    MEDIUM tanh_gelu(x) { activations::tanh_gelu(x) }
}

/// ln(1 + e^x), in a form that cannot overflow.
#[inline(always)]
fn smooth_relu<V: Real>(x: V, magnitude: V) -> V {
    let zero = V::constant(0.0);
    x.at_least(zero) + (zero - magnitude).exp().ln_1p()
}

pub fn gelu<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    approximate: &str,
) -> Result<Value<'a>> {
    match approximate {
        "none" => exact_gelu::<S>(executor, x),
        "tanh" => tanh_gelu::<S>(executor, x),
        _ => Err(rejected!("`approximate` must be \"none\" or \"tanh\"")),
    }
}

pub fn shrink<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    bias: f32,
    lambd: f32,
) -> Result<Value<'a>> {
    let (dtype, bias, lambd) = (x.dtype(), f64::from(bias), f64::from(lambd));
    if dtype == DType::Bool {
        return Err(unsupported(dtype));
    }
    let x = convert::<(S, f64)>(executor, x, DType::F64)?;
    let shrunk = compute::<f64>(executor, &mut [x], &|_| {
        Some(unary::<MEDIUM, f64, f64>(move |x| {
            x.if_less(-lambd, x + bias, lambd.if_less(x, x - bias, 0.0))
        }))
    })?;
    convert::<(S, f64)>(executor, shrunk, dtype)
}

/// Operators that call `libm`'s `f64` function of the same name for each element.
macro_rules! library {
    ($($name:ident)*) => {$(
        pub fn $name<'a, S: Linked>(executor: &dyn Executor, x: Value<'a>) -> Result<Value<'a>> {
            each::<S>(executor, x, libm::$name)
        }
    )*};
}

library!(sin cos tan asin acos atan sinh cosh asinh acosh atanh log1p expm1);

fn each<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    f: fn(f64) -> f64,
) -> Result<Value<'a>> {
    compute::<S>(
        executor,
        &mut [x],
        &|dtype| dispatch!(S, dtype, T: floats => unary::<HEAVY, T, T>(move |x| f(x as _) as T)),
    )
}
