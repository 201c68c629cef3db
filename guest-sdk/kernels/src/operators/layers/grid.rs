//! Sampling at places that another tensor gives.

use super::checks::{choice, misshapen, planes};
use super::compute::{Compute, filled};
use super::resize_axis::cubic;
use crate::error::rejected;
use crate::tasks::{by_rows, update_rows};
use crate::{DType, Executor, Result, Value, shape};

/// For how many axes a point's neighbours are kept, rather than found again for each channel.
const MOST_AXES: usize = 3;

/// The elements along one axis that make up a sample, with their weights.
#[derive(Clone, Copy, Default)]
pub(super) struct Neighbours {
    taps: [(usize, f64); 4],
    len: usize,
}

impl Neighbours {
    /// Leaves out a place that is not inside the axis.
    fn push(&mut self, place: f64, weight: f64, size: usize) {
        if place >= 0.0 && place < size as f64 {
            self.taps[self.len] = (place as usize, weight);
            self.len += 1;
        }
    }

    /// For linear interpolation, with zeros all around.
    pub fn linear(place: f64, size: usize) -> Self {
        let (mut neighbours, low) = (Self::default(), place.floor());
        neighbours.push(low, 1.0 - (place - low), size);
        neighbours.push(low + 1.0, place - low, size);
        neighbours
    }

    pub fn taps(&self) -> &[(usize, f64)] {
        &self.taps[..self.len]
    }
}

/// Interpolates in `data`, which has the axes of `sizes` from `axis` on.
pub(super) fn weighted_sum(
    data: &[f64],
    sizes: &[usize],
    axis: usize,
    neighbours: &dyn Fn(usize) -> Neighbours,
) -> f64 {
    if data.is_empty() || axis == sizes.len() {
        return data.first().copied().unwrap_or(0.0);
    }
    let inner = data.len() / sizes[axis];
    neighbours(axis).taps().iter().fold(0.0, |sum, &(place, weight)| {
        sum + weight * weighted_sum(&data[place * inner..][..inner], sizes, axis + 1, neighbours)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Linear,
    Nearest,
    Cubic,
}

#[derive(Clone, Copy)]
enum Padding {
    Zeros,
    Border,
    Reflection,
}

struct Sampler {
    mode: Mode,
    padding: Padding,
    align_corners: bool,
}

impl Sampler {
    /// The place inside an axis whose value a place has, unless that is zero.
    fn fold(&self, place: f64, size: f64) -> f64 {
        let (start, span) = if self.align_corners { (0.0, size - 1.0) } else { (-0.5, size) };
        match self.padding {
            Padding::Zeros => place,
            Padding::Border => place.clamp(0.0, size - 1.0),
            Padding::Reflection if span == 0.0 => 0.0,
            Padding::Reflection => {
                start + span - (libm::fmod((place - start).abs(), 2.0 * span) - span).abs()
            }
        }
    }

    /// `coordinate` runs from -1 to 1 along an axis that is not empty.
    fn neighbours(&self, coordinate: f64, size: usize) -> Neighbours {
        let (len, mut neighbours) = (size as f64, Neighbours::default());
        let place = match self.align_corners {
            true => (coordinate + 1.0) / 2.0 * (len - 1.0),
            false => ((coordinate + 1.0) * len - 1.0) / 2.0,
        };
        // Far enough to reach only padding, and near enough to have a fraction.
        let place = place.clamp(-1e15, 1e15);
        let mut push = |place, weight| neighbours.push(self.fold(place, len), weight, size);
        let (low, fraction) = (place.floor(), place - place.floor());
        match self.mode {
            Mode::Nearest => push(place.round_ties_even(), 1.0),
            Mode::Linear => [(0.0, 1.0 - fraction), (1.0, fraction)]
                .into_iter()
                .for_each(|(step, weight)| push(low + step, weight)),
            Mode::Cubic => [-1.0, 0.0, 1.0, 2.0]
                .into_iter()
                .for_each(|step| push(low + step, cubic(step - fraction, -0.75))),
        }
        neighbours
    }
}

pub fn grid_sample<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    grid: Value<'a>,
    align_corners: bool,
    mode: &str,
    padding: &str,
) -> Result<Value<'a>> {
    let (compute, dtype, (batch, channels, spatial)) =
        (Compute(executor), x.dtype(), planes("X", &x)?);
    // Before opset 20 the modes were "bilinear" and "bicubic".
    let mode =
        choice("mode", mode.strip_prefix("bi").unwrap_or(mode), &["linear", "nearest", "cubic"])?;
    let padding = choice("padding_mode", padding, &["zeros", "border", "reflection"])?;
    let sampler = Sampler {
        mode: [Mode::Linear, Mode::Nearest, Mode::Cubic][mode],
        padding: [Padding::Zeros, Padding::Border, Padding::Reflection][padding],
        align_corners,
    };
    let rank = spatial.len();
    let shape = match *grid.shape() {
        [samples, ref sizes @ .., last]
            if samples == batch && sizes.len() == rank && last == rank =>
        {
            [&[batch, channels], sizes].concat()
        }
        _ => return Err(misshapen("grid", &grid, &format!("[{batch}, {rank} sizes, {rank}]"))),
    };
    let (grid, points, plane) =
        (compute.doubles(grid)?, shape::product(&shape[2..]), shape::product(&spatial));
    if x.len() == 0 {
        return compute.zeros(&shape, dtype);
    }
    // The channels of a point are made together, since they share its neighbours.
    let wide = compute.cast(x.borrowed(), DType::F64)?;
    let (data, mut y) = (wide.data::<f64>()?, filled(&shape, 0.0)?);
    let copies = sampler.mode == Mode::Nearest && matches!(dtype, DType::I64 | DType::U64);
    update_rows(executor, &mut y, [channels, 0], 32, &|point, out, _| {
        let mut neighbours = [Neighbours::default(); MOST_AXES];
        let found =
            |axis: usize| sampler.neighbours(grid[(point + 1) * rank - 1 - axis], spatial[axis]);
        (0..rank.min(MOST_AXES)).for_each(|axis| neighbours[axis] = found(axis));
        let neighbours = |axis| neighbours.get(axis).copied().unwrap_or_else(|| found(axis));
        for (channel, out) in (point / points * channels..).zip(out) {
            *out = if copies {
                // Not every 64-bit integer is an `f64`, but its place is. That of padding is the end.
                let place = (0..rank).try_fold(channel, |outer, axis| {
                    Some(outer * spatial[axis] + neighbours(axis).taps().first()?.0)
                });
                place.unwrap_or(data.len()) as f64
            } else {
                weighted_sum(&data[channel * plane..][..plane], &spatial, 0, &neighbours)
            };
        }
    })?;
    let mut y =
        compute.tensor(&[batch, points, channels], y, if copies { DType::I64 } else { dtype })?;
    if copies {
        let padded = compute
            .concat(vec![x.borrowed().reshaped(vec![x.len()])?, compute.zeros(&[1], dtype)?], 0)?;
        y = compute
            .take(padded, 0, y.into_array()?.into_parts().1)?
            .into_owned()?
            .reshaped(vec![batch, points, channels])?;
    }
    compute.permute(y, &[0, 2, 1])?.reshaped(shape)
}

pub fn affine_grid<'a, S>(
    executor: &dyn Executor,
    theta: Value<'a>,
    size: Vec<i64>,
    align_corners: bool,
) -> Result<Value<'a>> {
    if !matches!(size.len(), 4 | 5) {
        return Err(rejected!("`size` must have 4 or 5 numbers, not {}", size.len()));
    }
    let size = size.into_iter().map(shape::size).collect::<Result<Vec<_>>>()?;
    let (compute, dtype, spatial, rank) =
        (Compute(executor), theta.dtype(), &size[2..], size.len() - 2);
    let theta = compute.parameter("theta", theta, &[size[0], rank, rank + 1])?;
    let grid = by_rows(
        executor,
        &[&[size[0]], spatial, &[rank]].concat(),
        rank,
        16,
        &|mut point, out: &mut [f64]| {
            let mut place = [1.0; 4];
            for (place, &size) in place.iter_mut().zip(spatial.iter().rev()) {
                let (at, len) = ((point % size) as f64, size as f64);
                *place = if align_corners {
                    2.0 * at / (len - 1.0).max(1.0)
                } else {
                    (2.0 * at + 1.0) / len
                } - 1.0;
                point /= size;
            }
            for (out, row) in
                out.iter_mut().zip(theta[point * rank * (rank + 1)..].chunks(rank + 1))
            {
                *out = row.iter().zip(place).map(|(factor, place)| factor * place).sum();
            }
        },
    )?;
    compute.cast(grid, dtype)
}
