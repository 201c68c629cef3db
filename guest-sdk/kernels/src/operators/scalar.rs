//! Arithmetic on one element, as ONNX defines it. Integers wrap, and nothing here panics.

use crate::Element;
use crate::simd::{F32x4, Real};

pub(super) trait Ordered: Element {
    const LOWEST: Self;
    const HIGHEST: Self;

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// NaN if either is.
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        if (self < other) | other.is_nan() { other } else { self }
    }

    /// NaN if either is.
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        if (other < self) | other.is_nan() { other } else { self }
    }
}

/// Operators refuse an integer divisor of zero before they get here.
pub(super) trait Arithmetic: Ordered {
    const ZERO: Self;
    const ONE: Self;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn over(self, other: Self) -> Self;
    /// With the sign of `self`.
    fn remainder(self, other: Self) -> Self;
    fn negated(self) -> Self;
    fn magnitude(self) -> Self;

    /// With the sign of `other`.
    #[inline(always)]
    fn modulo(self, other: Self) -> Self {
        let remainder = self.remainder(other);
        if remainder == Self::ZERO {
            Self::ZERO.times(other.sign())
        } else if (remainder < Self::ZERO) != (other < Self::ZERO) {
            remainder.plus(other)
        } else {
            remainder
        }
    }

    #[inline(always)]
    fn sign(self) -> Self {
        let unless_positive = if self < Self::ZERO { Self::ONE.negated() } else { self };
        if self > Self::ZERO { Self::ONE } else { unless_positive }
    }
}

pub(super) trait Floating {
    type Vector: Real;
}

impl Floating for f32 {
    type Vector = F32x4;
}

impl Floating for f64 {
    type Vector = f64;
}

impl Ordered for bool {
    const LOWEST: Self = false;
    const HIGHEST: Self = true;
}

macro_rules! arithmetic {
    ($($ty:ty),*: $lowest:ident to $highest:ident; $methods:tt) => {$(
        impl Ordered for $ty {
            const LOWEST: Self = Self::$lowest;
            const HIGHEST: Self = Self::$highest;
        }

        impl Arithmetic for $ty {
            const ZERO: Self = 0 as Self;
            const ONE: Self = 1 as Self;
            arithmetic!($methods);
        }
    )*};
    ({ $($name:ident($this:ident $(, $other:ident)?) $body:block)* }) => {$(
        #[inline(always)]
        fn $name($this $(, $other: Self)?) -> Self $body
    )*};
}

arithmetic!(i8, i16, i32, i64, u8, u16, u32, u64: MIN to MAX; {
    plus(self, other) { self.wrapping_add(other) }
    minus(self, other) { self.wrapping_sub(other) }
    times(self, other) { self.wrapping_mul(other) }
    over(self, other) { if other == 0 { 0 } else { self.wrapping_div(other) } }
    remainder(self, other) { self.checked_rem(other).unwrap_or(0) }
    negated(self) { self.wrapping_neg() }
    magnitude(self) { self.abs_diff(0) as Self }
});

arithmetic!(f32, f64: NEG_INFINITY to INFINITY; {
    plus(self, other) { self + other }
    minus(self, other) { self - other }
    times(self, other) { self * other }
    over(self, other) { self / other }
    remainder(self, other) { self % other }
    negated(self) { -self }
    magnitude(self) { self.abs() }
});
