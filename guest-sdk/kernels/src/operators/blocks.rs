//! Operators that move square blocks of an image between its channels and its plane.
// Every operator takes the set of dtypes to link, though these have no code for any.
#![allow(clippy::extra_unused_type_parameters)]

use super::movement::permute;
use crate::error::rejected;
use crate::{Executor, Result, Value, shape};

/// The input's sizes, a block's side, and whether a block's elements are neighbouring channels.
fn read(input: &Value<'_>, blocksize: i64, mode: &str) -> Result<([usize; 4], usize, bool)> {
    let Ok(sizes) = input.shape().try_into() else {
        return Err(rejected!("the input must have 4 axes, but has the shape {:?}", input.shape()));
    };
    if blocksize < 1 {
        return Err(rejected!("`blocksize` is {blocksize}, but must be at least 1"));
    }
    if !matches!(mode, "DCR" | "CRD") {
        return Err(rejected!(r#"`mode` must be "DCR" or "CRD""#));
    }
    Ok((sizes, shape::size(blocksize)?, mode == "CRD"))
}

pub fn depth_to_space<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    blocksize: i64,
    mode: &str,
) -> Result<Value<'a>> {
    let ([batch, channels, rows, cols], side, neighbours) = read(&input, blocksize, mode)?;
    if !channels.is_multiple_of(shape::count(&[side, side])?) {
        return Err(rejected!("{channels} channels do not make blocks of {side} by {side}"));
    }
    let channels = channels / side / side;
    let (split, axes) = if neighbours {
        (vec![batch, channels, side, side, rows, cols], [0, 1, 4, 2, 5, 3])
    } else {
        (vec![batch, side, side, channels, rows, cols], [0, 3, 4, 1, 5, 2])
    };
    let shape = vec![batch, channels, shape::count(&[rows, side])?, shape::count(&[cols, side])?];
    permute(executor, input.reshaped(split)?, &axes)?.reshaped(shape)
}

pub fn space_to_depth<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    blocksize: i64,
    mode: &str,
) -> Result<Value<'a>> {
    let ([batch, channels, rows, cols], side, neighbours) = read(&input, blocksize, mode)?;
    if !rows.is_multiple_of(side) || !cols.is_multiple_of(side) {
        return Err(rejected!("{rows} by {cols} elements do not make blocks of {side} by {side}"));
    }
    let (rows, cols) = (rows / side, cols / side);
    let axes = if neighbours { [0, 1, 3, 5, 2, 4] } else { [0, 3, 5, 1, 2, 4] };
    let shape = vec![batch, shape::count(&[channels, side, side])?, rows, cols];
    let split = input.reshaped(vec![batch, channels, rows, side, cols, side])?;
    permute(executor, split, &axes)?.reshaped(shape)
}
