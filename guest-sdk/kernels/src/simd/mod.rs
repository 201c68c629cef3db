//! A vector of four `f32`: WebAssembly SIMD in a guest, and a portable twin elsewhere.
#![allow(unsafe_code)]

pub(crate) mod activations;
mod integer;
#[cfg_attr(target_arch = "wasm32", path = "wasm.rs")]
#[cfg_attr(not(target_arch = "wasm32"), path = "portable.rs")]
mod lanes;
mod math;
mod real;
mod rows;

pub(crate) use integer::{I16x8, Sums};
pub(crate) use lanes::{F32x4, hide, pin};
pub(crate) use real::Real;
pub(crate) use rows::{each_quad, softmax};

impl F32x4 {
    #[inline(always)]
    pub fn new(lanes: [f32; 4]) -> Self {
        // SAFETY: both types are 16 bytes that may have any value.
        unsafe { std::mem::transmute(lanes) }
    }

    #[inline(always)]
    pub fn lanes(self) -> [f32; 4] {
        // SAFETY: both types are 16 bytes that may have any value.
        unsafe { std::mem::transmute(self) }
    }

    /// # Safety
    /// `from` points to four readable values.
    #[inline(always)]
    pub unsafe fn load(from: *const f32) -> Self {
        // SAFETY: the caller's promise.
        unsafe { from.cast::<Self>().read_unaligned() }
    }

    /// Every second value.
    ///
    /// # Safety
    /// `from` points to seven readable values.
    #[inline(always)]
    pub unsafe fn load_even(from: *const f32) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::load(from).shuffle::<0, 2, 5, 7>(Self::load(from.add(3))) }
    }

    /// # Safety
    /// `to` points to four writable values.
    #[inline(always)]
    pub unsafe fn store(self, to: *mut f32) {
        // SAFETY: the caller's promise.
        unsafe { to.cast::<Self>().write_unaligned(self) }
    }

    /// The columns of a 4 x 4 matrix, from its rows.
    #[inline(always)]
    pub fn transpose([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let (ab_low, ab_high) = (a.shuffle::<0, 4, 1, 5>(b), a.shuffle::<2, 6, 3, 7>(b));
        let (cd_low, cd_high) = (c.shuffle::<0, 4, 1, 5>(d), c.shuffle::<2, 6, 3, 7>(d));
        [
            ab_low.shuffle::<0, 1, 4, 5>(cd_low),
            ab_low.shuffle::<2, 3, 6, 7>(cd_low),
            ab_high.shuffle::<0, 1, 4, 5>(cd_high),
            ab_high.shuffle::<2, 3, 6, 7>(cd_high),
        ]
    }

    /// Each lane, repeated in a vector of its own.
    #[inline(always)]
    pub fn splat_lanes(self) -> [Self; 4] {
        [
            self.shuffle::<0, 0, 0, 0>(self),
            self.shuffle::<1, 1, 1, 1>(self),
            self.shuffle::<2, 2, 2, 2>(self),
            self.shuffle::<3, 3, 3, 3>(self),
        ]
    }
}

/// `[item(0), item(1), item(2), item(3)]`. The standard ways to say that are not always inlined.
#[inline(always)]
pub(crate) fn four<T>(item: impl Fn(usize) -> T) -> [T; 4] {
    [item(0), item(1), item(2), item(3)]
}

/// Repeats a block for each listed index. Every turn of a real loop checks the deadline, which
/// sends all vectors through the stack, and LLVM will not unroll a long body by itself.
macro_rules! unrolled {
    ($index:ident in [$($value:literal)*] $body:block) => {
        $({
            let $index: usize = $value;
            $body
        })*
    };
}
pub(crate) use unrolled;
