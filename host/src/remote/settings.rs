//! What a [`ContextBuilder`] holds about workers. The runtime keeps it without knowing its type.

use std::{path::Path, sync::Arc};

use super::{
    Cluster, Tls, Transfer,
    client::TransferHook,
    dial::{Dialer, Policy},
    token::Token,
};
use crate::{ContextBuilder, DeviceName, Error, ErrorKind, Result};

#[derive(Clone)]
pub struct Settings {
    pub workers: Vec<(DeviceName, String)>,
    pub dialer: Dialer,
    pub on_transfer: Option<TransferHook>,
}

impl Settings {
    pub fn of(builder: &ContextBuilder) -> Self {
        let given = builder.remote.as_deref().and_then(|settings| settings.downcast_ref());
        let default =
            || Self { workers: Vec::new(), dialer: Dialer::from_env(), on_transfer: None };
        given.cloned().unwrap_or_else(default)
    }
}

impl ContextBuilder {
    fn with_remote(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = Settings::of(&self);
        change(&mut settings);
        self.remote = Some(Arc::new(settings));
        self
    }

    pub(super) fn dialer(self, dialer: Dialer) -> Self {
        self.with_remote(|settings| settings.dialer = dialer)
    }

    /// The `host:port` addresses of running workers, which become `/job:worker/task:0` and so on.
    pub fn workers<T: Into<String>>(self, addresses: impl IntoIterator<Item = T>) -> Self {
        let task =
            |(index, address): (u32, T)| (DeviceName::of_task("worker", index), address.into());
        self.with_remote(|settings| settings.workers = (0..).zip(addresses).map(task).collect())
    }

    /// Running workers of any jobs, in place of [`workers`](Self::workers).
    pub fn cluster(self, cluster: &Cluster) -> Self {
        let workers = cluster.tasks().map(|(task, address)| (task, address.to_owned())).collect();
        self.with_remote(|settings| settings.workers = workers)
    }

    /// The bearer token that workers know this client by. The default is `TENSORPEN_TOKEN`.
    pub fn token(self, token: &str) -> Self {
        self.with_remote(|settings| settings.dialer = settings.dialer.with_token(token))
    }

    /// Reads the [`token`](Self::token) from a file. Of several, it takes the first.
    pub fn token_file(self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let empty = || Error::new(ErrorKind::InvalidFile, "it holds no token");
        let first = Token::read_all(path)?.into_iter().next().ok_or_else(empty);
        let checked = first.and_then(|token| token.header().map(|_| token));
        let token = checked.map_err(|error| error.about(path.display()))?;
        Ok(self.with_remote(|settings| settings.dialer.token = Some(token)))
    }

    /// Speaks TLS to workers. The files are read now.
    pub fn tls(self, tls: &Tls) -> Result<Self> {
        let policy = Policy { tls: Some(tls.for_client()?), peers: None };
        Ok(self.with_remote(|settings| settings.dialer.policy = Arc::new(policy.into())))
    }

    /// Gives `hook` the progress of each transfer, after every chunk. It runs on the thread that
    /// moves the bytes, so it should be quick.
    pub fn on_transfer(self, hook: impl Fn(&Transfer) + Send + Sync + 'static) -> Self {
        self.with_remote(|settings| settings.on_transfer = Some(Arc::new(hook)))
    }
}
