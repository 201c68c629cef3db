//! What the code that `#[function]` and `#[init]` generate calls.
#![allow(missing_docs)]

mod attrs;
mod params;
mod state;

pub use attrs::{attr, optional_attr};
pub use params::{
    Bytes, dtype_code, list_param, list_result, optional_param, param, result, unlisted_dtype,
};
pub use state::{Init, Slot, check_init_name, set_state, state};
use tensorpen_abi::status;

use crate::{Error, ErrorKind, Result, host};

/// Runs one call, and gives its status.
#[inline(never)]
pub fn enter(run: fn() -> Result<()>) -> i32 {
    host::begin_call();
    let Err(error) = run() else { return status::OK };
    if !error.origin().is_some_and(|origin| origin.raise()) {
        host::set_error(error.message());
    }
    if error.kind() == ErrorKind::Rejected { status::REJECTED } else { status::FAILED }
}

/// Says which parameter or attribute an error is about.
#[cold]
fn about(name: &str, error: Error) -> Error {
    Error::new(error.kind(), &format_args!("`{name}`: {error}"), None)
}

#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($name:literal, $export:literal, $len:literal, $signature:literal, $run:ident) => {
        #[unsafe(link_section = "tensorpen")]
        static __TENSORPEN_SIGNATURE: [u8; $len] = *$signature;

        #[unsafe(export_name = $export)]
        extern "C" fn __tensorpen_export() -> i32 {
            $crate::__private::enter($run)
        }
    };
}

#[cfg(not(target_arch = "wasm32"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($name:literal, $export:literal, $len:literal, $signature:literal, $run:ident) => {
        // The loader calls what these sections list before any test starts.
        #[used]
        #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
        #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
        #[cfg_attr(all(unix, not(target_vendor = "apple")), unsafe(link_section = ".init_array"))]
        static __TENSORPEN_REGISTER: extern "C" fn() = {
            extern "C" fn __tensorpen_register() {
                $crate::__private::register($name, $signature, $run);
            }
            __tensorpen_register
        };
    };
}
