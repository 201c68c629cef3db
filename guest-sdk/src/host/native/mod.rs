//! A stand-in for the host, so that native unit tests can use host tensors, variables and nested
//! calls. Where the host would end a call for misuse, this panics.

mod calls;
mod objects;
mod variables;

pub use calls::register;
pub(crate) use calls::*;
pub(crate) use objects::*;
pub(crate) use variables::*;

pub(crate) fn begin_call() {}

/// Here ids last until they are dropped, as if there were only one call.
pub(crate) fn call_number() -> u64 {
    0
}
