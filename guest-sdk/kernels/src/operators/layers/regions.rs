//! Pooling over the regions that a detector proposes.

use super::checks::{at_least, choice, expect_shape, index_below, sizes};
use super::compute::{Compute, tabulate};
use super::grid::Neighbours;
use crate::error::rejected;
use crate::operators::arguments::integers;
use crate::tasks::by_rows;
use crate::{Executor, Result, Value};

const IMAGES: &str = "[batch, channels, height, width]";
/// A wild box would otherwise take years, however small the image is.
const MOST_SAMPLES: usize = 4096;

fn check_finite(rois: &[f64], scale: f32) -> Result<()> {
    match rois.iter().find(|&&corner| !(corner * f64::from(scale)).is_finite()) {
        Some(corner) => Err(rejected!("`rois` holds {corner}, which times {scale} is no place")),
        None => Ok(()),
    }
}

/// The bins of a region along one axis, and the samples in each.
struct Bins {
    start: f64,
    step: f64,
    samples: usize,
    size: usize,
}

impl Bins {
    /// A place up to one element outside the image counts as its edge.
    fn sample(&self, bin: usize, sample: usize) -> Neighbours {
        let place =
            self.start + self.step * (bin as f64 + (sample as f64 + 0.5) / self.samples as f64);
        if place < -1.0 || place > self.size as f64 {
            return Neighbours::default();
        }
        Neighbours::linear(place.max(0.0).min(self.size as f64 - 1.0), self.size)
    }
}

pub fn roi_align<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    rois: Value<'a>,
    samples: Value<'a>,
    coordinates: &str,
    mode: &str,
    output_height: i64,
    output_width: i64,
    sampling_ratio: i64,
    scale: f32,
) -> Result<Value<'a>> {
    let (compute, dtype, [batch, channels, height, width]) =
        (Compute(executor), x.dtype(), sizes("X", &x, IMAGES)?);
    let half_pixel = choice(
        "coordinate_transformation_mode",
        coordinates,
        &["half_pixel", "output_half_pixel"],
    )? == 0;
    let averages = choice("mode", mode, &["avg", "max"])? == 0;
    let bins =
        [at_least(1, "output_height", output_height)?, at_least(1, "output_width", output_width)?];
    let ratio = at_least(0, "sampling_ratio", sampling_ratio.max(0))?;
    let [count, _] = sizes("rois", &rois, "[regions, 4]")?;
    expect_shape("batch_indices", &samples, &[count])?;
    let (rois, samples) =
        (compute.parameter("rois", rois, &[count, 4])?, integers("batch_indices", &samples)?);
    samples.iter().try_for_each(|&sample| index_below(batch, "batch_indices", sample).map(drop))?;
    check_finite(&rois, scale)?;
    let regions = tabulate(count, |region| {
        [(0, height), (1, width)].map(|(axis, size)| {
            let [start, end] = [1, 3].map(|at| rois[region * 4 + at - axis] * f64::from(scale));
            let (start, extent) = if half_pixel {
                (start - 0.5, end - start)
            } else {
                (start, (end - start).max(1.0))
            };
            let step = extent / bins[axis] as f64;
            Bins {
                start,
                step,
                samples: if ratio > 0 { ratio } else { step.ceil() as usize },
                size,
            }
        })
    })?;
    if regions.as_flattened().iter().any(|bins| bins.samples > MOST_SAMPLES) {
        return Err(rejected!(
            "a bin would take over {MOST_SAMPLES} samples along an axis: check `rois`, or give a lower `sampling_ratio`"
        ));
    }
    let (x, plane) = (compute.doubles(x)?, height.wrapping_mul(width));
    // The channels of a bin are made together, since they share its samples.
    let y = by_rows(
        executor,
        &[count, bins[0], bins[1], channels],
        channels,
        32,
        &|bin, out: &mut [f64]| {
            let (region, row, column) =
                (bin / bins[1] / bins[0], bin / bins[1] % bins[0], bin % bins[1]);
            let [down, across] = &regions[region];
            let (image, total) = (
                &x[samples[region] as usize * plane * channels..],
                down.samples as f64 * across.samples as f64,
            );
            out.fill(if averages || total == 0.0 { 0.0 } else { f64::NEG_INFINITY });
            for vertical in (0..down.samples).map(|sample| down.sample(row, sample)) {
                for horizontal in (0..across.samples).map(|sample| across.sample(column, sample)) {
                    // ONNX takes the maximum over the four weighted corners, not over their sum.
                    if !averages && vertical.taps().len() * horizontal.taps().len() < 4 {
                        out.iter_mut().for_each(|out| *out = out.max(0.0));
                    }
                    for &(y, y_weight) in vertical.taps() {
                        for &(x, x_weight) in horizontal.taps() {
                            for (out, value) in
                                out.iter_mut().zip(image[y * width + x..].iter().step_by(plane))
                            {
                                let term = y_weight * x_weight * value;
                                *out = if averages { *out + term } else { out.max(term) };
                            }
                        }
                    }
                }
            }
            out.iter_mut().filter(|_| averages).for_each(|sum| *sum /= total.max(1.0));
        },
    )?;
    compute.permute(compute.cast(y, dtype)?, &[0, 3, 1, 2])
}

pub fn max_roi_pool<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    rois: Value<'a>,
    pooled_shape: Vec<i64>,
    scale: f32,
) -> Result<Value<'a>> {
    let (compute, dtype, [batch, channels, height, width]) =
        (Compute(executor), x.dtype(), sizes("X", &x, IMAGES)?);
    let [rows, columns] = *pooled_shape else {
        return Err(rejected!("`pooled_shape` must have 2 numbers, but is {pooled_shape:?}"));
    };
    let bins = [at_least(1, "pooled_shape", rows)?, at_least(1, "pooled_shape", columns)?];
    let [count, _] = sizes("rois", &rois, "[regions, 5]")?;
    let (x, rois) = (compute.doubles(x)?, compute.parameter("rois", rois, &[count, 5])?);
    check_finite(&rois, scale)?;
    rois.iter()
        .step_by(5)
        .try_for_each(|&sample| index_below(batch, "rois", sample as i64).map(drop))?;
    let y = by_rows(
        executor,
        &[count, channels, bins[0], bins[1]],
        bins[1],
        64,
        &|row, out: &mut [f64]| {
            let (plane, row) = (row / bins[0], row % bins[0]);
            let roi = &rois[plane / channels * 5..];
            let span = |axis: usize, bin: usize, size: usize| {
                // In `f32`, as the frameworks that define the edges of the bins do it.
                let [start, end] = [2, 4].map(|at| libm::roundf(roi[at - axis] as f32 * scale));
                let step = (end - start + 1.0).max(1.0) / bins[axis] as f32;
                let edge = |offset: f32| ((start + offset) as usize).min(size);
                edge((bin as f32 * step).floor())..edge(((bin + 1) as f32 * step).ceil())
            };
            for (column, out) in out.iter_mut().enumerate().filter(|_| !x.is_empty()) {
                let first = (roi[0] as usize * channels + plane % channels) * height;
                let lines = span(0, row, height).map(|y| &x[(first + y) * width..]);
                let values = lines.flat_map(|line| span(1, column, width).map(|x| line[x]));
                *out = values.reduce(f64::max).unwrap_or(0.0);
            }
        },
    )?;
    compute.cast(y, dtype)
}
