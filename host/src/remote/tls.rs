//! TLS settings, and what their failures mean to a user.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    AlertDescription, CertificateError, ClientConfig, RootCertStore, ServerConfig,
    crypto::{CryptoProvider, ring},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use super::files::read_text;
use crate::{Error, ErrorKind, Result};

const HTTP2: &[u8] = b"h2";

/// The PEM files that secure connections, for a client or a worker.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Tls {
    pub(super) ca: Option<PathBuf>,
    pub(super) cert: Option<PathBuf>,
    pub(super) key: Option<PathBuf>,
    pub(super) client_ca: Option<PathBuf>,
    pub(super) server_name: Option<String>,
}

/// What dialing needs, read from the files.
#[derive(Clone)]
pub struct ClientTls {
    pub connector: TlsConnector,
    pub server_name: Option<ServerName<'static>>,
    pub has_identity: bool,
}

impl Tls {
    /// Settings that name no file yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The authorities that the certificates of workers must come from. A client needs it. A
    /// worker without it trusts the peers that show its own certificate.
    pub fn ca(self, path: impl Into<PathBuf>) -> Self {
        Self { ca: Some(path.into()), ..self }
    }

    /// This side's certificate chain and private key. A worker needs them, and so does a client
    /// for mutual TLS.
    pub fn identity(self, cert: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { cert: Some(cert.into()), key: Some(key.into()), ..self }
    }

    /// Makes a worker demand a certificate from these authorities of all who connect.
    pub fn client_ca(self, path: impl Into<PathBuf>) -> Self {
        Self { client_ca: Some(path.into()), ..self }
    }

    /// The name that the certificates of workers must carry, in place of each one's host.
    pub fn server_name(self, name: impl Into<String>) -> Self {
        Self { server_name: Some(name.into()), ..self }
    }

    /// Fills in what it lacks from `fallback`.
    pub(super) fn or(self, fallback: Self) -> Self {
        Self {
            ca: self.ca.or(fallback.ca),
            cert: self.cert.or(fallback.cert),
            key: self.key.or(fallback.key),
            client_ca: self.client_ca.or(fallback.client_ca),
            server_name: self.server_name.or(fallback.server_name),
        }
    }

    fn pair(&self) -> Option<(&PathBuf, &PathBuf)> {
        self.cert.as_ref().zip(self.key.as_ref())
    }

    pub(super) fn for_client(&self) -> Result<ClientTls> {
        let lacking = || Error::invalid("TLS needs `ca`, the authority that signed the workers");
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::internal(error.to_string()))?
            .with_root_certificates(roots(self.ca.as_ref().ok_or_else(lacking)?)?);
        let mut config = match self.pair() {
            Some((cert, key)) => builder
                .with_client_auth_cert(certificates(cert)?, private_key(key)?)
                .map_err(|error| bad_pair(cert, key, &error))?,
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![HTTP2.to_vec()];
        Ok(ClientTls {
            connector: Arc::new(config).into(),
            server_name: self.server_name.as_deref().map(server_name).transpose()?,
            has_identity: self.pair().is_some(),
        })
    }

    /// How a worker accepts connections, and how it dials its peers.
    pub(super) fn for_worker(&self) -> Result<(TlsAcceptor, ClientTls)> {
        let lacking =
            || Error::invalid("a worker's TLS needs `cert` and `key` (--tls-cert, --tls-key)");
        let (cert, key) = self.pair().ok_or_else(lacking)?;
        let verifier = match &self.client_ca {
            // A client without a certificate gets as far as being told so, in words.
            Some(path) => WebPkiClientVerifier::builder_with_provider(roots(path)?, provider())
                .allow_unauthenticated()
                .build()
                .map_err(|error| bad_file(path, error))?,
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::internal(error.to_string()))?
            .with_client_cert_verifier(verifier)
            .with_single_cert(certificates(cert)?, private_key(key)?)
            .map_err(|error| bad_pair(cert, key, &error))?;
        config.alpn_protocols = vec![HTTP2.to_vec()];
        let ca = self.ca.as_ref().unwrap_or(cert);
        Ok((Arc::new(config).into(), self.clone().ca(ca).for_client()?))
    }
}

/// ring has no post-quantum key exchange, but builds in seconds with only a C compiler.
#[allow(deprecated)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

pub fn server_name(name: &str) -> Result<ServerName<'static>> {
    ServerName::try_from(name.trim_matches(['[', ']']).to_owned())
        .map_err(|_| Error::invalid(format!("{name:?} is no name that a certificate can carry")))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = read_text(path)?;
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    // The parser's errors quote the file, which may be a key.
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| {
        bad_file(path, "it must hold whole PEM certificates, each after `BEGIN CERTIFICATE`")
    })
}

fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(read_text(path)?.as_bytes())
        .map_err(|_| bad_file(path, "it must hold a PEM private key without a password"))
}

fn roots(path: &Path) -> Result<Arc<RootCertStore>> {
    let mut roots = RootCertStore::empty();
    match roots.add_parsable_certificates(certificates(path)?) {
        (0, _) => Err(bad_file(path, "its certificates are damaged")),
        _ => Ok(Arc::new(roots)),
    }
}

fn bad_file(path: &Path, cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidFile, cause.to_string()).about(path.display())
}

fn bad_pair(cert: &Path, key: &Path, error: &rustls::Error) -> Error {
    match error {
        rustls::Error::InconsistentKeys(_) => {
            bad_file(key, format!("it is not the key of the certificate in {}", cert.display()))
        }
        rustls::Error::InvalidCertificate(_) => bad_file(cert, format!("{error} (use X.509 v3)")),
        _ => bad_file(key, error),
    }
}

/// Absent if the fault is the network's, so that trying again may help.
pub fn refusal(error: &io::Error, address: &str) -> Option<Error> {
    use rustls::Error::{AlertReceived, InvalidCertificate, InvalidMessage};
    let error = error.get_ref()?.downcast_ref::<rustls::Error>()?;
    let message = match error {
        InvalidCertificate(cause) => {
            let remedy = match cause {
                CertificateError::NotValidForName
                | CertificateError::NotValidForNameContext { .. } => {
                    "dial a name that it carries, or give that as `server_name` \
                     (--tls-server-name)"
                }
                CertificateError::UnknownIssuer | CertificateError::BadSignature => {
                    "give the authority that signed it as `ca` (--tls-ca)"
                }
                _ => "its operator must give it a current one that is no authority's, as `cert`",
            };
            format!("the certificate of the worker at {address} is refused ({cause}); {remedy}")
        }
        AlertReceived(
            alert @ (AlertDescription::UnknownCA
            | AlertDescription::BadCertificate
            | AlertDescription::CertificateExpired
            | AlertDescription::CertificateRequired
            | AlertDescription::CertificateUnknown
            | AlertDescription::DecryptError
            | AlertDescription::UnsupportedCertificate),
        ) => format!(
            "the worker at {address} refuses this client's certificate ({alert:?}); give one \
             (--tls-cert) that is current, for clients, and signed by the worker's `client_ca`"
        ),
        InvalidMessage(_) => format!(
            "the worker at {address} does not speak TLS; give it `cert` and `key`, or connect \
             without `ca` (--tls-ca)"
        ),
        _ => format!("TLS with the worker at {address} failed: {error}"),
    };
    Some(Error::new(ErrorKind::Unauthenticated, message))
}
