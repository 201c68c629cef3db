//! Guests' linear memories and native stacks, which we allocate in wasmtime's place.

mod regions;
mod reservation;
mod stacks;

pub use regions::{Prefer, Regions};
pub use reservation::{Creator, Geometry, Reservation};
pub use stacks::StackPool;

pub const WASM_PAGE: usize = 64 << 10;
