//! The pages of dropped results, on their way back to the sandbox that made them.
//!
//! New pages must be zeroed by the kernel, which costs half as much as an element-wise operator.
//! These need not be, since they hold nothing that their sandbox has not seen.

use parking_lot::Mutex;

use super::{
    Charge,
    pages::{BLOCK, Pages},
};
use crate::Result;

#[derive(Default)]
pub struct Recycler(Mutex<Bin>);

#[derive(Default)]
struct Bin {
    items: Vec<Item>,
    /// The blocks that the sandbox is charged for and does not hold.
    room: usize,
}

struct Item {
    pages: Pages,
    /// How many blocks at its end still hold pages.
    blocks: usize,
    _mappings: Charge,
}

impl Recycler {
    pub fn set_room(&self, blocks: usize) {
        self.0.lock().room = blocks;
    }

    pub(super) fn offer(&self, pages: Pages, _mappings: Charge) {
        let (blocks, mut bin) = (pages.blocks(), self.0.lock());
        if bin.items.iter().map(|item| item.blocks).sum::<usize>() + blocks <= bin.room {
            bin.items.push(Item { pages, blocks, _mappings });
        }
    }

    /// Lets `take` move away the block at an offset. False if there is none.
    pub fn take_block(&self, take: impl FnOnce(&mut Pages, usize) -> Result<()>) -> Result<bool> {
        let mut bin = self.0.lock();
        let Some(mut item) = bin.items.pop() else { return Ok(false) };
        // In order, so that the kernel can merge their mappings again.
        let offset = (item.pages.blocks() - item.blocks) * BLOCK;
        take(&mut item.pages, offset)?;
        item.blocks -= 1;
        if item.blocks > 0 {
            bin.items.push(item);
        }
        Ok(true)
    }

    pub fn clear(&self) {
        let _bin = std::mem::take(&mut *self.0.lock());
    }
}
