//! The worker's TOML file. No error quotes a value that might be a misplaced secret.

use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

use super::config::{TenantConfig, TokenSource, WorkerConfig};
use crate::{
    Error, ErrorKind, Result, Tls,
    limits::{Setting, parse},
    remote::{
        dial::authority,
        files::{line_at, read_text},
        token::Token,
    },
    text::listed,
};

/// The keys of a table, each with what it does to the settings that the table stands for.
type Keys<T> = &'static [(&'static str, fn(T, &Entry) -> Result<T>)];

const WORKER: Keys<WorkerConfig> = &[
    ("listen", |config, entry| Ok(config.listen(&entry.address()?))),
    ("metrics", |config, entry| Ok(config.metrics(&entry.scalar()?))),
    ("insecure", |config, entry| Ok(config.insecure(entry.flag()?))),
    ("peers", |config, entry| entry.each(config, |config, peer| Ok(config.peer(&peer.address()?)))),
    ("drain_timeout", |config, entry| Ok(config.drain_timeout(entry.parsed()?))),
    ("auth_timeout", |config, entry| {
        Ok(WorkerConfig { auth_timeout: entry.positive()?, ..config })
    }),
    ("unauthenticated_connections", |config, entry| {
        Ok(WorkerConfig { unauthenticated_connections: entry.positive()?, ..config })
    }),
    ("threads", |config, entry| entry.positive().map(|n| config.contexts(|all| all.threads(n)))),
    ("devices", |config, entry| entry.positive().map(|n| config.contexts(|all| all.devices(n)))),
    ("deterministic", |config, entry| {
        entry.flag().map(|is_on| config.contexts(|all| all.deterministic(is_on)))
    }),
    ("native_matmul", |config, entry| {
        entry.flag().map(|is_on| config.contexts(|all| all.native_matmul(is_on)))
    }),
    ("dirs", |config, entry| {
        entry.each(config, |config, dir| dir.path().map(|dir| config.contexts(|all| all.dir(dir))))
    }),
    ("writable_dirs", |config, entry| {
        entry.each(config, |config, dir| {
            dir.path().map(|dir| config.contexts(|all| all.writable_dir(dir)))
        })
    }),
    ("cache_dir", |config, entry| {
        entry.path().map(|dir| config.contexts(|all| all.cache_dir(dir)))
    }),
    ("cache_from", |config, entry| {
        entry.each(config, |config, peer| Ok(config.cache_from(&peer.address()?)))
    }),
    ("cache_key_file", |config, entry| Ok(config.cache_key_file(entry.path()?))),
    ("tls", |config, entry| Ok(config.tls(entry.table(Tls::new(), TLS)?))),
    ("limits", |config, entry| entry.named_values(config, WorkerConfig::limit)),
    ("quotas", |config, entry| entry.named_values(config, WorkerConfig::quota)),
    ("tenants", |mut config, entry| {
        config.needs_tokens = true;
        entry.members()?.try_fold(config, |config, tenant| {
            Ok(config.tenant(tenant.table(TenantConfig::new(tenant.key), TENANT)?))
        })
    }),
];

const TLS: Keys<Tls> = &[
    ("cert", |tls, entry| Ok(Tls { cert: Some(entry.path()?), ..tls })),
    ("key", |tls, entry| Ok(Tls { key: Some(entry.path()?), ..tls })),
    ("ca", |tls, entry| Ok(tls.ca(entry.path()?))),
    ("client_ca", |tls, entry| Ok(tls.client_ca(entry.path()?))),
    ("server_name", |tls, entry| Ok(tls.server_name(entry.text()?))),
];

const TENANT: Keys<TenantConfig> = &[
    ("token_file", |tenant, entry| Ok(tenant.token_file(entry.path()?))),
    ("token_env", |mut tenant, entry| {
        let unset = || entry.wrong("names a variable that is empty or not set");
        tenant.tokens.push(TokenSource::Given(Token::from_env(entry.text()?).ok_or_else(unset)?));
        Ok(tenant)
    }),
    ("operator", |tenant, entry| Ok(tenant.operator(entry.flag()?))),
    ("dirs", |tenant, entry| entry.each(tenant, |tenant, dir| Ok(tenant.dir(dir.path()?)))),
    ("writable_dirs", |tenant, entry| {
        entry.each(tenant, |tenant, dir| Ok(tenant.writable_dir(dir.path()?)))
    }),
    ("limits", |tenant, entry| entry.named_values(tenant, TenantConfig::limit)),
    ("quotas", |tenant, entry| entry.named_values(tenant, TenantConfig::quota)),
];

impl WorkerConfig {
    /// Adds the settings in a TOML file, whose paths start from its own folder.
    pub fn read(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = read_text(path)?;
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let file = File { text: &text, folder: absolute.parent().unwrap_or(&absolute) };
        self.files.push(absolute.clone());
        let parsed = DeTable::parse(&text).map_err(|error| {
            file.error(error.span().map_or(0, |span| span.start), error.message().trim_end())
        });
        let read = parsed.and_then(|table| {
            if table.get_ref().is_empty() {
                tracing::warn!("{} holds no settings, and so no tenants", path.display());
            }
            let value = &DeValue::Table(table.into_inner());
            Entry { file: &file, key: "", offset: 0, value }.table(self, WORKER)
        });
        read.map_err(|error| error.about(path.display()))
    }
}

struct File<'a> {
    text: &'a str,
    folder: &'a Path,
}

impl File<'_> {
    fn error(&self, offset: usize, cause: &str) -> Error {
        let line = line_at(self.text, offset);
        Error::new(ErrorKind::InvalidFile, format!("line {line}: {cause:.1000}"))
    }
}

#[derive(Clone, Copy)]
struct Entry<'a> {
    file: &'a File<'a>,
    key: &'a str,
    offset: usize,
    value: &'a DeValue<'a>,
}

impl<'a> Entry<'a> {
    /// `fault` completes a sentence whose subject is the key.
    fn wrong(&self, fault: &str) -> Error {
        self.file.error(self.offset, &format!("`{}` {fault}", self.key))
    }

    fn placed<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| self.file.error(self.offset, error.message()))
    }

    fn members(&self) -> Result<impl Iterator<Item = Entry<'a>> + use<'a>> {
        let table = self.value.as_table().ok_or_else(|| self.wrong("must be a table"))?;
        let file = self.file;
        Ok(table.iter().map(move |(key, value)| Entry {
            key: key.get_ref(),
            offset: key.span().start,
            value: value.get_ref(),
            file,
        }))
    }

    fn table<T>(&self, settings: T, keys: Keys<T>) -> Result<T> {
        self.members()?.try_fold(settings, |settings, member| {
            let (_, read) = keys.iter().find(|(key, _)| *key == member.key).ok_or_else(|| {
                let place = if self.key.is_empty() { "the file" } else { "this table" };
                let known = listed(keys.iter().map(|(key, _)| key));
                member.wrong(&format!("is an unknown key; {place} takes: {known}"))
            })?;
            read(settings, &member)
        })
    }

    fn named_values<T>(&self, settings: T, set: fn(T, &str, &str) -> Result<T>) -> Result<T> {
        self.members()?.try_fold(settings, |settings, member| {
            member.placed(set(settings, member.key, &member.scalar()?))
        })
    }

    /// A lone value counts as a list of one.
    fn each<T>(&self, settings: T, add: fn(T, &Entry) -> Result<T>) -> Result<T> {
        let Some(items) = self.value.as_array() else { return add(settings, self) };
        items.iter().try_fold(settings, |settings, item| {
            add(settings, &Entry { offset: item.span().start, value: item.get_ref(), ..*self })
        })
    }

    fn text(&self) -> Result<&'a str> {
        let text = self.value.as_str().filter(|text| !text.is_empty());
        text.ok_or_else(|| self.wrong("takes text in quotes"))
    }

    fn flag(&self) -> Result<bool> {
        self.value.as_bool().ok_or_else(|| self.wrong("takes true or false, without quotes"))
    }

    fn path(&self) -> Result<PathBuf> {
        Ok(self.file.folder.join(self.text()?).components().collect())
    }

    fn address(&self) -> Result<String> {
        self.placed(authority(self.text()?))
    }

    /// A number or a string, as text.
    fn scalar(&self) -> Result<String> {
        match self.value {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Float(number) => Ok(number.as_str().to_owned()),
            DeValue::Integer(number) => u64::from_str_radix(number.as_str(), number.radix())
                .map(|number| number.to_string())
                .map_err(|_| self.wrong("is negative or too large")),
            _ => Err(self.wrong("takes a number, or text in quotes")),
        }
    }

    fn parsed<T: Setting>(&self) -> Result<T> {
        self.placed(parse(self.key, &self.scalar()?))
    }

    fn positive<T: Setting + Default + PartialEq>(&self) -> Result<T> {
        let value = Some(self.parsed()?).filter(|value| *value != T::default());
        value.ok_or_else(|| self.wrong("must be more than 0"))
    }
}
