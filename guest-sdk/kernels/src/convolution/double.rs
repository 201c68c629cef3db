//! The convolution of `f64`, which has no tuned kernel.

use super::Geometry;
use super::geometry::Padded;
use crate::tasks::update_rows;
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
    let start = |at: usize| bias.map_or(0.0, |bias| bias[at / plane % geometry.filters]);
    let mut result = memory::tabulate(len, start)?;
    if len == 0 || filter.is_empty() {
        return Array::new(shape, result);
    }
    let padded = Padded::new(&geometry.axes)?;
    let mut copy = memory::filled(&[geometry.batch, geometry.channels, padded.len], 0.0)?;
    for (index, row) in x.chunks_exact(padded.width().max(1)).enumerate() {
        let start = index / padded.rows.len() * padded.len + padded.rows[index % padded.rows.len()];
        copy[start..][..row.len()].copy_from_slice(row);
    }
    let channels = geometry.channels / geometry.groups;
    let (taps, windows) = (padded.taps(channels)?, padded.windows()?);
    update_rows(executor, &mut result, [plane, 0], taps.len(), &|index, sums, _| {
        let group = index / (geometry.filters / geometry.groups);
        let input = &copy[group * channels * padded.len..];
        let weights = &filter[index % geometry.filters * taps.len()..];
        for (tap, weight) in taps.iter().zip(weights) {
            for (sum, window) in sums.iter_mut().zip(&windows) {
                *sum += weight * input[tap + window];
            }
        }
    })?;
    Array::new(shape, result)
}
