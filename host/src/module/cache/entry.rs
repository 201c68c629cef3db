//! An entry is a manifest and its parts. A tag authenticates the manifest, which has each part's
//! length and hash, so nothing large is read on the word of a stranger.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::CacheKey;
use crate::{
    ContentHash, Result,
    module::ModuleCode,
    tensor::{Budget, Charge},
};

/// Of the files, the manifest and the way that names are made. A new field needs no new version.
pub(super) const FORMAT_VERSION: u32 = 1;
/// A manifest names a few functions, so that a listing means something to a person.
const NAMED_FUNCTIONS: usize = 4;

/// What an entry is the code of. Tenants share none, or the speed of a first call would tell one
/// what another has run.
pub fn identity(tenant: &str, module: ContentHash, build: &Build) -> ContentHash {
    let version = FORMAT_VERSION.to_le_bytes();
    let fingerprint = build.fingerprint.as_bytes();
    ContentHash::of_parts([&version[..], tenant.as_bytes(), module.as_bytes(), fingerprint])
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Code,
    /// The module's name section, which it may lack.
    DebugNames,
}

impl Part {
    /// In the order in which a file has them.
    pub const ALL: [Self; 2] = [Self::Code, Self::DebugNames];
}

/// A compiler and its settings.
#[derive(Clone, Serialize, Deserialize)]
pub struct Build {
    pub engine: String,
    pub target: String,
    pub cpu_features: Vec<String>,
    pub settings: BTreeMap<String, String>,
    /// Covers all that the code depends on, which is more than the other fields say.
    pub fingerprint: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub module: String,
    pub tenant: String,
    pub functions: Vec<String>,
    pub function_count: usize,
    pub may_modify_variables: bool,
    pub build: Build,
    pub compile_micros: u64,
    /// Seconds since 1970.
    pub created: u64,
    code: Digest,
    debug_names: Digest,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Digest {
    length: u64,
    sha256: String,
}

/// A manifest as it is stored and sent.
pub struct Sealed {
    pub json: Bytes,
    pub tag: Bytes,
}

/// An entry that this process compiled, or whose every byte it has authenticated.
pub struct Entry {
    manifest: Manifest,
    parts: [Bytes; 2],
}

/// A manifest whose tag is right.
pub struct Authentic(Manifest);

impl Digest {
    fn of(bytes: &[u8]) -> Self {
        Self { length: bytes.len() as u64, sha256: ContentHash::of(bytes).to_string() }
    }
}

impl Manifest {
    pub fn length(&self, part: Part) -> u64 {
        self.digest(part).length
    }

    fn digest(&self, part: Part) -> &Digest {
        match part {
            Part::Code => &self.code,
            Part::DebugNames => &self.debug_names,
        }
    }

    pub fn seal(&self, key: &CacheKey, name: ContentHash) -> Sealed {
        let json = serde_json::to_vec(self).expect("a manifest's keys are strings");
        Sealed { tag: Bytes::copy_from_slice(key.tag(name, &json).as_bytes()), json: json.into() }
    }
}

impl Sealed {
    pub fn open(&self, key: &CacheKey, name: ContentHash) -> Option<Authentic> {
        key.verifies(name, &self.json, &self.tag).then(|| self.claims().map(Authentic))?
    }

    /// What it says, which may be anyone's word.
    pub fn claims(&self) -> Option<Manifest> {
        serde_json::from_slice(&self.json).ok()
    }
}

impl Authentic {
    pub fn manifest(&self) -> &Manifest {
        &self.0
    }

    /// The entry, if these are its parts.
    pub fn with_parts(self, parts: [Bytes; 2]) -> Option<Entry> {
        let fits = |&part: &Part| *self.0.digest(part) == Digest::of(&parts[part as usize]);
        Part::ALL.iter().all(fits).then_some(Entry { manifest: self.0, parts })
    }
}

impl Entry {
    /// `code` is loaded and run without any check, so it must come from our own compiler.
    pub fn compiled(
        module: &ModuleCode,
        tenant: &str,
        build: &Build,
        code: Bytes,
        compile_time: Duration,
    ) -> Self {
        let debug_names = module.wasm.slice(module.structure.debug_names.clone());
        let named = module.signatures.iter().take(NAMED_FUNCTIONS);
        let manifest = Manifest {
            module: module.hash.to_string(),
            tenant: tenant.to_owned(),
            functions: named.map(|signature| format!("{:.100}", signature.name)).collect(),
            function_count: module.signatures.len(),
            may_modify_variables: module.signatures.iter().any(|f| f.may_modify_variables()),
            build: build.clone(),
            compile_micros: compile_time.as_micros() as u64,
            created: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            code: Digest::of(&code),
            debug_names: Digest::of(&debug_names),
        };
        Self { manifest, parts: [code, debug_names] }
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// An optional part that does not exist is empty.
    pub fn part(&self, part: Part) -> &Bytes {
        &self.parts[part as usize]
    }
}

/// Room for a part, which counts against the process's budget.
pub struct Buffer {
    pub bytes: Vec<u8>,
    _charge: Charge,
}

impl Buffer {
    pub fn with_capacity(length: u64) -> Result<Self> {
        let _charge = Budget::process().charge(length, "compiled code")?;
        Ok(Self { bytes: Vec::with_capacity(length as usize), _charge })
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
