//! The programs that `tests/setup.sh` installs.

use std::{
    env,
    ffi::{OsStr, OsString},
    process::Command,
};

use crate::{paths::required, repo_root, target_dir};

/// The Python interpreter that has the packages of `tests/requirements.txt`.
#[track_caller]
pub fn python() -> Command {
    let mut command = Command::new(required(target_dir().join("tools/python/bin/python")));
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

/// The command that runs a script of `tests/reference`, such as `formats.py`.
#[track_caller]
pub fn reference(script: &str) -> Command {
    let mut command = python();
    command.arg(repo_root().join("tests/reference").join(script));
    command
}

/// The command that runs `program` in a network that has only loopback, as every peer must be run:
/// they look for cloud services. A Python program can check that with `isolation.require()`.
#[track_caller]
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    let (mut command, folder) = (python(), repo_root().join("tests/python"));
    command.arg(folder.join("isolation.py")).arg(program).env("PYTHONPATH", folder);
    command
}

/// `zig`, whose `cc` compiles C to WebAssembly. Its caches are in the build folder.
#[track_caller]
pub fn zig() -> Command {
    let cache = target_dir().join("tools/zig-cache");
    let mut command = python();
    command.args(["-m", "ziglang"]);
    command.env("ZIG_GLOBAL_CACHE_DIR", &cache).env("ZIG_LOCAL_CACHE_DIR", &cache);
    command
}

/// The `PATH` on which `cargo` can build for WebAssembly.
pub fn guest_toolchain_path() -> OsString {
    // The folder exists only where the machine's own toolchain lacks the target.
    let installed = target_dir().join("tools/rust/bin");
    let inherited = env::var_os("PATH").unwrap_or_default();
    env::join_paths([installed].into_iter().chain(env::split_paths(&inherited)))
        .expect("the build folder's path holds no colon")
}

/// Lets a command build the crates that a test makes. They share one build folder, so that the SDK
/// is compiled once.
pub fn with_guest_toolchain(command: &mut Command) -> &mut Command {
    command.env("PATH", guest_toolchain_path()).env("CARGO_TARGET_DIR", target_dir().join("crates"))
}
