//! Files in the sandbox, with the names that `std::fs` gives them.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Component, Path, PathBuf};

use super::sys::{self, Mode};

#[derive(Debug)]
pub(super) struct File(u32);

impl File {
    pub(super) fn open(path: &Path) -> io::Result<File> {
        open(path, Mode::Read)
    }

    pub(super) fn create(path: &Path) -> io::Result<File> {
        open(path, Mode::Create)
    }
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

/// Opens `path` through the granted folder that leaves the least of it.
fn open(path: &Path, mode: Mode) -> io::Result<File> {
    let path = without_dots(path);
    // Granted folders follow the three standard streams.
    let granted: Vec<_> = (3..).map_while(|fd| Some((fd, sys::granted_folder(fd)?))).collect();
    let inside = granted.iter().filter_map(|(fd, folder)| {
        let rest = path.strip_prefix(without_dots(Path::new(folder))).ok()?;
        Some((*fd, rest.to_str().filter(|_| !rest.has_root())?))
    });
    let Some((folder, rest)) = inside.min_by_key(|(_, rest)| rest.len()) else {
        let folders: Vec<&str> = granted.iter().map(|(_, folder)| folder.as_str()).collect();
        let folders = if folders.is_empty() { "none".to_owned() } else { folders.join(", ") };
        let text = format!("it is in no folder that was granted with `--dir` (granted: {folders})");
        return Err(io::Error::new(ErrorKind::PermissionDenied, text));
    };
    Ok(File(sys::open(folder, if rest.is_empty() { "." } else { rest }, mode)?))
}

pub(super) fn names_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    /// An entry's name follows this many bytes, of which those from 16 to 20 are its length.
    const HEADER: usize = 24;
    let folder = open(path, Mode::List)?;
    let mut bytes = vec![0; 4096];
    let mut entries = loop {
        match sys::read_folder(folder.0, &mut bytes)? {
            used if used < bytes.len() => break &bytes[..used],
            _ => bytes.resize(bytes.len() * 4, 0),
        }
    };
    let mut names = Vec::new();
    while let Some((header, rest)) = entries.split_first_chunk::<HEADER>() {
        let len = u32::from_le_bytes([header[16], header[17], header[18], header[19]]);
        let (name, rest) = rest.split_at(len as usize);
        if name != b"." && name != b".." {
            names.push(String::from_utf8_lossy(name).into_owned().into());
        }
        entries = rest;
    }
    Ok(names)
}

impl Read for File {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        Ok(sys::read(self.0, out)?)
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(sys::write(self.0, bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        Ok(sys::seek(self.0, to)?)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        sys::fd_close(self.0);
    }
}
