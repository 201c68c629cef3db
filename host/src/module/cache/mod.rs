//! Compiled code as data: its entries, the key that authenticates them, and their folder.

mod claim;
mod disk;
mod entry;
mod key;

pub use claim::{Claim, Claimed};
pub use disk::{DiskCache, EntryFile};
pub use entry::{Authentic, Buffer, Build, Entry, Manifest, Part, Sealed, identity};
pub use key::CacheKey;
