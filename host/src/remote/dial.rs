//! Who may be dialed, with which credentials, and what a failure to reach them means.

use std::{collections::HashSet, net::IpAddr, sync::Arc};

use http::uri::Authority;
use parking_lot::RwLock;
use tensorpen_proto::KIND_METADATA;
use tonic::{Code, Status};

pub use super::transport::Transport;
use super::{
    tls::ClientTls,
    token::{TOKEN_VARIABLE, Token},
};
use crate::{Error, ErrorKind, Result, sandbox::Threads};

/// A host's name has at most 253 bytes.
const MAX_ADDRESS: usize = 300;

/// Small messages and large transfers have a connection and a thread each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Control,
    Bulk,
}

#[derive(Clone, Default)]
pub struct Dialer {
    pub(super) token: Option<Token>,
    /// A worker replaces it when it reloads, for all the dialers that it has handed out.
    pub(super) policy: Arc<RwLock<Policy>>,
}

#[derive(Default)]
pub struct Policy {
    pub tls: Option<ClientTls>,
    /// Absent on a client, which dials what its user says.
    pub peers: Option<Peers>,
}

/// The addresses that a worker may dial.
pub struct Peers {
    /// Each as [`authority`] gives it, in lower case.
    pub listed: HashSet<String>,
    pub includes_loopback: bool,
}

impl Dialer {
    pub fn from_env() -> Self {
        Self { token: Token::from_env(TOKEN_VARIABLE), ..Self::default() }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(Token::new(token)), ..self.clone() }
    }

    /// A connection of its own, which is made at its first request and again whenever it is lost.
    pub fn connect(&self, address: &str, lane: Lane, threads: &Threads) -> Result<Transport> {
        let authority = parse(address)?;
        self.policy.read().check(&authority)?;
        let header = self.token.as_ref().map(Token::header).transpose()?;
        let runtime = if lane == Lane::Bulk { &threads.bulk } else { &threads.io };
        Ok(Transport::new(authority, header, self.policy.clone(), lane, runtime.clone()))
    }
}

impl Policy {
    /// Goes by the text alone, so that a refused name is not even looked up.
    pub fn check(&self, address: &Authority) -> Result<()> {
        let Some(peers) = &self.peers else { return Ok(()) };
        let host = address.host().trim_matches(['[', ']']);
        let is_loopback = host.eq_ignore_ascii_case("localhost")
            || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback());
        if peers.includes_loopback && is_loopback
            || peers.listed.contains(&address.as_str().to_ascii_lowercase())
        {
            return Ok(());
        }
        let message = format!(
            "this worker may not dial {address}; its operator can list that in its cluster, with \
             --peer, or in `peers`"
        );
        Err(Error::new(ErrorKind::PermissionDenied, message))
    }
}

/// The address as `host:port`.
pub fn authority(address: &str) -> Result<String> {
    parse(address).map(|authority| authority.to_string())
}

fn parse(address: &str) -> Result<Authority> {
    let bare = address.trim().trim_start_matches("http://").trim_start_matches("grpc://");
    let is_plain = |authority: &Authority| {
        authority.port().is_some() && !authority.host().is_empty() && !bare.contains('@')
    };
    let is_short = |_: &Authority| address.len() <= MAX_ADDRESS;
    bare.trim_end_matches('/').parse().ok().filter(is_plain).filter(is_short).ok_or_else(|| {
        Error::invalid(format!("{address:.300?} is not a worker's address: write it as host:port"))
    })
}

/// The error of a failed RPC. A status without a kind comes from the network, from a proxy, or
/// from a server that is no worker.
pub fn failure(status: &Status, address: &str) -> Error {
    let named = status.metadata().get(KIND_METADATA);
    // A newer worker may know more kinds.
    let kind = |name: &str| ErrorKind::from_name(name).unwrap_or(ErrorKind::Internal);
    match named.map(|name| kind(name.to_str().unwrap_or_default())) {
        Some(kind @ ErrorKind::Unauthenticated) => {
            return Error::new(kind, status.message()).about(address);
        }
        Some(kind) => return Error::new(kind, status.message()),
        None => {}
    }
    let source = std::error::Error::source(status);
    match (source, status.code()) {
        (Some(source), _) => {
            source.downcast_ref::<Error>().cloned().unwrap_or_else(|| broken(address, source))
        }
        (None, Code::Unauthenticated) => {
            Error::new(ErrorKind::Unauthenticated, status.message()).about(address)
        }
        (None, code) => unreachable(address, &format!("{code}: {}", status.message())),
    }
}

pub fn broken(address: &str, error: &(dyn std::error::Error + 'static)) -> Error {
    let root = std::iter::successors(Some(error), |cause| cause.source()).last();
    unreachable(address, &root.unwrap_or(error).to_string())
}

pub fn unreachable(address: &str, cause: &str) -> Error {
    let message = format!(
        "no worker answers at {address} ({cause}); check that `tensorpen worker` runs there"
    );
    Error::new(ErrorKind::Unreachable, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_workers_kind_of_error_is_not_taken_for_silence() {
        let mut status = Status::unavailable("later");
        status.metadata_mut().insert(KIND_METADATA, "Later".parse().unwrap());
        let error = failure(&status, "host:1");
        assert_eq!((error.kind(), error.message()), (ErrorKind::Internal, "later"));
    }

    #[test]
    fn an_address_is_bounded_with_its_padding() {
        assert_eq!(authority(" host:1 ").unwrap(), "host:1");
        assert!(authority(&format!("{:>400}", "host:1")).is_err());
    }
}
