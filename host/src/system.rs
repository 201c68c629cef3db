//! What the operating system says about this process.
#![allow(unsafe_code)]

use std::{fs, path::Path, sync::LazyLock, time::Duration};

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
    let setting = fs::read_to_string("/proc/sys/vm/max_map_count").unwrap_or_default();
    setting.trim().parse().unwrap_or(65_530)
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

/// Gives the allocator's free memory back to the system, where that takes asking.
pub fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// The bytes that the process has in memory now, where the system tells.
pub fn resident_memory() -> Option<u64> {
    let pages = fs::read_to_string("/proc/self/statm").ok()?;
    Some(pages.split(' ').nth(1)?.parse::<u64>().ok()? * page_size() as u64)
}

/// Makes this process the first to go when the machine runs out of memory, and leave no core
/// file. Where it cannot watch its own size, the system holds it to `memory`.
pub fn become_expendable(memory: u64) {
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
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
    let filled = getrandom::fill(&mut bytes).map_err(|e| std::io::Error::other(e.to_string()));
    filled.map(|()| bytes).map_err(|error| crate::Error::io("get random numbers", error))
}

/// Half of the memory of the machine or, if that is less, of the process's cgroup.
pub fn default_memory_budget() -> u64 {
    static BUDGET: LazyLock<u64> = LazyLock::new(|| {
        let membership = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let cgroup = cgroup_memory(Path::new("/sys/fs/cgroup"), &membership);
        physical_memory().min(cgroup.unwrap_or(u64::MAX)) / 2
    });
    *BUDGET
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
