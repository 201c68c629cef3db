use std::ops::{Add, Div, Mul, Sub};

use super::{F32x4, math};

/// Four `f32` or one `f64`, so that a formula is written once for both.
pub(crate) trait Real:
    Copy + Sync + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// How many elements this holds.
    const WIDTH: usize;

    fn constant(value: f64) -> Self;
    fn at_least(self, bound: Self) -> Self;
    fn at_most(self, bound: Self) -> Self;
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;
    fn sqrt(self) -> Self;
    fn exp(self) -> Self;
    fn exp_m1(self) -> Self;
    fn ln(self) -> Self;
    fn ln_1p(self) -> Self;
    fn tanh(self) -> Self;
    fn erf(self) -> Self;
    /// Combines the lanes, and gives each the outcome.
    fn across(self, combine: impl Fn(Self, Self) -> Self) -> Self;

    /// Reads `count` elements, which is at least 1, and takes the other lanes from `rest`.
    ///
    /// # Safety
    /// `from` points to so many elements, which are at most [`WIDTH`](Self::WIDTH).
    unsafe fn read(from: *const Self, count: usize, rest: Self) -> Self;
    /// Writes the first `count` lanes, which is at least 1.
    ///
    /// # Safety
    /// `to` has room for so many elements, which are at most [`WIDTH`](Self::WIDTH).
    unsafe fn write(self, to: *mut Self, count: usize);
}

macro_rules! forward {
    ($($name:ident($($argument:ident),*) => $target:path;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self),*) -> Self {
            $target(self, $($argument),*)
        }
    )*};
}

impl Real for F32x4 {
    const WIDTH: usize = 4;

    forward! {
        at_least(bound) => F32x4::at_least;
        at_most(bound) => F32x4::at_most;
        if_less(other, then, otherwise) => F32x4::if_less;
        sqrt() => F32x4::sqrt;
        exp() => math::exp;
        exp_m1() => math::exp_m1;
        ln() => math::ln;
        ln_1p() => math::ln_1p;
        tanh() => math::tanh;
        erf() => math::erf;
    }

    #[inline(always)]
    fn constant(value: f64) -> Self {
        Self::splat(value as f32)
    }

    #[inline(always)]
    fn across(self, combine: impl Fn(Self, Self) -> Self) -> Self {
        let pairs = combine(self, self.shuffle::<2, 3, 0, 1>(self));
        combine(pairs, pairs.shuffle::<1, 0, 3, 2>(pairs))
    }

    #[inline(always)]
    unsafe fn read(from: *const Self, count: usize, rest: Self) -> Self {
        let (from, rest) = (from.cast::<f32>(), rest.lanes());
        // SAFETY: only the first `count` elements are read.
        unsafe {
            let lane = |lane: usize| if lane < count { *from.add(lane) } else { rest[lane] };
            if count == 4 {
                Self::load(from)
            } else {
                Self::new([*from, lane(1), lane(2), rest[3]])
            }
        }
    }

    #[inline(always)]
    unsafe fn write(self, to: *mut Self, count: usize) {
        let (to, lanes) = (to.cast::<f32>(), self.lanes());
        // SAFETY: only the first `count` elements are written.
        unsafe {
            if count == 4 {
                return self.store(to);
            }
            super::unrolled!(lane in [0 1 2] {
                if lane < count {
                    to.add(lane).write(lanes[lane]);
                }
            });
        }
    }
}

impl Real for f64 {
    const WIDTH: usize = 1;

    forward! {
        sqrt() => f64::sqrt;
        exp() => libm::exp;
        exp_m1() => libm::expm1;
        ln() => libm::log;
        ln_1p() => libm::log1p;
        tanh() => libm::tanh;
        erf() => libm::erf;
    }

    fn constant(value: f64) -> Self {
        value
    }

    fn at_least(self, bound: Self) -> Self {
        self.if_less(bound, bound, self)
    }

    fn at_most(self, bound: Self) -> Self {
        bound.if_less(self, bound, self)
    }

    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        if self < other { then } else { otherwise }
    }

    fn across(self, _combine: impl Fn(Self, Self) -> Self) -> Self {
        self
    }

    unsafe fn read(from: *const Self, _count: usize, _rest: Self) -> Self {
        // SAFETY: the count is 1.
        unsafe { from.read() }
    }

    unsafe fn write(self, to: *mut Self, _count: usize) {
        // SAFETY: the count is 1.
        unsafe { to.write(self) }
    }
}
