//! Each limit stops a tiny guest and names its setting, and the next call works.

use std::process::Command;

use tensorpen::{DType, ErrorKind::*};
use tensorpen_tests::{Place, Run, at_places, binary, cache_dir, repo_root};

use crate::{
    guest::{Guest, repeat},
    support::*,
};

at_places!([Local, Worker]:
    each_limit_stops_a_guest,
    the_defaults_stop_a_guest_too,
    memory_is_granted_up_to_the_limit,
    a_refusal_does_not_hide_the_panic,
    a_call_can_lower_its_memory_but_not_raise_it,
    what_a_module_declares_counts,
    results_count_as_handles,
    the_log_keeps_what_its_limit_says,
    two_memories_share_the_budget,
    idle_instances_make_room,
    a_full_queue_refuses_at_once,
    a_host_call_works_at_the_bottom_of_the_stack,
);

fn each_limit_stops_a_guest(place: Place) {
    for (limit, value, function, shown) in [
        ("memory", "8MiB", "grow", "8.0 MiB"),
        ("memory_budget", "16MiB", "grow", "16.0 MiB"),
        ("memory_budget", "16MiB", "hoard", "16.0 MiB"),
        ("tensor_size", "1KiB", "hoard", "1.0 KiB"),
        ("handles", "20", "hoard", "20"),
        ("stack", "128KiB", "recurse", "128.0 KiB"),
        ("table_elements", "5000", "grow_table", "5000"),
        ("cpu_time", "50ms", "spin", "50ms"),
    ] {
        let site = place.setup().limit(limit, value).start();
        site.hostile(function).fails(LimitExceeded, &[&format!("`{limit}`"), shown]);
        site.still_works();
    }
}

fn the_defaults_stop_a_guest_too(place: Place) {
    let site = place.site();
    site.hostile("recurse").fails(LimitExceeded, &["`stack`"]);
    site.hostile("grow_table").fails(LimitExceeded, &["`table_elements`"]);
    site.hostile("grow").fails(LimitExceeded, &["memory"]);
    site.code("(loop (drop (call $draft ##0)) (br 0))").fails(LimitExceeded, &["`handles`"]);
    site.still_works();
}

fn memory_is_granted_up_to_the_limit(place: Place) {
    let site = place.setup().limit("memory", "4MiB").start();
    let call = site.code(
        "(call $give_i32 (call $region_alloc #0x20_0001 #0)) (call $give_i32 (call $region_alloc #-1 #0))
         (call $give_i32 (memory.grow #64)) (call $give_i32 (memory.grow #63))
         (call $give_i32 (memory.grow #1)) (i32.store #0x3f_fffc #1)",
    );
    assert_eq!(call.ints(), [0, 0, -1, 1, -1]);
    let load = site.code("(drop (call $tensor_load (call $x #0) #0 #0))");
    load.arg(zeros(DType::U8, &[5 * MIB])).fails(LimitExceeded, &["`memory`"]);
}

fn a_refusal_does_not_hide_the_panic(place: Place) {
    let site = place.setup().limit("memory", "4MiB").start();
    for ending in ["(call $panic #256 #7 #0 #0)", "(call $fail #256 #7) (return #2)"] {
        let guest = Guest::of(&format!("(drop (memory.grow #100)) {ending}")).data(256, "no room");
        site.call_f(&guest).fails(LimitExceeded, &["no room", "`memory`"]);
    }
}

fn a_call_can_lower_its_memory_but_not_raise_it(place: Place) {
    let site = place.setup().limit("memory", "16MiB").start();
    let grow = |pages: i64| {
        site.code("(call $give_i32 (memory.grow (i32.wrap_i64 (call $n))))").attr("n", pages)
    };
    assert_eq!(grow(100).ints(), [1]);
    // The warm instance has more than this already.
    assert_eq!(grow(0).memory(MIB as u64).ints(), [1]);
    assert_eq!(grow(16).memory(MIB as u64).ints(), [-1]);
    assert_eq!(grow(256).memory(1 << 30).ints(), [-1]);
}

fn what_a_module_declares_counts(place: Place) {
    let setup = place.setup().limit("memory", "4MiB").limit("table_elements", "100");
    let site = setup.limit("module_size", "64KiB").start();
    site.call_f(&Guest::of("").pages(64)).succeeds();
    site.call_f(&Guest::of("").pages(65)).fails(LimitExceeded, &["`memory`"]);
    let tables = Guest::new().field("(table 60 funcref) (table 60 funcref)");
    refused(site.context.register(tables.text()), LimitExceeded, &["120", "`table_elements`"]);
    let large = wat::parse_str(Guest::new().pages(2).data(0, [1; 70_000]).text()).unwrap();
    refused(site.context.register(large), LimitExceeded, &["`module_size`"]);
    site.still_works();
}

fn results_count_as_handles(place: Place) {
    let site = place.setup().limit("handles", "20").start();
    site.code(&repeat(1000, "(call $drop (call $draft ##1))")).succeeds();
    site.code("(loop (call $result (call $draft ##0)) (br 0))")
        .fails(LimitExceeded, &["`handles`"]);
    site.still_works();
}

fn the_log_keeps_what_its_limit_says(place: Place) {
    for (limit, kept) in [("0", ""), ("4", "6789"), ("10", "0123456789")] {
        let site = place.setup().limit("log_size", limit).start();
        let guest = Guest::of("(call $print #1 #256 #10)").data(256, "0123456789");
        let usage = site.call_f(&guest).succeeds().usage;
        assert_eq!((usage.log.as_str(), usage.log_dropped as usize), (kept, 10 - kept.len()));
        let escaped = site.code("(call $print #1 #512 #10)").succeeds().usage;
        assert!(escaped.log.len() <= kept.len() && escaped.log_dropped > 0, "{escaped:?}");
    }
}

fn two_memories_share_the_budget(place: Place) {
    let (gate, site) = Gate::start(place.setup().limit("memory_budget", "64MiB"));
    let guest = Guest::of("(call $gate)").pages(640);
    let first = gate.admit(site.call_f(&guest), 0);
    site.call_f(&guest).fails(LimitExceeded, &["40.0 MiB", "64.0 MiB", "`memory_budget`"]);
    gate.open();
    first.succeeds();
    site.call_f(&guest).succeeds();
}

fn idle_instances_make_room(place: Place) {
    let site = place.setup().limit("memory_budget", "64MiB").start();
    for pages in 640..644 {
        site.call_f(&Guest::of("").pages(pages)).succeeds();
    }
    site.code("(drop (call $draft ##0x300_0000))").succeeds();
}

fn a_full_queue_refuses_at_once(place: Place) {
    let (gate, site) =
        Gate::start(place.setup().limit("concurrent_calls", "2").limit("queued_calls", "2"));
    let call = || site.code("(call $gate) (call $give_i64 (call $n))");
    let running = [0, 1].map(|n| gate.admit(call(), n));
    let queued = [2, 3].map(|n| call().attr("n", n).start().unwrap());
    refused(call().attr("n", 4).start(), Busy, &["`queued_calls`"]);
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert!(!gate.has_seen(2) && !gate.has_seen(3), "more than two calls run");
    gate.open();
    let answers: Vec<_> = running.into_iter().chain(queued).flat_map(Ending::ints).collect();
    assert_eq!(answers, [0, 1, 2, 3]);
    assert!(!gate.has_seen(4));
    site.still_works();
}

fn a_host_call_works_at_the_bottom_of_the_stack(place: Place) {
    let site = place.setup().limit("stack", "64KiB").start();
    let guest = Guest::of("(call $deeper)").field(
        "(func $deeper (call $print #1 #0 #0) (call $drop (call $draft ##8)) (call $deeper) (unreachable))",
    );
    site.call_f(&guest).fails(LimitExceeded, &["`stack`"]);
    site.still_works();
}

#[test]
fn rounds_of_loading_calling_and_removing_leave_the_budget_at_zero() {
    let site = Place::Local.site();
    let guest = Guest::of(
        "(local.set $i (call $len (call $x #0)))
         (call $give (call $tensor_load (call $x #0) #1 #0) (local.get $i) #1)
         (drop (call $draft ##100)) (call $print #1 #0 #8)
         (if (i64.eq (call $n) ##3) (then (unreachable)))
         (return (i32.wrap_i64 (call $n)))",
    );
    let binary = wat::parse_str(guest.text()).unwrap();
    for round in 0..1000 {
        let module = site.context.register(&binary).unwrap();
        let x = site.tensor(zeros(DType::U8, &[if round % 50 == 0 { 3 * MIB } else { 10 }]));
        let f = module.function("f").unwrap();
        for n in [0, round % 4] {
            assert_eq!(site.call(&f).arg(&x).attr("n", n).run().is_ok(), n == 0);
        }
        assert!(site.context.memory_used() > 0);
        site.context.remove(&module).unwrap();
    }
    eventually("the budget is free", || site.context.memory_used() == 0);
}

#[test]
fn guests_run_in_a_small_address_space() {
    let run = |function: &str, flags: &[&str]| {
        let hostile = repo_root().join("tests/guests/wat/hostile.wat");
        let mut command = Command::new("sh");
        command.args(["-c", "ulimit -v 3000000 && exec \"$@\"", "sh"]).arg(binary());
        command.arg("run").arg(format!("{}:{function}", hostile.display())).args(flags);
        command.env("TENSORPEN_CACHE_DIR", cache_dir());
        command
    };
    for flags in [&[][..], &["--workers", "1"]] {
        let finished = run("answer", flags).succeeds();
        assert!(finished.stdout.contains(&ANSWER.to_string()), "{finished:?}");
        assert!(finished.stderr.contains("address space"), "{finished:?}");
    }
    for (function, word) in [("wild_store", "out of bounds"), ("grow", "LimitExceeded")] {
        let finished = run(function, &[]).exits_with(1);
        assert!(finished.stderr.contains(word), "{finished:?}");
    }
}
