//! The cache's folder, as its operator sees it.

use std::{io, time::SystemTime};

use super::{ContextBuilder, Module};
use crate::{
    ContentHash, Error, ErrorKind, Result,
    module::{DiskCache, EntryFile},
    sandbox::{SharedCode, ThreadsLease, block_on},
};

/// Lists, warms and clears the folder of compiled code. Other processes may be using it meanwhile.
pub struct CompileCache(ContextBuilder);

/// A file of compiled code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CacheEntry {
    /// Its name in the folder.
    pub name: ContentHash,
    /// Its bytes.
    pub size: u64,
    /// When it was last stored or loaded.
    pub last_used: SystemTime,
    /// What it says of its module, tenant and compiler, as JSON. Absent if it cannot be read.
    pub manifest: Option<String>,
    /// Whether the manifest was made with this key. If not, it is anyone's word.
    pub is_authentic: bool,
}

impl CompileCache {
    /// The cache of the contexts that `settings` makes, with their key, compiler and limits.
    pub fn new(settings: ContextBuilder) -> Self {
        Self(settings)
    }

    /// The most recently used first.
    pub fn entries(&self) -> Result<Vec<CacheEntry>> {
        if !self.0.cache.has_folder() {
            return Ok(Vec::new());
        }
        let folder = self.open()?;
        let files = folder.files().map_err(|error| self.failed("read", error))?;
        Ok(files.iter().map(|file| describe(&folder, file)).collect())
    }

    /// Compiles the module unless the folder has its code already, and runs none of it. The code
    /// serves one tenant of a worker, or without a name `default` and all that is not a worker.
    pub fn warm(&self, module: &Module, tenant: Option<&str>) -> Result<CacheEntry> {
        let mut settings = self.0.clone();
        settings.tenant = tenant.map(Into::into);
        let (folder, source, lease) =
            (self.open()?, settings.code_source()?, ThreadsLease::acquire()?);
        // Code that this process holds in memory says nothing of the folder.
        block_on(SharedCode::new().get(&source, module.code(), &lease.threads(tenant)))?;
        let name = folder.name(source.identity(module.hash()));
        let files = folder.files().map_err(|error| self.failed("read", error))?;
        let stored =
            files.iter().find(|file| file.name == name).map(|file| describe(&folder, file));
        let lost = || io::Error::other("it is not writable, or `cache_disk` is 0");
        stored
            .filter(|entry| entry.is_authentic)
            .ok_or_else(|| self.failed("store code in", lost()))
    }

    /// A process that has loaded its code keeps that in memory.
    pub fn remove(&self, entry: &CacheEntry) -> Result<()> {
        self.open()?.remove(entry.name).map_err(|error| self.failed("remove an entry from", error))
    }

    fn open(&self) -> Result<DiskCache> {
        let cache = &self.0.cache;
        cache.check_key()?;
        let none = || Error::invalid("there is no cache folder; name one in TENSORPEN_CACHE_DIR");
        let opened = DiskCache::open(cache.dir.as_ref().ok_or_else(none)?, cache.key.as_ref());
        opened.map_err(|error| self.failed("open", error))
    }

    fn failed(&self, doing: &str, error: io::Error) -> Error {
        let path = self.0.cache.dir.clone().unwrap_or_default();
        Error::new(ErrorKind::Io, format!("cannot {doing} the cache {}: {error}", path.display()))
    }
}

fn describe(folder: &DiskCache, file: &EntryFile) -> CacheEntry {
    let (manifest, is_authentic) = folder.manifest(file.name).unzip();
    CacheEntry {
        name: file.name,
        size: file.size,
        last_used: file.used,
        manifest: manifest.and_then(|manifest| serde_json::to_string(&manifest).ok()),
        is_authentic: is_authentic == Some(true),
    }
}
