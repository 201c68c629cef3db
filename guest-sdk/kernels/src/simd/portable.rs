//! The twin of `wasm.rs`, which documents each item.

use std::array::from_fn;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct F32x4([f32; 4]);

macro_rules! operators {
    ($($trait:ident $method:ident,)*) => {$(
        impl $trait for F32x4 {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(from_fn(|lane| self.0[lane].$method(other.0[lane])))
            }
        }
    )*};
}

operators! {
    Add add,
    Sub sub,
    Mul mul,
    Div div,
}

impl BitAnd for F32x4 {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(from_fn(|lane| f32::from_bits(self.0[lane].to_bits() & other.0[lane].to_bits())))
    }
}

impl BitOr for F32x4 {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(from_fn(|lane| f32::from_bits(self.0[lane].to_bits() | other.0[lane].to_bits())))
    }
}

macro_rules! functions {
    ($($name:ident)*) => {$(
        #[inline]
        pub fn $name(self) -> Self {
            Self(self.0.map(f32::$name))
        }
    )*};
}

impl F32x4 {
    functions!(abs sqrt floor ceil round_ties_even);

    #[inline]
    pub fn at_least(self, bound: Self) -> Self {
        self.if_less(bound, bound, self)
    }

    #[inline]
    pub fn at_most(self, bound: Self) -> Self {
        bound.if_less(self, bound, self)
    }

    #[inline]
    pub fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(from_fn(|lane| if self.0[lane] < other.0[lane] { then } else { otherwise }.0[lane]))
    }

    #[inline]
    pub fn shift_to_exponent(self) -> Self {
        Self(self.0.map(|lane| f32::from_bits(lane.to_bits() << 23)))
    }

    #[inline]
    pub fn shift_from_exponent(self) -> Self {
        Self(self.0.map(|lane| f32::from_bits(lane.to_bits() >> 23)))
    }

    #[inline]
    pub fn splat(value: f32) -> Self {
        Self([value; 4])
    }

    #[inline]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }

    #[inline]
    pub fn shuffle<const A: usize, const B: usize, const C: usize, const D: usize>(
        self,
        other: Self,
    ) -> Self {
        Self([A, B, C, D].map(|lane| if lane < 4 { self.0[lane] } else { other.0[lane - 4] }))
    }
}

#[inline]
pub(crate) fn pin(_vectors: &mut [F32x4], _site: usize) {}

#[inline]
pub(crate) fn hide<T>(pointer: *const T) -> *const T {
    pointer
}
