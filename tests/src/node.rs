//! A worker with its own cache folder, cache key and tenants.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use tensorpen::Context;

use crate::{WorkerProcess, scratch};

pub struct Node {
    pub process: WorkerProcess,
    /// It holds the folder `cache` and the file `key`.
    pub home: TempDir,
}

impl Node {
    /// An empty `key` is none.
    pub fn start(key: &str, flags: &[&str]) -> Self {
        Self::with_tenants(key, &[], flags)
    }

    pub fn with_tenants(key: &str, tenants: &[&str], flags: &[&str]) -> Self {
        let home = scratch();
        let path = |name: &str| home.path().join(name).display().to_string();
        let write = |name: &str, text: &str| {
            fs::write(path(name), text).expect("the folder is writable");
            path(name)
        };
        let mut all = vec!["--log=error".to_owned(), format!("--cache-dir={}", path("cache"))];
        if !key.is_empty() {
            all.push(format!("--cache-key-file={}", write("key", key)));
        }
        if !tenants.is_empty() {
            let config = Self::tenant_tables(home.path(), tenants);
            all.push(format!("--config={}", write("worker.toml", &config)));
        }
        all.extend(flags.iter().map(|&flag| flag.to_owned()));
        Self { process: WorkerProcess::start(&all), home }
    }

    /// Writes each tenant's token file into `home`, and gives their part of a config file.
    pub fn tenant_tables(home: &Path, tenants: &[&str]) -> String {
        let table = |name: &&str| {
            let file = home.join(name);
            fs::write(&file, Self::token(name)).expect("the folder is writable");
            format!("[tenants.{name}]\ntoken_file = '{}'\n", file.display())
        };
        tenants.iter().map(table).collect()
    }

    pub fn token(tenant: &str) -> String {
        format!("the-token-of-the-tenant-{tenant}")
    }

    pub fn address(&self) -> &str {
        &self.process.address
    }

    pub fn cache(&self) -> PathBuf {
        self.home.path().join("cache")
    }

    pub fn context(&self) -> Context {
        self.context_of("default")
    }

    pub fn context_of(&self, tenant: &str) -> Context {
        let builder = Context::builder().no_cache().workers([self.address()]);
        builder.token(&Self::token(tenant)).build().expect("the context is made")
    }
}
