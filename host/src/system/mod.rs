//! What the operating system says about this process, and does for it. What only Linux has is in
//! `linux.rs`. Its twin `portable.rs` serves elsewhere, or under `--cfg tensorpen_portable`.
#![allow(unsafe_code)]

#[cfg_attr(all(target_os = "linux", not(tensorpen_portable)), path = "linux.rs")]
#[cfg_attr(any(not(target_os = "linux"), tensorpen_portable), path = "portable.rs")]
mod platform;

use std::{
    io,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::Duration,
};

pub use platform::{
    NO_RESERVE, memory_file, move_pages, prefer_huge_pages, resident_memory, trim_heap,
    zero_in_place,
};

#[cfg(not(all(unix, target_pointer_width = "64")))]
compile_error!("tensorpen needs a 64-bit Unix, since each sandbox maps 4 GiB of address space");

/// The outcome of a call that gives an address.
pub fn mapped(address: *mut libc::c_void) -> io::Result<*mut u8> {
    if address == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(address.cast()) }
}

/// The outcome of a call that gives a status.
pub fn succeeded(status: i32) -> io::Result<()> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn physical_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    u64::try_from(pages).map_or(u64::MAX, |pages| pages * page_size() as u64)
}

pub fn user_id() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

/// The cores that the process may use, which a cgroup or an affinity mask may narrow.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

fn soft_limit(resource: i32) -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a live `rlimit`.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    limit.rlim_cur
}

pub fn descriptor_limit() -> u64 {
    soft_limit(libc::RLIMIT_NOFILE as _)
}

pub fn mapping_limit() -> u64 {
    platform::mapping_limit().unwrap_or(65_530)
}

pub fn file_size_limit() -> u64 {
    soft_limit(libc::RLIMIT_FSIZE as _)
}

pub fn address_space_limit() -> u64 {
    soft_limit(libc::RLIMIT_AS as _)
}

pub fn thread_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Makes this process the first to go when the machine runs out of memory, and leave no core
/// file. Where it cannot watch its own size, the system holds it to `memory`.
pub fn become_expendable(memory: u64) {
    platform::ask_to_be_killed_first();
    let cap = resident_memory().is_none().then_some((libc::RLIMIT_DATA, memory));
    for (resource, most) in cap.into_iter().chain([(libc::RLIMIT_CORE, 0)]) {
        // SAFETY: the pointer is to a live `rlimit`.
        unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
    }
}

/// Runs no exit handlers, which is the only sound way while other threads are at work.
pub fn exit_now(status: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(status) }
}

pub fn random<const N: usize>() -> crate::Result<[u8; N]> {
    let mut bytes = [0; N];
    let filled = getrandom::fill(&mut bytes).map_err(|e| io::Error::other(e.to_string()));
    filled.map(|()| bytes).map_err(|error| crate::Error::io("get random numbers", error))
}

/// Half of the memory of the machine or, if that is less, of the process's cgroup.
pub fn default_memory_budget() -> u64 {
    static BUDGET: LazyLock<u64> =
        LazyLock::new(|| physical_memory().min(platform::memory_limit().unwrap_or(u64::MAX)) / 2);
    *BUDGET
}

/// The path without links, although its last parts may not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let from = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(from).unwrap_or_else(|| path.clone())
}
