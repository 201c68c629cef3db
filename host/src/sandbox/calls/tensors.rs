//! Tensors that cross by copying.

use tensorpen_abi::MAX_RANK;

use super::{Guest, Host, copy, span};
use crate::{
    DType, Error, Result,
    sandbox::{Operand, ids::Entry},
    tensor::{ChargedDraft, normalize},
};

pub(super) fn tensor_info(
    caller: Host,
    id: u64,
    dtype_ptr: u32,
    dims_ptr: u32,
    capacity: u32,
) -> Result<u32> {
    let Guest { memory, state } = Guest::new(caller)?;
    let (dtype, shape) = match state.ids.get(id)? {
        Entry::Operand(Operand::Tensor(tensor)) => (tensor.dtype(), tensor.shape()),
        Entry::Operand(Operand::Lent(lent)) => (lent.dtype, &*lent.shape),
        Entry::Operand(Operand::Variable(variable)) => (variable.dtype(), variable.shape()),
        Entry::Draft(draft) => (draft.draft.dtype(), draft.draft.shape()),
        entry => return Err(entry.is_not("a tensor")),
    };
    let mut write = |ptr: u32, bytes: &[u8]| {
        let range = span(ptr.into(), bytes.len(), memory.len(), "the guest's memory");
        range.map(|range| memory[range].copy_from_slice(bytes))
    };
    write(dtype_ptr, &dtype.code().to_le_bytes())?;
    write(dims_ptr, bytemuck::cast_slice(&shape[..shape.len().min(capacity as usize)]))?;
    Ok(shape.len() as u32)
}

pub(super) fn tensor_read(caller: Host, id: u64, offset: u64, ptr: u32, len: u32) -> Result<()> {
    let guest = Guest::new(caller)?;
    let target = guest.range(ptr as usize, len as usize)?;
    let (ids, control) = guest.state.ids_and_control()?;
    let bytes = ids.bytes(id)?;
    copy(
        &mut guest.memory[target],
        &bytes[span(offset, len as usize, bytes.len(), "the tensor")?],
        control,
    )
}

pub(super) fn tensor_write(caller: Host, id: u64, offset: u64, ptr: u32, len: u32) -> Result<()> {
    let guest = Guest::new(caller)?;
    let source = guest.range(ptr as usize, len as usize)?;
    let (ids, control) = guest.state.ids_and_control()?;
    let draft = ids.draft(id)?;
    let (dtype, bytes) = (draft.dtype(), draft.bytes_mut());
    let target = span(offset, len as usize, bytes.len(), "the tensor")?;
    let target = &mut bytes[target];
    copy(target, &guest.memory[source], control).map(|()| normalize(dtype, target))
}

pub(super) fn tensor_new(caller: Host, dtype: u32, dims_ptr: u32, rank: u32) -> Result<u64> {
    let mut guest = Guest::new(caller)?;
    let draft = new_draft(&mut guest, dtype, dims_ptr, rank)?;
    guest.state.ids.insert(Entry::Draft(draft))
}

pub(super) fn new_draft(
    guest: &mut Guest,
    dtype: u32,
    dims_ptr: u32,
    rank: u32,
) -> Result<ChargedDraft> {
    let dtype = DType::from_code(dtype)
        .ok_or_else(|| Error::misuse(format!("no dtype has the code {dtype}")))?;
    let mut dims = [0; MAX_RANK];
    let draft = guest.state.policy.account.draft(dtype, guest.shape(dims_ptr, rank, &mut dims)?)?;
    let bytes = &mut guest.state.frame.tensor_bytes;
    bytes.held += draft.draft.bytes().len() as u64;
    bytes.peak = bytes.peak.max(bytes.held);
    Ok(draft)
}

pub(super) fn drop(caller: Host, id: u64) -> Result<()> {
    let state = caller.data_mut();
    let len = match state.ids.remove(id)? {
        Entry::Operand(Operand::Tensor(tensor)) => tensor.as_bytes().len(),
        Entry::Draft(draft) => draft.draft.bytes().len(),
        _ => 0,
    };
    state.frame.note_released(id, len);
    Ok(())
}
