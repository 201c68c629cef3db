//! Sandboxes that hold the same tensor share its physical memory.

use std::fs;

use tensorpen_tests::{Place, Site};

use crate::{
    guest::{Guest, repeat},
    large::LOAD,
    support::*,
};

/// The worker's share of physical memory.
fn pss(site: &Site) -> usize {
    let rollup =
        fs::read_to_string(format!("/proc/{}/smaps_rollup", site.workers[0].child.id())).unwrap();
    let line = rollup.lines().find_map(|line| line.strip_prefix("Pss:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

/// What eight sandboxes add to the worker's memory while each holds the same tensor and has
/// touched all its pages.
fn cost_of_eight(len: usize, touch: &str) -> usize {
    let (gate, site) = Gate::start(Place::Worker.setup());
    let pages = repeat(
        len / 4096,
        &touch.replace("PAGE", "(i32.add (local.get $p) (i32.shl (local.get $i) #12))"),
    );
    let guest = Guest::of(&format!(
        "{LOAD} {pages} (if (i64.ne (call $n) ##0) (then (call $gate))) (call $region_free (local.get $p))"
    ));
    let x = site.tensor(bytes(vec![1; len]));
    site.call_f(&guest).prepare().unwrap();
    let before = pss(&site);
    // A tensor is shared from its second use.
    site.call_f(&guest).arg(&x).succeeds();
    let calls: Vec<_> = (1..=8).map(|n| gate.admit(site.call_f(&guest).arg(&x), n)).collect();
    let during = pss(&site);
    gate.open();
    calls.into_iter().for_each(|call| drop(call.succeeds()));
    during.saturating_sub(before)
}

#[test]
fn eight_sandboxes_hold_one_physical_copy() {
    let read = cost_of_eight(64 * MIB, "(if (i32.eqz (i32.load PAGE)) (then (unreachable)))");
    assert!(read < 32 * MIB, "eight readers took {} MiB", read / MIB);
    // The measure does see copies.
    assert!(cost_of_eight(8 * MIB, "(i32.store PAGE #2)") > 32 * MIB);
}
