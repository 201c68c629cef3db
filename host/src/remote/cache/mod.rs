//! Compiled code between workers.

mod client;
mod service;

use std::path::Path;

pub use client::peers;
pub use service::CacheService;
use tensorpen_proto::CachePart;

use super::files::read_text;
use crate::{ContextBuilder, Result, module::Part};

impl ContextBuilder {
    /// Reads the [`cache_key`](Self::cache_key) from a text file.
    pub fn cache_key_file(self, path: impl AsRef<Path>) -> Result<Self> {
        let keyed = self.cache_key(&read_text(path.as_ref())?);
        keyed.cache.check_key().map_err(|error| error.about(path.as_ref().display()))?;
        Ok(keyed)
    }
}

fn wire_part(part: Part) -> i32 {
    match part {
        Part::Code => CachePart::Code.into(),
        Part::DebugNames => CachePart::DebugNames.into(),
    }
}
