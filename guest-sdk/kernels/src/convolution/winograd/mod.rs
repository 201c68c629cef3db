//! 3 x 3 convolutions by Winograd's F(4 x 4, 3 x 3), with a quarter of the multiplications.
//!
//! The result is cut into tiles of 4 x 4. Filters and the input's 6 x 6 patches are transformed
//! to 36 points each, at each point one product sums over the channels, and the sums are
//! transformed back. Transformed filters are four times as large, so they are made on the way.

mod transforms;

use std::ops::Range;

use super::geometry::Padded;
use super::{Geometry, Job};
use crate::parallel::{self, share};
use crate::product::{self, COLS, Panels, ROWS, STEPS, STRIP_GROUP, Target};
use crate::simd::{F32x4, four};
use crate::window::Axis;
use crate::{NativeMatmul, NativeOperands, Result, memory, scratch};
use transforms::{POINTS, Points, Tile};

/// With fewer channels or filters, or fewer tiles, the transforms cost more than they save.
const FEWEST_CHANNELS: usize = 16;
const FEWEST_TILES: usize = 6;
/// Bounds the scratch space, and keeps each product within one host call.
const MOST_CHANNELS: usize = tensorpen_abi::MAX_NATIVE_MATMUL_SIZE;
/// The filters that the host's product takes at once.
const NATIVE_FILTERS: usize = 32;
/// Keeps the points from falling into the same few cache sets.
const SKEW: usize = 16;

pub(super) fn suits(geometry: &Geometry) -> bool {
    let is_plain = |axis: &Axis| (axis.kernel, axis.stride, axis.dilation) == (3, 1, 1);
    let [down, across] = &geometry.axes[..] else { return false };
    (is_plain(down) && is_plain(across) && geometry.groups == 1)
        && (FEWEST_CHANNELS..=MOST_CHANNELS).contains(&geometry.channels)
        && geometry.filters >= FEWEST_CHANNELS
        && down.output.min(across.output) >= 3
        && down.output.div_ceil(4) * across.output.div_ceil(4) >= FEWEST_TILES
}

/// What the tasks share.
struct Plan<'a> {
    filter: &'a [f32],
    channels: usize,
    /// The channels, rounded up to whole groups.
    depth: usize,
    /// The most tiles in a block, which is a multiple of a panel's columns.
    width: usize,
    /// The filters that are multiplied at once.
    height: usize,
    native: Option<NativeMatmul>,
}

/// # Safety
/// The job is as its type describes, and this method suits it.
pub(super) unsafe fn convolve(job: &Job<'_>) -> Result<()> {
    let &Job { executor, geometry, x, filter, epilogue, out } = job;
    let &Geometry { batch, channels, filters, .. } = geometry;
    let [down, across] = [geometry.axes[0], geometry.axes[1]];
    let whole = [down, across].map(|axis| Axis { output: axis.output.next_multiple_of(4), ..axis });
    let padded = Padded::new(&whole)?;
    let x = padded.all(executor, geometry, x)?;
    let (pitch, plane) = (whole[1].output + 2, geometry.output_plane());
    let tiles = tiles(down.output, across.output)?;

    let native = executor.native_matmul();
    let (height, unit) = if native.is_some() { (NATIVE_FILTERS, 2 * COLS) } else { (ROWS, COLS) };
    let (strips, panels) = (filters.div_ceil(height), tiles.len().div_ceil(unit));
    let cost = product::cost([filters, channels, tiles.len()]);
    let threads =
        parallel::threads_for(executor, cost.saturating_mul(batch as u64 * POINTS as u64));
    // A block's patches stay in the second-level cache, but the filters are transformed anew for
    // each block.
    let blocks = tiles.len().div_ceil((4096 / channels).clamp(64, 128)).min(panels);
    let cuts =
        if batch * blocks % threads == 0 || batch * blocks > 4 * threads { 1 } else { threads };
    let cuts = cuts.min(strips);
    let width = panels.div_ceil(blocks) * unit;
    let plan =
        Plan { filter, channels, depth: channels.next_multiple_of(STEPS), width, height, native };

    let work = |index: usize, scratch: *mut f32| {
        let (item, block) = (index / cuts / blocks, share(panels, blocks, index / cuts % blocks));
        let tiles = &tiles[block.start * unit..tiles.len().min(block.end * unit)];
        let input = &x[item * channels * padded.len..][..channels * padded.len];
        let [patches, weights, sums] = plan.carve(scratch);
        // SAFETY: every tile's patch is inside the padded input, the scratch space has the three
        // parts, and these tiles of these filters belong to this unit.
        unsafe {
            plan.transform_patches(input, pitch, tiles, patches);
            for first in share(strips, cuts, index % cuts).map(|strip| strip * height) {
                let own = first..filters.min(first + height);
                plan.transform_filters(own.clone(), weights);
                plan.multiply(weights, patches, sums, [own.len(), tiles.len()]);
                for (row, filter) in own.enumerate() {
                    let start = (item * filters + filter) * plane;
                    let result = transforms::Plane {
                        out: out.at(start),
                        width: across.output,
                        bias: epilogue.bias.map_or(0.0, |bias| bias[filter]),
                        residual: epilogue.residual.map(|residual| residual[start..].as_ptr()),
                        bounds: epilogue.activation.bounds(),
                    };
                    transforms::results(sums.shifted(row * width), tiles, &result);
                }
            }
        }
    };
    let room = POINTS * plan.strides().iter().sum::<usize>();
    // SAFETY: no task allocates. Units write apart, and then ranges of planes do.
    unsafe {
        scratch::for_units(executor, threads, batch * blocks * cuts, room, &work)?;
        if epilogue.activation.is_curved() {
            parallel::for_ranges(executor, batch * filters, 4 * plane as u64, &|planes, _| {
                epilogue.activation.curve(out.at(planes.start * plane), planes.len() * plane);
            });
        }
    }
    Ok(())
}

fn tiles(height: usize, width: usize) -> Result<Vec<Tile>> {
    let pitch = width.next_multiple_of(4) + 2;
    let mut tiles = memory::reserve(height.div_ceil(4) * width.div_ceil(4))?;
    for row in (0..height).step_by(4) {
        tiles.extend((0..width).step_by(4).map(|col| Tile {
            patch: row * pitch + col,
            result: row * width + col,
            rows: 4.min(height - row),
            cols: 4.min(width - col),
        }));
    }
    Ok(tiles)
}

impl Plan<'_> {
    /// How far apart the points lie in the patches, the weights and the sums.
    fn strides(&self) -> [usize; 3] {
        let Self { depth, width, height, .. } = *self;
        [depth * width, height * depth, height * width].map(|len| len.next_multiple_of(32) + SKEW)
    }

    fn carve(&self, mut scratch: *mut f32) -> [Points; 3] {
        self.strides().map(|stride| {
            let first = scratch;
            scratch = scratch.wrapping_add(POINTS * stride);
            Points { first, stride }
        })
    }

    /// At each point, writes a matrix of channels by tiles: plain for the host, or else in panels.
    ///
    /// # Safety
    /// Each tile's patch is inside every channel, there are at most `width` tiles, and `to` is the
    /// first part that [`carve`](Self::carve) gave.
    unsafe fn transform_patches(&self, input: &[f32], pitch: usize, tiles: &[Tile], to: Points) {
        let (panel_stride, step_stride) =
            if self.native.is_some() { (COLS, self.width) } else { (self.depth * COLS, COLS) };
        let plane = input.len() / self.channels;
        for panel in 0..tiles.len().div_ceil(COLS) {
            let patch = |lane: usize| tiles[(panel * COLS + lane).min(tiles.len() - 1)].patch;
            let halves = [four(patch), four(|lane| patch(4 + lane))];
            for channel in 0..self.depth {
                for (half, patches) in halves.iter().enumerate() {
                    let to = to.shifted(panel * panel_stride + channel * step_stride + 4 * half);
                    // SAFETY: the caller's promise.
                    unsafe {
                        if channel < self.channels {
                            transforms::patches(
                                input.as_ptr().add(channel * plane),
                                patches,
                                pitch,
                                to,
                            );
                        } else {
                            (0..POINTS).for_each(|point| F32x4::splat(0.0).store(to.at(point)));
                        }
                    }
                }
            }
        }
    }

    /// At each point, writes a matrix of filters by channels: by columns for the host, or else as
    /// a strip. The last filter and the last channel are repeated to fill it up.
    ///
    /// # Safety
    /// There are from 1 to `height` filters, and `to` is the second part of the scratch space.
    unsafe fn transform_filters(&self, own: Range<usize>, to: Points) {
        let Self { channels, depth, height, .. } = *self;
        let taps = |row: usize, channel: usize| {
            let filter = (own.start + row).min(own.end - 1);
            self.filter[(filter * channels + channel.min(channels - 1)) * 9..].as_ptr()
        };
        // SAFETY: the caller's promise, and each lane stays inside its filter.
        unsafe {
            if self.native.is_some() {
                for row in (0..own.len()).step_by(4) {
                    let lanes = four(|lane| taps(row + lane, 0));
                    transforms::filters(lanes, [channels, 9], to.shifted(row), height);
                }
                return;
            }
            for row in 0..ROWS {
                let (to, whole) = (to.shifted(row * STEPS), channels / STEPS);
                transforms::filters(
                    four(|lane| taps(row, lane)),
                    [whole, 9 * STEPS],
                    to,
                    STRIP_GROUP,
                );
                if channels < depth {
                    let lanes = four(|lane| taps(row, whole * STEPS + lane));
                    transforms::filters(lanes, [1, 0], to.shifted(whole * STRIP_GROUP), 0);
                }
            }
        }
    }

    /// Sums over the channels at each point, for so many filters and tiles.
    ///
    /// # Safety
    /// The two transforms wrote so many filters and tiles, and `sums` is the third part.
    unsafe fn multiply(
        &self,
        weights: Points,
        patches: Points,
        sums: Points,
        [rows, tiles]: [usize; 2],
    ) {
        let Self { depth, width, .. } = *self;
        let cols = tiles.next_multiple_of(COLS);
        for point in 0..POINTS {
            let (a, b, out) = (weights.at(point), patches.at(point), sums.at(point));
            // SAFETY: the transforms wrote both operands, to whole groups and panels.
            unsafe {
                match self.native {
                    Some(native) => native(&NativeOperands {
                        sizes: [rows, self.channels, cols],
                        a,
                        a_strides: [1, self.height],
                        b,
                        b_strides: [width, 1],
                        out,
                        out_stride: width,
                        accumulate: false,
                    }),
                    None => {
                        let panels = Panels { first: b, stride: depth * COLS };
                        let target = Target { out, stride: width, rows, cols };
                        product::multiply_strip(a, depth / STEPS, panels, target, true);
                    }
                }
            }
        }
    }
}
