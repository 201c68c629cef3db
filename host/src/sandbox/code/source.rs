//! Where one context looks for compiled code.

use std::{env, io, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;

use super::CompilerCommand;
use crate::{
    ContentHash, Error, Limits, Result,
    module::{CacheKey, DiskCache, Entry, identity},
    sandbox::{Engine, Threads},
};

/// Whose entries a context without a tenant uses.
pub const DEFAULT_TENANT: &str = "default";

const MIN_KEY_LEN: usize = 32;

/// Other workers' caches.
#[async_trait]
pub trait Peers: Send + Sync {
    /// Any failure is a miss.
    async fn fetch(&self, key: &CacheKey, wanted: Wanted, threads: &Arc<Threads>) -> Option<Entry>;
}

#[derive(Clone, Copy)]
pub struct Wanted {
    pub name: ContentHash,
    /// Drawn at random for each search.
    pub rank: u64,
    /// How long to wait for a peer that is getting the entry itself.
    pub patience: Duration,
}

#[derive(Clone)]
pub struct CacheSettings {
    pub dir: Option<PathBuf>,
    /// Without one, the folder has a secret of its own, and there are no peers.
    pub key: Option<CacheKey>,
    pub peers: Option<Arc<dyn Peers>>,
    /// Without one, this process compiles.
    pub compiler: Option<CompilerCommand>,
}

impl Default for CacheSettings {
    fn default() -> Self {
        let secret = env::var_os("TENSORPEN_CACHE_KEY").filter(|secret| !secret.is_empty());
        let key = secret.map(|secret| CacheKey::new(secret.to_string_lossy().trim().as_bytes()));
        Self { dir: DiskCache::default_path(), key, peers: None, compiler: None }
    }
}

impl CacheSettings {
    pub fn check_key(&self) -> Result<()> {
        match self.key.as_ref().map(|key| key.length) {
            Some(length @ ..MIN_KEY_LEN) => Err(Error::invalid(format!(
                "the cache key (TENSORPEN_CACHE_KEY or --cache-key-file) has {length} characters \
                 and needs {MIN_KEY_LEN}; make one with `openssl rand -hex 32`"
            ))),
            _ => Ok(()),
        }
    }

    /// False only if there is surely nothing to read.
    pub fn has_folder(&self) -> bool {
        self.dir.as_ref().is_some_and(|dir| !matches!(dir.try_exists(), Ok(false)))
    }

    /// It is opened for each use, so that a context holds no descriptor and the folder may be
    /// deleted at any time.
    pub fn open_folder(&self) -> Option<DiskCache> {
        let opened = DiskCache::open(self.dir.as_ref()?, self.key.as_ref());
        opened.inspect_err(|error| self.warn(error)).ok()
    }

    /// A folder that cannot be used costs only time.
    pub(super) fn warn(&self, error: &io::Error) {
        let path = self.dir.clone().unwrap_or_default();
        tracing::warn!(
            "compiled code is not cached in {path:?}: {error}; TENSORPEN_CACHE_DIR names another folder"
        );
    }
}

pub struct Source {
    pub engine: Arc<Engine>,
    pub tenant: Arc<str>,
    pub settings: CacheSettings,
    pub limits: Limits,
}

impl Source {
    pub fn identity(&self, module: ContentHash) -> ContentHash {
        identity(&self.tenant, module, &self.engine.build)
    }

    pub(super) fn touch(&self, module: ContentHash) {
        if let Some(folder) = self.settings.open_folder() {
            folder.touch(folder.name(self.identity(module)));
        }
    }
}
