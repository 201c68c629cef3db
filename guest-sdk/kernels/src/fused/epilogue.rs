//! What is done to a product while it is still in the cache.

use std::ops::Range;

use crate::Result;
use crate::error::rejected;
use crate::simd::{F32x4, Real, activations, each_quad};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activation {
    #[default]
    None,
    Clip {
        min: f32,
        max: f32,
    },
    LeakyRelu {
        alpha: f32,
    },
    Gelu,
    GeluTanh,
    Sigmoid,
    /// `x * sigmoid(x)`.
    Silu,
    HardSwish,
    Tanh,
}

/// Turns a product into `activation(product + bias + residual)`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Epilogue<'a> {
    /// A value for each column of a matrix product, or for each channel of a convolution.
    pub bias: Option<&'a [f32]>,
    /// A value for each element of the result.
    pub residual: Option<&'a [f32]>,
    pub activation: Activation,
}

impl Activation {
    pub const RELU: Self = Self::Clip { min: 0.0, max: f32::INFINITY };

    /// The part of the activation that is cheap enough for any loop to apply.
    pub(crate) fn bounds(self) -> [F32x4; 2] {
        let (min, max) = match self {
            Self::Clip { min, max } => (min, max),
            _ => (f32::NEG_INFINITY, f32::INFINITY),
        };
        [F32x4::splat(min), F32x4::splat(max)]
    }

    /// Whether [`bounds`](Self::bounds) leaves anything undone.
    pub(crate) fn is_curved(self) -> bool {
        !matches!(self, Self::None | Self::Clip { .. })
    }

    /// Applies what [`bounds`](Self::bounds) leaves undone.
    ///
    /// # Safety
    /// `values` points to `len` values that are the caller's to change.
    #[inline(never)]
    pub(crate) unsafe fn curve(self, values: *mut f32, len: usize) {
        let c = F32x4::splat;
        macro_rules! apply {
            ($x:ident => $formula:expr) => {
                each_quad(
                    len,
                    #[inline(always)]
                    |at, count| {
                        // SAFETY: these are `count` of the caller's values.
                        let $x = unsafe { F32x4::read(values.add(at).cast(), count, c(0.0)) };
                        let y = $formula;
                        // SAFETY: as above.
                        unsafe { y.write(values.add(at).cast(), count) }
                    },
                )
            };
        }
        match self {
            Self::None | Self::Clip { .. } => {}
            Self::LeakyRelu { alpha } => apply!(x => x.if_less(c(0.0), x * c(alpha), x)),
            Self::Gelu => apply!(x => activations::gelu(x)),
            Self::GeluTanh => apply!(x => activations::tanh_gelu(x)),
            Self::Sigmoid => apply!(x => activations::logistic(x)),
            Self::Silu => apply!(x => x * activations::logistic(x)),
            Self::HardSwish => apply!(x => activations::hard_swish(x)),
            Self::Tanh => apply!(x => Real::tanh(x)),
        }
    }
}

impl Epilogue<'_> {
    /// Checks it against a result of `len` elements that needs so many biases.
    pub(crate) fn check(&self, biases: usize, len: usize) -> Result<()> {
        for (name, given, needed) in [("bias", self.bias, biases), ("residual", self.residual, len)]
        {
            if let Some(given) = given.map(<[f32]>::len).filter(|&given| given != needed) {
                return Err(rejected!("the {name} has {given} elements, but must have {needed}"));
            }
        }
        Ok(())
    }

    /// Finishes the elements at `span` of the result at `out`. They have the biases from `bias`
    /// on if `by_column`, and otherwise all have that one.
    ///
    /// # Safety
    /// [`check`](Self::check) has passed, and these elements are the caller's to change.
    #[inline(never)]
    pub(crate) unsafe fn apply(
        &self,
        out: *mut f32,
        span: Range<usize>,
        bias: usize,
        by_column: bool,
    ) {
        let (out, len) = (out.wrapping_add(span.start), span.len());
        let clips = matches!(self.activation, Activation::Clip { .. });
        if clips || self.bias.is_some() || self.residual.is_some() {
            let (zero, [min, max]) = (F32x4::splat(0.0), self.activation.bounds());
            let biases = self.bias.filter(|_| by_column).map(|all| all[bias..][..len].as_ptr());
            let bias = self.bias.map_or(zero, |all| F32x4::splat(all[bias]));
            let residual = self.residual.map(|all| all[span].as_ptr());
            each_quad(
                len,
                #[inline(always)]
                // SAFETY: each of the three has `len` values.
                |at, count| unsafe {
                    let read = |from: *const f32| F32x4::read(from.add(at).cast(), count, zero);
                    let mut sum = read(out) + biases.map_or(bias, read);
                    if let Some(residual) = residual {
                        sum = sum + read(residual);
                    }
                    sum.at_least(min).at_most(max).write(out.add(at).cast(), count);
                },
            );
        }
        if self.activation.is_curved() {
            // SAFETY: the caller's promise.
            unsafe { self.activation.curve(out, len) };
        }
    }
}
