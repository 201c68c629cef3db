//! Devices, and calls of other functions.

use tensorpen_abi::status;

use super::{Guest, Host};
use crate::{
    AttrType, AttrValue, Error, ErrorKind, Result,
    module::MAX_ATTR_BYTES,
    sandbox::{Operand, ids::Entry, state::Failure},
};

pub(super) fn device_count(caller: Host) -> Result<u32> {
    Ok(caller.data().surroundings()?.device_count() as u32)
}

pub(super) fn device_current(caller: Host) -> Result<u32> {
    Ok(caller.data().surroundings()?.device_current() as u32)
}

pub(super) fn device_name(caller: Host, index: u32, ptr: u32, capacity: u32) -> Result<i32> {
    let name = caller.data().surroundings()?.device_name(index as usize);
    let name = name.ok_or_else(|| Error::misuse(format!("there is no device {index}")))?;
    Guest::new(caller)?.offer(ptr, capacity, name.as_bytes())
}

pub(super) fn call_new(caller: Host, name_ptr: u32, name_len: u32) -> Result<u64> {
    let guest = Guest::new(caller)?;
    let call = guest.state.surroundings()?.clone().new_call(&guest.name(name_ptr, name_len)?)?;
    guest.state.ids.insert(Entry::Call(call, None))
}

pub(super) fn call_arg(
    caller: Host,
    id: u64,
    name_ptr: u32,
    name_len: u32,
    value: u64,
) -> Result<()> {
    let guest = Guest::new(caller)?;
    let (name, value) = (guest.name(name_ptr, name_len)?, guest.state.ids.operand(value)?);
    guest.state.ids.call(id)?.arg(&name, value)
}

pub(super) fn call_attr(
    caller: Host,
    id: u64,
    name_ptr: u32,
    name_len: u32,
    ty: u32,
    ptr: u32,
    len: u32,
) -> Result<()> {
    let guest = Guest::new(caller)?;
    let (name, bytes) = (guest.name(name_ptr, name_len)?, guest.bytes(ptr as usize, len as usize)?);
    if bytes.len() > MAX_ATTR_BYTES {
        return Err(Error::misuse(format!(
            "attribute `{name}` has {len} bytes, and may have {MAX_ATTR_BYTES}; pass it as a tensor"
        )));
    }
    let value = AttrType::from_code(ty).and_then(|ty| AttrValue::decode(ty, bytes));
    let value = value
        .ok_or_else(|| Error::misuse(format!("the bytes of `{name}` are not of type {ty}")))?;
    guest.state.ids.call(id)?.attr(&name, value, len as usize)
}

pub(super) async fn call_start(
    caller: Host<'_, '_>,
    id: u64,
    device_ptr: u32,
    device_len: u32,
) -> Result<()> {
    let device = Guest::new(caller)?.name(device_ptr, device_len)?;
    caller.data_mut().ids.call(id)?.start(&device).await
}

pub(super) fn call_result(caller: Host, id: u64, index: u32) -> Result<u64> {
    let ids = &mut caller.data_mut().ids;
    let entry = match ids.get(id)? {
        Entry::Failed(error) => Entry::Failed(error.clone()),
        _ => Entry::Operand(Operand::Pending(ids.call(id)?.result(index as usize)?)),
    };
    ids.insert(entry)
}

pub(super) fn call_result_count(caller: Host, id: u64) -> Result<u32> {
    match caller.data_mut().ids.get(id)? {
        Entry::Call(_, Some(count)) => Ok(*count as u32),
        entry => Err(entry.is_not("one that `wait` saw succeed")),
    }
}

pub(super) async fn wait(caller: Host<'_, '_>, id: u64) -> Result<i32> {
    let state = caller.data_mut();
    let settled = match state.ids.remove(id)? {
        Entry::Call(call, None) => call.wait().await?.map(|count| Entry::Call(call, Some(count))),
        Entry::Operand(Operand::Pending(tensor)) => {
            tensor.wait().await.map(|tensor| Entry::Operand(Operand::Tensor(tensor)))
        }
        entry => Ok(entry),
    };
    let entry = settled.unwrap_or_else(Entry::Failed);
    let status = match &entry {
        Entry::Failed(error) if error.kind() == ErrorKind::Rejected => status::REJECTED,
        Entry::Failed(error) if error.kind() == ErrorKind::Failed => status::FAILED,
        Entry::Failed(_) => status::STOPPED,
        _ => status::OK,
    };
    state.ids.restore(id, entry);
    Ok(status)
}

fn error(caller: Host, id: u64) -> Result<Error> {
    match caller.data_mut().ids.get(id)? {
        Entry::Failed(error) => Ok(error.clone()),
        entry => Err(entry.is_not("one that `wait` saw fail")),
    }
}

pub(super) fn error_text(caller: Host, id: u64, ptr: u32, capacity: u32) -> Result<i32> {
    let text = error(caller, id)?.to_string();
    Guest::new(caller)?.offer(ptr, capacity, text.as_bytes())
}

pub(super) fn error_raise(caller: Host, id: u64) -> Result<()> {
    caller.data_mut().frame.failure = Some(Failure::Raised(error(caller, id)?));
    Ok(())
}
