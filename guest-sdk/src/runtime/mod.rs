//! What a module needs in the sandbox before any function can run.

mod allocator;
mod arena;
#[cfg(feature = "log")]
mod logger;
mod panic;

pub(crate) use panic::report;

/// Runs once in each instance, before its first call.
pub(crate) fn start() {
    std::panic::set_hook(Box::new(panic::hook));
    #[cfg(feature = "log")]
    logger::install();
}
