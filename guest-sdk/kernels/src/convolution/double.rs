//! The convolution of `f64`, which has no tuned kernel.

use super::Geometry;
use super::geometry::Padded;
use crate::parallel::{self, Shared};
use crate::{Array, Executor, Result, memory, shape};

/// The inputs have the shapes from which the geometry was made, and there is a bias for each
/// filter if any.
pub(crate) fn convolve_doubles(
    executor: &dyn Executor,
    geometry: &Geometry,
    x: &[f64],
    filter: &[f64],
    bias: Option<&[f64]>,
) -> Result<Array<f64>> {
    let shape = geometry.output_shape();
    let (len, plane) = (shape::count(&shape)?, geometry.output_plane());
    let mut result = memory::reserve(len)?;
    result.extend((0..len).map(|at| bias.map_or(0.0, |bias| bias[at / plane % geometry.filters])));
    if len == 0 || filter.is_empty() {
        return Array::new(shape, result);
    }
    let padded = Padded::new(&geometry.axes)?;
    let padded_len = shape::count(&[geometry.batch, geometry.channels, padded.len])?;
    let mut copy = memory::reserve(padded_len)?;
    copy.resize(padded_len, 0.0);
    for (index, row) in x.chunks_exact(padded.width().max(1)).enumerate() {
        let start = index / padded.rows.len() * padded.len + padded.rows[index % padded.rows.len()];
        copy[start..][..row.len()].copy_from_slice(row);
    }
    let channels = geometry.channels / geometry.groups;
    let (taps, windows) = (padded.taps(channels)?, padded.windows()?);
    let (out, cost) = (Shared::new(result.as_mut_ptr()), plane as u64 * taps.len() as u64);
    // SAFETY: each plane of the result belongs to one task, which allocates nothing.
    unsafe {
        parallel::for_ranges(executor, len / plane, cost, &|planes, _| {
            for index in planes {
                let group = index / (geometry.filters / geometry.groups);
                let input = &copy[group * channels * padded.len..];
                let weights = &filter[index % geometry.filters * taps.len()..];
                let sums = std::slice::from_raw_parts_mut(out.at(index * plane), plane);
                for (tap, weight) in taps.iter().zip(weights) {
                    for (sum, window) in sums.iter_mut().zip(&windows) {
                        *sum += weight * input[tap + window];
                    }
                }
            }
        });
    }
    Array::new(shape, result)
}
