//! The calls of WASI preview 1 that the SDK uses, as safe functions.
#![allow(unsafe_code)]

use std::io::{self, ErrorKind, SeekFrom};
use std::time::{Duration, SystemTime};

/// A pointer and a length.
type IoVec = [usize; 2];

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn fd_write(fd: u32, parts: *const IoVec, count: usize, written: *mut usize) -> i32;
    fn fd_read(fd: u32, parts: *const IoVec, count: usize, read: *mut usize) -> i32;
    fn fd_seek(fd: u32, offset: i64, whence: u32, position: *mut u64) -> i32;
    fn fd_readdir(fd: u32, out: *mut u8, len: usize, cookie: u64, used: *mut usize) -> i32;
    pub(super) safe fn fd_close(fd: u32) -> i32;
    fn fd_prestat_get(fd: u32, tag_and_name_len: *mut [usize; 2]) -> i32;
    fn fd_prestat_dir_name(fd: u32, out: *mut u8, len: usize) -> i32;
    fn path_open(
        folder: u32,
        lookup_flags: u32,
        path: *const u8,
        path_len: usize,
        open_flags: u32,
        rights: u64,
        inherited_rights: u64,
        fd_flags: u32,
        fd: *mut u32,
    ) -> i32;
    fn clock_time_get(clock: u32, precision: u64, nanos: *mut u64) -> i32;
    fn poll_oneoff(input: *const [u64; 6], out: *mut [u64; 4], count: usize, n: *mut usize) -> i32;
    #[cfg(feature = "getrandom")]
    pub(super) fn random_get(out: *mut u8, len: usize) -> i32;
}

const WALL_CLOCK: u32 = 0;
const MONOTONIC_CLOCK: u32 = 1;

/// The host refuses a task on another thread. One on this thread must fare no better, or a
/// function would work until it got a second thread.
pub(super) fn check_outside_task() {
    if let Some(section) = crate::parallel::current_section() {
        let text = "a task of this parallel loop printed or asked for the time, a file or a random \
                    number, and tasks cannot call the host: do that before or after the loop";
        crate::runtime::report(text, Some(section));
    }
}

/// Makes a call that writes its answer through its last pointer, or returns an error number.
fn ask<T: Default>(call: impl FnOnce(*mut T) -> i32) -> Result<T, Errno> {
    check_outside_task();
    let mut answer = T::default();
    match call(&raw mut answer) {
        0 => Ok(answer),
        errno => Err(Errno(errno)),
    }
}

#[derive(Debug)]
pub(super) struct Errno(i32);

impl From<Errno> for io::Error {
    fn from(Errno(errno): Errno) -> Self {
        match errno {
            2 | 63 | 76 => io::Error::new(
                ErrorKind::PermissionDenied,
                "permission denied: the path leaves its folder, or that is read-only",
            ),
            8 => io::Error::other("it is a folder, or was not opened for that"),
            20 => ErrorKind::AlreadyExists.into(),
            28 => ErrorKind::InvalidInput.into(),
            31 => ErrorKind::IsADirectory.into(),
            37 => ErrorKind::InvalidFilename.into(),
            44 => io::Error::new(ErrorKind::NotFound, "no such file or folder"),
            51 => ErrorKind::StorageFull.into(),
            54 => ErrorKind::NotADirectory.into(),
            69 => ErrorKind::ReadOnlyFilesystem.into(),
            _ => io::Error::other(format!("WASI error {errno}")),
        }
    }
}

pub(super) fn write(fd: u32, bytes: &[u8]) -> Result<usize, Errno> {
    let part = [bytes.as_ptr().expose_provenance(), bytes.len()];
    // SAFETY: the host reads within the slice and writes the answer.
    ask(|written| unsafe { fd_write(fd, &part, 1, written) })
}

pub(super) fn read(fd: u32, out: &mut [u8]) -> Result<usize, Errno> {
    let part = [out.as_mut_ptr().expose_provenance(), out.len()];
    // SAFETY: the host writes within the slice, and the answer.
    ask(|read| unsafe { fd_read(fd, &part, 1, read) })
}

pub(super) fn seek(fd: u32, to: SeekFrom) -> Result<u64, Errno> {
    let (whence, offset) = match to {
        SeekFrom::Start(offset) => (0, offset.cast_signed()),
        SeekFrom::Current(offset) => (1, offset),
        SeekFrom::End(offset) => (2, offset),
    };
    // SAFETY: the host writes the answer.
    ask(|position| unsafe { fd_seek(fd, offset, whence, position) })
}

/// Fills `out` with a folder's entries from the first on, and gives the bytes used.
pub(super) fn read_folder(fd: u32, out: &mut [u8]) -> Result<usize, Errno> {
    // SAFETY: the host writes within the slice, and the answer.
    ask(|used| unsafe { fd_readdir(fd, out.as_mut_ptr(), out.len(), 0, used) })
}

/// The path under which the operator granted this descriptor, if it is a granted folder.
pub(super) fn granted_folder(fd: u32) -> Option<String> {
    // SAFETY: the host writes the answer.
    let [_, len] = ask(|answer| unsafe { fd_prestat_get(fd, answer) }).ok()?;
    let mut name = vec![0; len];
    // SAFETY: the host writes within the vector.
    ask::<()>(|_| unsafe { fd_prestat_dir_name(fd, name.as_mut_ptr(), len) }).ok()?;
    String::from_utf8(name).ok()
}

#[derive(Clone, Copy)]
pub(super) enum Mode {
    Read,
    List,
    Create,
}

pub(super) fn open(folder: u32, path: &str, mode: Mode) -> Result<u32, Errno> {
    const FOLLOW_LINKS: u32 = 1;
    let (create, directory, truncate) = (1, 2, 8);
    let (read, seek, write, list) = (1 << 1, 1 << 2, 1 << 6, 1 << 14);
    let (flags, rights) = match mode {
        Mode::Read => (0, read | seek),
        Mode::List => (directory, read | list),
        Mode::Create => (create | truncate, write | seek),
    };
    // SAFETY: the host reads within the string and writes the answer.
    ask(|fd| unsafe {
        path_open(folder, FOLLOW_LINKS, path.as_ptr(), path.len(), flags, rights, 0, 0, fd)
    })
}

fn clock(clock: u32) -> Duration {
    // SAFETY: the host writes the answer.
    let nanos = ask(|nanos| unsafe { clock_time_get(clock, 1, nanos) });
    Duration::from_nanos(nanos.expect("the host has clocks"))
}

pub(super) fn monotonic_time() -> Duration {
    clock(MONOTONIC_CLOCK)
}

pub(super) fn wall_time() -> SystemTime {
    SystemTime::UNIX_EPOCH + clock(WALL_CLOCK)
}

pub(super) fn sleep(duration: Duration) {
    let nanos = u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX);
    // User data, the tag of a clock, which clock, the time, the precision, and "from now".
    let subscription = [0, 0, MONOTONIC_CLOCK.into(), nanos, 0, 0];
    let mut event = [0; 4];
    // SAFETY: the host reads one subscription of 48 bytes, and writes one event of 32.
    ask(|count| unsafe { poll_oneoff(&subscription, &mut event, 1, count) })
        .expect("the host has clocks");
}
