//! Entries in a folder that several processes may share. A file's modification time is its last use.

use std::{
    fs::DirBuilder,
    io::{self, Read, Seek, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use cap_std::fs::{Dir, File, Metadata, MetadataExt, OpenOptions, OpenOptionsExt};

use super::{
    Buffer, CacheKey, Claim, Claimed, Entry, Manifest, Part, Sealed,
    entry::{Authentic, FORMAT_VERSION},
};
use crate::{ContentHash, system};

const SECRET_FILE: &str = "secret";
const SECRET_LEN: usize = 32;
const ENTRY_SUFFIX: &str = ".entry";
const CLAIM_SUFFIX: &str = ".lock";
const TEMPORARY_SUFFIX: &str = ".tmp";
/// A file has this, the version and the manifest's length as little-endian `u32`s, the tag, the
/// manifest, and then the parts.
const MAGIC: &[u8; 8] = b"tpcache\0";
const TAG_LEN: usize = 32;
const MAX_MANIFEST: u32 = 1 << 20;
/// Each store looks at every entry, so even tiny ones must stay few.
const MAX_ENTRIES: usize = 16_384;
/// A temporary file or a claim of this age was left by a crash.
const ABANDONED: Duration = Duration::from_secs(3600);

pub struct DiskCache {
    dir: Dir,
    key: CacheKey,
}

/// A file that is named as an entry, whoever wrote it.
pub struct EntryFile {
    pub name: ContentHash,
    pub size: u64,
    pub used: SystemTime,
}

impl DiskCache {
    /// `TENSORPEN_CACHE_DIR`, else `tensorpen` in the user's cache folder.
    pub fn default_path() -> Option<PathBuf> {
        let variable = |name| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
        let caches =
            || variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        variable("TENSORPEN_CACHE_DIR").or_else(|| Some(caches()?.join("tensorpen")))
    }

    /// Without a `key`, it uses a secret of the folder's own.
    pub fn open(path: &Path, key: Option<&CacheKey>) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        let key = match key {
            Some(key) => key.clone(),
            None => CacheKey::new(&secret(&dir)?),
        };
        Ok(Self { dir, key })
    }

    pub fn name(&self, identity: ContentHash) -> ContentHash {
        self.key.name(identity)
    }

    /// The entry, if it is whole and ours.
    pub fn load(&self, name: ContentHash) -> Option<Entry> {
        let (authentic, mut file) = self.open_entry(name)?;
        let [code, names] = Part::ALL.map(|part| read_part(&mut file, authentic.manifest(), part));
        let entry = authentic.with_parts([code?, names?])?;
        self.touch(name);
        Some(entry)
    }

    /// One part, for a peer, who checks it against the manifest.
    pub fn part(&self, name: ContentHash, part: Part) -> Option<Bytes> {
        let (authentic, mut file) = self.open_entry(name)?;
        let before = Part::ALL.into_iter().take_while(|other| *other != part);
        let skipped: u64 = before.map(|other| authentic.manifest().length(other)).sum();
        file.seek_relative(skipped.try_into().ok()?).ok()?;
        self.touch(name);
        read_part(&mut file, authentic.manifest(), part)
    }

    /// What a file says of itself, and whether that is authentic.
    pub fn manifest(&self, name: ContentHash) -> Option<(Manifest, bool)> {
        match self.open_entry(name) {
            Some((authentic, _)) => Some((authentic.manifest().clone(), true)),
            None => Some((self.read_header(name)?.0.claims()?, false)),
        }
    }

    fn open_entry(&self, name: ContentHash) -> Option<(Authentic, File)> {
        let (sealed, file, rest) = self.read_header(name)?;
        let authentic = sealed.open(&self.key, name)?;
        let lengths = Part::ALL.map(|part| authentic.manifest().length(part));
        (rest == lengths.iter().sum::<u64>()).then_some((authentic, file))
    }

    /// Also gives the number of bytes after it.
    fn read_header(&self, name: ContentHash) -> Option<(Sealed, File, u64)> {
        let (mut file, metadata) = open_plain(&self.dir, &file_name(name)).ok()?;
        let mut read = |length: usize| {
            let mut bytes = vec![0; length];
            file.read_exact(&mut bytes).ok().map(|()| Bytes::from(bytes))
        };
        let start = read(MAGIC.len() + 8)?;
        let length = start.strip_prefix(MAGIC)?.strip_prefix(&FORMAT_VERSION.to_le_bytes())?;
        let length = Some(u32::from_le_bytes(length.try_into().ok()?));
        let length = length.filter(|length| *length <= MAX_MANIFEST)?;
        let sealed = Sealed { tag: read(TAG_LEN)?, json: read(length as usize)? };
        let rest = metadata.len().checked_sub(file.stream_position().ok()?)?;
        Some((sealed, file, rest))
    }

    pub fn claim(&self, name: ContentHash) -> Claimed {
        Claim::try_take(&self.dir, format!("{name}{CLAIM_SUFFIX}"))
    }

    pub fn touch(&self, name: ContentHash) {
        if let Ok((file, _)) = open_plain(&self.dir, &file_name(name)) {
            let _ = file.into_std().set_modified(SystemTime::now());
        }
    }

    /// Then removes the least recently used of the others until the folder holds at most `limit`
    /// bytes, and gives those that are left.
    pub fn store(
        &self,
        name: ContentHash,
        entry: &Entry,
        limit: u64,
    ) -> io::Result<Vec<EntryFile>> {
        let Sealed { json, tag } = entry.manifest().seal(&self.key, name);
        let [version, length] = [FORMAT_VERSION, json.len() as u32].map(u32::to_le_bytes);
        let header = [&MAGIC[..], &version, &length, &tag, &json].concat();
        let [code, names] = Part::ALL.map(|part| &entry.part(part)[..]);
        let rename = |temporary: &str| self.dir.rename(temporary, &self.dir, file_name(name));
        let parts = [&header[..], code, names];
        match publish(&self.dir, &parts, rename) {
            Err(error) if is_disk_full(&error) && self.make_room(parts.map(<[u8]>::len))? => {
                publish(&self.dir, &parts, rename)
            }
            outcome => outcome,
        }?;
        // A write is stamped by a coarser clock than a touch.
        self.touch(name);

        let mut files = self.files()?;
        let (mut bytes, mut count) = (files.iter().map(|file| file.size).sum::<u64>(), files.len());
        files.reverse();
        files.retain(|file| {
            let is_full = bytes > limit || count > MAX_ENTRIES;
            let is_removed = is_full && file.name != name && self.remove(file.name).is_ok();
            if is_removed {
                (bytes, count) = (bytes - file.size, count - 1);
            }
            !is_removed
        });
        Ok(files)
    }

    /// Removes the least recently used entries that together are as large as these parts, since a
    /// disk that is smaller than the limit would otherwise keep its first entries for ever. It
    /// removes none if all would not do.
    fn make_room(&self, parts: [usize; 3]) -> io::Result<bool> {
        let (mut files, needed) = (self.files()?, parts.iter().sum::<usize>() as u64);
        let (mut oldest, mut freed) = (Vec::new(), 0);
        while freed < needed {
            let Some(file) = files.pop() else { return Ok(false) };
            freed += file.size;
            oldest.push(file.name);
        }
        oldest.into_iter().try_for_each(|name| self.remove(name)).map(|()| true)
    }

    /// The most recently used first. On the way it removes what crashed writers left.
    pub fn files(&self) -> io::Result<Vec<EntryFile>> {
        let mut files = Vec::new();
        for found in self.dir.entries()?.flatten() {
            let (Ok(name), Ok(metadata)) = (found.file_name().into_string(), found.metadata())
            else {
                continue;
            };
            let (size, used) = (metadata.len(), metadata.modified()?.into_std());
            let has_form =
                |suffix, len| hex_stem(&name, suffix).is_some_and(|stem| stem.len() == len);
            if let Some(name) = hex_stem(&name, ENTRY_SUFFIX).filter(|_| metadata.is_file()) {
                files.extend(ContentHash::from_bytes(&name).map(|name| EntryFile {
                    name,
                    size,
                    used,
                }));
            } else if (has_form(TEMPORARY_SUFFIX, 8) || has_form(CLAIM_SUFFIX, 32))
                && used.elapsed().is_ok_and(|age| age > ABANDONED)
            {
                let _ = found.remove_file();
            }
        }
        files.sort_by_key(|file| std::cmp::Reverse(file.used));
        Ok(files)
    }

    /// Another process may have been first, which is as good.
    pub fn remove(&self, name: ContentHash) -> io::Result<()> {
        match self.dir.remove_file(file_name(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        }
    }
}

fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

fn file_name(name: ContentHash) -> String {
    format!("{name}{ENTRY_SUFFIX}")
}

/// The bytes that a name spells in lower-case hexadecimal before `suffix`.
fn hex_stem(name: &str, suffix: &str) -> Option<Vec<u8>> {
    let digit = |char: &u8| b"0123456789abcdef".iter().position(|known| known == char);
    let byte = |pair: &[u8]| Some((digit(&pair[0])? * 16 + digit(pair.get(1)?)?) as u8);
    name.strip_suffix(suffix)?.as_bytes().chunks(2).map(byte).collect()
}

fn read_part(file: &mut File, manifest: &Manifest, part: Part) -> Option<Bytes> {
    let mut buffer = Buffer::with_capacity(manifest.length(part)).ok()?;
    file.take(manifest.length(part)).read_to_end(&mut buffer.bytes).ok()?;
    Some(Bytes::from_owner(buffer))
}

/// Opens a regular file, without blocking on a pipe of that name.
fn open_plain(dir: &Dir, name: &str) -> io::Result<(File, Metadata)> {
    let file = dir.open_with(name, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other(format!("`{name}` is not a plain file; remove it")));
    }
    Ok((file, metadata))
}

fn secret(dir: &Dir) -> io::Result<Vec<u8>> {
    let read = || {
        let mut secret = Vec::new();
        let (file, metadata) = open_plain(dir, SECRET_FILE)?;
        if metadata.uid() != system::user_id() || metadata.mode() & 0o077 != 0 {
            let message = "its `secret` is not a file that only this user can open; remove it";
            return Err(io::Error::other(message));
        }
        file.take(SECRET_LEN as u64 + 1).read_to_end(&mut secret)?;
        io::Result::Ok(secret)
    };
    match read() {
        Ok(secret) if secret.len() == SECRET_LEN => return Ok(secret),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        // A crash can leave it empty.
        Ok(_) => drop(dir.remove_file(SECRET_FILE)),
        Err(_) => {}
    }
    let secret: [u8; SECRET_LEN] = system::random().map_err(io::Error::other)?;
    // A link, unlike a rename, loses to a process that made its secret first.
    let link = |temporary: &str| match dir.hard_link(temporary, dir, SECRET_FILE) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(_) => dir.rename(temporary, dir, SECRET_FILE),
        Ok(()) => Ok(()),
    };
    publish(dir, &[&secret], link)?;
    read().and_then(|secret| match secret.len() {
        SECRET_LEN => Ok(secret),
        _ => Err(io::Error::other("its secret is damaged")),
    })
}

/// Writes a private temporary file and lets `place` give it its name, so no reader sees half.
fn publish(dir: &Dir, parts: &[&[u8]], place: impl Fn(&str) -> io::Result<()>) -> io::Result<()> {
    let temporary = format!(
        "{:016x}{TEMPORARY_SUFFIX}",
        u64::from_le_bytes(system::random().map_err(io::Error::other)?)
    );
    let mut file =
        dir.open_with(&temporary, OpenOptions::new().write(true).create_new(true).mode(0o600))?;
    let outcome =
        parts.iter().try_for_each(|part| file.write_all(part)).and_then(|()| place(&temporary));
    let _ = dir.remove_file(&temporary);
    outcome
}
