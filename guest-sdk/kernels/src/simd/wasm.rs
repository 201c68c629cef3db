use std::arch::wasm32::*;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct F32x4(v128);

macro_rules! operators {
    ($($trait:ident $method:ident $instruction:ident,)*) => {$(
        impl $trait for F32x4 {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self($instruction(self.0, other.0))
            }
        }
    )*};
}

operators! {
    Add add f32x4_add,
    Sub sub f32x4_sub,
    Mul mul f32x4_mul,
    Div div f32x4_div,
    BitAnd bitand v128_and,
    BitOr bitor v128_or,
}

macro_rules! functions {
    ($($name:ident $instruction:ident,)*) => {$(
        #[inline(always)]
        pub fn $name(self) -> Self {
            Self($instruction(self.0))
        }
    )*};
}

impl F32x4 {
    functions! {
        abs f32x4_abs,
        sqrt f32x4_sqrt,
        floor f32x4_floor,
        ceil f32x4_ceil,
        round_ties_even f32x4_nearest,
    }

    /// The greater of the two, or `self` if either is NaN.
    #[inline(always)]
    pub fn at_least(self, bound: Self) -> Self {
        Self(f32x4_pmax(self.0, bound.0))
    }

    /// The lesser of the two, or `self` if either is NaN.
    #[inline(always)]
    pub fn at_most(self, bound: Self) -> Self {
        Self(f32x4_pmin(self.0, bound.0))
    }

    #[inline(always)]
    pub fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(v128_bitselect(then.0, otherwise.0, f32x4_lt(self.0, other.0)))
    }

    /// Moves the lowest bits of each lane to where the exponent is.
    #[inline(always)]
    pub fn shift_to_exponent(self) -> Self {
        Self(u32x4_shl(self.0, 23))
    }

    /// Moves the sign and the exponent of each lane to its lowest bits.
    #[inline(always)]
    pub fn shift_from_exponent(self) -> Self {
        Self(u32x4_shr(self.0, 23))
    }

    #[inline(always)]
    pub fn splat(value: f32) -> Self {
        Self(f32x4_splat(value))
    }

    /// `self * factor + addend`, rounded once or twice. On x86 it overwrites the register of
    /// `self`, so that is best the operand that is no longer needed.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        #[cfg(target_feature = "relaxed-simd")]
        return Self(f32x4_relaxed_madd(self.0, factor.0, addend.0));
        #[cfg(not(target_feature = "relaxed-simd"))]
        return self * factor + addend;
    }

    /// Picks lanes: 0 to 3 are those of `self`, and 4 to 7 those of `other`.
    #[inline(always)]
    pub fn shuffle<const A: usize, const B: usize, const C: usize, const D: usize>(
        self,
        other: Self,
    ) -> Self {
        Self(i32x4_shuffle::<A, B, C, D>(self.0, other.0))
    }
}

/// Only the linker knows where this is. So LLVM must keep code that depends on the address, while
/// Cranelift sees a constant and drops it.
static ZERO: u8 = 0;

/// Changes nothing, but makes Cranelift compute `vectors` here. `site` differs at each place in
/// a function, or LLVM merges them.
///
/// Cranelift keeps loads in order but puts arithmetic off until its result is needed, so a long
/// block loads everything first and runs out of registers. Values that meet at a join are needed
/// there.
#[inline(always)]
pub(crate) fn pin(vectors: &mut [F32x4], site: usize) {
    if (&raw const ZERO).addr() == site + 1 {
        // SAFETY: a static is always readable.
        let zero = u8x16_splat(unsafe { (&raw const ZERO).read_volatile() });
        vectors.iter_mut().for_each(|vector| vector.0 = v128_or(vector.0, zero));
    }
}

/// Returns `pointer`, but hides from LLVM how it moves in a loop. LLVM otherwise forgets that
/// offsets from it cannot wrap, and spends an addition on each load. Nor can it unroll a loop that
/// ends by this pointer, which saves code.
#[inline(always)]
pub(crate) fn hide<T>(pointer: *const T) -> *const T {
    // No object lies at the last address, since its end would wrap.
    let zero = usize::from((&raw const ZERO).addr() == usize::MAX);
    std::ptr::with_exposed_provenance(pointer.expose_provenance() ^ zero)
}
