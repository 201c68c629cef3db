//! Operators that lengthen or shorten axes at their ends.
// Every operator takes the set of dtypes to link, though these have no code for any.
#![allow(unsafe_code, clippy::extra_unused_type_parameters)]

use crate::error::rejected;
use crate::strided::{copy_bytes, fill_elements};
use crate::{Executor, Result, Value, memory, parallel, shape};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Constant,
    Edge,
    Reflect,
    Wrap,
}

/// An axis of the result: `before` new entries, `kept` of the input's from `first`, and the rest.
#[derive(Clone, Copy)]
struct Axis {
    input: usize,
    first: usize,
    kept: usize,
    before: usize,
    output: usize,
}

impl Axis {
    const UNIT: Self = Self { input: 1, first: 0, kept: 1, before: 0, output: 1 };

    fn new(axis: usize, input: usize, before: i64, after: i64) -> Result<Self> {
        let (len, before, after) = (input as i128, i128::from(before), i128::from(after));
        let Ok(output) = usize::try_from(len + before + after) else {
            let fault = if len + before + after < 0 { "a negative" } else { "too large a" };
            return Err(rejected!("the pads would give axis {axis}, of {input}, {fault} size"));
        };
        let kept = (len + before.min(0) + after.min(0)).max(0) as usize;
        let (first, before) = ((-before).clamp(0, len), before.clamp(0, output as i128));
        Ok(Self { input, first: first as usize, kept, before: before as usize, output })
    }

    /// The input's entry that stands at `index`, unless the constant does.
    #[inline(always)]
    fn source(&self, index: usize, mode: Mode) -> Option<usize> {
        let (at, len) = (index as isize - self.before as isize, self.kept as isize);
        let at = match mode {
            _ if (0..len).contains(&at) => at,
            Mode::Constant => return None,
            Mode::Edge => at.clamp(0, len - 1),
            Mode::Wrap => at.rem_euclid(len),
            Mode::Reflect => {
                let period = 2 * (self.kept - 1);
                let at = at.unsigned_abs().checked_rem(period).unwrap_or(0);
                at.min(period - at) as isize
            }
        };
        Some(self.first + at as usize)
    }
}

pub fn pad<'a, S>(
    executor: &dyn Executor,
    data: Value<'a>,
    pads: Vec<i64>,
    constant: Option<Value<'a>>,
    axes: Option<Vec<i64>>,
    mode: &str,
) -> Result<Value<'a>> {
    let mode = match mode {
        "constant" => Mode::Constant,
        "edge" => Mode::Edge,
        "reflect" => Mode::Reflect,
        "wrap" => Mode::Wrap,
        _ => return Err(rejected!(r#"`mode` must be "constant", "edge", "reflect" or "wrap""#)),
    };
    let named = named_axes(axes, data.rank())?;
    if pads.len() != 2 * named.len() {
        let (given, count) = (pads.len(), named.len());
        return Err(rejected!("`pads` has {given} numbers, not two for each of {count} axes"));
    }
    let mut element = [0; 8];
    // Exporters also write an empty tensor for an input that they leave out.
    if let Some(constant) = constant.filter(|constant| constant.len() > 0) {
        constant.expect(data.dtype())?;
        if constant.len() > 1 {
            return Err(rejected!("`constant_value` must be one number, not {}", constant.len()));
        }
        element[..data.dtype().size()].copy_from_slice(constant.bytes());
    }
    let mut axes = Vec::new();
    for (index, &size) in data.shape().iter().enumerate() {
        let place = named.iter().position(|&axis| axis == index);
        let (before, after) = place.map_or((0, 0), |at| (pads[at], pads[named.len() + at]));
        let axis = Axis::new(index, size, before, after)?;
        if mode != Mode::Constant && axis.kept == 0 && axis.output > 0 {
            return Err(rejected!(
                "axis {index} has no elements to repeat: pad it with a constant"
            ));
        }
        axes.push(axis);
    }
    let changed = |axis: &Axis| axis.kept != axis.input || axis.output != axis.input;
    match axes.iter().rposition(changed) {
        Some(last) => copy_padded(executor, &data, &axes, last, mode, element),
        None => Ok(data),
    }
}

fn named_axes(axes: Option<Vec<i64>>, rank: usize) -> Result<Vec<usize>> {
    axes.map_or_else(|| Ok((0..rank).collect()), |axes| shape::axes(&axes, rank))
}

/// A row is the axis `last` with those after it, which stay as they are. A plane has one axis more.
fn copy_padded(
    executor: &dyn Executor,
    data: &Value<'_>,
    axes: &[Axis],
    last: usize,
    mode: Mode,
    element: [u8; 8],
) -> Result<Value<'static>> {
    let (row, size) = (axes[last], data.dtype().size());
    // SAFETY: each source is inside its axis, and there is one only if `data` is not empty. One
    // task writes all of a row, and allocates nothing. The constant is an element of the dtype.
    unsafe {
        let result = Value::uninit(data.dtype(), axes.iter().map(|axis| axis.output).collect())?;
        if result.len() == 0 {
            return Ok(result);
        }
        let block = shape::product(&data.shape()[last + 1..]);
        let (width, row_len) = (block * size, row.output * block);
        let (column, outer) = axes[..last].split_last().unwrap_or((&Axis::UNIT, &[]));
        let borders = if mode == Mode::Constant { Vec::new() } else { borders(row, mode, width)? };
        parallel::for_ranges(executor, result.len() / row_len, row_len as u64 + 16, &|rows, _| {
            for plane in rows.start / column.output..rows.end.div_ceil(column.output) {
                let first = plane * column.output;
                let lines = rows.start.max(first) - first..(rows.end - first).min(column.output);
                let line_at = |line: usize| result.pointer().add((first + line) * row_len * size);
                if mode == Mode::Constant {
                    // One long fill is quicker than two short ones for each row.
                    fill_elements(line_at(lines.start), lines.len() * row_len, &element[..size]);
                }
                let Some(plane) = source_plane(outer, plane, mode).filter(|_| data.len() > 0)
                else {
                    continue;
                };
                for line in lines {
                    let Some(source) = column.source(line, mode) else { continue };
                    let from =
                        data.pointer().add((plane * column.input + source) * row.input * width);
                    let (to, len) = (line_at(line), row.kept * width);
                    if len > 0 {
                        copy_bytes(from.add(row.first * width), to.add(row.before * width), len);
                    }
                    for &(source, at) in &borders {
                        copy_bytes(from.add(source), to.add(at), width);
                    }
                }
            }
        });
        Ok(result)
    }
}

/// For each new entry of a row, the offsets in bytes of its source and of itself.
fn borders(row: Axis, mode: Mode, width: usize) -> Result<Vec<(usize, usize)>> {
    let mut borders = memory::reserve(row.output - row.kept)?;
    for at in (0..row.before).chain(row.before + row.kept..row.output) {
        borders.extend(row.source(at, mode).map(|source| (source * width, at * width)));
    }
    Ok(borders)
}

/// The plane of the input that this plane of the result is made from, unless it is all constant.
fn source_plane(outer: &[Axis], mut index: usize, mode: Mode) -> Option<usize> {
    let (mut source, mut stride) = (0usize, 1usize);
    for axis in outer.iter().rev() {
        // These wrap only in an empty input, where some axis has no source.
        let at = axis.source(index % axis.output, mode)?;
        source = source.wrapping_add(at.wrapping_mul(stride));
        (index, stride) = (index / axis.output, stride.wrapping_mul(axis.input));
    }
    Some(source)
}

pub fn center_crop_pad<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    sizes: Vec<i64>,
    axes: Option<Vec<i64>>,
) -> Result<Value<'a>> {
    let named = named_axes(axes.clone(), input.rank())?;
    if sizes.len() != named.len() {
        return Err(rejected!("`shape` has {} sizes for {} axes", sizes.len(), named.len()));
    }
    let mut pads = vec![0; 2 * named.len()];
    for (at, (&axis, size)) in named.iter().zip(sizes).enumerate() {
        let more = shape::size(size)? as i64 - input.shape()[axis] as i64;
        (pads[at], pads[named.len() + at]) = (more / 2, more - more / 2);
    }
    pad::<S>(executor, input, pads, None, axes, "constant")
}
