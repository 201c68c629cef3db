//! What nested calls share with their caller, and how many there can be.

use tensorpen::{Call, ErrorKind::*};
use tensorpen_tests::{Place, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    callees_share_the_deadline,
    callees_share_the_cpu_time,
    callees_have_the_callers_memory_limit_and_budget,
    nesting_is_bounded,
    each_callees_copy_of_the_labels_is_charged,
    deep_and_wide_nesting_needs_only_one_thread_and_one_slot,
);

fn tree(probe: &Probe, depth: i64, width: i64) -> Call {
    let call = probe.begin("tree").attr("depth", depth).attr("width", width);
    call.attr("devices", probe.devices([0, 1]))
}

fn callees_share_the_deadline(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    for at_leaf in ["sleep", "spin"] {
        tree(&probe, 2, 2)
            .attr("at_leaf", at_leaf)
            .timeout(BRIEF)
            .fails(DeadlineExceeded, &["100ms"]);
    }
    // Neither a new call nor ignoring an error buys more time.
    for inner in ["", "sleep"] {
        let call = probe.begin("persist").attr("inner", inner).attr("device", probe.device(1));
        call.timeout(BRIEF).fails(DeadlineExceeded, &["100ms"]);
    }
    let call = probe.begin("survive").attr("inner", "sleep").attr("device", probe.device(1));
    call.timeout(BRIEF).fails(DeadlineExceeded, &[]);
    probe.context.sync().unwrap();
    assert_eq!(tree(&probe, 1, 2).int(), 3);
}

fn callees_share_the_cpu_time(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    for inner in ["count 1000000", "spin"] {
        let call = probe.begin("persist").attr("inner", inner).attr("device", probe.device(1));
        call.cpu_time(BRIEF).fails(LimitExceeded, &["`cpu_time`"]);
        let used = probe.records_of("persist").pop().unwrap().usage.cpu_time;
        assert!((BRIEF..10 * BRIEF).contains(&used), "{used:?}");
    }
    let root = record(tree(&probe, 1, 3).attr("at_leaf", "count 5000000"));
    let leaves = probe.records().into_iter().filter(|record| record.parent == Some(root.id));
    let times: Vec<_> = leaves.map(|leaf| leaf.usage.cpu_time).collect();
    assert!(times.len() == 3 && !times.iter().any(|time| time.is_zero()), "{times:?}");
    assert!(root.usage.cpu_time >= times.iter().sum());
}

fn callees_have_the_callers_memory_limit_and_budget(place: Place) {
    let probe = Probe::new(place.setup().devices(2).limit("memory_budget", "64MiB"));
    let relay = |inner| {
        probe.begin("relay").arg(int(1)).attr("inner", inner).attr("device", probe.device(1))
    };
    assert_eq!(relay("hoard 24").int(), 1);
    relay("hoard 24").memory(16 << 20).fails(LimitExceeded, &["`step`", "`memory`"]);
    relay("hoard 80").fails(LimitExceeded, &["`step`", "`memory_budget`"]);
    // A guest that multiplies without end runs out of budget, and gives it all back.
    tree(&probe, 30, 30).fails(LimitExceeded, &["`memory_budget`"]);
    assert_eq!(relay("hoard 24").int(), 1);
}

fn each_callees_copy_of_the_labels_is_charged(place: Place) {
    let probe = Probe::new(place.setup().devices(2).limit("memory_budget", "96MiB"));
    assert_eq!(tree(&probe, 20, 1).label("short", "x").int(), 21);
    let labelled = tree(&probe, 20, 1).label("long", &"x".repeat(3 << 20));
    labelled.fails(LimitExceeded, &["`memory_budget`"]);
}

fn nesting_is_bounded(place: Place) {
    let probe = Probe::new(place.setup().devices(2).limit("call_depth", "5"));
    assert_eq!(tree(&probe, 5, 1).int(), 6);
    tree(&probe, 6, 1).fails(LimitExceeded, &["`call_depth`"]);
    tree(&probe, 1_000_000, 1).fails(LimitExceeded, &["`call_depth`"]);
}

fn deep_and_wide_nesting_needs_only_one_thread_and_one_slot(place: Place) {
    let setup = place.setup().devices(2).threads(1).limit("concurrent_calls", "1");
    let probe = Probe::asynchronous(setup.limit("queued_calls", "2"));
    let shapes = [(32, 1, 33), (1, 500, 501), (5, 3, 364), (7, 2, 255)];
    let started = shapes.map(|(depth, width, count)| (tree(&probe, depth, width).one(), count));
    for (result, count) in started {
        assert_eq!(result.int(), count);
    }
    let chain = probe.begin("chain").arg(int(0)).attr("scripts", strings([""; 30]));
    let expected = (0..30).fold(0, |x, index| 3 * x + index);
    assert_eq!(chain.attr("devices", probe.devices([0, 1])).int(), expected);
}
