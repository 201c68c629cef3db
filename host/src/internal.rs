//! What the `tensorpen` command and the Python package need beyond the library's API.
//!
//! They are released together with this crate, so nothing here is part of its promise of
//! compatibility: any release may change it.

use std::{fmt, io, path::Path};

pub use tensorpen_abi::{MAX_RANK, signature::is_name};

use crate::{Call, Context, DType, Error, Function, Outputs, Result, Tensor, TensorHandle};
pub use crate::{
    formats::check_writable,
    per_process::{count_forks, forks},
    runtime::{CacheEntry, CancelOnDrop, CompileCache},
    text::printable,
};

/// As [`Context::load`], but cancelled once `stop` is ready.
pub fn load_until(context: &Context, path: &Path, stop: impl Future) -> Result<Function> {
    context.load_until(path, stop)
}

/// As [`Context::load_bytes`], but cancelled once `stop` is ready.
pub fn load_bytes_until(
    context: &Context,
    model: &[u8],
    external: &[(&str, &[u8])],
    stop: impl Future,
) -> Result<Function> {
    context.load_bytes_until(model, external, stop)
}

/// What makes a model of the module `onnx`'s function `run`, if `function` is one: the attribute
/// `_interface`, and the tensors `_plan` and `_weights`.
pub fn model_parts(function: &Function) -> Option<(String, Tensor, Tensor)> {
    function.model_parts()
}

/// As [`Call::start`], for a caller that will wait at once. The call runs on this thread for up to
/// one time slice, so a short one has ended when this returns.
#[inline]
pub fn start_here(call: Call) -> Result<Outputs> {
    call.start_here()
}

/// The type of the elements, if that is known without waiting.
#[inline]
pub fn known_dtype(handle: &TensorHandle) -> Option<DType> {
    handle.known_dtype()
}

/// The error for what the system refused. `doing` completes "cannot ...", as in `read x.npy`.
pub fn io_error(doing: impl fmt::Display, error: io::Error) -> Error {
    Error::io(doing, error)
}
