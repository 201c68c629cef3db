//! Workers that get code from each other.

use std::{net::TcpListener, process::Command, thread};

use super::*;

/// Several chunks.
const LARGE: usize = 700_000;

/// An address at which nothing listens, and nothing but a worker that is given it can.
fn reserve() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

#[test]
fn workers_that_miss_at_the_same_moment_compile_once() {
    let (home, reserved) = (scratch(), [(); 4].map(|()| reserve()));
    let (all, key) = (reserved.each_ref().map(|(_, at)| at.as_str()), home.path().join("key"));
    fs::write(&key, KEY).unwrap();
    let (peers, key) = (all.join(","), key.to_str().unwrap());
    let flags = ["--no-cache", "--log=error", "--cache-key-file", key, "--cache-from", &peers];
    let workers = all.map(|address| WorkerProcess::start_at(address, &flags.map(String::from)));
    let contexts =
        workers.each_ref().map(|w| Context::builder().workers([&w.address]).build().unwrap());
    for n in 0..20 {
        let calls = contexts.each_ref().map(|context| call(context, &module(n)));
        let compiled = calls.map(|call| call.start().unwrap()).map(|outputs| {
            outputs.wait().unwrap();
            let compiled = outputs.record().usage.compiled;
            assert_eq!(outputs.ints(), [n]);
            usize::from(compiled)
        });
        assert_eq!(compiled.iter().sum::<usize>(), 1, "{compiled:?}");
    }
}

#[test]
fn a_second_worker_compiles_nothing() {
    for tier in ["--limit=cache_disk=0", "--limit=cache_memory=0"] {
        let first = Node::start(KEY, &[tier]);
        assert_eq!([1, 2].map(|n| first.compiles(&padded(n, LARGE), n)), [true, true]);
        let second = asking(&[first.address()]);
        assert_eq!([1, 3].map(|n| second.compiles(&padded(n, LARGE), n)), [false, true]);

        // What it fetched is its own now, to keep and to pass on.
        drop(first);
        assert_eq!(entry_files(&second.cache()).len(), 2);
        assert!(!asking(&[second.address()]).compiles(&padded(1, LARGE), 1));
    }
}

#[test]
fn a_tenant_gets_only_its_own_code_from_a_peer() {
    let first = Node::with_tenants(KEY, &["a", "b"], &[]);
    let second = Node::with_tenants(KEY, &["a", "b"], &["--cache-from", first.address()]);
    assert!(compiles(&first.context_of("a"), &module(1), 1));
    let compiled = ["b", "a"].map(|tenant| compiles(&second.context_of(tenant), &module(1), 1));
    assert_eq!(compiled, [true, false]);
}

#[test]
fn a_peer_with_another_key_or_none_is_a_miss() {
    for key in ["another key, which is just as long as ours", ""] {
        let first = Node::start(key, &[]);
        assert!(first.compiles(&module(1), 1));
        assert!(asking(&[first.address()]).compiles(&module(1), 1));
    }
}

#[test]
fn a_damaged_entry_at_a_peer_is_a_miss() {
    let (first, home) = (Node::start(KEY, &[]), scratch());
    let file = home.path().join("m.wat");
    fs::write(&file, padded(1, LARGE).text()).unwrap();
    cache_command(&first.cache(), &["warm", file.to_str().unwrap(), "--cache-key-file=key"]);
    assert!(!asking(&[first.address()]).compiles(&padded(1, LARGE), 1));

    let entry = entry_files(&first.cache()).remove(0);
    let mut bytes = fs::read(&entry).unwrap();
    bytes[LARGE / 2] ^= 1;
    fs::write(&entry, bytes).unwrap();
    assert!(asking(&[first.address()]).compiles(&padded(1, LARGE), 1));
}

#[test]
fn peers_that_refuse_or_stay_silent_are_passed_over() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (silent_at, (_socket, refusing_at)) = (silent.local_addr().unwrap().to_string(), reserve());
    let good = Node::start(KEY, &[]);
    good.compiles(&module(1), 1);
    let node = asking(&[&silent_at, &refusing_at, good.address()]);
    assert_eq!([1, 2].map(|n| node.compiles(&module(n), n)), [false, true]);

    // The silent one has been given up on, and is left alone for a while.
    silent.set_nonblocking(true).unwrap();
    assert!(silent.incoming().map_while(Result::ok).count() > 0);
    assert!(node.compiles(&module(3), 3));
    assert!(silent.accept().is_err());
}

#[test]
fn a_compile_that_is_under_way_at_a_peer_is_waited_for() {
    let first = Node::start(KEY, &[]);
    let (second, guest) = (asking(&[first.address()]), loops(1, 3000));
    let signal = |name: &str, id: u32| {
        Command::new("sh").args(["-c", &format!("kill -{name} {id}")]).succeeds();
    };
    thread::scope(|scope| {
        let compiling = scope.spawn(|| first.compiles(&guest, 1));
        let is_compiler = |id: &u32| {
            fs::read_to_string(format!("/proc/{id}/cmdline"))
                .is_ok_and(|c| c.contains("compile-module"))
        };
        eventually("the compiler starts", || first.compilers().iter().any(is_compiler));
        let compiler = first.compilers()[0];
        signal("STOP", compiler);
        let fetching = scope.spawn(|| second.compiles(&guest, 1));
        // Longer than a silent peer is waited for.
        thread::sleep(std::time::Duration::from_millis(3500));
        signal("CONT", compiler);
        assert_eq!([compiling, fetching].map(|thread| thread.join().unwrap()), [true, false]);
    });
}

#[test]
fn asking_peers_needs_a_good_key() {
    let peer = Node::start(KEY, &[]);
    let worker = || {
        let mut command = tensorpen();
        command.args(["worker", "--listen=127.0.0.1:0", "--cache-from", peer.address()]);
        command
    };
    let keyless = worker().env_remove("TENSORPEN_CACHE_KEY").exits_with(1).stderr;
    assert!(keyless.contains("TENSORPEN_CACHE_KEY"), "{keyless}");
    let short = worker().env("TENSORPEN_CACHE_KEY", "hunter2").exits_with(1).stderr;
    assert!(short.contains("needs 32") && !short.contains("hunter2"), "{short}");
}

#[test]
fn a_key_is_the_same_however_its_file_was_saved() {
    let first = Node::start(KEY, &[]);
    first.compiles(&module(1), 1);
    let second = Node::start(&format!("\u{feff}{KEY} \r\n"), &["--cache-from", first.address()]);
    assert!(!second.compiles(&module(1), 1));
}
