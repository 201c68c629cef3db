//! The settings of the compiler and its cache.

use std::{ffi::OsString, path::PathBuf, sync::Arc};

use super::ContextBuilder;
use crate::{
    Error, Result,
    module::CacheKey,
    sandbox::{CompilerCommand, DEFAULT_TENANT, Engine, Settings, Source},
};

const MIN_KEY_LEN: usize = 32;

impl ContextBuilder {
    /// Where compiled code is kept. The default is `TENSORPEN_CACHE_DIR`, or else `tensorpen` in
    /// the user's cache folder.
    pub fn cache_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.cache.dir = Some(path.into());
        self
    }

    /// Keeps no compiled code on disk.
    pub fn no_cache(mut self) -> Self {
        self.cache.dir = None;
        self
    }

    /// The secret that authenticates compiled code, in place of the folder's own. Workers that
    /// have the same one can share code, and whoever has it can make them run native code. It
    /// needs 32 random bytes or more. White space around it and a byte order mark are ignored.
    pub fn cache_key(mut self, secret: impl AsRef<[u8]>) -> Result<Self> {
        let secret = secret.as_ref();
        let trimmed = secret.strip_prefix("\u{feff}".as_bytes()).unwrap_or(secret).trim_ascii();
        // Random bytes may happen to begin or end with white space.
        let secret = if str::from_utf8(secret).is_ok() { trimmed } else { secret };
        if secret.len() < MIN_KEY_LEN {
            return Err(Error::invalid(format!(
                "the cache key has {} bytes, and needs {MIN_KEY_LEN}; `openssl rand -hex 32` makes one",
                secret.len()
            )));
        }
        self.cache.key = Some(CacheKey::new(secret));
        Ok(self)
    }

    /// Compiles in child processes, under the limits `compile_timeout`, `compile_memory` and
    /// `concurrent_compiles`, and kills one that no call waits for. By default this process
    /// compiles, without limits.
    ///
    /// It runs `program` with `args` and then `compile-module`. That must be the `tensorpen`
    /// command of this version, or lead to [`compile_module`](crate::compile_module).
    pub fn compiler(mut self, program: impl Into<PathBuf>, args: &[&str]) -> Self {
        let args = args.iter().map(OsString::from).collect();
        self.cache.compiler = Some(CompilerCommand { program: program.into(), args });
        self
    }

    pub(crate) fn code_source(&self) -> Result<Arc<Source>> {
        let (stack, deterministic) = (self.limits.stack as usize, self.is_deterministic);
        Ok(Arc::new(Source {
            engine: Engine::shared(Settings { stack, deterministic })?,
            tenant: self.tenant.clone().unwrap_or_else(|| DEFAULT_TENANT.into()),
            settings: self.cache.clone(),
            limits: self.limits.clone(),
        }))
    }
}
