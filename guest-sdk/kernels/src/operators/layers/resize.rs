//! Resize, which works on one axis after another.

use super::checks::choice;
use super::compute::{Compute, in_precision, tabulate};
use super::resize_axis::{Coordinates, Filter, Stretch, interpolate};
use crate::error::rejected;
use crate::operators::dtypes::{Every, working};
use crate::{DType, Executor, Result, Value, operators, shape};

const COORDINATES: [(&str, Coordinates); 7] = [
    ("half_pixel", Coordinates::HalfPixel),
    ("half_pixel_symmetric", Coordinates::HalfPixelSymmetric),
    ("pytorch_half_pixel", Coordinates::PytorchHalfPixel),
    ("align_corners", Coordinates::AlignCorners),
    ("asymmetric", Coordinates::Asymmetric),
    ("tf_crop_and_resize", Coordinates::CropAndResize),
    ("tf_half_pixel_for_nn", Coordinates::HalfPixelForNearest),
];

fn check_count(name: &str, given: usize, wanted: usize) -> Result<()> {
    if given != wanted {
        return Err(rejected!("`{name}` must have {wanted} numbers for these axes, not {given}"));
    }
    Ok(())
}

/// Drops the error that a number has from an `f32` scale: exporters expect 10 times 0.7 to be 7.
fn snapped(place: f64) -> f64 {
    if place < f64::from(1 << 16) { f64::from(place as f32) } else { place }
}

fn apply_scales(stretches: &mut [Stretch], scales: Vec<f64>) -> Result<()> {
    check_count("scales", scales.len(), stretches.len())?;
    for (stretch, scale) in stretches.iter_mut().zip(scales) {
        if !(scale > 0.0 && scale.is_finite()) {
            return Err(rejected!("`scales` must be positive, but holds {scale}"));
        }
        let size = snapped(stretch.input as f64 * scale);
        (stretch.output, stretch.scale) = (shape::size(size as i64)?, [scale, 1.0]);
    }
    Ok(())
}

fn apply_sizes(stretches: &mut [Stretch], sizes: Vec<i64>, policy: &str) -> Result<()> {
    check_count("sizes", sizes.len(), stretches.len())?;
    for (stretch, size) in stretches.iter_mut().zip(sizes) {
        (stretch.output, stretch.scale) = (shape::size(size)?, [size as f64, stretch.input as f64]);
    }
    let order = |a: &&Stretch, b: &&Stretch| a.factor().total_cmp(&b.factor());
    let common = match choice(
        "keep_aspect_ratio_policy",
        policy,
        &["stretch", "not_larger", "not_smaller"],
    )? {
        0 => None,
        1 => stretches.iter().min_by(order).copied(),
        _ => stretches.iter().max_by(order).copied(),
    };
    if let Some(common) = common {
        for stretch in stretches {
            let size = (common.factor() * stretch.input as f64 + 0.5) as i64;
            (stretch.output, stretch.scale) = (shape::size(size)?, common.scale);
        }
    }
    Ok(())
}

/// Rounds interpolated values to the nearest of a dtype.
pub(super) fn round_to<'a>(compute: Compute<'_>, x: Value<'a>, dtype: DType) -> Result<Value<'a>> {
    let x = if dtype.is_float() { x } else { operators::round::<Every>(compute.0, x)? };
    compute.cast(x, dtype)
}

pub fn resize<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    roi: Option<Value<'a>>,
    scales: Option<Value<'a>>,
    sizes: Option<Vec<i64>>,
    antialias: bool,
    axes: Option<Vec<i64>>,
    coordinates: &str,
    cubic_coefficient: f32,
    exclude_outside: bool,
    extrapolation_value: f32,
    policy: &str,
    mode: &str,
    nearest_mode: &str,
) -> Result<Value<'a>> {
    let (compute, dtype) = (Compute(executor), x.dtype());
    let coordinates = COORDINATES[choice(
        "coordinate_transformation_mode",
        coordinates,
        &COORDINATES.map(|(name, _)| name),
    )?]
    .1;
    let degree = choice("mode", mode, &["nearest", "linear", "cubic"])?;
    let roundings: [fn(f64) -> f64; 4] =
        [|x| (x - 0.5).ceil(), |x| (x + 0.5).floor(), f64::floor, f64::ceil];
    let round = roundings[choice(
        "nearest_mode",
        nearest_mode,
        &["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"],
    )?];
    let axes =
        axes.map_or_else(|| Ok((0..x.rank()).collect()), |axes| shape::axes(&axes, x.rank()))?;
    let mut stretches = Vec::from_iter(axes.into_iter().map(|axis| {
        let input = x.shape()[axis];
        Stretch { axis, input, output: input, scale: [1.0; 2], region: [0.0, 1.0], coordinates }
    }));
    // Old models leave an input out by giving an empty one.
    match (scales.filter(|scales| scales.len() > 0), sizes.filter(|sizes| !sizes.is_empty())) {
        (Some(scales), None) => apply_scales(&mut stretches, compute.doubles(scales)?)?,
        (None, Some(sizes)) => apply_sizes(&mut stretches, sizes, policy)?,
        _ => return Err(rejected!("give either `scales` or `sizes`")),
    }
    let crops = coordinates == Coordinates::CropAndResize;
    if crops {
        let (roi, count) =
            (roi.map_or(Ok(Vec::new()), |roi| compute.doubles(roi))?, stretches.len());
        check_count("roi", roi.len(), 2 * count)?;
        (0..count).for_each(|at| stretches[at].region = [roi[at], roi[count + at]]);
    }
    let mut shape = x.shape().to_vec();
    stretches.iter().for_each(|stretch| shape[stretch.axis] = stretch.output);
    if shape::count(&shape)? == 0 {
        return compute.zeros(&shape, dtype);
    }
    if x.len() == 0 {
        return Err(rejected!("cannot resize the empty shape {:?} to {shape:?}", x.shape()));
    }
    stretches.retain(|stretch| !stretch.changes_nothing());
    // Inner axes cost the most for each element, so they are done while the tensor is smallest.
    let mut order: Vec<&Stretch> = Vec::new();
    order.extend(
        (0..shape.len())
            .flat_map(|axis| stretches.iter().find(|s| s.axis == axis && s.output < s.input)),
    );
    order.extend(
        (0..shape.len())
            .rev()
            .flat_map(|axis| stretches.iter().find(|s| s.axis == axis && s.output >= s.input)),
    );

    let mut y = x;
    if degree == 0 {
        for stretch in order {
            let last = stretch.input as i64 - 1;
            let place = |at| (round(snapped(stretch.source(at))) as i64).clamp(0, last);
            y = compute.take(y, stretch.axis, tabulate(stretch.output, place)?)?;
        }
    } else if !order.is_empty() {
        let cubic_coefficient = (degree == 2).then_some(cubic_coefficient.into());
        let filter = Filter { cubic_coefficient, antialias, exclude_outside };
        y = compute.cast(y, if dtype.is_float() { working(dtype) } else { DType::F64 })?;
        for stretch in order {
            y = in_precision!(y.dtype(), interpolate(executor, &y, stretch, &filter))?;
        }
        y = round_to(compute, y, dtype)?;
    }
    for stretch in stretches.iter().filter(|_| crops) {
        let inside = tabulate(stretch.output, |at| {
            (0.0..=(stretch.input - 1) as f64).contains(&stretch.source(at))
        })?;
        let inside = Value::from_vec(
            shape::with_size(&vec![1; shape.len()], stretch.axis, stretch.output),
            inside,
        )?;
        let outside =
            round_to(compute, compute.constant(extrapolation_value.into(), DType::F64)?, dtype)?;
        y = operators::select::<Every>(executor, inside, y, outside)?;
    }
    Ok(y)
}
