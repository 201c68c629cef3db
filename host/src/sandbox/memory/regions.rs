//! The parts of a guest's memory that the host hands out, for large data.
//!
//! Because the host owns the table, it knows that a region overlaps no other and whether its pages
//! are anonymous, so it can move them or map a file there. It also knows which free blocks still
//! hold pages, and gives those to whoever is about to write.
//!
//! `&mut Regions` comes from the store's data, so while a method runs the main instance is stopped.
//! No task runs either: `parallel_for` returns once all have ended, or else ends the call, after
//! which only `return_borrowed` is used. Methods that change mappings are called on the store
//! itself, never beside a slice of the memory. Each of their failures ends the call.
#![allow(unsafe_code)]

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use super::Reservation;
use crate::{
    Error, Result,
    tensor::{
        Charge, Lent, Recycler, SharedFile,
        pages::{BLOCK, Pages},
    },
};

/// Bounds the mappings and descriptors that a sandbox holds for tensors it is not using.
const MAX_IDLE_VIEWS: usize = 32;
/// Free blocks give their pages back once regions have gone unused this long.
const SPARE_LIFETIME: Duration = Duration::from_secs(1);
/// A memory with this many blocks to spare is worth replacing, once calls have not needed three
/// quarters of it for this long.
const OVERSIZE: (usize, Duration) = (32, Duration::from_secs(2));

#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    /// The guest's own, or in a region.
    Taken,
    /// Free, and reads as zeros without holding pages.
    Empty,
    /// Free, and holds pages with this instance's old data.
    Spare,
}

/// Which free blocks suit a new region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prefer {
    /// It will be written, and faulting in new pages costs as much as a copy.
    Spare,
    /// Pages will be moved in, so those that were there would be wasted.
    Empty,
}

struct Region {
    blocks: usize,
    view: Option<View>,
}

/// A copy-on-write mapping of a shared tensor. It outlives its loads, since mapping it anew would
/// cost as much as copying it.
struct View {
    file: Arc<SharedFile>,
    loads: u64,
    used: Instant,
    _mappings: Charge,
}

pub struct Regions {
    reservation: Arc<Reservation>,
    blocks: Vec<Block>,
    /// By first block.
    regions: BTreeMap<usize, Region>,
    used: Option<Instant>,
    /// The fewest free blocks during this call, if it has made a region.
    least_free: Option<usize>,
    oversized_since: Option<Instant>,
    /// The regions that hold a lent tensor's pages until the call ends, by address.
    borrowed: Vec<(usize, Arc<Lent>)>,
    /// One for each block, since moves can split the memory's mapping at every edge.
    mappings: Vec<Charge>,
    pub recycler: Arc<Recycler>,
}

impl Regions {
    pub fn new(reservation: Arc<Reservation>) -> Self {
        let (blocks, borrowed, mappings, recycler) = Default::default();
        Self {
            reservation,
            blocks,
            regions: BTreeMap::new(),
            used: None,
            least_free: None,
            oversized_since: None,
            borrowed,
            mappings,
            recycler,
        }
    }

    pub fn reservation(&self) -> &Arc<Reservation> {
        &self.reservation
    }

    fn free_blocks(&self) -> usize {
        self.blocks.iter().filter(|&&block| block != Block::Taken).count()
    }

    /// Whether, now that a call has ended, a new memory would serve better. A memory never shrinks,
    /// so after one huge call it would stay charged, and leave less of `limit` for other uses.
    pub fn is_bloated(&mut self, limit: u64) -> bool {
        let free = self.free_blocks();
        let unneeded = self.least_free.take().unwrap_or(free);
        let is_oversized = unneeded >= OVERSIZE.0.max(self.blocks.len() * 3 / 4);
        self.oversized_since = is_oversized.then(|| self.oversized_since.unwrap_or(Instant::now()));
        (free * BLOCK) as u64 > limit / 2
            || self.oversized_since.is_some_and(|since| since.elapsed() > OVERSIZE.1)
    }

    /// The free blocks that best suit a region of `len` bytes.
    pub fn find(&self, len: usize, prefer: Prefer) -> Option<Range<usize>> {
        let count = len.div_ceil(BLOCK).max(1);
        let wanted = if prefer == Prefer::Spare { Block::Spare } else { Block::Empty };
        let (mut run, mut score, mut best) = (0, 0, None);
        for (index, &block) in self.blocks.iter().enumerate() {
            if block == Block::Taken {
                (run, score) = (0, 0);
                continue;
            }
            run += 1;
            score += usize::from(block == wanted);
            if run > count {
                score -= usize::from(self.blocks[index - count] == wanted);
            }
            if run >= count && best.is_none_or(|(best, _)| score > best) {
                best = Some((score, index + 1));
            }
        }
        best.map(|(_, end)| end - count..end)
    }

    /// The size that a memory of `size` bytes must grow to, for `find(len)` to succeed.
    pub fn size_for(&self, len: usize, size: usize) -> usize {
        let is_last = self.blocks.len() * BLOCK == size;
        let free_tail =
            self.blocks.iter().rev().take_while(|&&b| is_last && b != Block::Taken).count();
        // Address 0 means failure, so no region starts there.
        (size.div_ceil(BLOCK).max(1) - free_tail + len.div_ceil(BLOCK).max(1)) * BLOCK
    }

    /// Takes the whole blocks in a part by which the host has just grown the memory.
    pub fn annex(&mut self, grown: Range<usize>, mappings: Charge) -> Result<()> {
        self.mappings.push(mappings);
        let blocks = grown.start.div_ceil(BLOCK).max(1)..grown.end / BLOCK;
        self.blocks.resize(blocks.end, Block::Taken);
        self.clear(blocks)
    }

    /// Gives recycled pages to those of `blocks` that have none.
    pub fn refill(&mut self, blocks: Range<usize>) -> Result<()> {
        for index in blocks {
            let fill = |pages: &mut Pages, from| {
                self.reservation.remap(index * BLOCK, BLOCK, |memory, offset| {
                    // SAFETY: recycled pages are anonymous and belong to no tensor. The target is
                    // a free block, which nothing refers to (see the top of the file).
                    unsafe { pages.range_mut().move_blocks(from, memory, offset, 1) }
                })
            };
            if self.blocks[index] == Block::Empty && self.recycler.take_block(fill)? {
                self.blocks[index] = Block::Spare;
            }
        }
        Ok(())
    }

    /// The parts of `blocks` that may hold old data, as offsets in the memory.
    pub fn dirty(&self, blocks: Range<usize>) -> Vec<Range<usize>> {
        let spare = blocks.filter(|&index| self.blocks[index] == Block::Spare);
        spare.map(|index| index * BLOCK..(index + 1) * BLOCK).collect()
    }

    /// Makes a region of blocks from `find`, and returns its address.
    pub fn claim(&mut self, blocks: Range<usize>) -> usize {
        self.insert(blocks, None)
    }

    fn insert(&mut self, blocks: Range<usize>, view: Option<View>) -> usize {
        self.used = Some(Instant::now());
        self.regions.insert(blocks.start, Region { blocks: blocks.len(), view });
        self.blocks[blocks.clone()].fill(Block::Taken);
        self.least_free = Some(self.free_blocks().min(self.least_free.unwrap_or(usize::MAX)));
        blocks.start * BLOCK
    }

    /// As `claim`, and moves the whole blocks of `pages` there. The caller copies the rest.
    pub fn claim_moving(&mut self, blocks: Range<usize>, pages: &mut Pages) -> Result<usize> {
        let whole = pages.blocks().min(blocks.len());
        let address = self.claim(blocks);
        self.reservation.remap(address, whole * BLOCK, |memory, offset| {
            // SAFETY: `pages` is borrowed mutably and is not shared, so it is anonymous. The
            // target is a new region, which nothing refers to (see the top of the file).
            unsafe { pages.range_mut().move_blocks(0, memory, offset, whole) }
        })?;
        Ok(address)
    }

    /// The region at `address` holds the pages of `lent`.
    pub fn note_borrowed(&mut self, address: usize, lent: Arc<Lent>) {
        self.borrowed.push((address, lent));
    }

    fn is_borrowed(&self, address: usize) -> bool {
        self.borrowed.iter().any(|&(borrowed, _)| borrowed == address)
    }

    /// Gives back what was borrowed, whether the guest has freed it or not. Helpers may still be
    /// on their way out of a failed section, and then read zeros.
    pub fn return_borrowed(&mut self) -> Result<()> {
        let mut outcome = Ok(());
        while let Some((address, lent)) = self.borrowed.pop() {
            outcome = outcome.and(lent.move_pages(false, |pages| self.free_moving(address, pages)));
        }
        outcome
    }

    /// As `claim`, and maps `file` there.
    pub fn claim_viewing(
        &mut self,
        blocks: Range<usize>,
        file: Arc<SharedFile>,
        mappings: Charge,
    ) -> Result<usize> {
        let len = file.file.view_len().min(blocks.len() * BLOCK);
        self.reservation.remap(blocks.start * BLOCK, len, |memory, offset| {
            // SAFETY: the target is in free blocks, which nothing uses (see the top of the file).
            unsafe { file.file.map(memory, offset, len) }
        })?;
        Ok(self.insert(
            blocks,
            Some(View { file, loads: 1, used: Instant::now(), _mappings: mappings }),
        ))
    }

    /// Loads `file` again, if it is still mapped.
    pub fn reuse_view(&mut self, file: &Arc<SharedFile>) -> Option<usize> {
        self.regions.iter_mut().find_map(|(&first, region)| {
            let view = region.view.as_mut().filter(|view| Arc::ptr_eq(&view.file, file))?;
            (view.loads, view.used) = (view.loads + 1, Instant::now());
            Some(first * BLOCK)
        })
    }

    fn region(&mut self, address: usize) -> Result<&mut Region> {
        let region =
            self.regions.get_mut(&(address / BLOCK)).filter(|_| address.is_multiple_of(BLOCK));
        let live = region.filter(|region| region.view.as_ref().is_none_or(|view| view.loads > 0));
        live.ok_or_else(|| Error::misuse(format!("no region starts at {address:#x}")))
    }

    /// Whether the first `len` bytes of the region at `address` can be moved out.
    pub fn is_movable(&mut self, address: usize, len: usize) -> Result<bool> {
        let region = self.region(address)?;
        if len > region.blocks * BLOCK {
            return Err(Error::misuse(format!("the region at {address:#x} has under {len} bytes")));
        }
        Ok(region.view.is_none() && !self.is_borrowed(address))
    }

    /// Frees a region, and moves as many whole blocks as `pages` has there.
    pub fn free_moving(&mut self, address: usize, pages: &mut Pages) -> Result<()> {
        let whole = pages.blocks();
        if !self.is_movable(address, whole * BLOCK)? {
            return Err(Error::internal("a shared region cannot move"));
        }
        self.reservation.remap(address, whole * BLOCK, |memory, offset| {
            // SAFETY: a region that is no view is made of anonymous blocks, and no reference to it
            // is alive (see the top of the file). It stays open for any task that is still on its
            // way out, which cannot reach a page that has moved. `pages` is borrowed mutably.
            unsafe { memory.move_blocks(offset, pages.range_mut(), 0, whole) }
        })?;
        pages.clear_padding();
        self.free(address)?;
        self.blocks[address / BLOCK..][..whole].fill(Block::Empty);
        self.recycler.set_room(self.blocks.iter().filter(|&&block| block == Block::Empty).count());
        Ok(())
    }

    pub fn free(&mut self, address: usize) -> Result<()> {
        if self.is_borrowed(address) {
            return Ok(());
        }
        let region = self.region(address)?;
        if let Some(view) = &mut region.view {
            view.loads -= 1;
            return Ok(());
        }
        let (first, count) = (address / BLOCK, region.blocks);
        self.regions.remove(&first);
        self.blocks[first..][..count].fill(Block::Spare);
        self.used = Some(Instant::now());
        Ok(())
    }

    /// Removes views that the guest has freed: those whose tensor is gone, then all but the
    /// `keep` latest. Tells whether there were any.
    pub fn drop_idle_views(&mut self, keep: usize) -> Result<bool> {
        let idle = |(&first, region): (&usize, &Region)| {
            let view = region.view.as_ref().filter(|view| view.loads == 0)?;
            Some((!view.file.is_orphaned(), view.used, first..first + region.blocks))
        };
        let mut views: Vec<_> = self.regions.iter().filter_map(idle).collect();
        views.sort_by_key(|&(is_live, used, _)| (is_live, used));
        let orphans = views.partition_point(|&(is_live, ..)| !is_live);
        views.truncate(orphans.max(views.len().saturating_sub(keep)));
        for (.., blocks) in &views {
            self.regions.remove(&blocks.start);
            self.clear(blocks.clone())?;
        }
        Ok(!views.is_empty())
    }

    pub fn drop_stale_views(&mut self) -> Result<bool> {
        if self.regions.is_empty() { Ok(false) } else { self.drop_idle_views(MAX_IDLE_VIEWS) }
    }

    /// Whether `tidy` has anything to do.
    pub fn is_untidy(&self) -> bool {
        let is_stale = |view: &View| view.loads == 0 && view.file.is_orphaned();
        self.has_old_spares()
            || self.regions.values().any(|r| r.view.as_ref().is_some_and(is_stale))
    }

    /// Whether the guest keeps a tensor that is gone, as its init does a dropped model's weights.
    pub fn keeps_orphan(&self) -> bool {
        let mut views = self.regions.values().filter_map(|region| region.view.as_ref());
        views.any(|view| view.loads > 0 && view.file.is_orphaned())
    }

    fn has_old_spares(&self) -> bool {
        self.used.is_some_and(|used| used.elapsed() > SPARE_LIFETIME)
    }

    /// Gives back the memory that is held only for speed and has not been needed lately.
    pub fn tidy(&mut self) -> Result<()> {
        self.drop_stale_views()?;
        if self.has_old_spares() {
            self.used = None;
            self.recycler.clear();
            for part in self.dirty(0..self.blocks.len()) {
                self.clear(part.start / BLOCK..part.end / BLOCK)?;
            }
        }
        Ok(())
    }

    fn clear(&mut self, blocks: Range<usize>) -> Result<()> {
        let len = blocks.len() * BLOCK;
        self.reservation.remap(blocks.start * BLOCK, len, |memory, offset| {
            // SAFETY: the blocks are in no region, and nothing uses them (see the top of the file).
            unsafe { memory.close(offset, len) }?;
            memory.open(offset, len)?;
            memory.prefer_huge_pages(offset, len);
            Ok(())
        })?;
        self.blocks[blocks].fill(Block::Empty);
        Ok(())
    }
}
