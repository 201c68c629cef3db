//! Elementary functions on four `f32` at once, each within a few units in the last place.

use std::f32::consts;

use super::{F32x4, pin, unrolled};

/// Adding this to a small number rounds it, and leaves that integer plus the exponent's bias in
/// the lowest bits.
const ROUNDER: f32 = 12_582_912.0 + 127.0;
/// ln 2 in two parts, the first so short that its multiples are exact.
const LN_2: [f32; 2] = [355.0 / 512.0, (std::f64::consts::LN_2 - 355.0 / 512.0) as f32];

#[inline(always)]
fn splat(value: f32) -> F32x4 {
    F32x4::splat(value)
}

#[inline(always)]
fn bits(bits: u32) -> F32x4 {
    splat(f32::from_bits(bits))
}

/// The coefficients start with that of the highest power.
#[inline(always)]
fn polynomial<const N: usize>(x: F32x4, coefficients: [f32; N]) -> F32x4 {
    coefficients[1..].iter().fold(splat(coefficients[0]), |sum, &next| sum.mul_add(x, splat(next)))
}

#[inline(always)]
fn power_of_two(n: F32x4) -> F32x4 {
    (n + splat(ROUNDER)).shift_to_exponent()
}

/// The integer `n` and the small `p` for which e^x = 2^n (1 + p).
#[inline(always)]
fn split_exp(x: F32x4) -> (F32x4, F32x4) {
    let n = x.mul_add(splat(consts::LOG2_E), splat(ROUNDER)) - splat(ROUNDER);
    let r = n.mul_add(splat(-LN_2[1]), n.mul_add(splat(-LN_2[0]), x));
    // A minimax fit of (e^r - 1 - r) / r^2.
    let tail =
        polynomial(r, [1.388_250_5e-3, 8.366_691e-3, 4.166_720_4e-2, 0.166_665_42, 0.499_999_97]);
    (n, tail.mul_add(r * r, r))
}

#[inline(always)]
pub(super) fn exp(x: F32x4) -> F32x4 {
    let (n, p) = split_exp(x.at_least(splat(-104.0)).at_most(splat(89.0)));
    // In two steps, since 2^n itself may be beyond the normal numbers.
    let half = n.mul_add(splat(0.5), splat(ROUNDER));
    (p + splat(1.0)) * half.shift_to_exponent() * power_of_two(n - (half - splat(ROUNDER)))
}

/// e^x for softmax, where no `x` is above 0. It gives 0 in place of the subnormal numbers, and its
/// error grows with `-x` as that of `x` itself does. It pins at `site` and the next six.
///
/// The vectors take each step together, or the processor would wait on one long chain at a time.
#[inline(always)]
pub(super) fn exp_of_negatives(x: [F32x4; 4], site: usize) -> [F32x4; 4] {
    /// A minimax fit of 2^f from -0.5 to 0.5.
    const FIT: [f32; 6] =
        [1.326_472_7e-3, 9.671_513e-3, 5.550_733_6e-2, 0.240_222_42, consts::LN_2 - 1.8e-7, 1.0];
    let (mut rounded, mut rest, mut sums) = (x, x, [splat(FIT[0]); 4]);
    for at in 0..4 {
        rest[at] = (x[at] * splat(consts::LOG2_E)).at_least(splat(-127.0));
        rounded[at] = rest[at] + splat(ROUNDER);
    }
    pin(&mut rounded, site);
    for at in 0..4 {
        rest[at] = rest[at] - (rounded[at] - splat(ROUNDER));
    }
    pin(&mut rest, site + 1);
    unrolled!(term in [1 2 3 4 5] {
        for at in 0..4 {
            sums[at] = sums[at].mul_add(rest[at], splat(FIT[term]));
        }
        pin(&mut sums, site + 1 + term);
    });
    for at in 0..4 {
        sums[at] = sums[at] * rounded[at].shift_to_exponent();
    }
    sums
}

/// e^x - 1, for `x` up to 88.
#[inline(always)]
pub(super) fn exp_m1(x: F32x4) -> F32x4 {
    let (n, p) = split_exp(x.at_least(splat(-20.0)).at_most(splat(88.0)));
    let scale = power_of_two(n);
    p.mul_add(scale, scale - splat(1.0))
}

#[inline(always)]
pub(super) fn ln(x: F32x4) -> F32x4 {
    let (one, tiny, shift) = (splat(1.0), splat(f32::MIN_POSITIVE), splat(8_388_608.0));
    let normal = x.if_less(tiny, x * shift, x);
    let bias = x.if_less(tiny, splat(127.0 + 23.0), splat(127.0));
    let exponent = (normal.shift_from_exponent() | shift) - shift - bias;
    let mantissa = normal & bits(0x007f_ffff) | one;
    let root = splat(consts::SQRT_2);
    let exponent = mantissa.if_less(root, exponent, exponent + one);
    let mantissa = mantissa.if_less(root, mantissa, mantissa * splat(0.5));
    // ln m = 2 atanh((m - 1) / (m + 1)), by its series.
    let s = (mantissa - one) / (mantissa + one);
    let series = s * polynomial(s * s, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    let finite = exponent.mul_add(splat(LN_2[0]), exponent.mul_add(splat(LN_2[1]), series));
    let positive = x.if_less(splat(f32::INFINITY), finite, x);
    let other = x.abs().if_less(bits(1), splat(f32::NEG_INFINITY), splat(f32::NAN));
    splat(0.0).if_less(x, positive, other)
}

/// ln(1 + x), for finite `x` that is not negative.
#[inline(always)]
pub(super) fn ln_1p(x: F32x4) -> F32x4 {
    let sum = x + splat(1.0);
    ln(sum) + (x - (sum - splat(1.0))) / sum
}

#[inline(always)]
pub(super) fn tanh(x: F32x4) -> F32x4 {
    let t = exp_m1(x.abs() * splat(-2.0));
    (t / (t + splat(2.0))).abs() | x & splat(-0.0)
}

#[inline(always)]
pub(super) fn erf(x: F32x4) -> F32x4 {
    // A minimax fit of erf(x) / x in x^2, up to where erf rounds to 1.
    let (size, one) = (x.abs(), splat(1.0));
    let z = size * size;
    let top = [
        2.050_024_5e-6,
        2.848_829_6e-4,
        3.765_747e-3,
        5.274_911e-2,
        0.190_409_85,
        consts::FRAC_2_SQRT_PI,
    ];
    let bottom = [3.809_108_2e-5, 1.162_562_2e-3, 1.496_947_7e-2, 0.114_110_455, 0.502_079_07, 1.0];
    let fit = (size * polynomial(z, top) / polynomial(z, bottom)).at_most(one);
    splat(3.92).if_less(size, one, fit) | x & splat(-0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares on floats spread over every exponent, and on the special ones.
    fn check(fast: fn(F32x4) -> F32x4, plain: fn(f64) -> f64, admits: fn(f32) -> bool) {
        let specials = [0.0, -0.0, 1.0, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 88.7, -103.0];
        let spread = (0..=u32::MAX).step_by(40_009).map(f32::from_bits);
        for x in spread.chain(specials).filter(|&x| admits(x) || x.is_nan()) {
            let (got, expected) = (fast(splat(x)).lanes()[0], plain(x.into()) as f32);
            let ulps = got.to_bits().abs_diff(expected.to_bits());
            let same = got == expected || (got.is_nan() && expected.is_nan());
            assert!(same || (ulps <= 6 && got.is_finite()), "at {x:e}: {got:e}, not {expected:e}");
        }
    }

    #[test]
    fn functions_match_their_double_precision_twins() {
        check(exp, f64::exp, |_| true);
        check(exp_m1, f64::exp_m1, |x| x <= 88.0);
        check(ln, f64::ln, |_| true);
        check(ln_1p, f64::ln_1p, |x| x >= 0.0 && x.is_finite());
        check(tanh, f64::tanh, |_| true);
        check(erf, libm::erf, |_| true);
    }
}
