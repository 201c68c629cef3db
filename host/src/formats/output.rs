//! A file that appears whole or not at all.

use std::{
    fs::{self, File, OpenOptions},
    io::{self, BufWriter},
    path::{Path, PathBuf},
};

use tempfile::TempPath;

/// Linux follows as many.
const MAX_LINKS: usize = 40;

/// It is written beside its destination, and removed unless it is committed.
pub struct Output {
    writer: BufWriter<File>,
    temporary: TempPath,
    destination: PathBuf,
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Self> {
        let replaced = match fs::metadata(path) {
            Ok(old) if !old.is_file() => return Err(io::Error::other("it is not a regular file")),
            Ok(old) if old.permissions().readonly() => {
                return Err(io::Error::other("the file is read-only"));
            }
            Ok(old) => Some(old),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let destination = follow_links(path);
        let folder = destination.parent().unwrap_or(Path::new("."));
        // Opening it ourselves gives it the permissions of any new file.
        let open = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
        let (file, temporary) =
            tempfile::Builder::new().prefix(".tensorpen-").make_in(folder, open)?.into_parts();
        if let Some(old) = replaced {
            // Some file systems have no permissions to set.
            file.set_permissions(old.permissions()).ok();
        }
        Ok(Self { writer: BufWriter::new(file), temporary, destination })
    }

    pub fn writer(&mut self) -> &mut BufWriter<File> {
        &mut self.writer
    }

    pub fn commit(self) -> io::Result<()> {
        self.writer.into_inner()?.sync_data()?;
        Ok(self.temporary.persist(self.destination)?)
    }
}

/// Where a link leads, even if nothing is there yet.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}
