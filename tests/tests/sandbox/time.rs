//! Every call ends: by its deadline, its CPU time or cancellation.

use std::time::{Duration, Instant};

use tensorpen::{Call, ErrorKind::*};
use tensorpen_tests::{Place, at_places};

use crate::{guest::Guest, support::*};

at_places!([Local, Worker]:
    a_deadline_ends_any_guest_while_all_threads_are_busy,
    a_call_cannot_raise_its_timeout,
    the_deadline_covers_the_queue,
    sleep_costs_no_cpu_time,
    a_running_call_can_be_cancelled,
    a_cancelled_queued_call_never_starts,
    dropping_the_context_ends_its_calls,
);

const SHORT: Duration = Duration::from_millis(50);
const SPIN: &str = "(loop (br 0))";

#[track_caller]
fn ends_in_time(call: Call) {
    let start = Instant::now();
    call.timeout(SHORT).fails(DeadlineExceeded, &["`timeout`"]);
    let taken = start.elapsed();
    assert!((SHORT..SHORT + Duration::from_secs(1)).contains(&taken), "{taken:?}");
}

fn a_deadline_ends_any_guest_while_all_threads_are_busy(place: Place) {
    let site = place.site();
    site.still_works();
    let cores = std::thread::available_parallelism().unwrap().get().min(32);
    let others: Vec<_> = (0..cores + 1).map(|_| site.hostile("spin").start().unwrap()).collect();
    for name in ["spin", "spin_by_tail_calls", "sleep", "flood"] {
        ends_in_time(site.hostile(name));
    }
    for start_up in ["(start $s)", "(export \"_initialize\" (func $s))"] {
        let guest = Guest::of("").field(&format!("(func $s {SPIN}) {start_up}"));
        // This compiles it, so that the deadline finds the guest running.
        site.call_f(&guest)
            .cpu_time(Duration::from_millis(1))
            .fails(LimitExceeded, &["`cpu_time`"]);
        ends_in_time(site.call_f(&guest));
    }
    for step in [
        "(call $tensor_write (local.get $id) ##0 #0 #0x200_0000)",
        "(drop (call $random_get #0 #0x10_0000))",
        "(memory.fill #0 #1 #0x200_0000)",
    ] {
        let body = format!("(local.set $id (call $draft ##0x200_0000)) (loop {step} (br 0))");
        let guest = Guest::of(&body).pages(512);
        site.call_f(&guest).prepare().unwrap();
        ends_in_time(site.call_f(&guest));
    }
    site.still_works();
    for other in others {
        other.cancel();
        other.fails(Cancelled, &[]);
    }
}

fn a_call_cannot_raise_its_timeout(place: Place) {
    let site = place.setup().limit("timeout", "100ms").start();
    site.hostile("sleep").timeout(Duration::MAX).fails(DeadlineExceeded, &["100ms", "`timeout`"]);
}

fn the_deadline_covers_the_queue(place: Place) {
    let (gate, site) = Gate::start(place.setup().limit("concurrent_calls", "1"));
    let first = gate.admit(site.code("(call $gate)"), 0);
    ends_in_time(site.code("(call $gate)").attr("n", 1));
    gate.open();
    first.succeeds();
    site.still_works();
    assert!(!gate.has_seen(1));
}

fn sleep_costs_no_cpu_time(place: Place) {
    let site = place.site();
    site.code("(call $sleep ##300)").cpu_time(Duration::from_millis(150)).succeeds();
    let error = site.hostile("spin").cpu_time(SHORT).fails(LimitExceeded, &["`cpu_time`"]);
    assert!(error.record().unwrap().usage.cpu_time >= SHORT);
}

fn a_running_call_can_be_cancelled(place: Place) {
    // With one slot, the last call runs only if the guests have really stopped.
    let (gate, site) = Gate::start(place.setup().limit("concurrent_calls", "1"));
    for (n, work) in [(0, SPIN), (1, "(call $sleep ##600_000)")] {
        let running = gate.admit(site.code(&format!("(call $arrive) {work}")), n);
        running.cancel();
        running.fails(Cancelled, &[]);
    }
    assert_eq!(site.hostile("answer").timeout(Duration::from_secs(30)).ints(), [ANSWER]);
}

fn a_cancelled_queued_call_never_starts(place: Place) {
    let (gate, site) = Gate::start(place.setup().limit("concurrent_calls", "1"));
    let call = || site.code("(call $gate)");
    let first = gate.admit(call(), 0);
    let [cancelled, last] = [1, 2].map(|n| call().attr("n", n).start().unwrap());
    cancelled.cancel();
    cancelled.fails(Cancelled, &[]);
    gate.open();
    first.succeeds();
    last.succeeds();
    assert!(gate.has_seen(2) && !gate.has_seen(1));
}

#[test]
fn a_call_that_waits_for_the_compiler_can_end() {
    let site = Place::Local.setup().client(|builder| builder.no_cache()).start();
    let padding = "(func (param i32) (loop (br_if 0 (i32.load (local.get 0)))))".repeat(3000);
    let f = site.function(&Guest::of("").field(&padding), "f");
    let cancelled = site.call(&f).start().unwrap();
    let late = site.call(&f).timeout(Duration::from_millis(5)).fails(DeadlineExceeded, &[]);
    cancelled.cancel();
    for error in [late, cancelled.fails(Cancelled, &[])] {
        assert!(error.record().unwrap().usage.run_time.is_zero());
    }
    site.call(&f).succeeds();
}

fn dropping_the_context_ends_its_calls(place: Place) {
    let (gate, site) = Gate::start(place.setup());
    let spinning = gate.admit(site.code(&format!("(call $arrive) {SPIN}")), 0);
    let sleeping = gate.admit(site.code("(call $gate)"), 1);
    drop(site.context);
    spinning.fails(Cancelled, &["closed"]);
    sleeping.fails(Cancelled, &["closed"]);
}
