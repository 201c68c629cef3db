//! A worker's settings, as its operator gives them.

use std::{path::PathBuf, time::Duration};

use super::quotas::QuotaSettings;
use crate::{Cluster, ContextBuilder, Error, Limits, Result, Tls, remote::token::Token};

const WHOLE_WORKER: &[&str] = &["cache_memory", "cache_disk", "concurrent_compiles"];

/// The settings of a [`Worker`](crate::Worker). The files that they name are read when the worker
/// starts and each time that it reloads.
#[derive(Clone)]
#[must_use]
pub struct WorkerConfig {
    pub(super) contexts: ContextBuilder,
    pub(super) listen: Option<String>,
    pub(super) metrics: Option<String>,
    pub(super) tls: Option<Tls>,
    pub(super) is_insecure: bool,
    pub(super) peers: Vec<String>,
    pub(super) cache_from: Vec<String>,
    pub(super) cache_key_file: Option<PathBuf>,
    pub(super) quotas: QuotaSettings,
    pub(super) tenants: Vec<TenantConfig>,
    /// Holds even while there is no tenant.
    pub(super) needs_tokens: bool,
    /// Those that settings were read from.
    pub(super) files: Vec<PathBuf>,
    pub(super) auth_timeout: Duration,
    pub(super) unauthenticated_connections: usize,
    pub(super) drain_timeout: Duration,
}

/// One tenant's tokens, quotas, limits and folders.
#[derive(Clone)]
#[must_use]
pub struct TenantConfig {
    pub(super) name: String,
    pub(super) tokens: Vec<TokenSource>,
    pub(super) quotas: QuotaSettings,
    pub(super) limits: Vec<(String, String)>,
    pub(super) folders: Vec<(PathBuf, bool)>,
    pub(super) is_operator: bool,
}

#[derive(Clone)]
pub enum TokenSource {
    Given(Token),
    File(PathBuf),
}

impl WorkerConfig {
    /// `contexts` has the limits, devices and folders that every tenant's contexts start from.
    /// Until a tenant is added there is one, `default`, whose token is that of `contexts`, if any.
    pub fn new(contexts: ContextBuilder) -> Self {
        Self {
            contexts,
            listen: None,
            metrics: None,
            tls: None,
            is_insecure: false,
            peers: Vec::new(),
            cache_from: Vec::new(),
            cache_key_file: None,
            quotas: QuotaSettings::default(),
            tenants: Vec::new(),
            needs_tokens: false,
            files: Vec::new(),
            auth_timeout: Duration::from_secs(10),
            unauthenticated_connections: 256,
            // Kubernetes kills a container 30 s after it asks it to stop.
            drain_timeout: Duration::from_secs(25),
        }
    }

    /// Changes the settings that contexts start from.
    pub fn contexts(self, change: impl FnOnce(ContextBuilder) -> ContextBuilder) -> Self {
        Self { contexts: change(self.contexts), ..self }
    }

    /// Sets one of their [`Limits`] by name.
    pub fn limit(mut self, name: &str, value: &str) -> Result<Self> {
        self.contexts.limits.set(name, value).map(|()| self)
    }

    /// Sets a [quota](TenantConfig::quota) for each tenant that has none of its own.
    pub fn quota(mut self, name: &str, value: &str) -> Result<Self> {
        self.quotas.set(name, value).map(|()| self)
    }

    /// Where it listens, `127.0.0.1:7070` by default. Port 0 picks a free one.
    pub fn listen(self, address: &str) -> Self {
        Self { listen: Some(address.to_owned()), ..self }
    }

    /// Serves Prometheus metrics over HTTP, at `host:port` or at a port of loopback.
    pub fn metrics(self, address: &str) -> Self {
        Self { metrics: Some(address.to_owned()), ..self }
    }

    /// Speaks TLS to clients and to other workers. A later call replaces only what it names.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls: Some(tls.or(self.tls.unwrap_or_default())), ..self }
    }

    /// Whether it may listen beyond loopback without TLS, or without tokens or client certificates.
    pub fn insecure(self, is_insecure: bool) -> Self {
        Self { is_insecure, ..self }
    }

    /// Lets it dial this `host:port`, written as clients write it. Without any, it dials only
    /// loopback, and that only if it listens there.
    pub fn peer(mut self, address: &str) -> Self {
        self.peers.push(address.to_owned());
        self
    }

    /// Makes each task of the cluster a [`peer`](Self::peer).
    pub fn cluster(mut self, cluster: &Cluster) -> Self {
        self.files.extend(cluster.file.clone());
        cluster.tasks().fold(self, |config, (_, address)| config.peer(address))
    }

    /// Asks this worker for compiled code before compiling, and makes it a [`peer`](Self::peer).
    /// Both need the same [cache key](ContextBuilder::cache_key).
    pub fn cache_from(mut self, address: &str) -> Self {
        self.cache_from.push(address.to_owned());
        self.peer(address)
    }

    /// The file that holds that key.
    pub fn cache_key_file(self, path: impl Into<PathBuf>) -> Self {
        Self { cache_key_file: Some(path.into()), ..self }
    }

    /// Adds a tenant.
    pub fn tenant(mut self, tenant: TenantConfig) -> Self {
        self.tenants.push(tenant);
        self
    }

    /// How long [`Worker::drain`](crate::Worker::drain) waits, 25 s by default.
    pub fn drain_timeout(self, drain_timeout: Duration) -> Self {
        Self { drain_timeout, ..self }
    }
}

impl TenantConfig {
    /// Its name shows in logs and metrics. It has letters, digits, `_`, `-` and `.`.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            tokens: Vec::new(),
            quotas: QuotaSettings::default(),
            limits: Vec::new(),
            folders: Vec::new(),
            is_operator: false,
        }
    }

    /// Adds a token that names it, of 16 characters or more.
    pub fn token(mut self, token: &str) -> Self {
        self.tokens.push(TokenSource::Given(Token::new(token)));
        self
    }

    /// Adds the tokens in a file, one on each line.
    pub fn token_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.tokens.push(TokenSource::File(path.into()));
        self
    }

    /// Bounds the `memory`, `contexts`, `modules`, `calls`, `nested_calls`, `connections`,
    /// `instances` or `buffers` that it has at once.
    pub fn quota(mut self, name: &str, value: &str) -> Result<Self> {
        self.quotas.set(name, value).map(|()| self)
    }

    /// Sets one of the [`Limits`] of its contexts by name.
    pub fn limit(mut self, name: &str, value: &str) -> Result<Self> {
        Limits::default().set(name, value)?;
        if WHOLE_WORKER.contains(&name) {
            return Err(Error::invalid(format!("`{name}` is the whole worker's, and no tenant's")));
        }
        self.limits.push((name.to_owned(), value.to_owned()));
        Ok(self)
    }

    /// Lets its guests read a folder.
    pub fn dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.folders.push((path.into(), false));
        self
    }

    /// Lets its guests read and write a folder.
    pub fn writable_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.folders.push((path.into(), true));
        self
    }

    /// Whether it sees every tenant, and the worker's totals, in the worker's status.
    pub fn operator(self, is_operator: bool) -> Self {
        Self { is_operator, ..self }
    }
}
