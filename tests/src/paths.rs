//! Where the sources and the things built from them are.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

/// The top of the repository.
pub fn repo_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate is in a workspace")
}

/// A test runs as `TARGET/PROFILE/deps/NAME`.
fn profile_dir() -> PathBuf {
    let test = env::current_exe().expect("the test has a path");
    test.ancestors().nth(2).expect("the test is in a build folder").to_owned()
}

/// Cargo's build folder.
pub fn target_dir() -> PathBuf {
    profile_dir().parent().expect("the test is in a build folder").to_owned()
}

#[track_caller]
pub(crate) fn required(path: PathBuf) -> PathBuf {
    assert!(path.exists(), "{} is missing: run tests/run.sh, which makes it", path.display());
    path
}

/// The `tensorpen` program. `cargo test` does not rebuild it; `cargo build --release` does.
#[track_caller]
pub fn binary() -> PathBuf {
    required(profile_dir().join("tensorpen"))
}

/// The module that `tests/guests.sh` built from the crate of this name, such as `guest-score`.
#[track_caller]
pub fn guest(name: &str) -> PathBuf {
    let file = format!("{}.wasm", name.replace('-', "_"));
    required(target_dir().join("guests/wasm32-unknown-unknown/guest").join(file))
}

/// The value for `TENSORPEN_BUILTIN_DIR`: the built-in modules, built from source.
#[track_caller]
pub fn builtin_dir() -> PathBuf {
    required(target_dir().join("guests/builtin"))
}

/// The compile cache that tests share.
pub fn cache_dir() -> PathBuf {
    target_dir().join("test-cache")
}

/// An empty folder outside the repository, removed on drop.
pub fn scratch() -> TempDir {
    // Paths in messages are compared with this one, so it must hold no link.
    let parent = fs::canonicalize(env::temp_dir()).expect("there is a temporary folder");
    TempDir::with_prefix_in("tensorpen-test-", parent).expect("the temporary folder is writable")
}
