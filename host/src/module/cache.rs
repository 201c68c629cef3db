//! Compiled code on disk. It is native code, so each entry is authenticated with a secret that
//! only this user can read.

use std::{
    fs::DirBuilder,
    io::{self, Read, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use cap_std::fs::{Dir, File, MetadataExt, OpenOptions, OpenOptionsExt};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::{ContentHash, system};

const SECRET_FILE: &str = "secret";
const SECRET_LEN: usize = 32;
const TAG_LEN: usize = 32;
const MAX_ENTRY: u64 = 4 << 30;

/// A folder of entries. Each is a tag, then the code; the tag covers the entry's key too.
pub struct DiskCache {
    dir: Dir,
    path: PathBuf,
    secret: Vec<u8>,
}

impl DiskCache {
    /// `TENSORPEN_CACHE_DIR`, else `tensorpen` in the user's cache folder.
    pub fn default_path() -> Option<PathBuf> {
        let variable = |name| std::env::var_os(name).filter(|v| !v.is_empty()).map(PathBuf::from);
        let caches =
            || variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        variable("TENSORPEN_CACHE_DIR").or_else(|| Some(caches()?.join("tensorpen")))
    }

    /// A folder that cannot be used costs only time, so it gives a warning and no cache.
    pub fn open(path: &Path) -> Option<Self> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
            io::Result::Ok(Self { secret: secret(&dir)?, dir, path: path.to_owned() })
        };
        open().inspect_err(|error| warn(path, error)).ok()
    }

    /// The code that was stored under `key`, if it is whole and ours.
    pub fn load(&self, key: ContentHash) -> Option<Vec<u8>> {
        let (mut file, len) = open_plain(&self.dir, &key.to_string()).ok()?;
        let (mut tag, mut code) = ([0; TAG_LEN], Vec::new());
        code.try_reserve_exact(usize::try_from(len).ok().filter(|_| len <= MAX_ENTRY)?).ok()?;
        file.read_exact(&mut tag).and_then(|()| file.take(len).read_to_end(&mut code)).ok()?;
        self.mac(key, &code).verify_slice(&tag).is_ok().then_some(code)
    }

    pub fn store(&self, key: ContentHash, code: &[u8]) {
        let tag = self.mac(key, code).finalize().into_bytes();
        let rename = |temporary: &str| self.dir.rename(temporary, &self.dir, key.to_string());
        if let Err(error) = publish(&self.dir, &[&tag, code], rename) {
            warn(&self.path, &error);
        }
    }

    fn mac(&self, key: ContentHash, code: &[u8]) -> Hmac<Sha256> {
        let mac = Hmac::new_from_slice(&self.secret).expect("HMAC takes a key of any length");
        mac.chain_update(key.as_bytes()).chain_update(code)
    }
}

fn warn(path: &Path, error: &io::Error) {
    tracing::warn!(
        "compiled code is not cached in {path:?}: {error}; TENSORPEN_CACHE_DIR names another folder"
    );
}

/// Opens a regular file, without blocking on a pipe of that name.
fn open_plain(dir: &Dir, name: &str) -> io::Result<(File, u64)> {
    let file = dir.open_with(name, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
    let metadata = file.metadata()?;
    if !metadata.is_file() || metadata.uid() != system::user_id() || metadata.mode() & 0o077 != 0 {
        return Err(io::Error::other(format!(
            "`{name}` is not a file that only this user can open; remove it"
        )));
    }
    Ok((file, metadata.len()))
}

fn secret(dir: &Dir) -> io::Result<Vec<u8>> {
    let read = || {
        let mut secret = Vec::new();
        open_plain(dir, SECRET_FILE)?.0.take(SECRET_LEN as u64 + 1).read_to_end(&mut secret)?;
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
    let temporary =
        format!("{:x}.tmp", u64::from_le_bytes(system::random().map_err(io::Error::other)?));
    let mut file =
        dir.open_with(&temporary, OpenOptions::new().write(true).create_new(true).mode(0o600))?;
    let outcome =
        parts.iter().try_for_each(|part| file.write_all(part)).and_then(|()| place(&temporary));
    let _ = dir.remove_file(&temporary);
    outcome
}
