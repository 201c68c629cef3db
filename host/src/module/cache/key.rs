use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::ContentHash;

/// The secret that names and authenticates entries. Whoever holds it can make a worker run native
/// code, so it has no `Debug` or `Display`.
#[derive(Clone)]
pub struct CacheKey {
    mac: Hmac<Sha256>,
    pub length: usize,
}

impl CacheKey {
    pub fn new(secret: &[u8]) -> Self {
        let mac = Hmac::new_from_slice(secret).expect("HMAC takes a key of any length");
        Self { mac, length: secret.len() }
    }

    /// An entry's name, which tells nothing of its module or tenant to those who lack the key.
    pub fn name(&self, identity: ContentHash) -> ContentHash {
        finish(self.mac("name").chain_update(identity.as_bytes()))
    }

    pub(super) fn tag(&self, name: ContentHash, manifest: &[u8]) -> ContentHash {
        finish(self.manifest_mac(name, manifest))
    }

    pub(super) fn verifies(&self, name: ContentHash, manifest: &[u8], tag: &[u8]) -> bool {
        self.manifest_mac(name, manifest).verify_slice(tag).is_ok()
    }

    /// What a worker shows to another's cache service. It cannot name or authenticate an entry.
    pub fn peer_token(&self) -> String {
        finish(self.mac("peer")).to_string()
    }

    fn manifest_mac(&self, name: ContentHash, manifest: &[u8]) -> Hmac<Sha256> {
        self.mac("manifest").chain_update(name.as_bytes()).chain_update(manifest)
    }

    fn mac(&self, purpose: &str) -> Hmac<Sha256> {
        self.mac.clone().chain_update(purpose).chain_update([0])
    }
}

fn finish(mac: Hmac<Sha256>) -> ContentHash {
    ContentHash::from_bytes(&mac.finalize().into_bytes()).expect("SHA-256 gives 32 bytes")
}
