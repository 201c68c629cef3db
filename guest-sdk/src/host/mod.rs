//! The host calls as safe functions: the real ones in the sandbox, and a stand-in elsewhere.

#[cfg(target_arch = "wasm32")]
pub(crate) mod imports;
#[cfg(not(target_arch = "wasm32"))]
mod native;
#[cfg(target_arch = "wasm32")]
mod wasm;

#[cfg(not(target_arch = "wasm32"))]
pub use native::register;
#[cfg(not(target_arch = "wasm32"))]
pub(crate) use native::*;
#[cfg(target_arch = "wasm32")]
pub(crate) use wasm::*;

/// What becomes of a tensor's id when the tensor is loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It stays valid.
    Keep,
    /// It is spent.
    Spend,
    /// It is not used again, and may be left for the end of the call, which saves a host call.
    Abandon,
}
