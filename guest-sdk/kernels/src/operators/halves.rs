//! Converts between `f32` and the 16-bit floats without a branch, so that loops become vectors.
//! Models in `f16` do this before and after every operator.

use crate::{bf16, f16};

/// The difference between the biases of `f32`'s exponent and `f16`'s, in place.
const REBIAS: u32 = (127 - 15) << 23;
/// The bits of some `f32`: `f16`'s least normal number, the first beyond its exponents, infinity.
const LEAST_NORMAL: u32 = REBIAS + (1 << 23);
const BEYOND: u32 = REBIAS + (31 << 23);
const INFINITY: u32 = 0xff << 23;

pub(super) trait Half: Copy {
    /// Rounds to nearest, and ties to even.
    fn round(value: f32) -> Self;
    fn widen(self) -> f32;
}

/// Drops the lowest bits, and rounds.
#[inline(always)]
fn shortened(bits: u32, dropped: u32) -> u32 {
    bits.wrapping_add((1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped
}

impl Half for f16 {
    #[inline(always)]
    fn round(value: f32) -> Self {
        let size = value.abs().to_bits();
        // The last place of a half is that of `f16`'s subnormals, so the addition rounds to them.
        let subnormal = (value.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
        let normal = shortened(size.min(BEYOND).wrapping_sub(REBIAS), 13);
        let number = if size < LEAST_NORMAL { subnormal } else { normal };
        let bits = if size > INFINITY { 0x7e00 } else { number };
        Self::from_bits((bits | value.to_bits() >> 16 & 0x8000) as u16)
    }

    #[inline(always)]
    fn widen(self) -> f32 {
        let bits = u32::from(self.to_bits());
        let size = ((bits & 0x7fff) << 13) + REBIAS;
        let subnormal = f32::from_bits(size + (1 << 23)) - f32::from_bits(LEAST_NORMAL);
        let finite = if size < LEAST_NORMAL { subnormal.to_bits() } else { size };
        f32::from_bits(if size < BEYOND { finite } else { size | INFINITY } | (bits & 0x8000) << 16)
    }
}

impl Half for bf16 {
    #[inline(always)]
    fn round(value: f32) -> Self {
        let bits = value.to_bits();
        Self::from_bits(if value.is_nan() { bits >> 16 | 0x40 } else { shortened(bits, 16) } as u16)
    }

    #[inline(always)]
    fn widen(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: f32, b: f32) -> bool {
        a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
    }

    #[test]
    fn conversions_match_those_of_the_half_crate() {
        for bits in 0..=u16::MAX {
            assert!(same(f16::from_bits(bits).widen(), f16::from_bits(bits).to_f32_const()));
            assert!(same(bf16::from_bits(bits).widen(), bf16::from_bits(bits).to_f32_const()));
        }
        // Every tie of both types, and its neighbours.
        let ties = (0..=u32::MAX).step_by(1 << 12);
        for x in ties.flat_map(|bits| [bits.wrapping_sub(1), bits, bits + 1]).map(f32::from_bits) {
            assert!(same(f16::round(x).widen(), f16::from_f32_const(x).widen()), "{x:e}");
            assert!(same(bf16::round(x).widen(), bf16::from_f32_const(x).widen()), "{x:e}");
        }
    }
}
