//! What `std` lacks on `wasm32-unknown-unknown`, supplied through WASI.

#[cfg(target_arch = "wasm32")]
mod files;
pub mod fs;
pub(crate) mod print;
#[cfg(all(target_arch = "wasm32", feature = "getrandom"))]
mod random;
#[cfg(target_arch = "wasm32")]
mod sys;
pub mod time;
