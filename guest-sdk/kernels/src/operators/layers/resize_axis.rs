//! Resampling along one axis: where each element of the result lies, and what it is made of.

use super::compute::{Scalar, filled};
use super::vectors::{splat, update};
use crate::simd::unrolled;
use crate::tasks::by_rows;
use crate::{Executor, Result, Value, shape};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coordinates {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    CropAndResize,
    HalfPixelForNearest,
}

#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub axis: usize,
    pub input: usize,
    pub output: usize,
    /// A fraction, so that places that are whole numbers come out so.
    pub scale: [f64; 2],
    /// The start and the end of the part that is kept, from 0 to 1.
    pub region: [f64; 2],
    pub coordinates: Coordinates,
}

impl Stretch {
    pub fn factor(&self) -> f64 {
        self.scale[0] / self.scale[1]
    }

    pub fn changes_nothing(&self) -> bool {
        self.input == self.output && self.factor() == 1.0 && self.region == [0.0, 1.0]
    }

    /// The place in the input of an element of the result.
    pub fn source(&self, at: usize) -> f64 {
        let (at, input, output) = (at as f64, self.input as f64, self.output as f64);
        let unscaled = |place: f64| place * self.scale[1] / self.scale[0];
        let [start, end] = self.region;
        match self.coordinates {
            Coordinates::PytorchHalfPixel | Coordinates::AlignCorners if self.output == 1 => 0.0,
            Coordinates::HalfPixel | Coordinates::PytorchHalfPixel => unscaled(at + 0.5) - 0.5,
            Coordinates::HalfPixelSymmetric => {
                (input - unscaled(output)) / 2.0 + unscaled(at + 0.5) - 0.5
            }
            Coordinates::AlignCorners => at * (input - 1.0) / (output - 1.0),
            Coordinates::Asymmetric => unscaled(at),
            Coordinates::HalfPixelForNearest => unscaled(at + 0.5),
            Coordinates::CropAndResize if self.output == 1 => (start + end) * (input - 1.0) / 2.0,
            Coordinates::CropAndResize => {
                at * (end - start) * (input - 1.0) / (output - 1.0) + start * (input - 1.0)
            }
        }
    }
}

/// The weight that cubic interpolation gives to an element at this distance.
pub(super) fn cubic(distance: f64, a: f64) -> f64 {
    match distance.abs() {
        x if x <= 1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        x if x < 2.0 => a * (((x - 5.0) * x + 8.0) * x - 4.0),
        _ => 0.0,
    }
}

pub(super) struct Filter {
    /// `None` for linear interpolation.
    pub cubic_coefficient: Option<f64>,
    pub antialias: bool,
    pub exclude_outside: bool,
}

impl Filter {
    /// For each element of the result, the same number of places in the input, with weights.
    fn taps<T: Scalar>(&self, stretch: &Stretch) -> Result<Vec<(usize, T)>> {
        let squeeze = if self.antialias { stretch.factor().min(1.0) } else { 1.0 };
        let radius = (if self.cubic_coefficient.is_some() { 2.0 } else { 1.0 } / squeeze).ceil();
        let (width, last) = ((2.0 * radius) as usize, (stretch.input - 1) as f64);
        let mut taps = filled(&[stretch.output, width], (0, T::ZERO))?;
        for (at, taps) in taps.chunks_mut(width).enumerate() {
            let centre = stretch.source(at);
            let place = |tap: usize| centre.floor() + 1.0 - radius + tap as f64;
            let weight = |tap| match ((place(tap) - centre) * squeeze, self.cubic_coefficient) {
                _ if self.exclude_outside && !(0.0..=last).contains(&place(tap)) => 0.0,
                (distance, Some(a)) => cubic(distance, a),
                (distance, None) => (1.0 - distance.abs()).max(0.0),
            };
            let total: f64 = (0..width).map(weight).sum();
            for (index, tap) in taps.iter_mut().enumerate() {
                let weight = if total == 0.0 { 0.0 } else { weight(index) / total };
                *tap = ((place(index) as usize).min(stretch.input - 1), T::nearest(weight));
            }
        }
        Ok(taps)
    }
}

/// Neither the input nor the result is empty.
pub(super) fn interpolate<T: Scalar>(
    executor: &dyn Executor,
    x: &Value<'_>,
    stretch: &Stretch,
    filter: &Filter,
) -> Result<Value<'static>> {
    let Stretch { axis, input, output, .. } = *stretch;
    let (shape, inner) =
        (shape::with_size(x.shape(), axis, output), shape::product(&x.shape()[axis + 1..]));
    let (x, taps) = (x.data::<T>()?, filter.taps::<T>(stretch)?);
    let width = taps.len() / output;
    if inner == 1 {
        return by_rows::<T>(executor, &shape, output, 2 * width, &|row, out| {
            let row = &x[row * input..][..input];
            let (mut out, mut taps) = (out, &taps[..]);
            if width == 2 {
                let (blocks, rest) = out.as_chunks_mut::<8>();
                for (out, taps) in blocks.iter_mut().zip(taps.as_chunks::<16>().0) {
                    unrolled!(at in [0 1 2 3 4 5 6 7] {
                        let ((a, a_weight), (b, b_weight)) = (taps[2 * at], taps[2 * at + 1]);
                        out[at] = row[a] * a_weight + row[b] * b_weight;
                    });
                }
                (out, taps) = (rest, &taps[16 * blocks.len()..]);
            }
            for (out, taps) in out.iter_mut().zip(taps.chunks_exact(width)) {
                *out = taps.iter().fold(T::ZERO, |sum, &(place, weight)| sum + row[place] * weight);
            }
        });
    }
    by_rows::<T>(executor, &shape, inner, width / 2, &|row, out| {
        let line = |place: usize| Some(&x[(row / output * input + place) * inner..]);
        for &[(a, a_weight), (b, b_weight)] in taps[row % output * width..][..width].as_chunks().0 {
            let (a_weight, b_weight) = (splat(a_weight), splat(b_weight));
            update(
                out,
                [line(a), line(b)],
                #[inline(always)]
                |sum, a, b| sum + (a * a_weight + b * b_weight),
            );
        }
    })
}
