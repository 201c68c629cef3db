//! `new` and `build`.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use tensorpen_tests::{Run, repo_root, with_guest_toolchain};

use crate::Folder;

fn cargo(folder: &Folder, dir: &str, args: &str) -> Command {
    let mut command = Command::new("cargo");
    with_guest_toolchain(&mut command).current_dir(folder.path(dir)).args(args.split(' '));
    command
}

#[test]
fn a_new_crate_tests_builds_and_runs() {
    let folder = Folder::new();
    folder.command("new my-scoring").succeeds();
    let tested = cargo(&folder, "my-scoring", "test").succeeds().stdout;
    assert!(tested.contains("1 passed"), "{tested}");

    let mut build = folder.command("build my-scoring");
    let built = with_guest_toolchain(&mut build).env("CARGO_TERM_VERBOSE", "true").succeeds();
    assert_eq!(built.stdout, "my-scoring/my_scoring.wasm\n");
    let config = fs::read_to_string(repo_root().join(".cargo/config.toml")).unwrap();
    let flags = config.lines().filter_map(|line| line.trim().strip_suffix(','));
    let flags: Vec<String> = flags.map(|flag| serde_json::from_str(flag).unwrap()).collect();
    assert!(!flags.is_empty() && flags.iter().all(|flag| built.stderr.contains(flag)), "{built:?}");
    assert!(fs::metadata(folder.path(built.stdout.trim())).unwrap().len() < 150_000);
    let run = "run my-scoring/my_scoring.wasm [[1,2],[3,4]] [1,10] --attr scale=2";
    folder.prints(run, "scores: f32[2]\n[42. 86.]\n");

    let mut rebuild = |source: &str, status| {
        fs::write(folder.path("my-scoring/src/lib.rs"), source).unwrap();
        build.env_remove("CARGO_TERM_VERBOSE").exits_with(status).stderr
    };
    assert!(rebuild("fn broken(", 1).contains("unclosed delimiter"));
    assert!(rebuild("", 1).contains("declares no functions"));
    folder.prints(run, "scores: f32[2]\n[42. 86.]\n");
    rebuild(
        "use tensorpen_guest::prelude::*;
         #[inline(never)] fn give_up(why: &str) { assert!(why.is_empty(), \"{why}\") }
         #[function] fn stop(why: &str) { give_up(why) }",
        0,
    );
    for part in ["Panic", "no-way", "src/lib.rs:2", "my_scoring::give_up"] {
        folder.fails("run my-scoring/my_scoring.wasm no-way", 1, part);
    }
    folder.fails("run my-scoring", 1, "`tensorpen build my-scoring`");
}

#[test]
fn a_new_crate_suits_the_workspace_around_it() {
    let folder = Folder::new();
    fs::write(folder.path("Cargo.toml"), "[workspace]\nmembers = [\"listed/*\"]\n").unwrap();
    for (dir, root) in [("listed/inner", ""), ("apart", "apart")] {
        folder.command(&format!("new {dir}")).succeeds();
        let found =
            cargo(&folder, dir, "locate-project --workspace --message-format plain").succeeds();
        assert_eq!(found.stdout.trim(), folder.path(root).join("Cargo.toml").to_str().unwrap());
    }
    cargo(&folder, "", "metadata --no-deps --format-version 1").succeeds();
}

#[test]
fn any_folder_gives_a_valid_crate_on_the_chosen_sdk() {
    let folder = Folder::new();
    let (root, url) = (repo_root().to_str().unwrap(), "file:///nowhere/tensorpen.git");
    for (dir, sdk, name, source) in [
        ("3D Model!", root, "function-3d-model", format!("\"path\":\"{root}/guest-sdk\"")),
        ("test", url, "function-test", format!("\"source\":\"git+{url}\"")),
    ] {
        folder.command("new").args([dir, "--sdk", sdk]).succeeds();
        let metadata =
            cargo(&folder, dir, "metadata --no-deps --format-version 1").succeeds().stdout;
        assert!(metadata.contains(&format!("\"name\":\"{name}\"")), "{metadata}");
        assert!(metadata.contains(&source), "{metadata}");
    }
    folder.fails("new test", 1, "test exists");
    folder.fails("new other --sdk test", 1, "does not hold the crate `tensorpen-guest`");
    assert!(!folder.path("other").exists());
}

#[test]
fn build_says_what_is_missing() {
    let folder = Folder::new();
    folder.fails("build .", 1, "holds no Cargo.toml");
    folder.command("new plain").succeeds();
    fs::write(folder.path("rustc"), "#!/bin/sh\necho /no/such/target/lib\n").unwrap();
    fs::set_permissions(folder.path("rustc"), PermissionsExt::from_mode(0o755)).unwrap();
    for (rustc, remedy) in [("rustc", "rustup target add"), ("absent", "Rust is installed")] {
        let stderr =
            folder.command("build plain").env("RUSTC", folder.path(rustc)).exits_with(1).stderr;
        assert!(stderr.contains(remedy), "{stderr}");
    }
}
