//! Modules and functions as values: named by content, and checked without running anything.

mod cache;
mod definition;
mod interface;
mod matching;
pub mod package;
mod structure;
mod validation;

use std::sync::Arc;

use bytes::Bytes;
pub use cache::{
    Authentic, Buffer, Build, CacheKey, Claim, Claimed, DiskCache, Entry, EntryFile, Manifest,
    Part, Sealed, identity,
};
pub use definition::{Binding, BoundTensor, Definition};
pub use interface::INTERFACE;
pub use matching::Matcher;
pub use package::Package;
pub use structure::Structure;
use tensorpen_abi::signature::{self, Signature};
pub use validation::validate;

use crate::{ContentHash, Error, ErrorKind, Limits, Result, limits::sizes, text::listed};

/// The most that an attribute may take when encoded.
pub const MAX_ATTR_BYTES: usize = 1 << 20;

/// A module whose structure and signatures follow the guest ABI.
pub struct ModuleCode {
    pub hash: ContentHash,
    pub wasm: Bytes,
    pub structure: Structure,
    /// Sorted by name.
    pub signatures: Vec<Arc<Signature>>,
}

pub fn invalid_module(message: impl AsRef<str>) -> Error {
    Error::new(ErrorKind::InvalidModule, message)
}

pub fn check_size(len: u64, limits: &Limits) -> Result<()> {
    if len <= limits.module_size {
        return Ok(());
    }
    let [len, limit] = sizes(len, limits.module_size);
    Err(Error::limit(format_args!("the module has {len}, and may have {limit}"), "module_size"))
}

impl ModuleCode {
    /// Takes the binary or the text format. The hash is always that of the binary.
    pub fn parse(file: Bytes, limits: &Limits) -> Result<Self> {
        check_size(file.len() as u64, limits)?;
        let wasm = if file.starts_with(b"\0asm") { file } else { from_text(&file)?.into() };
        let (structure, section) = Structure::read(&wasm, limits)?;
        let signatures = signature::parse_section(&section).map_err(|cause| {
            invalid_module(format!("the signature section is refused: {cause}"))
        })?;
        if signatures.is_empty() {
            return Err(invalid_module(
                "the module declares no functions: mark them with `#[function]` and build with \
                 `tensorpen build`, or use tensorpen.h",
            ));
        }
        for signature in &signatures {
            structure.check_entry(&signature.name)?;
            signature.init.iter().try_for_each(|init| structure.check_entry(&init.name))?;
        }
        let signatures = signatures.into_iter().map(Arc::new).collect();
        Ok(Self { hash: ContentHash::of(&wasm), wasm, structure, signatures })
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.signatures.binary_search_by(|signature| signature.name.as_str().cmp(name)).ok()
    }

    pub fn function_names(&self) -> String {
        listed(self.signatures.iter().map(|signature| &signature.name))
    }
}

fn from_text(file: &[u8]) -> Result<Vec<u8>> {
    let file = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    let found = match file.trim_ascii_start() {
        [b'(' | b';', ..] => {
            let binary = wat::parse_bytes(file).map(Vec::from);
            // The parser quotes the offending line, which may be as long as the file.
            let brief =
                |error: wat::Error| error.to_string().chars().take(1000).collect::<String>();
            return binary
                .map_err(|e| invalid_module(format!("bad WebAssembly text: {}", brief(e))));
        }
        [] => "it is empty",
        start if b"\0asm".starts_with(start) => "it is cut short",
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => "it is a NumPy array",
        [b'P', b'K', 3 | 5, ..] => "it is a zip archive, such as an .npz file",
        [0x08, 3..=31, ..] => "it looks like an ONNX model, which is loaded and not registered",
        [0x80, 2..=5, ..] => "it is a Python pickle",
        [0x7f, b'E', b'L', b'F', ..] => "it is native code",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "it is UTF-16 text, and WebAssembly text is UTF-8",
        text if str::from_utf8(text).is_ok() => "it is text, such as CSV or source code",
        _ => "it does not start as one",
    };
    Err(invalid_module(format!(
        "not a WebAssembly module: {found}; give a .wasm or .wat file, as `tensorpen build` makes"
    )))
}
