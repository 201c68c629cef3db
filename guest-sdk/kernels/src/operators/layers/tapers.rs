//! Weights for the samples of a frame, and for the bins of its spectrum.

use std::f64::consts::TAU;

use super::checks::at_least;
use super::compute::{Compute, filled, tabulate};
use crate::error::rejected;
use crate::operators::cast::dtype_of_code;
use crate::{Executor, Result, Value};

/// A constant, less a cosine of one turn, plus one of two turns.
fn cosine_sum(
    executor: &dyn Executor,
    size: i64,
    dtype: i64,
    periodic: bool,
    terms: [f64; 3],
) -> Result<Value<'static>> {
    let (len, dtype) = (at_least(0, "size", size)?, dtype_of_code("output_datatype", dtype)?);
    let period = (size - i64::from(!periodic)).max(1) as f64;
    let weights = tabulate(len, |at| {
        let angle = TAU * at as f64 / period;
        terms[0] - terms[1] * libm::cos(angle) + terms[2] * libm::cos(2.0 * angle)
    })?;
    Compute(executor).tensor(&[len], weights, dtype)
}

pub fn hann_window<'a, S>(
    executor: &dyn Executor,
    size: i64,
    dtype: i64,
    periodic: bool,
) -> Result<Value<'a>> {
    cosine_sum(executor, size, dtype, periodic, [0.5, 0.5, 0.0])
}

pub fn hamming_window<'a, S>(
    executor: &dyn Executor,
    size: i64,
    alpha: f32,
    beta: f32,
    dtype: i64,
    periodic: bool,
) -> Result<Value<'a>> {
    cosine_sum(executor, size, dtype, periodic, [alpha.into(), beta.into(), 0.0])
}

pub fn blackman_window<'a, S>(
    executor: &dyn Executor,
    size: i64,
    dtype: i64,
    periodic: bool,
) -> Result<Value<'a>> {
    cosine_sum(executor, size, dtype, periodic, [0.42, 0.5, 0.08])
}

pub fn mel_weight_matrix<'a, S>(
    executor: &dyn Executor,
    bands: i64,
    length: i64,
    rate: i64,
    lower: Value<'a>,
    upper: Value<'a>,
    dtype: i64,
) -> Result<Value<'a>> {
    let (compute, dtype) = (Compute(executor), dtype_of_code("output_datatype", dtype)?);
    let (bands, length) = (at_least(0, "num_mel_bins", bands)?, at_least(1, "dft_length", length)?);
    let (rate, bins) = (at_least(1, "sample_rate", rate)? as f64, length / 2 + 1);
    let (lower, upper) =
        (compute.number("lower_edge_hertz", lower)?, compute.number("upper_edge_hertz", upper)?);
    // The edges of the bands are evenly spaced in mel, which is proportional to this logarithm.
    let [low, high] = [lower, upper].map(|hertz| libm::log1p(hertz / 700.0));
    let edge = |at: usize| {
        let hertz = if at == 0 {
            lower
        } else {
            700.0 * libm::expm1(low + (high - low) * at as f64 / (bands + 2) as f64)
        };
        ((length + 1) as f64 * hertz / rate) as usize
    };
    if !(0.0 <= lower && lower <= upper && upper.is_finite())
        || edge(bands) >= bins
        || edge(bands + 1) > bins
    {
        return Err(rejected!(
            "the edges {lower} and {upper} must rise, from 0 to half of the sample rate {rate}"
        ));
    }
    let mut weights = filled(&[bins, bands], 0.0)?;
    for band in 0..bands {
        let [start, peak, end] = [0, 1, 2].map(|step| edge(band + step));
        for bin in start..end.max(peak + 1).min(bins) {
            weights[bin * bands + band] = match bin.cmp(&peak) {
                std::cmp::Ordering::Less => (bin - start) as f64 / (peak - start) as f64,
                std::cmp::Ordering::Equal => 1.0,
                std::cmp::Ordering::Greater => (end - bin) as f64 / (end - peak) as f64,
            };
        }
    }
    compute.tensor(&[bins, bands], weights, dtype)
}
