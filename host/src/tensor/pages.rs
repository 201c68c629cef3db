//! The pages of large tensors, which can move and be shared without a copy.
#![allow(unsafe_code)]

use std::{fs::File, io, os::unix::fs::FileExt, slice, sync::LazyLock};

use parking_lot::Mutex;
pub use tensorpen_abi::REGION_BLOCK as BLOCK;

pub use super::address_range::AddressRange;
use crate::system::{self, page_size};

/// The memory that a tensor of `len` bytes takes. A last block that is over half full is padded,
/// since moving it and clearing its padding is quicker than copying it.
pub fn padded_len(len: usize) -> usize {
    let is_padded = len > BLOCK && len % BLOCK > BLOCK / 2;
    len.checked_next_multiple_of(BLOCK).filter(|_| is_padded).unwrap_or(len)
}

/// The bytes of a large tensor, in a range of their own. Its padding is zero.
pub struct Pages {
    range: AddressRange,
    len: usize,
}

impl Pages {
    pub fn zeroed(len: usize) -> io::Result<Self> {
        let range = AddressRange::reserve(padded_len(len))?;
        range.open(0, range.len())?;
        range.prefer_huge_pages(0, range.len());
        Ok(Self { range, len })
    }

    fn start(&self) -> *mut u8 {
        assert!(self.is_whole(), "the pages are lost");
        self.range.at(0, self.len)
    }

    /// False once a move here has failed. Then they can only be dropped.
    pub fn is_whole(&self) -> bool {
        self.range.is_whole()
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: a whole range is readable, and only a holder of `&mut self` changes its bytes.
        unsafe { slice::from_raw_parts(self.start(), self.len) }
    }

    /// Not after `hand_over`, which may leave a part read-only.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: a whole range is open, and `&mut self` excludes every other reference.
        unsafe { slice::from_raw_parts_mut(self.start(), self.len) }
    }

    /// How many blocks can move.
    pub fn blocks(&self) -> usize {
        padded_len(self.len) / BLOCK
    }

    /// Where the bytes start that are in none of those blocks.
    pub fn tail_start(&self) -> usize {
        self.len.min(self.blocks() * BLOCK)
    }

    /// For after blocks have moved in, so that nothing beyond a tensor's end leaves a sandbox.
    pub fn clear_padding(&mut self) {
        let padding = padded_len(self.len) - self.len;
        // SAFETY: the padding is in the open range, and `&mut self` excludes every reference.
        unsafe { self.start().add(self.len).write_bytes(0, padding) };
    }

    /// The range, for a move of pages. `&mut self` shows that nothing refers to it.
    pub fn range_mut(&mut self) -> &AddressRange {
        &self.range
    }

    /// Appends up to `most` more of the bytes to `file` and views them there from now on, which
    /// frees the pages that held them. Tells whether any were left.
    pub(super) fn hand_over(&self, file: &MemoryFile, most: usize) -> io::Result<bool> {
        let mut written = file.len.lock();
        let (offset, rest) = (*written, &self.bytes()[*written..]);
        let step = &rest[..most.min(rest.len())];
        if step.is_empty() {
            return Ok(false);
        }
        file.file.write_all_at(step, offset as u64)?;
        *written += step.len();
        let len = step.len().next_multiple_of(page_size());
        assert!(len == step.len() || *written == self.len, "a step ends inside a page");
        // SAFETY: the file holds the same bytes there for good, and `&self` excludes writers.
        unsafe { self.range.map_file(offset, len, &file.file, offset) }.map(|()| true)
    }
}

/// A file in memory that is only ever appended to, so that views of it stay as they are.
pub struct MemoryFile {
    file: File,
    len: Mutex<usize>,
}

impl MemoryFile {
    /// An empty one that can grow to `capacity`.
    pub(super) fn new(capacity: usize) -> io::Result<Self> {
        // The limit holds for memory too, and a write beyond it kills the process.
        if capacity as u64 > system::file_size_limit() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(Self { file: system::memory_file()?, len: Mutex::new(0) })
    }

    /// The whole pages that a view of it takes.
    pub fn view_len(&self) -> usize {
        self.len.lock().next_multiple_of(page_size())
    }

    /// Replaces `len` bytes of `range` by a copy-on-write view of the file's start.
    ///
    /// # Safety
    /// Nothing may use that part.
    pub unsafe fn map(&self, range: &AddressRange, offset: usize, len: usize) -> io::Result<()> {
        assert!(len <= self.view_len(), "a view is longer than its file");
        // SAFETY: the file is long enough and what it holds never changes. The caller vouches for
        // the part.
        unsafe { range.map_file(offset, len, &self.file, 0) }
    }
}

/// Whether this system has the calls that move and share pages. Old kernels and some container
/// runtimes lack them, and then we copy.
pub fn can_remap() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        let (Ok(source), Ok(target)) = (Pages::zeroed(BLOCK), Pages::zeroed(BLOCK)) else {
            return false;
        };
        // SAFETY: both are new, open and anonymous, and nothing refers to them.
        unsafe { source.range.move_blocks(0, &target.range, 0, 1) }.is_ok()
    });
    *WORKS
}
