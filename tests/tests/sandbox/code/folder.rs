//! The compile cache saves the second compile, and gives the right answer whatever befalls it.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use tensorpen::{Context, ErrorKind::InvalidArgument};
use tensorpen_tests::{Run, binary, repo_root, scratch, tensorpen};

use crate::{
    guest::{Guest, HOSTILE},
    support::*,
};

/// Calls a function in a new process, checks its answer, and tells whether the compiler ran.
#[track_caller]
fn compiles_module(cache: &Path, module: &str, answer: i64) -> bool {
    compiles_by(tensorpen(), cache, module, answer)
}

#[track_caller]
fn compiles_by(mut command: Command, cache: &Path, module: &str, answer: i64) -> bool {
    let folder = scratch();
    fs::write(folder.path().join("m.wat"), module).unwrap();
    command.env("TENSORPEN_CACHE_DIR", cache).current_dir(&folder);
    let stdout = command.args(["run", "m.wat:answer", "--json"]).succeeds().stdout;
    let report: serde_json::Value = serde_json::from_str(&stdout).unwrap();
    assert!(report["results"].to_string().contains(&format!("\"data\":{answer},")), "{report}");
    report["record"]["compiled"].as_bool().unwrap()
}

#[track_caller]
fn compiles(cache: &Path) -> bool {
    compiles_module(cache, HOSTILE, ANSWER)
}

fn program(cache: &Path) -> Command {
    let target = format!("{}:answer", repo_root().join("tests/guests/wat/hostile.wat").display());
    let mut command = tensorpen();
    command.env("TENSORPEN_CACHE_DIR", cache).args(["run", &target]);
    command
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(cache).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| !path.ends_with("secret")).collect()
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

#[test]
fn a_second_run_compiles_nothing() {
    let folder = scratch();
    let cache = folder.path().join("not/yet/there");
    assert_eq!([compiles(&cache), compiles(&cache)], [true, false]);
    assert_eq!(
        [&cache, &cache.join("secret"), &entries(&cache)[0]].map(|path| mode(path)),
        [0o700, 0o600, 0o600]
    );
}

#[test]
fn a_worker_uses_the_cache_too() {
    let cache = scratch();
    program(cache.path()).args(["--workers", "1"]).succeeds();
    assert!(!compiles(cache.path()));
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let folder = scratch();
    let cache = folder.path();
    compiles(cache);
    let entry = entries(cache).remove(0);
    let (good, mut random) = (fs::read(&entry).unwrap(), fastrand::Rng::with_seed(5));
    let flipped =
        [0, 31, 32, good.len() - 1, random.usize(..good.len()), random.usize(..good.len())].map(
            |at| {
                let mut bytes = good.clone();
                bytes[at] ^= 1;
                bytes
            },
        );
    let cut = [0, 31, 32, good.len() / 2, good.len() - 1].map(|len| good[..len].to_vec());
    for damaged in flipped.into_iter().chain(cut).chain([[&good[..], &[0]].concat()]) {
        fs::write(&entry, damaged).unwrap();
        assert_eq!([compiles(cache), compiles(cache)], [true, false]);
    }
}

#[test]
fn an_entry_serves_only_its_own_module() {
    let folder = scratch();
    let cache = folder.path();
    let module =
        |answer| Guest::new().function("answer", &format!("(call $give_i32 #{answer})")).text();
    compiles_module(cache, &module(1), 1);
    let first = entries(cache).remove(0);
    compiles_module(cache, &module(2), 2);
    let second = entries(cache).into_iter().find(|entry| *entry != first).unwrap();
    fs::copy(first, second).unwrap();
    assert!(compiles_module(cache, &module(2), 2));
}

#[test]
fn a_changed_secret_voids_the_entries() {
    let folder = scratch();
    let (cache, secret) = (folder.path(), folder.path().join("secret"));
    compiles(cache);
    for other in [&[7; 32][..], &[], &[7; 5], &[7; 33]] {
        fs::write(&secret, other).unwrap();
        assert_eq!([compiles(cache), compiles(cache)], [true, false]);
    }
    fs::remove_file(&secret).unwrap();
    assert_eq!([compiles(cache), compiles(cache)], [true, false]);

    // Whoever can read the secret can sign native code.
    fs::set_permissions(&secret, Permissions::from_mode(0o644)).unwrap();
    assert!(compiles(cache));
}

#[test]
fn an_entry_that_is_no_plain_file_is_a_miss() {
    let (folder, elsewhere) = (scratch(), scratch());
    let (cache, outside) = (folder.path(), elsewhere.path().join("file"));
    compiles(cache);
    let entry = entries(cache).remove(0);

    fs::remove_file(&entry).unwrap();
    Command::new("mkfifo").arg(&entry).succeeds();
    assert!(compiles(cache));

    fs::remove_file(&entry).unwrap();
    fs::write(&outside, "untouched").unwrap();
    symlink(&outside, &entry).unwrap();
    assert!(compiles(cache));
    assert_eq!(fs::read(&outside).unwrap(), b"untouched");

    // Not even root can write this entry.
    fs::remove_file(&entry).unwrap();
    fs::create_dir(&entry).unwrap();
    assert_eq!([compiles(cache), compiles(cache)], [true, true]);
    assert_eq!(entries(cache), [entry]);
}

#[test]
fn eight_processes_race_for_an_empty_cache() {
    let folder = scratch();
    let cache = folder.path().join("cache");
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let finished = program(&cache).succeeds();
                assert!(finished.stdout.contains(&ANSWER.to_string()), "{finished:?}");
                assert!(!finished.stderr.contains("not cached"), "{finished:?}");
            });
        }
    });
    assert_eq!(entries(&cache).len(), 1);
    assert!(!compiles(&cache));
}

#[test]
fn a_folder_that_cannot_be_used_gives_a_warning() {
    let folder = scratch();
    // Permissions do not stop root, but nobody can make a folder inside a file.
    fs::write(folder.path().join("file"), "").unwrap();
    let finished = program(&folder.path().join("file/cache")).succeeds();
    assert!(finished.stdout.contains(&ANSWER.to_string()), "{finished:?}");
    assert!(finished.stderr.contains("TENSORPEN_CACHE_DIR"), "{finished:?}");
}

#[test]
fn a_read_only_folder_still_serves_its_entries() {
    let folder = scratch();
    compiles(folder.path());
    fs::set_permissions(folder.path(), Permissions::from_mode(0o500)).unwrap();
    let other = Guest::new().function("answer", "(call $give_i32 #1)").text();
    let compiled = [(HOSTILE, ANSWER), (&other, 1)].map(|(module, answer)| {
        // In a user namespace of its own, not even root overrides permissions.
        let mut command = Command::new("unshare");
        command.arg("--user").arg(binary());
        compiles_by(command, folder.path(), module, answer)
    });
    fs::set_permissions(folder.path(), Permissions::from_mode(0o700)).unwrap();
    assert_eq!((compiled, entries(folder.path()).len()), ([false, true], 1));
}

#[test]
fn guests_cannot_be_let_write_to_the_cache() {
    let (folder, links) = (scratch(), scratch());
    symlink(folder.path(), links.path().join("link")).unwrap();
    for granted in [folder.path(), &links.path().join("link")] {
        let builder = Context::builder().cache_dir(folder.path().join("a/cache"));
        refused(builder.writable_dir(granted).build(), InvalidArgument, &["cache"]);
    }
}
