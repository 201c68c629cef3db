//! Fiber stacks, pooled so that a new instance does not pay for mapping one.
#![allow(unsafe_code)]

use std::{mem::ManuallyDrop, ops::Range, sync::Arc};

use parking_lot::Mutex;
use wasmtime::{StackCreator, StackMemory};

use crate::{system::page_size, tensor::pages::AddressRange};

const GUARD: usize = 64 << 10;
const MAX_POOLED: usize = 32;

/// A guest cannot read its native stack, so stacks are reused as they are.
#[derive(Default)]
pub struct StackPool(Arc<Mutex<Vec<AddressRange>>>);

struct Stack {
    range: ManuallyDrop<AddressRange>,
    pool: Arc<Mutex<Vec<AddressRange>>>,
}

// SAFETY: each stack is page-aligned, at least `size` long, and used by nothing else.
unsafe impl StackCreator for StackPool {
    fn new_stack(&self, size: usize, zeroed: bool) -> wasmtime::Result<Box<dyn StackMemory>> {
        let len = GUARD + size.next_multiple_of(page_size());
        let pooled = self.0.lock().pop().filter(|range| range.len() == len && !zeroed);
        let new = || {
            AddressRange::reserve(len)
                .and_then(|range| range.open(GUARD, len - GUARD).map(|()| range))
        };
        let range = ManuallyDrop::new(pooled.map_or_else(new, Ok)?);
        Ok(Box::new(Stack { range, pool: self.0.clone() }))
    }
}

// SAFETY: the range is open above the guard and inaccessible within it, for as long as `self` lives.
unsafe impl StackMemory for Stack {
    fn top(&self) -> *mut u8 {
        self.range.at(self.range.len(), 0)
    }

    fn range(&self) -> Range<usize> {
        self.guard_range().end as usize..self.top() as usize
    }

    fn guard_range(&self) -> Range<*mut u8> {
        self.range.at(0, 0)..self.range.at(GUARD, 0)
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: `self.range` is not used again.
        let range = unsafe { ManuallyDrop::take(&mut self.range) };
        let mut pool = self.pool.lock();
        if pool.len() < MAX_POOLED {
            pool.push(range);
        }
    }
}
