//! A static arena for an instance's first small blocks. With it, a small call neither grows the
//! memory nor touches the heap's pages. Its far end is kept for the text of a task's panic.
#![allow(unsafe_code)]

use std::alloc::Layout;
use std::cell::{Cell, UnsafeCell};

const RESERVED: usize = 64 << 10;
const SIZE: usize = RESERVED + (16 << 10);
/// Blocks take whole SIMD vectors, which keeps them aligned for those.
const GRAIN: usize = 16;

/// Blocks are taken from the end, which shares a page with the counters and the next statics.
#[repr(C, align(16))]
struct Arena {
    bytes: UnsafeCell<[u8; SIZE]>,
    used: Cell<usize>,
    blocks: Cell<usize>,
}

// SAFETY: only tasks run on other threads, and they get here only during a panic, which ends
// the call and the instance. Two at once can garble its text, and nothing that is used later.
unsafe impl Sync for Arena {}

static ARENA: Arena =
    Arena { bytes: UnsafeCell::new([0; SIZE]), used: Cell::new(0), blocks: Cell::new(0) };

fn start() -> *mut u8 {
    ARENA.bytes.get().cast()
}

/// A block that leaves the first `spared` bytes alone.
fn take(layout: Layout, spared: usize) -> Option<*mut u8> {
    let top = start().addr() + SIZE - ARENA.used.get();
    let address = top.checked_sub(layout.size().next_multiple_of(GRAIN))? & !(layout.align() - 1);
    let offset = address.checked_sub(start().addr()).filter(|&offset| offset >= spared)?;
    ARENA.used.set(SIZE - offset);
    ARENA.blocks.set(ARENA.blocks.get() + 1);
    Some(start().wrapping_add(offset))
}

pub(super) fn alloc(layout: Layout) -> Option<*mut u8> {
    take(layout, RESERVED)
}

pub(super) fn alloc_for_panic(layout: Layout) -> Option<*mut u8> {
    take(layout, 0)
}

pub(super) fn owns(ptr: *mut u8) -> bool {
    ptr.addr().wrapping_sub(start().addr()) < SIZE
}

/// Space comes back when the newest block is freed, and all of it with the last.
pub(super) fn free(ptr: *mut u8, size: usize) {
    let (used, blocks) = (ARENA.used.get(), ARENA.blocks.get() - 1);
    ARENA.blocks.set(blocks);
    if blocks == 0 {
        ARENA.used.set(0);
    } else if ptr == start().wrapping_add(SIZE - used) {
        ARENA.used.set(used - size.next_multiple_of(GRAIN));
    }
}
