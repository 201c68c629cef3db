//! A worker's settings with every file read and every check made, so that applying them cannot
//! fail halfway.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    net::SocketAddr,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use tokio_rustls::TlsAcceptor;

use super::{
    config::{TenantConfig, TokenSource, WorkerConfig},
    quotas::QuotaSettings,
};
use crate::{
    ContextBuilder, CopyPolicy, Error, Result,
    remote::{
        cache,
        dial::{Dialer, Peers, Policy, authority},
        settings::Settings,
        token::{Fingerprint, TOKEN_VARIABLE, Token},
    },
    sandbox::{CacheSettings, DEFAULT_TENANT, check_not_nested},
    system::resolve,
    tensor::Budget,
};

pub struct Plan {
    pub door: Door,
    pub dialing: Policy,
    pub cache: CacheSettings,
    pub tenants: Vec<TenantPlan>,
}

/// How connections come in, whom the worker asks for code, and how the last connections leave.
#[derive(Default)]
pub struct Door {
    pub acceptor: Option<TlsAcceptor>,
    pub needs_certificate: bool,
    pub auth_timeout: Duration,
    pub unauthenticated_connections: usize,
    pub drain_timeout: Duration,
    pub cache_from: Vec<String>,
}

pub struct TenantPlan {
    pub name: Arc<str>,
    /// One entry of `None` if it needs no token.
    pub tokens: HashMap<Option<Fingerprint>, Option<Token>>,
    pub quotas: QuotaSettings,
    pub settings: ContextBuilder,
    pub is_operator: bool,
}

impl Plan {
    /// A worker that has asked for tokens `keeps_tokens`, lest removing the last let everyone in.
    pub fn new(
        config: &WorkerConfig,
        address: SocketAddr,
        dialer: &Dialer,
        keeps_tokens: bool,
    ) -> Result<Self> {
        let config = &mut config.clone();
        if let Some(path) = &config.cache_key_file {
            config.contexts = config.contexts.clone().cache_key_file(path)?;
        }
        cache::peers(&mut config.contexts.cache, &config.cache_from, dialer)?;
        let tenants = tenants(config, keeps_tokens)?;
        check_folders(config, &tenants)?;
        let (acceptor, tls) = config.tls.as_ref().map(|tls| tls.for_worker()).transpose()?.unzip();
        let needs_certificate = config.tls.as_ref().is_some_and(|tls| tls.client_ca.is_some());
        let is_loopback = address.ip().to_canonical().is_loopback();
        let is_open = !needs_certificate && tenants.iter().any(|t| t.tokens.contains_key(&None));
        if !is_loopback {
            check_exposure(config, address, is_open)?;
        }
        let listed = config.peers.iter().map(|peer| Ok(authority(peer)?.to_ascii_lowercase()));
        let peers =
            Peers { listed: listed.collect::<Result<_>>()?, includes_loopback: is_loopback };
        let door = Door {
            acceptor,
            needs_certificate,
            auth_timeout: config.auth_timeout,
            unauthenticated_connections: config.unauthenticated_connections,
            drain_timeout: config.drain_timeout,
            cache_from: config.cache_from.clone(),
        };
        let cache = config.contexts.cache.clone();
        Ok(Self { door, cache, dialing: Policy { tls, peers: Some(peers) }, tenants })
    }
}

fn check_exposure(config: &WorkerConfig, address: SocketAddr, is_open: bool) -> Result<()> {
    let tls = "TLS (--tls-cert and --tls-key, or `[tls]`)";
    let tokens = "a token (TENSORPEN_TOKEN, --token-file or `[tenants]`)";
    let (danger, remedy) = match (config.tls.is_some(), is_open) {
        (true, false) => return Ok(()),
        (true, true) => ("whoever reaches it can run functions", tokens.to_owned()),
        (false, false) => ("its traffic and tokens are not encrypted", tls.to_owned()),
        (false, true) => (
            "whoever reaches it can run functions, and its traffic is not encrypted",
            format!("{tls} and {tokens}"),
        ),
    };
    if config.is_insecure {
        tracing::warn!("{address} is open to other machines: {danger}");
        return Ok(());
    }
    Err(Error::invalid(format!(
        "refusing to listen on {address}, which is open to other machines: {danger}. Give it \
         {remedy}, or allow this with --insecure"
    )))
}

/// A guest that could read a token could act as another tenant.
fn check_folders(config: &WorkerConfig, tenants: &[TenantPlan]) -> Result<()> {
    let folders = tenants.iter().flat_map(|tenant| &tenant.settings.folders);
    check_not_nested(&folders.cloned().collect::<Vec<_>>())?;
    let sources = config.tenants.iter().flat_map(|tenant| &tenant.tokens);
    let token_files = sources.filter_map(|source| match source {
        TokenSource::File(path) => Some(path),
        TokenSource::Given(_) => None,
    });
    let tls = config.tls.iter().flat_map(|tls| [&tls.ca, &tls.cert, &tls.client_ca]).flatten();
    let secret =
        token_files.chain(&config.cache_key_file).chain(config.tls.iter().flat_map(|tls| &tls.key));
    let trusted = config.files.iter().chain(tls);
    let files = secret.map(|path| (path, true)).chain(trusted.map(|path| (path, false)));
    // Sorted, so that those in one folder are neighbours.
    let files: BTreeSet<_> = files
        .filter_map(|(path, is_secret)| Some((path.canonicalize().ok()?, is_secret)))
        .collect();
    // The cache holds every tenant's code, and perhaps the secret that vouches for it.
    let cache = config.contexts.cache.dir.as_deref().filter(|_| tenants.len() > 1).map(resolve);
    for (folder, writable) in tenants.iter().flat_map(|tenant| &tenant.settings.folders) {
        let Ok(folder) = folder.canonicalize() else { continue };
        let overlaps = |cache: &PathBuf| cache.starts_with(&folder) || folder.starts_with(cache);
        if cache.as_ref().is_some_and(overlaps) {
            return Err(Error::invalid(format!(
                "guests could read the compiled code of other tenants, since {} is granted; set \
                 `cache_dir`, or grant another folder",
                folder.display()
            )));
        }
        let from_here = files.range((folder.clone(), false)..);
        let mut inside = from_here.take_while(|(file, _)| file.starts_with(&folder));
        if let Some((file, _)) = inside.find(|(_, is_secret)| *is_secret || *writable) {
            let access = if *writable { "change" } else { "read" };
            return Err(Error::invalid(format!(
                "guests could {access} {}, since {} is granted; move the file, or grant a \
                 narrower folder",
                file.display(),
                folder.display()
            )));
        }
    }
    Ok(())
}

fn tenants(config: &WorkerConfig, keeps_tokens: bool) -> Result<Vec<TenantPlan>> {
    if config.tenants.is_empty() && !config.needs_tokens {
        let token = Settings::of(&config.contexts).dialer.token;
        let mut only = TenantConfig::new(DEFAULT_TENANT).operator(true);
        only.tokens.extend(token.clone().map(TokenSource::Given));
        let plan = tenant(config, &only);
        let mut plan = plan.map_err(|error| match &token {
            Some(token) if token.fingerprint().is_err() => error.about(TOKEN_VARIABLE),
            _ => error,
        })?;
        if token.is_none() && !keeps_tokens {
            plan.tokens.insert(None, None);
        }
        return Ok(vec![plan]);
    }
    let (mut names, mut owners) = (HashSet::new(), HashMap::new());
    let plan = |each: &TenantConfig| {
        let name = &each.name;
        let plan = tenant(config, each).map_err(|e| e.about(format!("the tenant {name:?}")))?;
        if !names.insert(plan.name.clone()) {
            return Err(Error::invalid(format!("the tenant {name:?} is given twice")));
        }
        if let Some(other) = plan.tokens.keys().find_map(|&key| owners.insert(key, name.clone())) {
            return Err(Error::invalid(format!(
                "the tenants {other:?} and {name:?} have a token in common; give each its own"
            )));
        }
        if plan.tokens.is_empty() {
            tracing::warn!(tenant = name, "a tenant has no token, so nobody can act as it");
        }
        Ok(plan)
    };
    config.tenants.iter().map(plan).collect()
}

fn tenant(config: &WorkerConfig, tenant: &TenantConfig) -> Result<TenantPlan> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    if !(1..=64).contains(&tenant.name.len()) || !tenant.name.bytes().all(is_plain) {
        return Err(Error::invalid("a name is 1 to 64 letters, digits, `_`, `-` or `.`"));
    }
    let mut tokens = HashMap::new();
    let mut add =
        |token: Token| token.fingerprint().map(|key| drop(tokens.insert(Some(key), Some(token))));
    for source in &tenant.tokens {
        match source {
            TokenSource::Given(token) => add(token.clone())?,
            TokenSource::File(path) => {
                let added = Token::read_all(path)?.into_iter().try_for_each(&mut add);
                added.map_err(|error| error.about(path.display()))?;
            }
        }
    }
    let mut settings =
        config.contexts.clone().workers::<String>([]).copy_policy(CopyPolicy::Silent).trace(false);
    settings.tenant = Some(tenant.name.as_str().into());
    tenant.limits.iter().try_for_each(|(name, value)| settings.limits.set(name, value))?;
    for (path, writable) in &tenant.folders {
        settings = if *writable { settings.writable_dir(path) } else { settings.dir(path) };
    }
    // What a context would refuse must stop the operator now, and not a client later.
    let mut trial = settings.clone();
    // A larger one would raise the process's, although the plan may yet fail.
    trial.limits.memory_budget = trial.limits.memory_budget.min(Budget::process().limit());
    trial.build()?;
    Ok(TenantPlan {
        name: tenant.name.as_str().into(),
        quotas: tenant.quotas.or(config.quotas),
        is_operator: tenant.is_operator,
        tokens,
        settings,
    })
}
