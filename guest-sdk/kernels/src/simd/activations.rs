//! The formulas that both operators and fused kernels use.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::Real;

#[inline(always)]
pub(crate) fn logistic<V: Real>(x: V) -> V {
    let one = V::constant(1.0);
    one / (one + (V::constant(0.0) - x).exp())
}

#[inline(always)]
pub(crate) fn gelu<V: Real>(x: V) -> V {
    let c = V::constant;
    x * c(0.5) * (c(1.0) + (x * c(FRAC_1_SQRT_2)).erf())
}

/// (1 + tanh u) / 2 is the logistic function of 2u.
#[inline(always)]
pub(crate) fn tanh_gelu<V: Real>(x: V) -> V {
    let c = V::constant;
    x * logistic(x * (c(1.0) + x * x * c(0.044715)) * c(2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2))
}

#[inline(always)]
pub(crate) fn hard_swish<V: Real>(x: V) -> V {
    let c = V::constant;
    x * (x * c(1.0 / 6.0) + c(0.5)).at_least(c(0.0)).at_most(c(1.0))
}
