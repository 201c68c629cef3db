//! Address space that we map ourselves, so that pages can move and be shared without a copy.
#![allow(unsafe_code)]

use std::{fs::File, io, os::fd::AsRawFd, ptr, slice, sync::LazyLock};

use libc::{MAP_ANON, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
pub use tensorpen_abi::REGION_BLOCK as BLOCK;

use crate::system::page_size;

const ANONYMOUS: i32 = MAP_PRIVATE | MAP_ANON | MAP_NORESERVE;

/// A range of address space that this value owns. It starts at a multiple of [`BLOCK`].
///
/// Methods replace mappings inside it and never unmap them, so that no other mapping of the
/// process can land in a hole. After one fails, the range that it worked on must not be used.
pub struct AddressRange {
    base: *mut u8,
    len: usize,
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
        Ok(Self { base, len })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The address of `offset`, having checked that `len` bytes from there are inside the range.
    pub fn at(&self, offset: usize, len: usize) -> *mut u8 {
        assert!(offset <= self.len && len <= self.len - offset, "outside the address range");
        self.base.wrapping_add(offset)
    }

    /// Makes a part readable and writable. What it holds stays.
    pub fn open(&self, offset: usize, len: usize) -> io::Result<()> {
        // SAFETY: the part is ours, and granting access invalidates no reference.
        succeeded(unsafe {
            libc::mprotect(self.at(offset, len).cast(), len, PROT_READ | PROT_WRITE)
        })
    }

    /// Asks for huge pages, which cut the cost of first touches and of moves. Only a hint.
    pub fn prefer_huge_pages(&self, offset: usize, len: usize) {
        let _start = self.at(offset, len);
        #[cfg(target_os = "linux")]
        // SAFETY: the part is ours, and the advice does not change what it holds.
        unsafe {
            libc::madvise(_start.cast(), len, libc::MADV_HUGEPAGE);
        }
    }

    /// Replaces a part by new zero pages, which are accessible if `open`.
    ///
    /// # Safety
    /// Nothing may refer to the part.
    pub unsafe fn replace(&self, offset: usize, len: usize, open: bool) -> io::Result<()> {
        let access = if open { PROT_READ | PROT_WRITE } else { PROT_NONE };
        let start = self.at(offset, len).cast();
        // SAFETY: the part is ours, and the caller vouches that nothing refers to it.
        mapped(unsafe { libc::mmap(start, len, access, ANONYMOUS | MAP_FIXED, -1, 0) }).map(drop)
    }

    /// Makes an open, anonymous part read as zeros, and keeps the pages that it holds, unless it
    /// holds more than `most`. Tells whether it did.
    ///
    /// # Safety
    /// Nothing may refer to the part.
    pub unsafe fn scrub(&self, offset: usize, len: usize, most: usize) -> io::Result<bool> {
        // Elsewhere, discarding a page does not promise zeros.
        if !cfg!(target_os = "linux") {
            return Ok(false);
        }
        let (mut start, page) = (self.at(offset, len), page_size());
        let mut resident = vec![0u8; len / page];
        // SAFETY: the part is ours, and the vector has a byte for each of its pages.
        succeeded(unsafe { libc::mincore(start.cast(), len, resident.as_mut_ptr().cast()) })?;
        if resident.iter().filter(|&flags| flags & 1 == 1).count() * page > most {
            return Ok(false);
        }
        for run in resident.chunk_by(|a, b| a & 1 == b & 1) {
            let len = run.len() * page;
            // SAFETY: the run is inside the part, which the caller vouches for. A page that is
            // not resident may be in swap, so it is discarded rather than trusted to be zero.
            unsafe {
                if run[0] & 1 == 1 {
                    start.write_bytes(0, len);
                } else {
                    succeeded(libc::madvise(start.cast(), len, libc::MADV_DONTNEED))?;
                }
                start = start.add(len);
            }
        }
        Ok(true)
    }

    /// Replaces a part by a copy-on-write view of `file`, from `file_offset`.
    ///
    /// # Safety
    /// The file must cover the part and never change there. Either nothing refers to the part,
    /// or the file holds the same bytes.
    pub unsafe fn map_file(
        &self,
        offset: usize,
        len: usize,
        file: &File,
        file_offset: usize,
    ) -> io::Result<()> {
        let (start, access) = (self.at(offset, len).cast(), PROT_READ | PROT_WRITE);
        let (flags, fd) = (MAP_PRIVATE | MAP_NORESERVE | MAP_FIXED, file.as_raw_fd());
        // SAFETY: the part is ours, and the caller vouches for its readers and for the file.
        mapped(unsafe { libc::mmap(start, len, access, flags, fd, file_offset as _) }).map(drop)
    }

    /// Moves the pages of whole blocks to `target`. The source stays mapped, and reads as zeros.
    ///
    /// # Safety
    /// Nothing may refer to either part, and each block of the source must be one open,
    /// anonymous mapping.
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
            let (_from, _to) =
                (self.at(offset + done, BLOCK), target.at(target_offset + done, BLOCK));
            #[cfg(target_os = "linux")]
            {
                let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED | libc::MREMAP_DONTUNMAP;
                // SAFETY: both blocks are ours, and the caller vouches that nothing refers to them.
                mapped(unsafe { libc::mremap(_from.cast(), BLOCK, BLOCK, flags, _to) }).map(drop)
            }
            #[cfg(not(target_os = "linux"))]
            Err(io::ErrorKind::Unsupported.into())
        })
    }
}

impl Drop for AddressRange {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and whatever borrowed from it has ended.
        unsafe { libc::munmap(self.base.cast(), self.len) };
    }
}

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

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is open, and only a holder of `&mut self` changes its bytes.
        unsafe { slice::from_raw_parts(self.range.at(0, self.len), self.len) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the range is open, and `&mut self` excludes every other reference.
        unsafe { slice::from_raw_parts_mut(self.range.at(0, self.len), self.len) }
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
        unsafe { self.range.at(self.len, padding).write_bytes(0, padding) };
    }

    /// The range, for a move of pages. `&mut self` shows that nothing refers to it.
    pub fn range_mut(&mut self) -> &AddressRange {
        &self.range
    }

    /// Copies the bytes from `offset` to the same place in `file`, and views that copy from now
    /// on, which frees the pages that held them. Only this may write to the file.
    pub(super) fn hand_over(&self, file: &File, offset: usize, len: usize) -> io::Result<()> {
        use std::os::unix::fs::FileExt;
        file.write_all_at(&self.bytes()[offset..offset + len], offset as u64)?;
        // SAFETY: the file now holds the same bytes, so readers see no change, and the storage
        // that owns the file writes each part of it once.
        unsafe { self.range.map_file(offset, len.next_multiple_of(page_size()), file, offset) }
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

/// A file that lives in memory and has no name.
pub fn memory_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    {
        // SAFETY: the name is a C string.
        let fd = unsafe { libc::memfd_create(c"tensorpen-tensor".as_ptr(), libc::MFD_CLOEXEC) };
        succeeded(fd)?;
        // SAFETY: the descriptor is new, so nothing else owns it.
        Ok(unsafe { std::os::fd::FromRawFd::from_raw_fd(fd) })
    }
    #[cfg(not(target_os = "linux"))]
    Err(io::ErrorKind::Unsupported.into())
}

fn mapped(address: *mut libc::c_void) -> io::Result<*mut u8> {
    if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(address.cast()) }
}

fn succeeded(status: i32) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
