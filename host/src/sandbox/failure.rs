//! Turns whatever stopped a guest into an error with a kind, a cause and function names.

use wasmtime::{FrameInfo, Trap, WasmBacktrace, component::ResourceTableError};
use wasmtime_wasi::I32Exit;

use crate::{Error, ErrorKind, Limits, text::size};

/// `refusal` is why the guest was last denied memory. Most guests answer that with a trap or a
/// panic that does not mention it.
pub fn explain(stop: &wasmtime::Error, refusal: Option<Error>, limits: &Limits) -> Error {
    let error = match (cause(stop, limits), refusal) {
        (error, Some(refusal)) if error.kind() == ErrorKind::Panic => {
            refusal.about(error.message())
        }
        (error, Some(refusal)) if is_symptom(&error) => refusal,
        (error, _) => error,
    };
    let frames = stop.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let mut names: Vec<String> = error.backtrace().to_vec();
    let own: Vec<String> = frames.iter().map(frame_name).collect();
    let machinery = own.iter().rposition(|name| name.starts_with("core::panicking::"));
    names.extend(own.into_iter().skip(machinery.map_or(0, |last| last + 1)));
    error.with_backtrace(names)
}

fn is_symptom(error: &Error) -> bool {
    use ErrorKind::{Failed, InvalidModule, Trap};
    matches!(error.kind(), Failed | InvalidModule | Trap)
}

fn cause(stop: &wasmtime::Error, limits: &Limits) -> Error {
    if let Some(error) = stop.downcast_ref::<Error>() {
        return error.clone();
    }
    if let Some(I32Exit(status)) = stop.downcast_ref() {
        return Error::new(ErrorKind::Failed, format!("the function exited with status {status}"));
    }
    if let Some(ResourceTableError::Full) = stop.downcast_ref() {
        let facts = format!("the function holds {} files or waits at once", limits.open_files);
        return Error::limit(facts, "open_files");
    }
    match stop.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => Error::limit(
            format_args!("the function overflowed its stack of {}", size(limits.stack)),
            "stack",
        ),
        Some(Trap::MemoryOutOfBounds) => Error::new(
            ErrorKind::Trap,
            "out of bounds memory access: a wild pointer, or recursion that overflowed the stack \
             in the guest's own memory",
        ),
        Some(trap) => {
            Error::new(ErrorKind::Trap, trap.to_string().trim_start_matches("wasm trap: "))
        }
        None => Error::misuse(format!("a WASI call failed: {}", stop.root_cause())),
    }
}

fn frame_name(frame: &FrameInfo) -> String {
    match frame.func_name() {
        Some(name) => format!("{:.300}", format!("{:#}", rustc_demangle::demangle(name))),
        None => format!("function {}", frame.func_index()),
    }
}
