//! What contexts share, and what is dropped when a tier is full.

use std::{fs, thread};

use tensorpen::ErrorKind::InvalidModule;

use super::*;

const PADDING: usize = 400_000;
/// Two padded modules fit, and three do not.
const ROOM_FOR_TWO: usize = 1_100_000;

/// The third module evicts the second, since the first was used after that.
#[track_caller]
fn check_least_recently_used_goes(node: &Node) {
    let compiled = [1, 2, 1, 3, 1, 2].map(|n| node.compiles(&padded(n, PADDING), n));
    assert_eq!(compiled, [true, true, false, true, false, true]);
}

#[test]
fn memory_drops_the_least_recently_used() {
    let limit = format!("--limit=cache_memory={ROOM_FOR_TWO}");
    let node = Node::start("", &[&limit, "--limit=cache_disk=0"]);
    check_least_recently_used_goes(&node);
    assert!(entry_files(&node.cache()).is_empty());
}

#[test]
fn the_folder_drops_the_least_recently_used_and_nothing_else() {
    let limit = format!("--limit=cache_disk={ROOM_FOR_TWO}");
    let node = Node::start("", &[&limit, "--limit=cache_memory=0"]);
    fs::create_dir_all(node.cache()).unwrap();
    let others = ["notes.entry", "a.tmp", "b.lock"].map(|name| node.cache().join(name));
    for path in &others {
        fs::File::create(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    let crashed = node.cache().join("0123456789abcdef.tmp");
    fs::File::create(&crashed).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();

    // The worker lets go of a closed context's code a moment later, which a compile outlasts.
    check_least_recently_used_goes(&node);
    let sizes = entry_files(&node.cache()).into_iter().map(|path| path.metadata().unwrap().len());
    assert!((2 * PADDING..=ROOM_FOR_TWO).contains(&(sizes.sum::<u64>() as usize)));
    assert!(others.iter().all(|path| path.exists()) && !crashed.exists());
}

#[test]
fn the_newest_entry_stays_even_if_it_alone_is_too_large() {
    let node = Node::start("", &["--limit=cache_memory=1", "--limit=cache_disk=1"]);
    assert_eq!([1, 2].map(|n| node.compiles(&module(n), n)), [true, true]);
    let [only] = &entry_files(&node.cache())[..] else { panic!("the folder must have one entry") };
    fs::remove_file(only).unwrap();
    assert_eq!([2, 1].map(|n| node.compiles(&module(n), n)), [false, true]);
}

#[test]
fn code_in_use_is_shared_even_once_it_is_evicted() {
    let node = Node::start("", &["--limit=cache_memory=0", "--limit=cache_disk=0"]);
    let holder = node.context();
    assert!(compiles(&holder, &module(1), 1));
    assert!(!node.compiles(&module(1), 1));
    drop(holder);
    eventually("the code is gone", || node.compiles(&module(1), 1));
}

#[test]
fn contexts_that_start_together_share_one_compile() {
    let node = Node::start("", &["--limit=cache_disk=0"]);
    let compiled = thread::scope(|scope| {
        let threads = [(); 8].map(|()| scope.spawn(|| node.compiles(&loops(1, 500), 1)));
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(compiled.iter().filter(|&&compiled| compiled).count(), 1);
}

#[test]
fn tenants_share_no_code() {
    for tier in ["--limit=cache_disk=0", "--limit=cache_memory=0"] {
        let node = Node::with_tenants("", &["a", "b"], &[tier]);
        let compiled = ["a", "b", "a", "b"].map(|t| compiles(&node.context_of(t), &module(1), 1));
        assert_eq!(compiled, [true, true, false, false]);
    }
}

#[test]
fn deterministic_code_is_another_entry() {
    let folder = scratch();
    let context = |is_on| Context::builder().cache_dir(folder.path()).deterministic(is_on).build();
    let compiled = [false, true].map(|is_on| compiles(&context(is_on).unwrap(), &module(1), 1));
    assert_eq!((compiled, entry_files(folder.path()).len()), ([true, true], 2));
}

#[test]
fn a_modules_own_fault_is_remembered() {
    let gate = super::compiler::GatedCompiler::new();
    gate.open();
    let text = r#"(module (import "tensorpen_v1" "arg" (func)) (memory (export "memory") 1)
        (@custom "tensorpen" "{\"abi\": 1, \"name\": \"f\"}")
        (func (export "tensorpen:f") (result i32) (i32.const 0)))"#;
    for context in &[gate.context(), gate.context()] {
        let function = context.register(text).unwrap().only_function().unwrap();
        function.call().fails(InvalidModule, &["arg"]);
    }
    assert_eq!(gate.started().len(), 1);
}
