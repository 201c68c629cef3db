//! Where the windows of poolings and convolutions lie, apart from any data.

use std::ops::Range;

use crate::Result;
use crate::error::rejected;

/// No size or padded length is greater, so that the sum of two fits an `isize`.
const LIMIT: i64 = (1 << 30) - 1;

/// ONNX's attributes for a sliding window. A list that is absent or empty has its default.
#[derive(Clone, Debug, Default)]
pub struct Window<'w> {
    /// `NOTSET` or nothing, `SAME_UPPER`, `SAME_LOWER` or `VALID`.
    pub auto_pad: &'w str,
    pub ceil_mode: bool,
    pub dilations: Option<Vec<i64>>,
    pub kernel_shape: Option<Vec<i64>>,
    pub pads: Option<Vec<i64>>,
    pub strides: Option<Vec<i64>>,
}

/// The windows along one spatial axis. Tap `k` of window `o` reads the input at
/// `o * stride + k * dilation - before`, or padding if there is no such place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub input: usize,
    pub output: usize,
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    pub before: usize,
    /// With `ceil_mode`, the last window may reach beyond even this padding.
    pub after: usize,
}

impl Window<'_> {
    /// The axes for an input of these spatial sizes. `kernel` has the spatial sizes of the
    /// weights, if there are any, with which `kernel_shape` must then agree.
    pub fn axes(&self, input: &[usize], kernel: Option<&[usize]>) -> Result<Vec<Axis>> {
        let mut axes = self.unplaced(input, kernel)?;
        for (index, axis) in axes.iter_mut().enumerate() {
            let (size, stride, span) = (axis.input as i64, axis.stride as i64, axis.span() as i64);
            if matches!(self.auto_pad, "SAME_UPPER" | "SAME_LOWER") {
                let output = axis.input.div_ceil(axis.stride) as i64;
                let total = ((output - 1) * stride + span - size).max(0) as usize;
                axis.before = (total + usize::from(self.auto_pad == "SAME_LOWER")) / 2;
                axis.after = total - axis.before;
            }
            let padded = size + axis.before as i64 + axis.after as i64;
            if padded > LIMIT {
                return Err(rejected!("spatial axis {index} is too long with its padding"));
            }
            let rounding = if self.ceil_mode { stride - 1 } else { 0 };
            let mut output = (padded - span + rounding).div_euclid(stride) + 1;
            if self.ceil_mode && (output - 1) * stride >= size + axis.before as i64 {
                output -= 1;
            }
            if output < 1 && size > 0 {
                return Err(rejected!(
                    "the window spans {span} places, but spatial axis {index} has only {padded} with its padding"
                ));
            }
            axis.output = output.max(0) as usize;
        }
        Ok(axes)
    }

    /// As [`axes`](Self::axes), but only reads and checks the attributes: `output` is 0, and
    /// `auto_pad` adds no padding. Transposed operators go on from here.
    pub fn unplaced(&self, input: &[usize], kernel: Option<&[usize]>) -> Result<Vec<Axis>> {
        let rank = input.len();
        let sizes = kernel.map(|sizes| sizes.iter().map(|&size| size as i64).collect::<Vec<_>>());
        let sizes = match (sizes, self.kernel_shape.as_ref().filter(|given| !given.is_empty())) {
            (Some(sizes), Some(given)) if sizes != *given => {
                return Err(rejected!(
                    "`kernel_shape` is {given:?}, but the weights have the sizes {sizes:?}"
                ));
            }
            (sizes, given) => sizes.or(given.cloned()).unwrap_or_default(),
        };
        if rank == 0 || sizes.len() != rank {
            return Err(rejected!(
                "a kernel of the sizes {sizes:?} does not fit the spatial sizes {input:?}: the input must have a batch axis, a channel axis and one for each of the kernel's"
            ));
        }
        let kernel = list("kernel_shape", &Some(sizes), rank, 1)?;
        let strides = list("strides", &self.strides, rank, 1)?;
        let dilations = list("dilations", &self.dilations, rank, 1)?;
        let pads = list("pads", &self.pads, 2 * rank, 0)?;
        match self.auto_pad {
            "" | "NOTSET" => {}
            "SAME_UPPER" | "SAME_LOWER" | "VALID" if pads.iter().all(|&pad| pad == 0) => {}
            "SAME_UPPER" | "SAME_LOWER" | "VALID" => {
                return Err(rejected!("give either `auto_pad` or `pads`, not both"));
            }
            other => {
                return Err(rejected!(
                    r#"`auto_pad` must be "NOTSET", "SAME_UPPER", "SAME_LOWER" or "VALID", not {other:?}"#
                ));
            }
        }
        let axis = |index: usize| {
            let (input, kernel, dilation) = (input[index], kernel[index], dilations[index]);
            if input > LIMIT as usize || (kernel as i64 - 1) * dilation as i64 >= LIMIT {
                return Err(rejected!("spatial axis {index} or its window is too long"));
            }
            let (stride, before, after) = (strides[index], pads[index], pads[rank + index]);
            Ok(Axis { input, output: 0, kernel, stride, dilation, before, after })
        };
        (0..rank).map(axis).collect()
    }
}

/// A list of `len` numbers, whose default is the least that they may be.
fn list(name: &str, given: &Option<Vec<i64>>, len: usize, least: i64) -> Result<Vec<usize>> {
    let given = given.as_deref().unwrap_or_default();
    if given.is_empty() {
        return Ok(vec![least as usize; len]);
    }
    if given.len() != len || given.iter().any(|size| !(least..=LIMIT).contains(size)) {
        return Err(rejected!(
            "`{name}` must have {len} numbers from {least} to {LIMIT}, but is {given:?}"
        ));
    }
    Ok(given.iter().map(|&size| size as usize).collect())
}

impl Axis {
    /// How many places lie from a window's first tap to its last.
    #[inline]
    pub fn span(&self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    /// The place in the input that a tap of a window reads, unless that is padding.
    #[inline]
    pub fn source(&self, output: usize, tap: usize) -> Option<usize> {
        let place = (output * self.stride + tap * self.dilation).wrapping_sub(self.before);
        (place < self.input).then_some(place)
    }

    /// The taps of a window that read no padding.
    #[inline]
    pub fn taps(&self, output: usize) -> Range<usize> {
        self.inside(output * self.stride, self.dilation, self.kernel)
    }

    /// The windows in which a tap reads no padding.
    #[inline]
    pub fn outputs(&self, tap: usize) -> Range<usize> {
        self.inside(tap * self.dilation, self.stride, self.output)
    }

    /// The indices below `len` for which `start + index * step`, with padding, is in the input.
    #[inline]
    fn inside(&self, start: usize, step: usize, len: usize) -> Range<usize> {
        let reach = |place: usize| place.saturating_sub(start).div_ceil(step).min(len);
        reach(self.before)..reach(self.before + self.input)
    }
}

/// The shape of a result with this batch size and so many channels.
pub fn output_shape(batch: usize, channels: usize, axes: &[Axis]) -> Vec<usize> {
    [batch, channels].into_iter().chain(axes.iter().map(|axis| axis.output)).collect()
}
