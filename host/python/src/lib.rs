//! `tensorpen._native`: the library's objects, which the Python package wraps.
//!
//! Nothing here runs Python code, and no thread of the library takes the interpreter's lock.
//! Whatever can take long is a [`pending::Pending`], which Python waits for in slices, and whatever
//! the library has to tell is left in a queue. So signals, forks and the interpreter's exit, which
//! kills threads where they stand, are all met in Python.

mod attrs;
mod buffers;
mod call;
mod context;
mod errors;
mod fallback;
mod files;
mod function;
mod handle;
mod mail;
mod pending;
mod process;
mod settings;
mod signature;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        buffers::Tensor,
        call::{Call, Options},
        context::{Context, Instantiation},
        errors::error_kinds,
        fallback::{Inbox, Request},
        files::{describe_tensors, read_cluster, read_tensors, write_tensors},
        function::{Function, Module},
        handle::{Handle, Variable},
        mail::Mailbox,
        pending::{Bell, Pending},
        settings::{memory_budget, parse_device},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        // Python's own hooks are too late: a child drops the objects of other threads before they run.
        tensorpen::internal::count_forks();
        crate::mail::collect_warnings();
        Ok(())
    }
}
