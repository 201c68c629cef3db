//! The unit tests' allocator, which makes faults of memory show. New blocks and the guards around
//! them hold a poison, which reads as NaN. A write to a guard ends the tests.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Write;

/// Wider than a vector, and at least the alignment of anything that the kernels allocate.
const GUARD: usize = 128;
/// Larger blocks are refused, as a sandbox's limit would, since poisoning touches every page.
const LARGEST: usize = 1 << 28;

thread_local! {
    static POISON: Cell<u8> = const { Cell::new(0xff) };
    static USES: Cell<u64> = const { Cell::new(0) };
}

/// Runs `work` with another byte in the blocks that this thread allocates.
pub fn with_poison<R>(poison: u8, work: impl FnOnce() -> R) -> R {
    let before = POISON.replace(poison);
    let result = work();
    POISON.set(before);
    result
}

/// Panics if `task` allocates or frees, which in a sandbox would end the call.
pub fn forbidding_allocation(task: impl FnOnce()) {
    let before = USES.get();
    task();
    assert!(USES.get() == before, "a task allocated or freed memory");
}

struct Guarded;

#[global_allocator]
static ALLOCATOR: Guarded = Guarded;

/// The block with its guards, and the width of the first.
fn guarded(layout: Layout) -> (Layout, usize) {
    let front = GUARD.max(layout.align());
    (Layout::from_size_align(front + layout.size() + GUARD, layout.align()).unwrap(), front)
}

// SAFETY: each block lies inside one of `System`'s, at a multiple of its alignment.
unsafe impl GlobalAlloc for Guarded {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        USES.set(USES.get() + 1);
        if layout.size() > LARGEST {
            return std::ptr::null_mut();
        }
        let (whole, front) = guarded(layout);
        // SAFETY: the size is not zero, and only a block that exists is written.
        unsafe {
            let start = System.alloc(whole);
            if start.is_null() {
                return start;
            }
            start.write_bytes(POISON.get(), whole.size());
            start.add(front)
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        USES.set(USES.get() + 1);
        let (whole, front) = guarded(layout);
        // SAFETY: `alloc` made this block with this layout, and wrote both of its guards.
        unsafe {
            let [before, after] = [block.sub(GUARD), block.add(layout.size())]
                .map(|guard| guard.cast::<[u8; GUARD]>().read());
            if before != after || before != [before[0]; GUARD] {
                // An allocator must not unwind.
                let _ = std::io::stderr().write_all(b"a write went outside its block\n");
                std::process::abort();
            }
            System.dealloc(block.sub(front), whole);
        }
    }
}

#[test]
#[should_panic = "a task allocated"]
fn an_allocation_in_a_task_is_noticed() {
    forbidding_allocation(|| drop(std::hint::black_box(Box::new(1))));
}
