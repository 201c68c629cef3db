//! When an instance is used again, and that nothing of it shows where it is not.

use std::time::Duration;

use serde_json::json;
use tensorpen::{AttrValue, Context, ErrorKind::*, Tensor};
use tensorpen_tests::{Place, Site, WorkerProcess, at_places, cache_dir};

use crate::{guest::Guest, support::*};

at_places!([Local, Worker]:
    an_instance_stays_warm_after_it_returns,
    an_instance_is_discarded_after_anything_else,
    a_fresh_instance_is_used_once,
    init_runs_once_on_what_was_bound,
    a_failed_init_fails_every_call,
    a_name_points_to_the_latest_module,
    nothing_of_a_context_shows_to_the_next,
    deterministic_mode_gives_the_stored_bits,
);

/// `f` counts its calls and returns the status `n`. `stop` counts, and ends in another way.
fn counter(stop: &str) -> Guest {
    let count = "(global.set $calls (i32.add (global.get $calls) #1))";
    Guest::of(&format!(
        "{count} (call $give_i32 (global.get $calls)) (return (i32.wrap_i64 (call $n)))"
    ))
    .function("stop", &format!("{count} {stop}"))
    .field("(global $calls (mut i32) #0)")
    .field("(func (export \"_initialize\") (global.set $calls (i32.add (global.get $calls) #100)))")
}

fn an_instance_stays_warm_after_it_returns(place: Place) {
    let site = place.site();
    let f = site.function(&counter(""), "f");
    assert!(!site.call(&f).succeeds().usage.warm);
    site.call(&f).attr("n", 1).fails(Rejected, &[]);
    site.call(&f).attr("n", 2).fails(Failed, &[]);
    let usage = site.call(&f).succeeds().usage;
    assert!(usage.warm && !usage.compiled);
    assert_eq!(site.call(&f).ints(), [105]);
}

fn an_instance_is_discarded_after_anything_else(place: Place) {
    let (gate, site) = Gate::start(place.setup());
    for (stop, kind) in [
        ("(unreachable)", Trap),
        ("(call $panic #0 #0 #0 #0)", Panic),
        ("(call $drop ##0)", Misuse),
        ("(call $proc_exit #0)", Failed),
        ("(drop (call $draft ##-1))", LimitExceeded),
        ("(call $sleep ##60_000)", DeadlineExceeded),
        ("(call $gate)", Cancelled),
    ] {
        let guest = counter(stop);
        assert_eq!(site.call_f(&guest).ints(), [101]);
        let stop = site.call(&site.function(&guest, "stop"));
        let stop = match kind {
            DeadlineExceeded => stop.timeout(Duration::from_millis(500)).start().unwrap(),
            Cancelled => Some(gate.admit(stop, 0)).inspect(|running| running.cancel()).unwrap(),
            _ => stop.start().unwrap(),
        };
        stop.fails(kind, &[]);
        assert_eq!(site.call_f(&guest).ints(), [101], "after {kind}");
    }
}

fn a_fresh_instance_is_used_once(place: Place) {
    let site = place.site();
    let f = site.function(&counter(""), "f");
    let counts = [true, false, false, true, true, false].map(|is_fresh| {
        let call = site.call(&f);
        if is_fresh { call.fresh() } else { call }.ints()[0]
    });
    assert_eq!(counts, [101, 101, 102, 101, 101, 103]);
}

/// Its init adds `start` to a sum and returns `status`. `f` adds 1 and gives the sum.
fn with_init() -> Guest {
    let init = json!({"name": "set_up", "role": "init",
        "params": [{"name": "start", "dtype": "i64", "shape": "[]"}],
        "attrs": [{"name": "status", "type": "int", "default": 0}]});
    let add = |what| format!("(i64.store #256 (i64.add (i64.load #256) {what}))");
    let set_up = format!(
        "(call $tensor_read (call $x #0) ##0 #264 #8) {} (return (i32.wrap_i64 (call $n)))",
        add("(i64.load #264)")
    );
    let f = json!({"name": "f", "init": "set_up", "results": [{"name": "sum"}]});
    Guest::new()
        .declare(init, &set_up)
        .declare(f, &(add("##1") + "(call $give_i64 (i64.load #256))"))
}

fn init_runs_once_on_what_was_bound(place: Place) {
    let site = place.site();
    let f = site.function(&with_init(), "f");
    site.call(&f).fails(InvalidArgument, &["`start`", "bind"]);
    refused(site.context.function("set_up"), NotFound, &[]);
    let [ten, twenty] =
        [10i64, 20].map(|start| f.bind("start", Tensor::scalar(start).unwrap()).unwrap());
    assert!(ten.hash() != twenty.hash() && ten.hash() != f.hash());
    site.call(&twenty).prepare().unwrap();
    assert!(site.call(&twenty).succeeds().usage.warm);
    assert_eq!([&ten, &twenty, &ten].map(|f| site.call(f).ints()[0]), [11, 22, 12]);
}

fn a_failed_init_fails_every_call(place: Place) {
    let site = place.site();
    let f = site.function(&with_init(), "f").bind("start", Tensor::scalar(1i64).unwrap()).unwrap();
    let f = f.bind("status", AttrValue::from(2)).unwrap();
    for _ in 0..2 {
        site.call(&f).fails(Failed, &["init `set_up`"]);
    }
}

fn a_name_points_to_the_latest_module(place: Place) {
    let (gate, site) = Gate::start(place.setup());
    let version = |number| Guest::of(&format!("(call $gate) (call $give_i32 #{number})")).text();
    let old = site.context.register(version(1)).unwrap();
    let in_flight = gate.admit(site.call(&site.context.function("f").unwrap()), 0);
    let new = site.context.register(version(2)).unwrap();
    let later = site.call(&site.context.function("f").unwrap()).start().unwrap();
    site.context.remove(&old).unwrap();
    gate.open();
    assert_eq!(in_flight.record().function_hash, old.function("f").unwrap().hash());
    assert_eq!(later.record().function_hash, new.function("f").unwrap().hash());
    assert_eq!([in_flight.ints(), later.ints()], [[1], [2]]);
}

fn nothing_of_a_context_shows_to_the_next(place: Place) {
    let guest = Guest::new()
        .function(
            "stain",
            "(drop (call $tensor_load (call $x #0) #1 #0)) (drop (call $tensor_load (call $x #0) #1 #0))
             (drop (memory.grow #20)) (memory.fill #0 #0xaa #0x20_0000)
             (call $tensor_write (call $draft ##0x10_0000) ##0 #0 #0x10_0000)
             (call $print #1 #0 #100)",
        )
        .function(
            "look",
            "(drop (call $region_alloc #0x40_0000 #0)) (drop (memory.grow #200))
             (call $give #256 (i32.sub (i32.shl (memory.size) #16) #256) #0)
             (call $result (call $draft ##0x10_0000))",
        );
    let first = place.site();
    let stain = |site: &Site| {
        site.call(&site.function(&guest, "stain")).arg(bytes(vec![0xbb; 3 * MIB])).succeeds()
    };
    // One stained instance stays warm, and the memories of others go back to the pool.
    stain(&first);
    for _ in 0..3 {
        stain(&first.neighbour());
        let next = first.neighbour();
        let outputs = next.call(&next.function(&guest, "look")).run().unwrap();
        assert_eq!(outputs.record().usage.log, "");
        assert!(outputs.tensors().iter().all(|seen| seen.as_bytes().iter().all(|&byte| byte == 0)));
    }
    let next = first.neighbour();
    let foreign = first.tensor(bytes("secret"));
    next.code("").arg(&foreign).fails(InvalidArgument, &["another context"]);
}

fn deterministic_mode_gives_the_stored_bits(place: Place) {
    let guest = Guest::of(
        "(call $tensor_read (call $x #0) ##0 #256 #16)
         (call $give_i32 (i32x4.extract_lane 0
           (f32x4.relaxed_madd (v128.load32_splat #256) (v128.load32_splat #256) (v128.load32_splat #260))))
         (call $give_i32 (i32.reinterpret_f32 (f32.div (f32.load #264) (f32.load #264))))
         (call $give_i32 (i32x4.extract_lane 2 (f32x4.div (v128.load32_splat #264) (v128.load32_splat #264))))
         (call $give_i32 (i32x4.extract_lane 0 (i32x4.relaxed_trunc_f32x4_s (v128.load32_splat #268))))",
    );
    // (1 + 2^-12)^2 - (1 + 2^-11) is 2^-24 if it is rounded once, and 0 if twice.
    let x = Tensor::from_slice(&[4], &[1.0 + 2f32.powi(-12), -1.0 - 2f32.powi(-11), 0.0, 1e20])
        .unwrap();
    // The cache then holds the same module's ordinary code, which must not be taken.
    place.site().call_f(&guest).arg(&x).succeeds();

    let start = || WorkerProcess::start(&["--deterministic".to_owned()]);
    let workers: Vec<_> = (place != Place::Local).then(start).into_iter().collect();
    let builder = Context::builder().cache_dir(cache_dir()).deterministic(true);
    let context = builder.workers(workers.iter().map(|worker| &worker.address)).build().unwrap();
    let site = Site { context, proxies: Vec::new(), workers, place };
    let bits = site.call_f(&guest).arg(&x).ints();
    assert_eq!(bits, [0x3380_0000, 0x7fc0_0000, 0x7fc0_0000, 0x7fff_ffff]);
}
