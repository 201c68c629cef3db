//! The sandbox, the guest ABI and the compile cache, driven by small hand-written guests.

mod abi;
mod code;
mod errors;
mod fairness;
mod guest;
mod ids;
mod instances;
mod large;
mod leftovers;
mod limits;
mod modules;
mod native_matmul;
mod parallel;
mod races;
#[cfg(all(target_os = "linux", not(tensorpen_portable)))]
mod refused_calls;
mod reuse;
#[cfg(all(target_os = "linux", not(tensorpen_portable)))]
mod sharing;
mod signatures;
mod support;
mod time;
mod values;
mod wasi;
mod wild;
