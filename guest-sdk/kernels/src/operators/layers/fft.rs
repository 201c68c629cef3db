//! The discrete Fourier transform, for any length, in `n log n` steps.

use std::f64::consts::PI;

use super::compute::{filled, tabulate};
use crate::Result;
use crate::error::rejected;

/// The real and the imaginary part.
pub(super) type Complex = [f64; 2];

fn times([a, b]: Complex, [c, d]: Complex) -> Complex {
    [a * c - b * d, a * d + b * c]
}

pub(super) fn conjugate([real, imaginary]: Complex) -> Complex {
    [real, -imaginary]
}

/// The point so many half turns clockwise on the unit circle.
fn clockwise(half_turns: f64) -> Complex {
    [libm::cos(PI * half_turns), -libm::sin(PI * half_turns)]
}

/// A length that is no power of two is done by Bluestein's method: as a convolution with a chirp,
/// through transforms of a greater length that is one.
pub(super) struct Fourier {
    /// Half of the circle, for the power of two.
    roots: Vec<Complex>,
    /// Empty for a power of two.
    chirp: Vec<Complex>,
    chirp_spectrum: Vec<Complex>,
    /// How many numbers [`transform`](Self::transform) needs room for.
    pub room: usize,
}

impl Fourier {
    pub fn new(len: usize) -> Result<Self> {
        if len > 1 << 26 {
            return Err(rejected!("a transform of {len} points is too long"));
        }
        let room = if len.is_power_of_two() { len } else { (2 * len).next_power_of_two() };
        let roots = tabulate(room / 2, |at| clockwise(2.0 * at as f64 / room as f64))?;
        let mut fourier = Self { roots, chirp: Vec::new(), chirp_spectrum: Vec::new(), room };
        if room != len {
            fourier.chirp = tabulate(len, |at| {
                clockwise(((at as u64).pow(2) % (2 * len as u64)) as f64 / len as f64)
            })?;
            let mut spectrum = filled(&[room], [0.0; 2])?;
            for (at, &point) in fourier.chirp.iter().enumerate() {
                spectrum[at] = conjugate(point).map(|part| part / room as f64);
                spectrum[(room - at) % room] = spectrum[at];
            }
            fourier.butterflies(&mut spectrum);
            fourier.chirp_spectrum = spectrum;
        }
        Ok(fourier)
    }

    /// Transforms the signal at the start of `data`. The rest of the room must be zeros.
    pub fn transform(&self, data: &mut [Complex]) {
        if self.chirp.is_empty() {
            return self.butterflies(data);
        }
        data.iter_mut().zip(&self.chirp).for_each(|(x, &chirp)| *x = times(*x, chirp));
        self.butterflies(data);
        // Between two conjugations, the transform runs backwards.
        data.iter_mut()
            .zip(&self.chirp_spectrum)
            .for_each(|(x, &chirp)| *x = conjugate(times(*x, chirp)));
        self.butterflies(data);
        data.iter_mut().zip(&self.chirp).for_each(|(x, &chirp)| *x = times(conjugate(*x), chirp));
    }

    fn butterflies(&self, data: &mut [Complex]) {
        let levels = self.room.ilog2();
        for at in 1..self.room {
            let mirrored = at.reverse_bits() >> (usize::BITS - levels);
            if at < mirrored {
                data.swap(at, mirrored);
            }
        }
        for level in 0..levels {
            for block in data.chunks_exact_mut(2 << level) {
                let (even, odd) = block.split_at_mut(1 << level);
                for (at, (even, odd)) in even.iter_mut().zip(odd).enumerate() {
                    let ([a, b], [c, d]) =
                        (*even, times(*odd, self.roots[at << (levels - 1 - level)]));
                    (*even, *odd) = ([a + c, b + d], [a - c, b - d]);
                }
            }
        }
    }
}
