//! The general convolution: a product of the filters and a matrix whose columns are the input's
//! windows. Only a block of that matrix exists at a time.

use std::ops::Range;

use super::Job;
use super::geometry::Padded;
use crate::product::{self, COLS, Right, Room};
use crate::simd::{F32x4, four, unrolled};
use crate::{Matrix, Result};

/// The matrix whose element is at the sum of its row's and its column's offset. Every such sum is
/// inside `channels`, and the windows' offsets rise.
struct Patches<'a> {
    channels: &'a [f32],
    taps: &'a [usize],
    windows: &'a [usize],
}

impl Right for Patches<'_> {
    unsafe fn copy(&self, steps: Range<usize>, cols: Range<usize>, to: Room) {
        let taps = &self.taps[steps];
        for quad in 0..cols.len().div_ceil(COLS) * 2 {
            let window =
                |lane: usize| self.windows[(cols.start + 4 * quad + lane).min(cols.end - 1)];
            let [a, b, c, d] = four(window);
            let (first, [b, c, d]) =
                (self.channels.as_ptr().wrapping_add(a), [b - a, c - a, d - a]);
            let (out, stride) = (to.at(quad / 2, 0).wrapping_add(quad % 2 * 4), to.step_stride);
            // SAFETY: every tap of every window is inside the padded channels, and so is all that
            // lies between two of them. The room has these steps.
            unsafe {
                match [b, c, d] {
                    [1, 2, 3] => column(taps, out, stride, |tap| F32x4::load(first.add(tap))),
                    [2, 4, 6] => column(taps, out, stride, |tap| F32x4::load_even(first.add(tap))),
                    _ => column(taps, out, stride, |tap| {
                        F32x4::new(four(|lane| *first.add(tap + [0, b, c, d][lane])))
                    }),
                }
            }
        }
    }
}

/// # Safety
/// `out` has room for a vector for each tap, `stride` apart.
#[inline(always)]
unsafe fn column(taps: &[usize], mut out: *mut f32, stride: usize, read: impl Fn(usize) -> F32x4) {
    let (runs, rest) = taps.as_chunks::<4>();
    let mut put = |tap: usize| {
        // SAFETY: the caller's promise.
        unsafe { read(tap).store(out) };
        out = out.wrapping_add(stride);
    };
    for run in runs {
        unrolled!(index in [0 1 2 3] { put(run[index]) });
    }
    rest.iter().for_each(|&tap| put(tap));
}

/// # Safety
/// The job is as its type describes.
pub(super) unsafe fn convolve(job: &Job<'_>) -> Result<()> {
    let &Job { executor, geometry, x, filter, epilogue, out } = job;
    let (groups, padded) = (geometry.groups, Padded::new(&geometry.axes)?);
    let channels = geometry.channels / groups;
    let [m, k, n] =
        [geometry.filters / groups, channels * geometry.taps(), geometry.output_plane()];
    let x = padded.all(executor, geometry, x)?;
    // With one tap that visits every place, the channels are the matrix already.
    let is_plain = k == channels && n == padded.len;
    let (taps, windows) =
        if is_plain { Default::default() } else { (padded.taps(channels)?, padded.windows()?) };
    // SAFETY: the blocks cover each group of each result once, and nothing in them allocates.
    unsafe {
        product::for_blocks(executor, [m, k, n], geometry.batch * groups, &|index, block| {
            let first = index % groups * m;
            let a = Matrix::strided(&filter[first * k..], m, k, k);
            let channels = &x[index * channels * padded.len..][..channels * padded.len];
            let b: &dyn Right = if is_plain {
                &Matrix::strided(channels, k, n, n)
            } else {
                &Patches { channels, taps: &taps, windows: &windows }
            };
            block.multiply(&a, b, (out.at(index * m * n), n), &|rows, cols| {
                for row in rows {
                    let at = (index * m + row) * n;
                    epilogue.apply(out.at(0), at + cols.start..at + cols.end, first + row, false);
                }
            });
        })
    }
}
