//! The global allocator. Large blocks are the host's regions, so that a large tensor's pages can
//! move in and out. It is not thread-safe, so it ends the call if a task uses it.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::panic::Location;

use tensorpen_abi::{REGION_BLOCK, flags};

use super::{arena, report};
use crate::host::imports::{region_alloc, region_free};
use crate::parallel::current_section;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

fn is_region(size: usize, align: usize) -> bool {
    size >= REGION_BLOCK && align <= REGION_BLOCK
}

// SAFETY: a block's layout and address tell who served it, so it goes back to where it came from.
// Regions are aligned to `REGION_BLOCK`, and take whole blocks of that size.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if let Some(section) = current_section() {
            return alloc_in_task(section, layout);
        }
        if is_region(layout.size(), layout.align()) {
            return region_alloc(layout.size(), 0);
        }
        // SAFETY: the caller's promises are the same.
        arena::alloc(layout).unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if current_section().is_none() && is_region(layout.size(), layout.align()) {
            return region_alloc(layout.size(), flags::ZEROED);
        }
        // SAFETY: the caller's promises are the same, and a new block has `size` bytes.
        unsafe {
            let ptr = self.alloc(layout);
            if !ptr.is_null() {
                ptr.write_bytes(0, layout.size());
            }
            ptr
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, ptr: *mut u8, layout: Layout) {
        if let Some(section) = current_section() {
            return refuse_unless_panicking(section);
        }
        if is_region(layout.size(), layout.align()) {
            // SAFETY: a block with this layout is a region, which the caller no longer uses.
            unsafe { region_free(ptr) }
        } else if arena::owns(ptr) {
            arena::free(ptr, layout.size());
        } else {
            // SAFETY: any other block came from `System`.
            unsafe { System.dealloc(ptr, layout) }
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, ptr: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let (size, align) = (layout.size(), layout.align());
        let blocks = |size: usize| size.div_ceil(REGION_BLOCK);
        if current_section().is_none() && !arena::owns(ptr) {
            match (is_region(size, align), is_region(new_size, align)) {
                // SAFETY: the block came from `System`, and the new layout belongs there too.
                (false, false) => return unsafe { System.realloc(ptr, layout, new_size) },
                // A much smaller one moves, so that the rest can be used again.
                (true, true)
                    if (blocks(size) / 2 + 1..=blocks(size)).contains(&blocks(new_size)) =>
                {
                    return ptr;
                }
                _ => {}
            }
        }
        // SAFETY: the caller promises that the new layout is valid. The blocks are distinct, and
        // each has at least the bytes that are copied.
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, align));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(ptr, size.min(new_size));
                self.dealloc(ptr, layout);
            }
            moved
        }
    }
}

#[cold]
fn refuse_unless_panicking(section: &Location) {
    if !std::thread::panicking() {
        report(
            "a task of this parallel loop allocated or freed memory, and the allocator is not \
             thread-safe: allocate before the loop, and give the tasks scratch space",
            Some(section),
        );
    }
}

/// Serves tasks only once one has panicked, since `std` formats the text on the heap.
#[cold]
fn alloc_in_task(section: &Location, layout: Layout) -> *mut u8 {
    refuse_unless_panicking(section);
    arena::alloc_for_panic(layout).unwrap_or_else(|| {
        report("a task of this parallel loop panicked with a text too long to keep", Some(section))
    })
}
