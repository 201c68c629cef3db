//! Checks of inputs and attributes that many layers share.

use crate::error::rejected;
use crate::{Error, Result, Value};

#[cold]
pub(super) fn misshapen(name: &str, value: &Value<'_>, layout: &str) -> Error {
    rejected!("`{name}` must have the shape {layout}, but has {:?}", value.shape())
}

/// The sizes of an input of `N` dimensions, which `layout` names.
pub(super) fn sizes<const N: usize>(
    name: &str,
    value: &Value<'_>,
    layout: &str,
) -> Result<[usize; N]> {
    value.shape().try_into().map_err(|_| misshapen(name, value, layout))
}

/// The batch size, the channels and the spatial sizes.
pub(super) fn planes(name: &str, value: &Value<'_>) -> Result<(usize, usize, Vec<usize>)> {
    match *value.shape() {
        [batch, channels, ref spatial @ ..] => Ok((batch, channels, spatial.to_vec())),
        _ => Err(misshapen(name, value, "[batch, channels, ...]")),
    }
}

#[inline(never)]
pub(super) fn expect_shape(name: &str, value: &Value<'_>, shape: &[usize]) -> Result<()> {
    if value.shape() != shape {
        return Err(misshapen(name, value, &format!("{shape:?}")));
    }
    Ok(())
}

/// The place among `names` of a string attribute's value.
#[inline(never)]
pub(super) fn choice(name: &str, given: &str, names: &[&str]) -> Result<usize> {
    let place = names.iter().position(|&known| known == given);
    place.ok_or_else(|| rejected!("`{name}` must be one of {names:?}, not {given:?}"))
}

#[inline(never)]
pub(super) fn at_least(least: i64, name: &str, given: i64) -> Result<usize> {
    if !(least..=i32::MAX.into()).contains(&given) {
        return Err(rejected!("`{name}` must be from {least} to {}, not {given}", i32::MAX));
    }
    Ok(given as usize)
}

/// The size of each part, when the attribute `name` cuts `whole` elements into equal parts.
#[inline(never)]
pub(super) fn divide(whole: usize, name: &str, parts: i64) -> Result<usize> {
    match at_least(1, name, parts)? {
        parts if whole.is_multiple_of(parts) => Ok(whole / parts),
        _ => Err(rejected!("`{name}` is {parts}, which does not divide the size {whole}")),
    }
}

/// An element of the input `name` that chooses one of `len` things.
pub(super) fn index_below(len: usize, name: &str, index: i64) -> Result<usize> {
    let place = usize::try_from(index).ok().filter(|&place| place < len);
    place.ok_or_else(|| rejected!("`{name}` holds {index}, but must be at least 0 and below {len}"))
}
