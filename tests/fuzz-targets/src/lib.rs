//! The fuzz targets. Each is a function of any bytes that panics if tensorpen breaks a promise.
//! `tests/fuzz.sh` gives them to libFuzzer, and this crate's own tests run each briefly.

mod choices;
mod configs;
mod device_names;
mod entry;
#[allow(dead_code)]
#[path = "../../tests/sandbox/guest.rs"]
mod guest;
mod host_calls;
mod manifests;
mod models;
mod modules;
mod requests;
mod rig;
mod signatures;
mod tensor_files;

pub struct Target {
    pub name: &'static str,
    /// Inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Tells whether the input got past the checks, to the code behind them.
    pub check: fn(&[u8]) -> bool,
}

const TARGETS: &[Target] = &[
    Target { name: "configs", seeds: configs::seeds, check: configs::check },
    Target { name: "device_names", seeds: device_names::seeds, check: device_names::check },
    Target { name: "host_calls", seeds: choices::seeds, check: host_calls::check },
    Target { name: "manifests", seeds: choices::seeds, check: manifests::check },
    Target { name: "models", seeds: models::seeds, check: models::check },
    Target { name: "modules", seeds: modules::seeds, check: modules::check },
    Target { name: "requests", seeds: choices::seeds, check: requests::check },
    Target { name: "signatures", seeds: signatures::seeds, check: signatures::check },
    // Its seeds are for `tests/fuzz/smith`, which makes the modules that are checked.
    Target { name: "smith", seeds: choices::long_seeds, check: modules::check },
    Target { name: "tensor_files", seeds: tensor_files::seeds, check: tensor_files::check },
];

pub fn target(name: &str) -> &'static Target {
    TARGETS.iter().find(|target| target.name == name).expect("a target has that name")
}
