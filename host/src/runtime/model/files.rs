//! Reads a model's file, and the files of external data that the model names.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use super::{External, check_model_size};
use crate::{
    DType, Error, ErrorKind, Result,
    tensor::{Account, Charged},
};

pub struct ModelFile<'a>(&'a Path);

impl<'a> ModelFile<'a> {
    pub fn new(path: &'a Path) -> Self {
        Self(path)
    }

    /// The file may be a pipe.
    pub fn read(&self, account: &Account) -> Result<Charged> {
        let failed = |error| Error::io(format_args!("read {}", self.0.display()), error);
        let checked = |len| check_model_size(len).map_err(|error| error.about(self.0.display()));
        let file = File::open(self.0).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if metadata.is_file() {
            checked(metadata.len())?;
            return read_exactly(file, metadata.len(), account)?.map_err(failed);
        }
        let mut bytes = Vec::new();
        file.take(2 << 30).read_to_end(&mut bytes).map_err(failed)?;
        checked(bytes.len() as u64)?;
        read_exactly(&bytes[..], bytes.len() as u64, account)?.map_err(failed)
    }

    pub fn read_again(&self, account: &Account) -> Result<Charged> {
        if !self.0.is_file() {
            return Err(Error::invalid("a model with external data cannot come from a pipe"));
        }
        self.read(account)
    }

    /// The locations are a guest's word.
    pub fn read_external(&self, locations: Vec<String>, account: &Account) -> Result<External> {
        let read = |location: String| {
            let failed = |error| Error::io(format_args!("read its data in {location:.300}"), error);
            let file = self.open_external(&location).map_err(failed)?.ok_or_else(|| {
                let message = format!(
                    "its data in {location:.300} is outside the model's folder; copy that there"
                );
                Error::new(ErrorKind::InvalidFile, message)
            })?;
            let metadata = file.metadata().map_err(failed)?;
            if !metadata.is_file() {
                let message = format!("its data in {location:.300} is not a regular file");
                return Err(Error::new(ErrorKind::InvalidFile, message));
            }
            let bytes = read_exactly(file, metadata.len(), account)?.map_err(failed)?;
            Ok((location, bytes))
        };
        locations.into_iter().collect::<BTreeSet<_>>().into_iter().map(read).collect()
    }

    /// `None` if it lies neither in the model's folder nor in the one that the model's file links
    /// to. In a hub's cache, both files are links into one folder of blobs.
    fn open_external(&self, location: &str) -> io::Result<Option<cap_std::fs::File>> {
        let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(location).components().all(descends) {
            return Ok(None);
        }
        let folder = fs::canonicalize(folder_of(self.0))?;
        let target = fs::canonicalize(folder.join(location))?;
        for root in [folder, folder_of(&fs::canonicalize(self.0)?)] {
            let Ok(inside) = target.strip_prefix(&root) else { continue };
            // The path may have changed since it was resolved, and a pipe would never open.
            let root = Dir::open_ambient_dir(&root, cap_std::ambient_authority())?;
            let mut options = OpenOptions::new();
            options.read(true).custom_flags(libc::O_NONBLOCK);
            return root.open_with(Path::new(".").join(inside), &options).map(Some);
        }
        Ok(None)
    }
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref()).into()
}

/// The outer error is the budget's, which is charged first.
fn read_exactly(mut from: impl Read, len: u64, account: &Account) -> Result<io::Result<Charged>> {
    let mut bytes = account.draft(DType::U8, &[len as usize])?;
    Ok(from.read_exact(bytes.draft.bytes_mut()).map(|()| bytes.finish()))
}
