//! Convolutions in which each filter sees one channel, so that a product would reuse nothing.

use super::geometry::Padded;
use super::{Geometry, Job};
use crate::product::ROWS;
use crate::simd::{F32x4, Real, pin, unrolled};
use crate::{Result, memory, parallel, scratch, shape};

/// Four results side by side, or the fewer at the end of a row.
struct Quad {
    window: usize,
    result: usize,
}

pub(super) fn suits(geometry: &Geometry) -> bool {
    let is_narrow =
        geometry.channels == geometry.groups && geometry.filters / geometry.groups < ROWS;
    is_narrow && geometry.axes.last().is_some_and(|axis| axis.stride <= 2)
}

/// # Safety
/// The job is as its type describes, and this method suits it.
pub(super) unsafe fn convolve(job: &Job<'_>) -> Result<()> {
    let &Job { executor, geometry, x, filter, epilogue, out } = job;
    let (padded, last) = (Padded::new(&geometry.axes)?, geometry.axes[geometry.axes.len() - 1]);
    let (taps, rows) = (padded.taps(1)?, padded.window_rows()?);
    let mut quads = memory::reserve(rows.len() * last.output.div_ceil(4))?;
    for (row, start) in rows.iter().enumerate() {
        let quad =
            |col| Quad { window: start + col * last.stride, result: row * last.output + col };
        quads.extend((0..last.output).step_by(4).map(quad));
    }
    let (input_plane, plane) = (geometry.input_plane(), geometry.output_plane());
    let multiplier = geometry.filters / geometry.channels;
    let sums_len = shape::count(&[quads.len(), 4])?;
    let add = if last.stride == 1 { add_all::<1> } else { add_all::<2> };
    // SAFETY: the scratch space holds the sums, and then the channel and as many zeros as the
    // last quad may read beyond it. The planes of this channel's filters belong to this unit.
    let work = |unit: usize, sums: *mut f32| unsafe {
        let channel = sums.add(sums_len);
        padded.write(&x[unit * input_plane..][..input_plane], channel);
        channel.add(padded.len).cast::<[f32; 8]>().write([0.0; 8]);
        for index in unit * multiplier..(unit + 1) * multiplier {
            let (own, start) = (index % geometry.filters, index * plane);
            add(&filter[own * taps.len()..][..taps.len()], &taps, channel, &quads, sums);
            // What a row's last quad writes into the next row is written over in turn.
            for (at, quad) in quads.iter().enumerate() {
                let count = 4.min(plane - quad.result);
                F32x4::load(sums.add(4 * at)).write(out.at(start + quad.result).cast(), count);
            }
            epilogue.apply(out.at(0), start..start + plane, own, false);
        }
    };
    let units = geometry.batch * geometry.channels;
    let cost = (units * multiplier * quads.len()) as u64 * (taps.len() as u64 + 8);
    let threads = parallel::threads_for(executor, cost);
    let room = sums_len.saturating_add(padded.len).saturating_add(8);
    // SAFETY: `work` allocates nothing, and units write apart.
    unsafe { scratch::for_units(executor, threads, units, room, &work) }
}

/// Writes a vector of sums for each quad.
///
/// # Safety
/// Every tap of every quad, with seven values after it, is inside the channel.
unsafe fn add_all<const STRIDE: usize>(
    weights: &[f32],
    taps: &[usize],
    channel: *const f32,
    quads: &[Quad],
    sums: *mut f32,
) {
    let mut done = 0;
    while done < taps.len() {
        let (weights, taps, fresh) = (&weights[done..], &taps[done..], done == 0);
        // SAFETY: the caller's promise, and the first pass initialises the sums.
        done += unsafe {
            match taps.len() {
                9.. => add::<STRIDE, 9>(weights, taps, channel, quads, sums, fresh),
                3.. => add::<STRIDE, 3>(weights, taps, channel, quads, sums, fresh),
                _ => add::<STRIDE, 1>(weights, taps, channel, quads, sums, fresh),
            }
        };
    }
}

/// Adds the first `N` taps in one pass, and returns `N`.
///
/// # Safety
/// As for [`add_all`]. The sums are initialised unless `fresh`.
#[inline(never)]
unsafe fn add<const STRIDE: usize, const N: usize>(
    weights: &[f32],
    taps: &[usize],
    channel: *const f32,
    quads: &[Quad],
    sums: *mut f32,
    fresh: bool,
) -> usize {
    let weights: [F32x4; N] = std::array::from_fn(|tap| F32x4::splat(weights[tap]));
    let taps: [*const f32; N] = std::array::from_fn(|tap| channel.wrapping_add(taps[tap]));
    for (at, quad) in quads.iter().enumerate() {
        // SAFETY: as for `add_all`.
        unsafe {
            let place = sums.add(4 * at);
            let mut sum = [if fresh { F32x4::splat(0.0) } else { F32x4::load(place) }];
            unrolled!(tap in [0 1 2 3 4 5 6 7 8] {
                if let Some(from) = taps.get(tap).map(|first| first.add(quad.window)) {
                    let values = if STRIDE == 1 { F32x4::load(from) } else { F32x4::load_even(from) };
                    sum[0] = values.mul_add(weights[tap % N], sum[0]);
                    pin(&mut sum, tap);
                }
            });
            sum[0].store(place);
        }
    }
    N
}
