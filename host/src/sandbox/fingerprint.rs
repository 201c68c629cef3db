//! Which compiler, settings and processor an engine makes code for.

use std::{
    env::consts,
    hash::{Hash, Hasher},
};

use super::{Settings, memory::Geometry};
use crate::{ContentHash, module::Build};

/// Covers wasmtime's exact version, its settings and the processor's features.
pub fn fingerprint(engine: &wasmtime::Engine) -> String {
    /// The standard hasher is short, and may change with Rust's version.
    struct Transcript(Vec<u8>);
    impl Hasher for Transcript {
        fn write(&mut self, bytes: &[u8]) {
            self.0.extend(bytes);
        }

        fn finish(&self) -> u64 {
            self.0.len() as u64
        }
    }

    let mut transcript = Transcript(Vec::new());
    engine.precompile_compatibility_hash().hash(&mut transcript);
    ContentHash::of(&transcript.0).to_string()
}

pub fn describe(engine: &wasmtime::Engine, settings: Settings, geometry: Geometry) -> Build {
    let settings = [
        ("deterministic", settings.deterministic.to_string()),
        ("memory_guard", geometry.guard.to_string()),
        ("memory_reservation", geometry.capacity.to_string()),
    ];
    Build {
        engine: format!("wasmtime {}", wasmtime::ModuleVersionStrategy::default().as_str()),
        target: format!("{}-{}", consts::ARCH, consts::OS),
        cpu_features: cpu_features(),
        settings: settings.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        fingerprint: fingerprint(engine),
    }
}

/// Those that Cranelift looks for. wasmtime does not tell which it found.
fn cpu_features() -> Vec<String> {
    #[allow(unused_macros)]
    macro_rules! detected {
        ($detect:ident: $($name:tt)*) => { [$(($name, std::arch::$detect!($name))),*] };
    }
    #[cfg(target_arch = "x86_64")]
    let all = detected!(is_x86_feature_detected:
        "cmpxchg16b" "sse3" "ssse3" "sse4.1" "sse4.2" "popcnt" "lzcnt" "bmi1" "bmi2" "fma" "avx"
        "avx2" "avxvnni" "avx512f" "avx512dq" "avx512vl" "avx512vbmi" "avx512vnni" "avx512bitalg"
    );
    #[cfg(target_arch = "aarch64")]
    let all = detected!(is_aarch64_feature_detected: "lse" "paca" "fp16");
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let all: [(&str, bool); 0] = [];
    all.iter().filter(|(_, is_there)| *is_there).map(|(name, _)| (*name).to_owned()).collect()
}
