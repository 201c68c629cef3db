//! Files in the folders that the operator granted. `std::fs` reaches none in the sandbox.
//!
//! A path starts as the operator typed the folder: after `--dir ./data`, both `data/a.txt` and
//! `./data/a.txt` work. Errors name the path. In a native test, every file is within reach.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

#[cfg(target_arch = "wasm32")]
use super::files as platform;

/// An open file.
#[derive(Debug)]
pub struct File(platform::File);

fn naming<T>(path: &Path, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    action(path)
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

impl File {
    /// Opens a file to read it.
    pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
        naming(path.as_ref(), |path| platform::File::open(path).map(File))
    }

    /// Makes or empties a file to write it, in a folder that was granted for writing.
    pub fn create(path: impl AsRef<Path>) -> io::Result<File> {
        naming(path.as_ref(), |path| platform::File::create(path).map(File))
    }
}

/// The bytes of a file.
pub fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    naming(path.as_ref(), |path| {
        let (mut file, mut bytes) = (platform::File::open(path)?, Vec::new());
        // Growing by doubling would take up to three times a large file's size.
        if let Ok(len) = file.seek(SeekFrom::End(0)) {
            file.rewind()?;
            bytes.try_reserve_exact(usize::try_from(len).unwrap_or(usize::MAX))?;
        }
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    })
}

/// The text of a file in UTF-8.
pub fn read_to_string(path: impl AsRef<Path>) -> io::Result<String> {
    let bytes = read(&path)?;
    naming(path.as_ref(), |_| {
        String::from_utf8(bytes).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    })
}

/// Replaces a file's contents, in a folder that was granted for writing.
pub fn write(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    naming(path.as_ref(), |path| platform::File::create(path)?.write_all(bytes.as_ref()))
}

/// The paths of a folder's entries, sorted.
pub fn list(folder: impl AsRef<Path>) -> io::Result<Vec<PathBuf>> {
    let mut names = naming(folder.as_ref(), platform::names_in)?;
    names.sort_unstable();
    Ok(names.iter().map(|name| folder.as_ref().join(name)).collect())
}

impl Read for File {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out)
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[cfg(not(target_arch = "wasm32"))]
mod platform {
    pub(super) use std::fs::File;

    use super::{Path, PathBuf, io};

    pub(super) fn names_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
        folder.read_dir()?.map(|entry| Ok(entry?.file_name().into())).collect()
    }
}
