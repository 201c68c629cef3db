//! Address space that we map ourselves.
#![allow(unsafe_code)]

use std::{
    fs::File,
    io,
    os::fd::AsRawFd,
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use libc::{MAP_ANON, MAP_FIXED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
use tensorpen_abi::REGION_BLOCK as BLOCK;

use crate::system::{self, NO_RESERVE, mapped, page_size, succeeded};

const ANONYMOUS: i32 = MAP_PRIVATE | MAP_ANON | NO_RESERVE;
const NONE: usize = usize::MAX;

/// A range of address space that this value owns. It starts at a multiple of [`BLOCK`].
///
/// Mappings inside it are replaced and never removed, since any other mapping of the process could
/// land in a hole. A kernel may remove the old mapping before it finds that it cannot afford a
/// writable one, so each is made without that right and then opened. Only a move can leave a hole.
pub struct AddressRange {
    base: *mut u8,
    len: usize,
    /// The offset of a block that a move has failed to reach, and that may now be another's.
    lost: AtomicUsize,
}

// SAFETY: the range is plain memory that no thread has a claim on.
unsafe impl Send for AddressRange {}
// SAFETY: every `&self` method that changes what the range holds is itself unsafe.
unsafe impl Sync for AddressRange {}

impl AddressRange {
    /// Reserves `len` bytes that cannot be read or written yet.
    pub fn reserve(len: usize) -> io::Result<Self> {
        let len = len.checked_next_multiple_of(page_size()).ok_or(io::ErrorKind::OutOfMemory)?;
        let padded = len.checked_add(BLOCK).ok_or(io::ErrorKind::OutOfMemory)?;
        // SAFETY: the kernel picks the address, so no mapping is replaced.
        let start =
            mapped(unsafe { libc::mmap(ptr::null_mut(), padded, PROT_NONE, ANONYMOUS, -1, 0) })?;
        let lead = start.addr().next_multiple_of(BLOCK) - start.addr();
        let base = start.wrapping_add(lead);
        // SAFETY: both ends are padding of the mapping just made.
        unsafe {
            if lead > 0 {
                libc::munmap(start.cast(), lead);
            }
            libc::munmap(base.add(len).cast(), BLOCK - lead);
        }
        Ok(Self { base, len, lost: NONE.into() })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// False once a move into it has failed. Then it can only be dropped.
    pub fn is_whole(&self) -> bool {
        self.lost.load(Relaxed) == NONE
    }

    /// The address of `offset`, having checked that `len` bytes from there are inside the range.
    pub fn at(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(offset <= self.len && len <= self.len - offset, "outside the address range");
        self.base.wrapping_add(offset)
    }

    /// As `at`, for a part that is sure to be ours.
    fn own(&self, offset: usize, len: usize) -> io::Result<*mut u8> {
        let lost = || io::Error::other("an earlier move of pages has failed");
        self.is_whole().then(|| self.at(offset, len)).ok_or_else(lost)
    }

    /// Makes a part readable and writable. What it holds stays.
    pub fn open(&self, offset: usize, len: usize) -> io::Result<()> {
        let start = self.own(offset, len)?.cast();
        // SAFETY: the part is ours, and granting access invalidates no reference.
        succeeded(unsafe { libc::mprotect(start, len, PROT_READ | PROT_WRITE) })
    }

    pub fn prefer_huge_pages(&self, offset: usize, len: usize) {
        system::prefer_huge_pages(self.at(offset, len), len);
    }

    /// Replaces a part by zeros that cannot be read or written until it is opened.
    ///
    /// # Safety
    /// Nothing may use the part.
    pub unsafe fn close(&self, offset: usize, len: usize) -> io::Result<()> {
        let start = self.own(offset, len)?.cast();
        // SAFETY: the part is ours, and the caller vouches that nothing uses it.
        mapped(unsafe { libc::mmap(start, len, PROT_NONE, ANONYMOUS | MAP_FIXED, -1, 0) }).map(drop)
    }

    /// Makes a part read as zeros and keeps the pages that it holds, unless they are more than
    /// `most` bytes or the system cannot. Tells whether it did.
    ///
    /// # Safety
    /// The part must be open and anonymous, and nothing may use it.
    pub unsafe fn scrub(&self, offset: usize, len: usize, most: usize) -> io::Result<bool> {
        // SAFETY: the part is ours and private, and the caller vouches for the rest.
        unsafe { system::zero_in_place(self.own(offset, len)?, len, most) }
    }

    /// Replaces a part by a copy-on-write view of `file`, from `file_offset`. The part is readable
    /// throughout, and a failure leaves it so.
    ///
    /// # Safety
    /// The file must reach into the part's last page and never change there. Nothing may write to
    /// the part meanwhile, nor read it unless the file holds the same bytes.
    pub(super) unsafe fn map_file(
        &self,
        offset: usize,
        len: usize,
        file: &File,
        file_offset: usize,
    ) -> io::Result<()> {
        let start = self.own(offset, len)?.cast();
        let (flags, fd) = (MAP_PRIVATE | NO_RESERVE | MAP_FIXED, file.as_raw_fd());
        // SAFETY: the part is ours, and the caller vouches for its users and for the file.
        mapped(unsafe { libc::mmap(start, len, PROT_READ, flags, fd, file_offset as _) })?;
        self.open(offset, len)
    }

    /// Moves the pages of whole blocks to `target`. The source stays open, and reads as zeros.
    /// After a failure the target is not whole.
    ///
    /// # Safety
    /// No reference to either part may be alive, and nothing may use the target's. Each block of
    /// the source must lie in one open, anonymous mapping.
    pub unsafe fn move_blocks(
        &self,
        offset: usize,
        target: &Self,
        target_offset: usize,
        blocks: usize,
    ) -> io::Result<()> {
        // One block at a time: before Linux 6.17 a move cannot span mappings, and earlier moves
        // may have split the source at any block's edge.
        (0..blocks * BLOCK).step_by(BLOCK).try_for_each(|done| {
            let from = self.own(offset + done, BLOCK)?;
            let to = target.own(target_offset + done, BLOCK)?;
            // SAFETY: both blocks are ours, and the caller vouches for the rest.
            unsafe { system::move_pages(from, to, BLOCK) }
                .inspect_err(|_| target.lost.store(target_offset + done, Relaxed))
        })
    }
}

impl Drop for AddressRange {
    fn drop(&mut self) {
        let lost = *self.lost.get_mut();
        let parts = [0..lost.min(self.len), lost.saturating_add(BLOCK)..self.len];
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            // SAFETY: all but a lost block is ours, and whatever borrowed from it has ended.
            unsafe { libc::munmap(self.base.add(part.start).cast(), part.len()) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_lands_where_a_move_has_failed_is_left_alone() {
        let [source, target] = [(); 2].map(|()| AddressRange::reserve(3 * BLOCK).unwrap());
        let (other, access) = (target.at(BLOCK, BLOCK), PROT_READ | PROT_WRITE);
        // SAFETY: the move fails, since its source is not aligned, and before it changes anything.
        // So the block is this test's to map anew, as any thread could if it were a hole.
        unsafe {
            source.move_blocks(1, &target, BLOCK, 1).unwrap_err();
            mapped(libc::mmap(other.cast(), BLOCK, access, ANONYMOUS | MAP_FIXED, -1, 0)).unwrap();
            other.write(7);
            assert!(source.is_whole() && !target.is_whole());
            target.close(0, 3 * BLOCK).unwrap_err();
            target.move_blocks(BLOCK, &source, 0, 1).unwrap_err();
            drop(target);
            assert_eq!(other.read_volatile(), 7);
            libc::munmap(other.cast(), BLOCK);
        }
    }
}
