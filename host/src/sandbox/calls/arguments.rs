//! Arguments, results and errors.

use std::ops::Range;

use super::{Guest, Host};
use crate::{
    Error, ErrorKind, Result,
    sandbox::state::{Failure, State},
};

/// A guest's error text is cut to this, so that it fits in a reply and in a log.
const MAX_TEXT: u32 = 64 << 10;

pub fn text_len(len: u32) -> usize {
    len.min(MAX_TEXT) as usize
}

/// The whole range is checked, though only its start is kept.
fn text<'a>(guest: &'a Guest, ptr: u32, len: u32) -> Result<&'a [u8]> {
    Ok(&guest.bytes(ptr as usize, len as usize)?[..text_len(len)])
}

pub fn panicked(text: &[u8], location: &[u8]) -> Error {
    let (text, location) = (String::from_utf8_lossy(text), String::from_utf8_lossy(location));
    let text = if text.is_empty() { "the function panicked".into() } else { text };
    let message = if location.is_empty() { text } else { format!("{text} (at {location})").into() };
    Error::new(ErrorKind::Panic, message)
}

/// The places of a parameter's values among the arguments.
fn places(state: &State, param: u32) -> Result<Range<usize>> {
    let (param, params) = (param as usize, &state.frame.arg_params);
    if param >= state.signature()?.params.len() {
        return Err(Error::misuse(format!("the signature has no parameter {param}")));
    }
    Ok(params.partition_point(|&p| p < param)..params.partition_point(|&p| p <= param))
}

pub(super) fn arg_count(caller: Host, param: u32) -> Result<u32> {
    Ok(places(caller.data(), param)?.len() as u32)
}

pub(super) fn arg(caller: Host, param: u32, index: u32) -> Result<u64> {
    let place = places(caller.data(), param)?.nth(index as usize);
    let place =
        place.ok_or_else(|| Error::misuse(format!("parameter {param} has no value {index}")))?;
    Ok(caller.data().frame.first_arg + place as u64)
}

pub(super) fn attr(caller: Host, index: u32, ptr: u32, capacity: u32) -> Result<i32> {
    let (state, index) = (caller.data(), index as usize);
    let declared = state.signature()?.attrs.get(index);
    let declared =
        declared.ok_or_else(|| Error::misuse(format!("the signature has no attribute {index}")))?;
    let given = state.frame.attrs.iter().find(|(given, _)| *given == index).map(|(_, value)| value);
    let Some(value) = given.or(declared.default.as_ref()) else { return Ok(-1) };
    let mut bytes = Vec::new();
    value.encode(&mut bytes);
    Guest::new(caller)?.offer(ptr, capacity, &bytes)
}

pub(super) fn result(caller: Host, id: u64) -> Result<()> {
    let state = caller.data_mut();
    let (declared, given) = (&state.signature()?.results, state.frame.results.len());
    if given >= declared.len() && !declared.last().is_some_and(|last| last.list) {
        return Err(Error::misuse(format!("the signature has only {} results", declared.len())));
    }
    if given >= state.policy.limits.handles {
        return Err(Error::limit(format_args!("the call has {given} results"), "handles"));
    }
    state.frame.results.push(state.ids.take_tensor(id)?);
    Ok(())
}

pub(super) fn fail(caller: Host, ptr: u32, len: u32) -> Result<()> {
    let guest = Guest::new(caller)?;
    let mut text = String::from_utf8_lossy(text(&guest, ptr, len)?).into_owned();
    if len > MAX_TEXT {
        text += &format!("... ({} more bytes)", len - MAX_TEXT);
    }
    guest.state.frame.failure = Some(Failure::Text(text));
    Ok(())
}

pub(super) fn panic(caller: Host, ptr: u32, len: u32, at_ptr: u32, at_len: u32) -> Result<()> {
    let guest = Guest::new(caller)?;
    Err(panicked(text(&guest, ptr, len)?, text(&guest, at_ptr, at_len)?))
}
