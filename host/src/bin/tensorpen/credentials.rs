//! The flags for tokens and TLS. None takes a secret itself, since others can see a command line.

use std::path::PathBuf;

use clap::Args;
use tensorpen::{ContextBuilder, Tls};

use crate::failure::{Failure, Result};

#[derive(Args)]
#[command(next_help_heading = "Security")]
pub struct Credentials {
    /// The file that holds the token [default: the token in TENSORPEN_TOKEN]
    #[arg(long, value_name = "FILE")]
    pub token_file: Option<PathBuf>,

    /// Dial workers with TLS, trusting the authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,

    /// This side's certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// The name in the workers' certificates [default: the host that is dialed]
    #[arg(long, value_name = "NAME")]
    tls_server_name: Option<String>,
}

impl Credentials {
    /// Absent if no flag asks for it.
    pub fn tls(&self) -> Option<Tls> {
        let mut tls: Option<Tls> = None;
        if let Some(ca) = &self.tls_ca {
            tls = Some(Tls::new().ca(ca));
        }
        if let (Some(cert), Some(key)) = (&self.tls_cert, &self.tls_key) {
            tls = Some(tls.unwrap_or_default().identity(cert, key));
        }
        if let Some(name) = &self.tls_server_name {
            tls = Some(tls.unwrap_or_default().server_name(name));
        }
        tls
    }

    /// For a client of running workers.
    pub fn apply(&self, mut builder: ContextBuilder) -> Result<ContextBuilder> {
        if let Some(path) = &self.token_file {
            builder = builder.token_file(path)?;
        }
        match self.tls() {
            None => Ok(builder),
            Some(_) if self.tls_ca.is_none() => Err(Failure::usage(
                "TLS needs `--tls-ca`, the authority that signed the workers' certificates",
            )),
            Some(tls) => Ok(builder.tls(&tls)?),
        }
    }
}
