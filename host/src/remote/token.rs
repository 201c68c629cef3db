//! Bearer tokens. Nothing here can be printed, and no error quotes one.

use std::{env, path::Path, sync::Arc};

use http::HeaderValue;
use sha2::{Digest, Sha256};

use super::files::read_text;
use crate::{Error, Result};

pub const TOKEN_VARIABLE: &str = "TENSORPEN_TOKEN";
/// A worker takes no token that could be guessed by trying.
const MIN_LEN: usize = 16;
const MAX_LEN: usize = 4096;

/// What a worker looks tokens up by. The time that comparing two of these takes says nothing
/// about the tokens.
pub type Fingerprint = [u8; 32];

#[derive(Clone)]
pub struct Token(Arc<str>);

impl Token {
    pub fn new(text: &str) -> Self {
        Self(text.trim().into())
    }

    /// An empty variable counts as none.
    pub fn from_env(name: &str) -> Option<Self> {
        let token = Self::new(&env::var_os(name)?.to_string_lossy());
        (!token.0.is_empty()).then_some(token)
    }

    /// One for each line that is neither blank nor a comment.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        let text = read_text(path)?;
        let tokens = text.split(['\n', '\r']).map(Self::new);
        Ok(tokens.filter(|token| !token.0.is_empty() && !token.0.starts_with('#')).collect())
    }

    /// The value of the `authorization` header.
    pub fn header(&self) -> Result<HeaderValue> {
        let is_plain = self.0.bytes().all(|byte| byte.is_ascii_graphic());
        let header = HeaderValue::try_from(format!("Bearer {}", self.0)).ok();
        let header = header.filter(|_| is_plain && (1..=MAX_LEN).contains(&self.0.len()));
        let mut header = header.ok_or_else(|| {
            Error::invalid(format!(
                "a token must be one word of at most {MAX_LEN} ASCII letters, digits and signs"
            ))
        })?;
        header.set_sensitive(true);
        Ok(header)
    }

    /// Refuses a token that a worker should not accept.
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        self.header()?;
        if self.0.len() < MIN_LEN {
            return Err(Error::invalid(format!(
                "a token needs at least {MIN_LEN} characters; make one with `openssl rand -hex 32`"
            )));
        }
        Ok(Sha256::digest(self.0.as_bytes()).into())
    }
}

/// That of the token in an `authorization` header.
pub fn presented(header: &HeaderValue) -> Option<Fingerprint> {
    let (scheme, token) = header.as_bytes().split_at_checked("bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| Sha256::digest(token.trim_ascii()).into())
}
