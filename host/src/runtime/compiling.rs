//! The settings of the compiler and its cache.

use std::{ffi::OsString, path::PathBuf, sync::Arc};

use super::ContextBuilder;
use crate::{
    Result,
    module::CacheKey,
    sandbox::{CompilerCommand, DEFAULT_TENANT, Engine, Settings, Source},
};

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

    /// The secret that authenticates compiled code: 32 random characters or more. Workers that have
    /// the same one can share code, and whoever has it can make them run native code. The default
    /// is `TENSORPEN_CACHE_KEY`, or else a secret in the cache's folder.
    pub fn cache_key(mut self, secret: &str) -> Self {
        self.cache.key = Some(CacheKey::new(secret.trim().as_bytes()));
        self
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
        self.cache.check_key()?;
        let (stack, deterministic) = (self.limits.stack as usize, self.is_deterministic);
        Ok(Arc::new(Source {
            engine: Engine::shared(Settings { stack, deterministic })?,
            tenant: self.tenant.clone().unwrap_or_else(|| DEFAULT_TENANT.into()),
            settings: self.cache.clone(),
            limits: self.limits.clone(),
        }))
    }
}
