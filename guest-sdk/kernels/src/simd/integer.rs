//! Eight 16-bit integers, and the four 32-bit sums that their products are added to.

#[cfg(target_arch = "wasm32")]
use std::arch::wasm32::*;
use std::mem::transmute;

use super::F32x4;

#[cfg(target_arch = "wasm32")]
type Bits = v128;
#[cfg(not(target_arch = "wasm32"))]
type Bits = [i16; 8];

#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct I16x8(Bits);

/// Four `i32`, kept in the type that [`pin`](super::pin) takes.
pub(crate) type Sums = F32x4;

impl I16x8 {
    #[inline(always)]
    pub fn new(lanes: [i16; 8]) -> Self {
        // SAFETY: both types are 16 bytes that may have any value.
        unsafe { transmute(lanes) }
    }
}

#[cfg(target_arch = "wasm32")]
impl I16x8 {
    /// Each byte, with the bits of `flip` inverted, less its zero point.
    #[inline(always)]
    pub fn centred(bytes: [u8; 8], flip: Self, zeros: Self) -> Self {
        let wide = u16x8_extend_low_u8x16(u64x2(u64::from_le_bytes(bytes), 0));
        Self(i16x8_sub(v128_xor(wide, flip.0), zeros.0))
    }

    /// The lanes of the two, turn about.
    #[inline(always)]
    pub fn interleave(self, other: Self) -> [Self; 2] {
        [
            Self(i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(self.0, other.0)),
            Self(i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(self.0, other.0)),
        ]
    }

    /// Adds the products of each pair of lanes to one sum, which wraps.
    #[inline(always)]
    pub fn dot_add(self, other: Self, sums: Sums) -> Sums {
        // SAFETY: both types are 16 bytes that may have any value.
        unsafe {
            let sums = transmute::<Sums, v128>(sums);
            transmute::<v128, Sums>(i32x4_add(i32x4_dot_i16x8(self.0, other.0), sums))
        }
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl I16x8 {
    pub fn centred(bytes: [u8; 8], flip: Self, zeros: Self) -> Self {
        Self(std::array::from_fn(|lane| (i16::from(bytes[lane]) ^ flip.0[lane]) - zeros.0[lane]))
    }

    pub fn interleave(self, other: Self) -> [Self; 2] {
        [0, 4].map(|first| {
            Self(std::array::from_fn(|lane| [self, other][lane % 2].0[first + lane / 2]))
        })
    }

    pub fn dot_add(self, other: Self, sums: Sums) -> Sums {
        let mut sums: [i32; 4] = bytemuck::cast(sums.lanes());
        for lane in 0..8 {
            sums[lane / 2] =
                sums[lane / 2].wrapping_add(i32::from(self.0[lane]) * i32::from(other.0[lane]));
        }
        Sums::new(bytemuck::cast(sums))
    }
}

impl I16x8 {
    /// Each pair of lanes, repeated in a vector of its own.
    #[inline(always)]
    pub fn splat_pairs(self) -> [Self; 4] {
        // SAFETY: both types are 16 bytes that may have any value.
        unsafe { transmute(transmute::<Self, F32x4>(self).splat_lanes()) }
    }
}
