//! A guest whose tasks race each other harms only itself.

use std::{panic::resume_unwind, thread};

use tensorpen::{DType, ErrorKind, ErrorKind::*, Tensor};
use tensorpen_tests::{Place, Site, at_places};

use crate::{
    guest::{Guest, repeat},
    parallel::{self, MEET},
    support::*,
};

at_places!([Local, Worker]: races_stay_inside_the_guest, races_change_no_input_and_no_result);

const LEN: usize = 5 * MIB + 4;
/// A number that both tasks keep stirring, so that neither can tell what it will read.
const STIR: &str = "(func $stir (result i32)
    (i32.store #512 (i32.add (i32.mul (i32.load #512) #1664525) #1013904223)) (call $pause)
    (i32.shr_u (i32.load #512) #8))";

/// `body` starts a section at each `RACE`. Its two tasks meet, and then repeat `step`. The context
/// is `$p`.
fn racer(body: &str, steps: usize, step: &str) -> Guest {
    let race = "(i32.store16 #300 #0) (call $parallel_for (local.get $p) #2)";
    let task = format!("(local $i i32) {MEET} {}", repeat(steps, step));
    parallel::guest(&body.replace("RACE", race), &task).field(STIR)
}

/// Runs `harm` on a site, while another context of that process has every answer checked.
fn beside_a_bystander(place: Place, harm: impl FnOnce(&Site) + Send) {
    let setup = place.setup().threads(2).native_matmul();
    let site = setup.clone().start();
    let bystander = if place == Place::Local { setup.start() } else { site.neighbour() };
    // Each task copies half of the input, and multiplies 5 x 7 ones by 7 x 3 ones.
    let guest = parallel::guest(
        &format!(
            "(i32.store #256 (call $tensor_load (call $x #0) #0 #260))
             (local.set $p (call $region_alloc #{LEN} #0)) (call $parallel_for (local.get $p) #2)
             (call $give (local.get $p) #{LEN} #1) (call $give #2048 #120 #0)
             (call $region_free (i32.load #256))"
        ),
        &format!(
            "(local $at i32) (local.set $at (i32.mul (local.get $task) #{half}))
             (memory.copy (i32.add (local.get $context) (local.get $at))
               (i32.add (i32.load #256) (local.get $at)) #{half})
             (call $native_matmul #5 #7 #3 #1024 #7 #1 #1024 #3 #1
               (i32.add #2048 (i32.mul (local.get $task) #60)) #3 #0)",
            half = LEN / 2
        ),
    );
    let f = bystander.function(&guest.data(1024, 1f32.to_le_bytes().repeat(35)), "f");
    let expected = [bytes(noise(1, LEN)), bytes(7f32.to_le_bytes().repeat(30))];
    let x = bystander.tensor(expected[0].clone());
    // Fresh instances take the memories and the stacks that the racers have just left.
    let check = || {
        assert!(bystander.call(&f).arg(&x).tensors() == expected);
        assert!(bystander.call(&f).arg(&x).fresh().tensors() == expected);
    };
    check();
    thread::scope(|scope| {
        let harming = scope.spawn(|| harm(&site));
        while !harming.is_finished() {
            check();
        }
        harming.join().unwrap_or_else(|panic| resume_unwind(panic));
    });
    check();
    site.still_works();
}

/// Each race, with the ways in which it may end. `None` is success.
fn races() -> Vec<(&'static str, Guest, &'static [Option<ErrorKind>])> {
    let (anywhere, aligned) = ("(i32.and (call $stir) #0x7fff)", "(i32.and (call $stir) #0x3ffc)");
    let scribble =
        |from: &str| format!("(memory.fill (i32.add {from} {anywhere}) (call $stir) #999)");
    let data = racer(
        "RACE RACE",
        300,
        "(memory.fill #1024 (call $stir) (i32.sub (i32.shl (memory.size) #16) #1024))
         (memory.copy #1025 #1024 #0x10_0000) (memory.init $text #1024 #0 #4)",
    );
    // A bump allocator without a lock. The caller then hands what it gave to the host.
    let allocator = racer(
        "(local.set $p (call $region_alloc #0x40_0000 #0)) (i32.store #516 (local.get $p)) RACE
         (call $give (i32.load #516) #0x20_0000 #1) (call $region_free (i32.load #516))",
        2000,
        &format!(
            "(i32.store (i32.load #516) (call $stir))
             (i32.store #516 (i32.add (local.get $context) (i32.shl (i32.and (call $stir) #1) #21)))
             {}",
            scribble("(i32.load #516)")
        ),
    );
    let stack = racer(
        "(global.set $sp (i32.wrap_i64 (i64.mul (call $n) ##0x5555_5550))) RACE",
        2000,
        &format!(
            "(i32.store (global.get $sp) #1) (i32.store #516 (global.get $sp))
             (global.set $sp (i32.add #1024 (i32.xor (i32.and (i32.load #516) #0x3ff0) {aligned})))"
        ),
    );
    // Each instance has its own table, so every task finds what it put there, and so does the caller.
    let tables = racer(
        "RACE (drop (call_indirect (result i32) #0)) (table.init $segment #0 #0 #2)",
        20_000,
        "(table.fill #0 (table.get $both (local.get $task)) #2) (elem.drop $segment)
         (if (i32.ne (call_indirect (result i32) (i32.and (call $stir) #1)) (local.get $task))
           (then (unreachable)))
         (table.fill #0 (ref.null func) #2)",
    )
    .field(
        "(table 2 funcref) (table $both 2 funcref) (elem #0 $zero $one)
         (elem (table $both) #0 func $zero $one) (elem $segment func $zero $one)
         (func $zero (result i32) #0) (func $one (result i32) #1)",
    );
    // One task does this at last, while the other is still writing to a region.
    let late = |action: &str| {
        let step = format!(
            "{} (if (i32.eq (local.get $task) (i32.load #520))
               (then (if (i32.eq (local.get $i) #500) (then {action}))) (else (local.set $i #0)))",
            scribble("(local.get $context)")
        );
        let body = "(local.set $p (call $region_alloc #0x40_0000 #0))
            (i32.store #520 (i32.and (i32.wrap_i64 (call $n)) #1)) RACE";
        racer(body, 1000, &step)
    };
    let product = racer(
        "(memory.fill #1024 #0xff #0xfc00) RACE",
        300,
        &format!(
            "(call $native_matmul #13 #9 (i32.add #1 (i32.and (call $stir) #31))
               (i32.add #1024 {aligned}) #9 #1 (i32.add #1024 {aligned}) #32 #1
               (i32.add #0x8000 {aligned}) #32 (i32.and (call $stir) #1))
             {}",
            scribble("#1024")
        ),
    );
    let wild_product = racer(
        "RACE",
        100_000,
        &format!(
            "(call $native_matmul #9 #9 #9 {aligned} {anywhere} #1 {aligned} #9 #1 #0xc000 {anywhere} #1)"
        ),
    );
    // Helpers are still lingering from one section when the caller changes the mappings.
    let growth = racer(
        &repeat(
            6,
            "(drop (memory.grow #3)) (local.set $p (call $region_alloc #0x20_0000 #0)) RACE
             (call $give (local.get $p) #0x20_0000 #1)",
        ),
        50,
        &format!(
            "{} (memory.fill (i32.sub (i32.shl (memory.size) #16) #999) (call $stir) #999)",
            scribble("(local.get $context)")
        ),
    );
    let give_region = "(drop (call $tensor_from #2 #0 #0 (local.get $context) #1 #1))";
    vec![
        ("data", data.field("(data $text \"text\")"), &[None]),
        ("an allocator", allocator, &[Some(Misuse)]),
        ("stack pointers", stack, &[None, Some(Trap)]),
        ("tables", tables, &[None]),
        ("freeing", late("(call $region_free (local.get $context))"), &[Some(Misuse)]),
        ("giving", late(give_region), &[Some(Misuse)]),
        (
            "a panic's text",
            late("(call $panic (local.get $context) #0x8000 #512 #4)"),
            &[Some(Panic)],
        ),
        ("a task's growth", late("(drop (memory.grow #1))"), &[Some(Misuse)]),
        ("the edge", late("(memory.fill (local.get $context) #1 #0x100_0000)"), &[Some(Trap)]),
        ("products", product, &[None]),
        ("a product's strides", wild_product, &[Some(Misuse)]),
        ("the caller's growth", growth, &[None]),
    ]
}

fn races_stay_inside_the_guest(place: Place) {
    beside_a_bystander(place, |site| {
        for (what, guest, endings) in races() {
            let f = site.function(&guest, "f");
            for n in 0..4 {
                let error = site.call(&f).attr("n", n).run().err();
                assert!(endings.contains(&error.as_ref().map(|e| e.kind())), "{what}: {error:?}");
            }
        }
    });
}

fn races_change_no_input_and_no_result(place: Place) {
    let scribble = format!("(memory.fill (local.get $context) (call $stir) #{LEN})");
    // The first result leaves before the race, from the very region that is then written. The
    // second is the input, and the last is what the tasks made, as bools.
    let body = format!(
        "(local.set $p (call $region_alloc #{LEN} #0)) (call $tensor_read (call $x #0) ##0 (local.get $p) #{LEN})
         (call $give (local.get $p) #{LEN} #1) RACE
         (local.set $p (call $tensor_load (call $x #0) #1 #256)) RACE (call $result (call $x #0))
         (call $result (call $tensor_from #9 (call $vector ##{LEN}) #1 (local.get $p) #{LEN} #1))
         (i32.store #520 (i32.wrap_i64 (call $n))) RACE"
    );
    let fail_if_asked = "(if (i32.and (i32.load #520) (local.get $task)) (then (unreachable)))";
    let guest = racer(&body, 4, &format!("{scribble} {fail_if_asked}"));
    beside_a_bystander(place, |site| {
        let (f, data) = (site.function(&guest, "f"), noise(2, LEN));
        let (x, mut kept) = (site.tensor(bytes(&data)), Vec::<(Tensor, Vec<u8>)>::new());
        // The input is copied at first, and then shared.
        for _ in 0..3 {
            let [before, input, raced] = site.call(&f).arg(&x).tensors().try_into().unwrap();
            assert!(raced.dtype() == DType::Bool && raced.as_slice::<bool>().is_ok());
            let first_seen = raced.as_bytes().to_vec();
            kept.extend([(before, data.clone()), (input, data.clone()), (raced, first_seen)]);
        }
        site.call(&f).arg(&x).attr("n", 1).fails(Trap, &["unreachable"]);
        kept.push((x.fetch().unwrap(), data));
        assert!(kept.iter().all(|(tensor, bytes)| tensor.as_bytes() == bytes));
    });
}
