//! What a call tells about how it ended: its error, its log and its record.

use std::time::Duration;

use tensorpen::ErrorKind::*;
use tensorpen_tests::{Place, at_places};

use crate::{
    guest::{Guest, repeat},
    support::*,
};

at_places!([Local, Worker]:
    a_status_gives_only_the_guests_kinds,
    a_panic_has_its_text_place_and_callers,
    traps_are_named,
    two_thousand_panics_spoil_nothing,
    a_flood_keeps_the_tail_and_the_panic,
    control_characters_are_escaped,
    a_huge_error_keeps_its_kind,
    every_call_has_a_record,
    an_error_of_start_up_does_not_linger,
);

fn a_status_gives_only_the_guests_kinds(place: Place) {
    let site = place.site();
    let guest =
        Guest::of("(call $fail #256 #9) (return (i32.wrap_i64 (call $n)))").data(256, "too small");
    site.call_f(&guest).attr("n", 0).succeeds();
    for (status, kind) in [(1, Rejected), (2, Failed), (3, Failed), (13, Failed), (-1, Failed)] {
        site.call_f(&guest).attr("n", status).fails(kind, &["too small"]);
    }
    site.code("(return #2)").fails(Failed, &["status 2"]);
    site.code("(call $fail #0 #0) (return #1)").fails(Rejected, &["status 1"]);
    site.code("(call $panic #0 #0 #0 #0)").fails(Panic, &["the function panicked"]);
    for status in [0, 3, 255] {
        site.code(&format!("(call $proc_exit #{status})"))
            .fails(Failed, &[&format!("status {status}")]);
    }
}

fn a_panic_has_its_text_place_and_callers(place: Place) {
    let site = place.site();
    let error = site.hostile("panic").fails(Panic, &["out of ideas", "lib.rs:7:9"]);
    assert_eq!(error.backtrace(), ["give_up", "try_once"]);
    let text = error.to_string();
    assert!(text.contains("`panic`") && text.contains(&site.device(0)), "{text}");
}

fn traps_are_named(place: Place) {
    let site = place.site();
    for (code, word) in [
        ("(unreachable)", "unreachable"),
        ("(drop (i64.div_s ##1 (call $n)))", "divide by zero"),
        ("(i32.store #65533 #1)", "out of bounds"),
        ("(memory.fill #1 #0 #-1)", "out of bounds"),
        ("(memory.copy #0 #65535 #2)", "out of bounds"),
    ] {
        site.code(code).fails(Trap, &[word]);
    }
    site.hostile("wild_store").fails(Trap, &["out of bounds"]);
    site.call_f(&Guest::of("").data(65535, "ab")).fails(Trap, &["out of bounds"]);
    site.still_works();
}

#[test]
fn errors_read_the_same_on_a_worker() {
    let [local, remote] = [Place::Local, Place::Worker].map(|place| {
        let site = place.setup().limit("memory", "8MiB").limit("handles", "50").start();
        ["panic", "wild_store", "recurse", "grow", "grow_table", "hoard"].map(|name| {
            let error = site.hostile(name).run().unwrap_err();
            let function = error.record().unwrap().function.clone();
            (error.kind(), error.message().to_owned(), error.backtrace().to_vec(), function)
        })
    });
    assert_eq!(local, remote);
}

fn two_thousand_panics_spoil_nothing(place: Place) {
    let site = place.site();
    site.hostile("panic").fails(Panic, &[]);
    let (panic, used) = (site.context.function("panic").unwrap(), site.context.memory_used());
    for _ in 0..2000 {
        site.call(&panic).fails(Panic, &["out of ideas"]);
    }
    assert_eq!(site.context.memory_used(), used);
    site.still_works();
}

fn a_flood_keeps_the_tail_and_the_panic(place: Place) {
    let site = place.site();
    let body = format!(
        "(memory.fill #0x10000 #0x2e #0x10000) {} (call $print #2 #256 #10) (call $panic #266 #4 #0 #0)",
        repeat(160, "(call $print #1 #0x10000 #0x10000)")
    );
    let guest = Guest::of(&body).pages(2).data(256, "last wordsboom");
    let error = site.call_f(&guest).fails(Panic, &["boom"]);
    let usage = &error.record().unwrap().usage;
    assert!(usage.log.ends_with("...last words") && usage.log.len() <= MIB);
    assert_eq!(usage.log.len() + usage.log_dropped as usize, 10 * MIB + 10);
    assert!(error.to_string().len() < 1000);
}

fn control_characters_are_escaped(place: Place) {
    let site = place.site();
    let text = [&b"ok\x1b[2J\x07\r\xff"[..], "\u{9b}\u{202e}\nerror: forged".as_bytes()].concat();
    let len = text.len();
    let is_safe =
        |text: &str| !text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}');
    for (ending, kind) in [
        (format!("(call $fail #256 #{len}) (return #1)"), Rejected),
        (format!("(call $panic #256 #{len} #256 #{len})"), Panic),
        ("(call $odd)".to_owned(), Trap),
        ("(drop (call $call_new #256 #8))".to_owned(), Misuse),
    ] {
        let guest = Guest::of(&format!("(call $print #1 #256 #{len}) {ending}"))
            .data(256, &text)
            .field(r#"(func $odd (@name "ok\1b[2J\nerror: forged") (unreachable))"#);
        let error = site.call_f(&guest).fails(kind, &[]);
        let (shown, log) = (error.to_string(), &error.record().unwrap().usage.log);
        assert!(
            is_safe(&shown) && shown.contains("[2J") && !shown.contains("\nerror"),
            "{shown:?}"
        );
        assert!(is_safe(log) && log.contains("[2J"), "{log:?}");
    }
    let import = r#"(module (import "\1b[2J" "\07" (func)))"#;
    assert!(is_safe(&refused(site.context.register(import), InvalidModule, &["[2J"]).to_string()));
}

fn a_huge_error_keeps_its_kind(place: Place) {
    let site = place.site();
    let fill = "(memory.fill #0 #0xe9 #0x10_0000) (call $print #1 #0 #0x10_0000)";
    for (ending, kind) in [
        ("(call $fail #0 #0x10_0000) (return #1)", Rejected),
        ("(call $panic #0 #0x10_0000 #0 #0x10_0000)", Panic),
    ] {
        let error = site.call_f(&Guest::of(&format!("{fill} {ending}")).pages(16)).fails(kind, &[]);
        assert!(error.message().len() < MIB);
    }
    site.still_works();
}

fn every_call_has_a_record(place: Place) {
    let site = place.site();
    let guest = Guest::of(
        "(call $print #1 #256 #4) (call $print #2 #260 #3)
         (drop (memory.grow #16)) (call $drop (call $draft ##0x40_0000)) (call $drop (call $draft ##0x40_0000))
         (call $sleep ##200)
         (return (i32.wrap_i64 (call $n)))",
    );
    let f = site.function(&guest.data(256, "out err"), "f");
    let call = || site.call(&f).label("tenant", "blue");
    let good = call().succeeds();
    let bad = call().attr("n", 2).fails(Failed, &[]).record().unwrap().clone();
    let refused = call().attr("m", 2).fails(InvalidArgument, &[]).record().unwrap().clone();
    assert!(good.id != bad.id && bad.id != refused.id);
    assert_eq!([good.error, bad.error, refused.error], [None, Some(Failed), Some(InvalidArgument)]);
    for record in [&good, &bad, &refused] {
        assert_eq!((&*record.function, record.function_hash), ("f", f.hash()));
        assert_eq!(record.labels, [("tenant".to_owned(), "blue".to_owned())]);
        assert_eq!(*record.device, site.device(0));
    }
    for usage in [&good.usage, &bad.usage] {
        assert_eq!((usage.log.as_str(), usage.log_dropped), ("out err", 0));
        assert!((5 * MIB..7 * MIB).contains(&(usage.peak_memory as usize)), "{usage:?}");
        assert!(usage.run_time >= Duration::from_millis(200), "{usage:?}");
        assert!(!usage.cpu_time.is_zero() && usage.cpu_time < usage.run_time / 2, "{usage:?}");
    }
    assert!(!good.usage.compile_time.is_zero() && bad.usage.compile_time.is_zero());
    assert!(refused.usage.run_time.is_zero());
}

fn an_error_of_start_up_does_not_linger(place: Place) {
    let guest = Guest::of("(return #2)").data(256, "old news").field(
        "(func (export \"_initialize\") (call $fail #256 #8) (drop (memory.grow #0x10000)))",
    );
    place.site().call_f(&guest).fails(Failed, &["status 2"]);
}
