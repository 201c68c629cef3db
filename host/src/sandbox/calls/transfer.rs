//! Regions, and large tensors that cross by moving or sharing pages. Where that cannot be done,
//! or is turned off, the same calls copy.

use std::{ops::Range, sync::Arc};

use tensorpen_abi::flags;

use super::{Guest, Host, copy, flag, grow_to, memory, tensors::new_draft};
use crate::{
    Error, ErrorKind, Result,
    sandbox::memory::Prefer,
    tensor::{
        Budget, Charged, Lent, charge_mappings,
        pages::{BLOCK, Pages},
    },
};

/// Free blocks for `len` bytes: ones that exist, else new ones, else those of views not in use.
fn find_room(caller: Host, len: usize, prefer: Prefer) -> Result<Range<usize>> {
    caller.data_mut().regions.drop_stale_views()?;
    loop {
        if let Some(blocks) = caller.data().regions.find(len, prefer) {
            return Ok(blocks);
        }
        let size = memory(caller)?.data_size(&*caller);
        let needed = caller.data().regions.size_for(len, size);
        // Views kept for later must leave room for the guest's own allocator.
        let is_roomy = needed as u64 <= caller.data().control()?.allowance.memory / 2;
        if !is_roomy && caller.data_mut().regions.drop_idle_views(0)? {
            continue;
        }
        let mappings = charge_mappings(((needed - size) / BLOCK) as u64);
        match mappings.and_then(|mappings| grow_to(caller, needed).map(|()| mappings)) {
            Ok(mappings) => caller.data_mut().regions.annex(size..needed, mappings)?,
            Err(error) if error.kind() != ErrorKind::LimitExceeded => return Err(error),
            Err(_) if caller.data_mut().regions.drop_idle_views(0)? => {}
            Err(refusal) => return Err(refusal),
        }
    }
}

/// Free blocks that are about to be written.
fn find_pages(caller: Host, len: usize) -> Result<Range<usize>> {
    let blocks = find_room(caller, len, Prefer::Spare)?;
    caller.data_mut().regions.refill(blocks.clone()).map(|()| blocks)
}

pub(super) fn region_alloc(caller: Host, len: u32, flags: u32) -> Result<u32> {
    let zeroed = flag(flags, flags::ZEROED)?;
    let blocks = match find_pages(caller, len as usize) {
        Err(refusal) if refusal.kind() == ErrorKind::LimitExceeded => {
            caller.data_mut().frame.refusal = Some(refusal);
            return Ok(0);
        }
        blocks => blocks?,
    };
    let Guest { memory, state } = Guest::new(caller)?;
    if zeroed {
        for part in state.regions.dirty(blocks.clone()) {
            state.control()?.check()?;
            memory[part].fill(0);
        }
    }
    Ok(state.regions.claim(blocks) as u32)
}

pub(super) fn region_free(caller: Host, ptr: u32) -> Result<()> {
    caller.data_mut().regions.free(ptr as usize)
}

pub(super) fn tensor_load(caller: Host, id: u64, flags: u32, shared_ptr: u32) -> Result<u32> {
    let state = caller.data_mut();
    let keeps_id = flag(flags, flags::KEEP_ID)?;
    let (address, shared) = match state.ids.take_lent(id, !keeps_id) {
        Some(lent) => (borrow(caller, lent)?, true),
        None if keeps_id => state.ids.tensor(id).and_then(|tensor| load(caller, tensor))?,
        None => {
            let tensor = state.ids.take_tensor(id)?;
            state.frame.note_released(id, tensor.as_bytes().len());
            load(caller, tensor)?
        }
    };
    Guest::new(caller)?.write(shared_ptr as usize, &u32::from(shared).to_le_bytes())?;
    Ok(address as u32)
}

/// The region's address, and whether it is a shared view.
fn load(caller: Host, mut tensor: Charged) -> Result<(usize, bool)> {
    let len = tensor.as_bytes().len();
    if len >= BLOCK && caller.data().policy.remap {
        match tensor.into_draft() {
            Ok(mut given_up) => {
                let blocks = find_room(caller, len, Prefer::Empty)?;
                given_up.draft.recycle_to(None);
                let pages = given_up
                    .draft
                    .pages_mut()
                    .ok_or_else(|| Error::internal("no pages to move"))?;
                return Ok((move_in(caller, blocks, pages)?, false));
            }
            Err(kept) => tensor = kept,
        }
        if let Some(address) = view(caller, &tensor)? {
            return Ok((address, true));
        }
    }
    let blocks = find_pages(caller, len)?;
    let Guest { memory, state } = Guest::new(caller)?;
    let address = state.regions.claim(blocks);
    copy(&mut memory[address..][..len], tensor.as_bytes(), state.control()?)?;
    Ok((address, false))
}

fn move_in(caller: Host, blocks: Range<usize>, pages: &mut Pages) -> Result<usize> {
    let address = caller.data_mut().regions.claim_moving(blocks, pages)?;
    let moved = pages.tail_start();
    Guest::new(caller)?.write(address + moved, &pages.bytes()[moved..]).map(|()| address)
}

fn borrow(caller: Host, lent: Arc<Lent>) -> Result<usize> {
    let blocks = find_room(caller, lent.byte_len(), Prefer::Empty)?;
    let address = lent.move_pages(true, |pages| move_in(caller, blocks, pages))?;
    caller.data_mut().regions.note_borrowed(address, lent);
    Ok(address)
}

/// Maps a tensor that is being used again. For a single use, sharing costs more than a copy.
fn view(caller: Host, tensor: &Charged) -> Result<Option<usize>> {
    let (control, len) = (caller.data().control()?, tensor.as_bytes().len());
    let may_fit = len as u64 <= control.allowance.memory.min(u32::MAX.into());
    if !(may_fit && tensor.storage().expect_reuse()) {
        return Ok(None);
    }
    let Some(file) = tensor.storage().share(&|| control.check())? else { return Ok(None) };
    if let Some(address) = caller.data_mut().regions.reuse_view(&file) {
        return Ok(Some(address));
    }
    let Some(mappings) = Budget::mappings().try_charge(2) else { return Ok(None) };
    // Spare blocks are likely to hold the copy from its first use, which this replaces.
    let blocks = find_room(caller, len, Prefer::Spare)?;
    caller.data_mut().regions.claim_viewing(blocks, file, mappings).map(Some)
}

pub(super) fn tensor_from(
    caller: Host,
    dtype: u32,
    dims_ptr: u32,
    rank: u32,
    ptr: u32,
    len: u32,
    flags: u32,
) -> Result<u64> {
    let (address, len, gives_region) =
        (ptr as usize, len as usize, flag(flags, flags::GIVE_REGION)?);
    let mut guest = Guest::new(caller)?;
    let source = guest.range(address, len)?;
    let mut result = new_draft(&mut guest, dtype, dims_ptr, rank)?;
    let (draft, Guest { memory, state }) = (&mut result.draft, guest);
    if draft.bytes().len() != len {
        let (dtype, shape, needed) = (draft.dtype(), draft.shape(), draft.bytes().len());
        return Err(Error::misuse(format!("{dtype}{shape:?} takes {needed} bytes, not {len}")));
    }
    let moves = gives_region
        && state.regions.is_movable(address, len)?
        && state.policy.remap
        && draft.allow_for_moves();
    let moved = draft.pages_mut().filter(|_| moves).map_or(0, |pages| pages.tail_start());
    copy(&mut draft.bytes_mut()[moved..], &memory[source][moved..], state.control()?)?;
    let state = caller.data_mut();
    match draft.pages_mut() {
        Some(pages) if moves => state.regions.free_moving(address, pages)?,
        _ if gives_region => state.regions.free(address)?,
        _ => {}
    }
    draft.recycle_to(moves.then_some(&state.regions.recycler));
    state.ids.insert_tensor(result.finish())
}
