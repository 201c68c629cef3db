//! The eager runtime, as a program that uses the library sees it.

mod binding;
mod calls;
mod dataflow;
mod determinism;
mod device_names;
mod executor;
mod library;
mod lifetime;
mod nested;
mod nested_limits;
mod ops;
mod placement;
mod records;
mod support;
mod tokio_programs;
mod variable_calls;
mod variable_files;
mod variables;
