//! The shapes of a convolution, and where its windows lie in a padded copy of the input.

use std::borrow::Cow;

use crate::error::rejected;
use crate::parallel::{self, Shared};
use crate::simd::{F32x4, unrolled};
use crate::window::{self, Axis, Window};
use crate::{Executor, Result, memory, shape};

pub(crate) struct Geometry {
    pub batch: usize,
    /// The input's channels, over all groups.
    pub channels: usize,
    /// The result's channels, over all groups.
    pub filters: usize,
    pub groups: usize,
    pub axes: Vec<Axis>,
}

impl Geometry {
    pub fn new(x: &[usize], filter: &[usize], window: &Window<'_>, group: i64) -> Result<Self> {
        let groups = Self::groups(x, filter, group)?;
        let (batch, channels, filters) = (x[0], x[1], filter[0]);
        if channels / groups != filter[1] || filters % groups != 0 {
            return Err(rejected!(
                "`W` has the shape {filter:?}, but with {channels} channels in {groups} groups its \
                 first size must be a multiple of {groups}, and its second {}",
                channels / groups
            ));
        }
        let axes = window.axes(&x[2..], Some(&filter[2..]))?;
        Ok(Self { batch, channels, filters, groups, axes })
    }

    /// Checks the ranks, and that `group` divides the input's channels.
    pub fn groups(x: &[usize], filter: &[usize], group: i64) -> Result<usize> {
        if x.len() < 3 || filter.len() != x.len() {
            return Err(rejected!(
                "`X` and `W` must have the same number of dimensions, and at least 3, but have \
                 the shapes {x:?} and {filter:?}"
            ));
        }
        let divides = |&groups: &usize| groups > 0 && x[1].is_multiple_of(groups);
        usize::try_from(group).ok().filter(divides).ok_or_else(|| {
            rejected!("`group` is {group}, but must be a divisor of the {} channels of `X`", x[1])
        })
    }

    pub fn output_shape(&self) -> Vec<usize> {
        window::output_shape(self.batch, self.filters, &self.axes)
    }

    /// As [`shape::product`], this means nothing for an empty tensor.
    fn product(&self, size: fn(&Axis) -> usize) -> usize {
        self.axes.iter().fold(1, |product, axis| product.wrapping_mul(size(axis)))
    }

    pub fn input_plane(&self) -> usize {
        self.product(|axis| axis.input)
    }

    pub fn output_plane(&self) -> usize {
        self.product(|axis| axis.output)
    }

    pub fn taps(&self) -> usize {
        self.product(|axis| axis.kernel)
    }
}

/// One channel with zeros around it, so that every window lies inside. A tap of a window is then
/// at the sum of two offsets: that of the tap, and that of the window.
pub(super) struct Padded<'a> {
    axes: &'a [Axis],
    strides: Vec<usize>,
    pub len: usize,
    /// Where each row of the input begins in it.
    pub rows: Vec<usize>,
}

impl<'a> Padded<'a> {
    pub fn new(axes: &'a [Axis]) -> Result<Self> {
        let size = |axis: &Axis| {
            (axis.before + axis.input).max((axis.output - 1) * axis.stride + axis.span())
        };
        let sizes: Vec<usize> = axes.iter().map(size).collect();
        let len = shape::count(&sizes)?;
        let strides: Vec<usize> =
            shape::strides(&sizes).iter().map(|&step| step as usize).collect();
        let start = axes.iter().zip(&strides).map(|(axis, stride)| axis.before * stride).sum();
        let leading = axes[..axes.len() - 1].iter().zip(&strides);
        let rows = offsets(start, leading.map(|(axis, &stride)| (axis.input, stride)).collect())?;
        Ok(Self { axes, strides, len, rows })
    }

    /// The offset of each tap in so many channels, in the order of a filter's values.
    pub fn taps(&self, channels: usize) -> Result<Vec<usize>> {
        let taps = self.along(|axis| (axis.kernel, axis.dilation));
        offsets(0, [(channels, self.len)].into_iter().chain(taps).collect())
    }

    /// The offset of each window, in the order of the results.
    pub fn windows(&self) -> Result<Vec<usize>> {
        offsets(0, self.along(|axis| (axis.output, axis.stride)).collect())
    }

    /// The offset of the first window in each row of results.
    pub fn window_rows(&self) -> Result<Vec<usize>> {
        offsets(
            0,
            self.along(|axis| (axis.output, axis.stride)).take(self.axes.len() - 1).collect(),
        )
    }

    /// A step that is never taken may be too long to count, so it wraps.
    fn along(&self, walk: fn(&Axis) -> (usize, usize)) -> impl Iterator<Item = (usize, usize)> {
        let walks = self.axes.iter().map(walk).zip(&self.strides);
        walks.map(|((count, step), &stride)| (count, step.wrapping_mul(stride)))
    }

    /// The length of the input's rows.
    pub fn width(&self) -> usize {
        self.axes[self.axes.len() - 1].input
    }

    /// Writes one channel of the input, with its zeros.
    ///
    /// # Safety
    /// `to` has room for `len` values.
    #[inline(never)]
    pub unsafe fn write(&self, channel: &[f32], to: *mut f32) {
        let width = self.width();
        // SAFETY: each row of the input has its place inside the padded channel.
        unsafe {
            to.write_bytes(0, self.len);
            for (row, &start) in channel.chunks_exact(width.max(1)).zip(&self.rows) {
                let (from, to) = (row.as_ptr(), to.add(start));
                // A plain copy calls the host, which takes longer than a short row.
                if (4..=64).contains(&width) {
                    for at in (0..width).step_by(8) {
                        unrolled!(half in [0 1] {
                            let at = (at + 4 * half).min(width - 4);
                            F32x4::load(from.add(at)).store(to.add(at));
                        });
                    }
                } else {
                    to.copy_from_nonoverlapping(from, width);
                }
            }
        }
    }

    /// All of the input's channels, padded. That is the input itself if it needs no zeros.
    pub fn all<'x>(
        &self,
        executor: &dyn Executor,
        geometry: &Geometry,
        x: &'x [f32],
    ) -> Result<Cow<'x, [f32]>> {
        let plane = geometry.input_plane();
        if plane == self.len {
            return Ok(Cow::Borrowed(x));
        }
        let len = shape::count(&[geometry.batch, geometry.channels, self.len])?;
        let mut padded = memory::reserve(len)?;
        let to = Shared::new(padded.as_mut_ptr());
        // SAFETY: each channel is written whole by one task, which allocates nothing.
        unsafe {
            parallel::for_ranges(executor, len / self.len, self.len as u64, &|channels, _| {
                for index in channels {
                    self.write(&x[index * plane..][..plane], to.at(index * self.len));
                }
            });
            padded.set_len(len);
        }
        Ok(Cow::Owned(padded))
    }
}

/// Every place that walks of `(count, step)` reach from `start`, with the last walk innermost.
#[inline(never)]
fn offsets(start: usize, walks: Vec<(usize, usize)>) -> Result<Vec<usize>> {
    let counts: Vec<usize> = walks.iter().map(|&(count, _)| count).collect();
    let mut offsets = memory::reserve(shape::count(&counts)?)?;
    if !counts.contains(&0) {
        offsets.push(start);
        for &(count, step) in walks.iter().rev() {
            let inner = offsets.len();
            for index in 0..(count - 1) * inner {
                offsets.push(offsets[index] + step);
            }
        }
    }
    Ok(offsets)
}
