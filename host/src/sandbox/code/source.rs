//! Where one context looks for compiled code.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;

use super::CompilerCommand;
use crate::{
    ContentHash, Limits,
    module::{CacheKey, DiskCache, Entry, identity},
    sandbox::{Engine, Threads},
};

/// Whose entries a context without a tenant uses.
pub const DEFAULT_TENANT: &str = "default";

/// Other workers' caches.
#[async_trait]
pub trait Peers: Send + Sync {
    /// Any failure is a miss. It waits up to `patience` for a peer that is compiling the entry.
    async fn fetch(
        &self,
        key: &CacheKey,
        name: ContentHash,
        patience: Duration,
        threads: &Arc<Threads>,
    ) -> Option<Entry>;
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
        Self { dir: DiskCache::default_path(), key: None, peers: None, compiler: None }
    }
}

impl CacheSettings {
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
