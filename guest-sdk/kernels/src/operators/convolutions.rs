//! Conv and ConvTranspose.
#![allow(unsafe_code)]

use std::ops::AddAssign;

use super::dtypes::{Linked, dispatch, narrow, require_float, unsupported, widen};
use super::linear::matmul;
use super::movement::permute;
use crate::convolution::{Geometry, convolve, convolve_doubles};
use crate::error::rejected;
use crate::fused::Epilogue;
use crate::parallel::{self, Shared};
use crate::window::{Axis, Window};
use crate::{Element, Executor, Result, Value, memory, shape};

type List = Option<Vec<i64>>;

/// Checks the dtypes and the bias, and gives the inputs in their working dtype.
fn prepare<'a, S: Linked>(
    executor: &dyn Executor,
    (x, w, bias): (Value<'a>, Value<'a>, Option<Value<'a>>),
    filters: usize,
) -> Result<(Value<'a>, Value<'a>, Option<Value<'a>>)> {
    require_float(x.dtype())?;
    w.expect(x.dtype())?;
    if let Some(bias) = &bias {
        bias.expect(x.dtype())?;
        if bias.shape() != [filters] {
            let shape = bias.shape();
            return Err(rejected!("`B` must have the shape [{filters}], but has {shape:?}"));
        }
    }
    let widen = |value| widen::<S>(executor, value);
    Ok((widen(x)?, widen(w)?, bias.map(widen).transpose()?))
}

#[allow(clippy::too_many_arguments)]
pub fn conv<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    w: Value<'a>,
    bias: Option<Value<'a>>,
    auto_pad: &str,
    dilations: List,
    group: i64,
    kernel_shape: List,
    pads: List,
    strides: List,
) -> Result<Value<'a>> {
    let window = Window { auto_pad, ceil_mode: false, dilations, kernel_shape, pads, strides };
    let (dtype, geometry) = (x.dtype(), Geometry::new(x.shape(), w.shape(), &window, group)?);
    let (x, w, bias) = prepare::<S>(executor, (x, w, bias), geometry.filters)?;
    let single = dispatch!(S, x.dtype(), T: [f32] => {
        let bias = bias.as_ref().map(Value::data::<T>).transpose()?;
        let epilogue = Epilogue { bias, ..Epilogue::default() };
        convolve(executor, &geometry, x.data()?, w.data()?, epilogue)?.into()
    });
    let double = dispatch!(S, x.dtype(), T: [f64] => {
        let bias = bias.as_ref().map(Value::data::<T>).transpose()?;
        convolve_doubles(executor, &geometry, x.data()?, w.data()?, bias)?.into()
    });
    narrow::<S>(executor, single.or(double).ok_or_else(|| unsupported(dtype))?, dtype)
}

/// One product gives what each place of the input adds at each tap, and those are then summed.
#[allow(clippy::too_many_arguments)]
pub fn conv_transpose<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    w: Value<'a>,
    bias: Option<Value<'a>>,
    auto_pad: &str,
    dilations: List,
    group: i64,
    kernel_shape: List,
    output_padding: List,
    output_shape: List,
    pads: List,
    strides: List,
) -> Result<Value<'a>> {
    let (dtype, groups) = (x.dtype(), Geometry::groups(x.shape(), w.shape(), group)?);
    let (batch, channels, w_shape) = (x.shape()[0], x.shape()[1], w.shape());
    if w_shape[0] != channels {
        return Err(rejected!(
            "`W` has the shape {w_shape:?}, but its first size must be the {channels} channels of `X`"
        ));
    }
    let window = Window { auto_pad, ceil_mode: false, dilations, kernel_shape, pads, strides };
    let axes = window.unplaced(&x.shape()[2..], Some(&w_shape[2..]))?;
    let (extra, wanted) = (output_padding.unwrap_or_default(), output_shape.unwrap_or_default());
    let axes = reverse(axes, auto_pad, &extra, &wanted)?;
    let filters = shape::count(&[w_shape[1], groups])?;
    let (places, depth) = (shape::count(&x.shape()[2..])?, channels / groups);
    let parts = shape::count(&w_shape[1..])?;
    let (x, w, bias) = prepare::<S>(executor, (x, w, bias), filters)?;

    let w = permute(executor, w.reshaped(vec![groups, depth, parts])?, &[0, 2, 1])?;
    let terms = matmul::<S>(executor, w, x.reshaped(vec![batch, groups, depth, places])?)?;
    let shape = [batch, filters].into_iter().chain(axes.iter().map(|axis| axis.input)).collect();
    let result = dispatch!(S, terms.dtype(), T: floats => {
        let bias = bias.as_ref().map(Value::data).transpose()?;
        sum_terms::<T>(executor, &axes, terms.data()?, bias, shape)?
    });
    narrow::<S>(executor, result.ok_or_else(|| unsupported(dtype))?, dtype)
}

/// The axes of the convolution that is being transposed, whose input is this one's result.
fn reverse(
    mut axes: Vec<Axis>,
    auto_pad: &str,
    extra: &[i64],
    wanted: &[i64],
) -> Result<Vec<Axis>> {
    const LIMIT: i64 = 1 << 30;
    let rank = axes.len();
    // Some exporters write the batch size and the channels too.
    let wanted = if wanted.len() == rank + 2 { &wanted[2..] } else { wanted };
    for (name, list) in [("output_padding", extra), ("output_shape", wanted)] {
        if ![0, rank].contains(&list.len()) || list.iter().any(|size| !(0..LIMIT).contains(size)) {
            return Err(rejected!(
                "`{name}` must have {rank} numbers from 0 to below {LIMIT}, but is {list:?}"
            ));
        }
    }
    for (index, axis) in axes.iter_mut().enumerate() {
        let (input, stride) = (axis.input as i64, axis.stride as i64);
        let full = (input - 1) * stride + axis.span() as i64 + extra.get(index).unwrap_or(&0);
        let same = auto_pad.starts_with("SAME").then_some(input * stride);
        let (size, before) = match wanted.get(index).copied().or(same) {
            Some(size) => (size, ((full - size).max(0) + i64::from(auto_pad != "SAME_UPPER")) / 2),
            None => (full - axis.before as i64 - axis.after as i64, axis.before as i64),
        };
        if size < 0 || full.max(size) >= LIMIT {
            return Err(rejected!(
                "spatial axis {index} of the result would have {size} places, cut from {full}: \
                 check `pads` and `strides`"
            ));
        }
        *axis = Axis { input: size as usize, output: axis.input, before: before as usize, ..*axis };
    }
    Ok(axes)
}

/// For each plane of the result, `terms` has a plane of the input's sizes for each tap.
fn sum_terms<T: Element + AddAssign>(
    executor: &dyn Executor,
    axes: &[Axis],
    terms: &[T],
    bias: Option<&[T]>,
    shape: Vec<usize>,
) -> Result<Value<'static>> {
    let (len, plane) = (shape::count(&shape)?, shape::product(&shape[2..]));
    let mut result = memory::reserve::<T>(len)?;
    let (planes, out) = (len / plane.max(1), Shared::new(result.spare_capacity_mut().as_mut_ptr()));
    let (share, taps) = (terms.len() / planes.max(1), axes.iter().map(|axis| axis.kernel));
    let taps = if share == 0 { 0 } else { taps.product() };
    // SAFETY: each plane is filled by one task, which allocates nothing.
    unsafe {
        parallel::for_ranges(executor, planes, share as u64 + plane as u64, &|planes, _| {
            for index in planes {
                let sums = std::slice::from_raw_parts_mut(out.at(index * plane), plane);
                let start = bias.map_or(T::default(), |bias| bias[index % bias.len()]);
                sums.fill(std::mem::MaybeUninit::new(start));
                for tap in 0..taps {
                    let terms = &terms[index * share + tap * (share / taps)..][..share / taps];
                    add_tap(axes, [tap, taps], terms, sums.assume_init_mut());
                }
            }
        });
        result.set_len(len);
    }
    Value::from_vec(shape, result)
}

/// Adds the terms of tap number `tap` of the `taps` that these axes have. Neither slice is empty.
fn add_tap<T: Copy + AddAssign>(
    axes: &[Axis],
    [tap, taps]: [usize; 2],
    terms: &[T],
    sums: &mut [T],
) {
    let Some((axis, inner)) = axes.split_first() else { return };
    let (own, tap, taps) =
        (tap / (taps / axis.kernel), tap % (taps / axis.kernel), taps / axis.kernel);
    let place = |at: usize| at * axis.stride + own * axis.dilation - axis.before;
    if inner.is_empty() {
        return axis.outputs(own).for_each(|at| sums[place(at)] += terms[at]);
    }
    let (from, to) = (terms.len() / axis.output, sums.len() / axis.input);
    for at in axis.outputs(own) {
        add_tap(inner, [tap, taps], &terms[at * from..][..from], &mut sums[place(at) * to..][..to]);
    }
}
