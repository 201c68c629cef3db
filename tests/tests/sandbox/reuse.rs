//! Memory that is used again shows nothing of an earlier context, however it was filled and however
//! its call ended.

use std::time::Duration;

use tensorpen::{Call, ErrorKind::*, Function, Tensor};
use tensorpen_tests::{Place, Site, at_places};

use crate::{guest::Guest, parallel, support::*};

at_places!([Local, Worker]: the_next_context_finds_only_zeros);

/// `$seen` is the OR of the memory from 1024 on. Below that guests keep their own few words.
const SEEN: &str = "(func $seen (result i64) (local $p i32) (local $bits i64)
    (local.set $p (i32.shl (memory.size) #16))
    (loop (local.set $p (i32.sub (local.get $p) #8))
      (local.set $bits (i64.or (local.get $bits) (i64.load (local.get $p))))
      (br_if 0 (i32.gt_u (local.get $p) #1024)))
    (local.get $bits))";
const FILL_ALL: &str = "(memory.fill #1024 #0xaa (i32.sub (i32.shl (memory.size) #16) #1024))";
const FILL_REGION: &str = "(local.set $p (call $region_alloc #0x40_0000 #0))
    (memory.fill (local.get $p) #0xaa #0x40_0000)";
const LOAD_KEEPING: &str = "(local.set $p (call $tensor_load (call $x #0) #1 #256))";
/// Says that the stain is there, and returns, traps or spins as the attribute `n` says.
const END: &str = "(if (i64.eqz (call $seen)) (then (return #2))) (call $print #1 #1024 #1)
    (if (i64.eq (call $n) ##1) (then (unreachable))) (loop (br_if 0 (i64.eq (call $n) ##2)))";

/// A guest for each way in which bytes get into a memory.
fn stainers() -> Vec<(&'static str, Guest)> {
    let plain = |body: &str| Guest::of(&format!("{body} {END}")).field(SEEN);
    let recycle = format!(
        "{FILL_REGION} (call $drop
           (call $tensor_from #2 (call $vector ##0x40_0000) #1 (local.get $p) #0x40_0000 #1))"
    );
    // Unless the call is to succeed, the helper is still writing when the caller's task ends it.
    let stack = format!(
        "{} (if (local.get $thread)
           (then (loop (memory.fill (i32.sub (global.get $sp) #0xf_0000) #0xaa #0xf_0000)
             (i32.store8 #308 #1) (br_if 0 (local.get $context))))
           (else (loop (call $pause) (br_if 0 (i32.eqz (i32.load8_u #308))))
             (if (i32.eq (local.get $context) #1) (then (unreachable)))))",
        parallel::MEET
    );
    let sections = format!(
        "(call $parallel_for #0 #2) (call $print #1 #1024 #1) (memory.fill #300 #0 #12)
         (call $parallel_for (i32.wrap_i64 (call $n)) #2) {END}"
    );
    vec![
        ("a few pages, which are kept", plain(FILL_ALL).pages(3)),
        (
            "scattered pages",
            plain("(i64.store #0x1ffc ##-1) (i64.store #0x1d_fff8 ##-1)").pages(30),
        ),
        ("too many pages to keep", plain(FILL_ALL).pages(30)),
        ("pages that it grew by", plain(&format!("(drop (memory.grow #40)) {FILL_ALL}"))),
        ("a freed region", plain(&format!("{FILL_REGION} (call $region_free (local.get $p))"))),
        ("recycled pages", plain(&format!("{recycle} {recycle} {FILL_REGION}"))),
        ("an input that moved in", plain("(drop (call $tensor_load (call $x #0) #0 #256))")),
        (
            "views of a shared input",
            plain(&format!("{LOAD_KEEPING} {LOAD_KEEPING} (i32.store (local.get $p) #-1)")),
        ),
        ("a helper's stack", parallel::guest(&sections, &stack).field(SEEN)),
    ]
}

/// A context that looks at the memory which the process has just freed.
struct Next {
    site: Site,
    lookers: [Function; 2],
}

impl Next {
    fn after(site: &Site) -> Self {
        let site = site.neighbour();
        let look =
            "(if (i64.ne (call $n) ##0) (then (drop (i32.load (i32.shl (memory.size) #16)))))
            (call $parallel_for #0 #2) (drop (memory.grow #10))
            (drop (call $region_alloc #0x80_0000 #0)) (call $give_i64 (call $seen))";
        let looker =
            |pages| site.function(&parallel::guest(look, "").field(SEEN).pages(pages), "f");
        Self { lookers: [1, 31].map(looker), site }
    }

    /// Looking leaves a memory that is clean, so each look follows a stain of its own.
    fn finds_nothing_after(&self, what: &str, stain: impl Fn()) {
        for looker in &self.lookers {
            stain();
            assert_eq!(self.site.call(looker).fresh().ints(), [0], "{what}");
        }
        stain();
        self.site.call(&self.lookers[0]).fresh().attr("n", 1).fails(Trap, &["out of bounds"]);
    }
}

/// Makes a call time out, but not before it has printed.
fn time_out(call: impl Fn() -> Call) {
    let has_printed = |doublings: u32| {
        let error =
            call().timeout(Duration::from_millis(25 << doublings)).fails(DeadlineExceeded, &[]);
        error.record().is_some_and(|record| !record.usage.log.is_empty())
    };
    assert!((0..12).any(has_printed));
}

pub fn the_next_context_finds_only_zeros(place: Place) {
    let site = place.setup().threads(2).start();
    let next = Next::after(&site);
    for (what, guest) in stainers() {
        let f = site.function(&guest, "f");
        let input = || site.tensor(bytes(vec![0xbb; 5 * MIB]));
        let call = |end: i64| site.call(&f).arg(input()).attr("n", end).fresh();
        next.finds_nothing_after(what, || drop(call(0).succeeds()));
        next.finds_nothing_after(what, || drop(call(1).fails(Trap, &["unreachable"])));
        next.finds_nothing_after(what, || time_out(|| call(2)));
    }
}

#[test]
fn borrowed_pages_go_back_however_the_call_ends() {
    let site = Place::Local.setup().threads(2).start();
    let next = Next::after(&site);
    let value = || Tensor::from_fn(&[2001, 2001], |index| index as f32).unwrap();
    let (x, y, expected) = (site.tensor(value()), site.tensor(value()), value());
    let op = |name| site.call(&site.context.op(name).unwrap()).arg(&x).fresh();
    let outside = Tensor::scalar(2001i64).unwrap();
    let endings: [(&str, &dyn Fn()); 4] = [
        ("success", &|| drop(op("Neg").succeeds())),
        ("refusal", &|| drop(op("Gather").arg(&outside).fails(Rejected, &[]))),
        ("no room", &|| {
            op("Add").arg(&y).memory(28 << 20).fails(LimitExceeded, &["`memory`"]);
        }),
        ("no time", &|| {
            let hasty = op("MatMul").arg(&y).cpu_time(Duration::from_millis(20));
            hasty.fails(LimitExceeded, &["`cpu_time`"]);
        }),
    ];
    for (what, ending) in endings {
        next.finds_nothing_after(what, ending);
        assert!(x.fetch().unwrap() == expected && y.fetch().unwrap() == expected, "{what}");
    }
}

/// A dropped result's pages go back to the sandbox that made it, unwiped.
#[test]
fn a_result_that_another_context_has_changed_does_not_go_back() {
    let (maker, other) = (Place::Local.site(), Place::Local.site());
    let guest = Guest::of(&format!("{FILL_REGION} (call $give (local.get $p) #0x40_0000 #1)"))
        .function(
            "look",
            "(local.set $p (call $region_alloc #0x40_0000 #0)) (call $give (local.get $p) #0x40_0000 #0)
             (call $region_free (local.get $p))",
        );
    let overwrite = "(local.set $p (call $tensor_load (call $x #0) #0 #256))
        (memory.fill (local.get $p) #0xab #0x40_0000) (call $give (local.get $p) #0x40_0000 #1)";
    let changes: [&dyn Fn(Tensor) -> Tensor; 2] = [
        &|result| other.code(overwrite).arg(other.tensor(result)).tensors().remove(0),
        &|result| {
            let variable = other.variable(result);
            variable.add(bytes(vec![1; 4 * MIB])).unwrap();
            variable.read().unwrap().fetch().unwrap()
        },
    ];
    for change in changes {
        let result = maker.call_f(&guest).tensors().remove(0);
        assert!(change(result).as_bytes().iter().all(|&byte| byte == 0xab));
        let seen = maker.call(&maker.function(&guest, "look")).tensors().remove(0);
        assert!(!seen.as_bytes().contains(&0xab));
    }
}
