//! The calls and the files that only Linux has. An old kernel or a container may refuse any of them.

use std::{
    fs::{self, File},
    io,
    os::fd::FromRawFd,
    path::Path,
};

use super::{mapped, page_size, succeeded};

/// The flag of a mapping whose pages count as used only once they are.
pub const NO_RESERVE: i32 = libc::MAP_NORESERVE;

/// Huge pages cut the cost of first touches and of moves. Only a hint.
pub fn prefer_huge_pages(start: *mut u8, len: usize) {
    // SAFETY: the advice changes neither what any memory holds nor who may use it.
    unsafe { libc::madvise(start.cast(), len, libc::MADV_HUGEPAGE) };
}

/// Moves pages. Their source stays mapped, and reads as zeros. A failure leaves the source as it
/// was, but the kernel may have unmapped the target by then.
///
/// # Safety
/// The caller must own both parts, and no reference to either may be alive. The source must lie
/// in one anonymous mapping.
pub unsafe fn move_pages(from: *mut u8, to: *mut u8, len: usize) -> io::Result<()> {
    let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED | libc::MREMAP_DONTUNMAP;
    // SAFETY: the caller vouches for both parts.
    mapped(unsafe { libc::mremap(from.cast(), len, len, flags, to) }).map(drop)
}

/// Makes whole pages read as zeros and keeps those that are in memory, unless they are more than
/// `most` bytes. Tells whether it did.
///
/// # Safety
/// The part must be writable, anonymous and private, and nothing else may use it.
pub unsafe fn zero_in_place(mut start: *mut u8, len: usize, most: usize) -> io::Result<bool> {
    let page = page_size();
    assert!(len.is_multiple_of(page), "a part of a page");
    let mut resident = vec![0u8; len / page];
    // SAFETY: the vector has a byte for each page.
    succeeded(unsafe { libc::mincore(start.cast(), len, resident.as_mut_ptr()) })?;
    if resident.iter().filter(|&flags| flags & 1 == 1).count() * page > most {
        return Ok(false);
    }
    for run in resident.chunk_by(|a, b| a & 1 == b & 1) {
        let len = run.len() * page;
        // SAFETY: the run is inside the part, which the caller vouches for. A page that is not
        // resident may be in swap, so it is discarded rather than trusted to be zero.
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

/// A file that lives in memory and has no name.
pub fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    let fd = unsafe { libc::memfd_create(c"tensorpen-tensor".as_ptr(), libc::MFD_CLOEXEC) };
    succeeded(fd)?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(fd) })
}

/// Gives the allocator's free memory back to the system, where that takes asking.
pub fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The bytes that the process has in memory now.
pub fn resident_memory() -> Option<u64> {
    let pages = fs::read_to_string("/proc/self/statm").ok()?;
    Some(pages.split(' ').nth(1)?.parse::<u64>().ok()? * page_size() as u64)
}

pub fn ask_to_be_killed_first() {
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
}

pub fn mapping_limit() -> Option<u64> {
    fs::read_to_string("/proc/sys/vm/max_map_count").ok()?.trim().parse().ok()
}

pub fn memory_limit() -> Option<u64> {
    cgroup_memory(Path::new("/sys/fs/cgroup"), &fs::read_to_string("/proc/self/cgroup").ok()?)
}

/// The least limit on the process's cgroup or one above it, in version 1 or 2.
fn cgroup_memory(root: &Path, membership: &str) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let file = match controllers {
            "" => "memory.max",
            "memory" => "memory.limit_in_bytes",
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(root.join(controllers).join(group).join(file));
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| read(group).ok()?.trim().parse::<u64>().ok()).min()
    };
    membership.lines().filter_map(limit_of).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_limit_counts() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("pod/box")).unwrap();
        fs::write(root.path().join("pod/memory.max"), "1000\n").unwrap();
        fs::write(root.path().join("pod/box/memory.max"), "max\n").unwrap();
        assert_eq!(cgroup_memory(root.path(), "0::/pod/box\n"), Some(1000));
        assert_eq!(cgroup_memory(root.path(), "0::/\n4:cpu:/pod\n"), None);
    }
}
