//! The host's matrix product, from a guest's own code and from its tasks.

use std::time::{Duration, Instant};

use tensorpen::{ErrorKind::*, Tensor};
use tensorpen_tests::{Place, Site, at_places};

use crate::{guest::Guest, support::*};

at_places!([Local, Worker]:
    it_is_off_unless_the_operator_allows_it,
    strided_products_match_plain_loops,
    bad_operands_are_refused,
    deadlines_reach_a_guest_without_loops,
);

const A: u32 = 1024;
const B: u32 = 16384;
const OUT: u32 = 32768;
const END: u32 = 65536;
/// A product of 2 x 3 and 3 x 4, both stored by rows.
const GOOD: [u32; 12] = [2, 3, 4, A, 3, 1, B, 4, 1, OUT, 4, 0];

fn site(place: Place) -> Site {
    place.setup().threads(2).native_matmul().start()
}

/// Two guests that run `work` between `before` and `after`: one itself, and one in each task.
fn both_ways(before: &str, work: &str, tasks: usize, after: &str) -> [Guest; 2] {
    let task = format!("(func (export \"tensorpen_task\") (param i32 i32 i32) {work})");
    let in_tasks = Guest::of(&format!("{before} (call $parallel_for #0 #{tasks}) {after}"));
    let stack = "(global (export \"__stack_pointer\") (mut i32) #0x400)";
    [Guest::of(&format!("{before} {work} {after}")), in_tasks.field(&task).field(stack)]
}

/// Guests that take the call's arguments and the memory from `A` on, and give that from `OUT` on.
fn multipliers() -> [Guest; 2] {
    let arguments: String =
        (0..12).map(|index| format!(" (i32.load #{})", 256 + 4 * index)).collect();
    let before = format!(
        "(call $tensor_read (call $x #0) ##0 #256 #48)
         (call $tensor_read (call $x #1) ##0 #{A} (i32.shl (call $len (call $x #1)) #2))"
    );
    let after = format!("(call $give #{OUT} #{} #0)", END - OUT);
    both_ways(&before, &format!("(call $native_matmul{arguments})"), 1, &after)
}

fn multiply(site: &Site, guest: &Guest, arguments: [u32; 12], memory: &[f32]) -> tensorpen::Call {
    let arguments = Tensor::from_slice(&[12], &arguments).unwrap();
    site.call_f(guest).arg(&arguments).arg(Tensor::from_slice(&[memory.len()], memory).unwrap())
}

fn it_is_off_unless_the_operator_allows_it(place: Place) {
    let ask = "(call $give_i32 (call $has_native_matmul))";
    assert_eq!(site(place).code(ask).ints(), [1]);
    // A client cannot turn it on for a worker, and equal bits rule it out.
    let asking = place.setup().client(|builder| builder.native_matmul(place != Place::Local));
    let exact = place.setup().native_matmul().client(|builder| builder.deterministic(true));
    for site in [asking.start(), exact.start()] {
        assert_eq!(site.code(ask).ints(), [0]);
        for guest in multipliers() {
            multiply(&site, &guest, GOOD, &[]).fails(Misuse, &["native_matmul", "is off"]);
        }
    }
}

fn strided_products_match_plain_loops(place: Place) {
    let (site, mut random) = (site(place), fastrand::Rng::with_seed(1));
    // Sums of small integers are exact in any order.
    let memory: Vec<f32> = (A..END).step_by(4).map(|_| random.i8(-9..=9).into()).collect();
    for guest in multipliers() {
        for _ in 0..25 {
            let [m, k, n] = [(); 3].map(|()| random.u32(1..=37));
            let [a_row, a_col, b_row, b_col] =
                [(); 4].map(|()| [1, random.u32(..50)][random.usize(..2)]);
            let (out_row, flags) = (n + random.u32(..9), random.u32(..2));
            // The result ends with the memory.
            let out = END - 4 * ((m - 1) * out_row + n);
            let place = |ptr: u32, index: u32| ((ptr - A) / 4 + index) as usize;
            let mut expected = memory.clone();
            for (row, col) in (0..m * n).map(|at| (at / n, at % n)) {
                let term = |step| {
                    memory[place(A, row * a_row + step * a_col)]
                        * memory[place(B, step * b_row + col * b_col)]
                };
                let sum = &mut expected[place(out, row * out_row + col)];
                *sum = *sum * flags as f32 + (0..k).map(term).sum::<f32>();
            }
            let arguments = [m, k, n, A, a_row, a_col, B, b_row, b_col, out, out_row, flags];
            let got = multiply(&site, &guest, arguments, &memory).tensors().remove(0);
            let got = got.as_bytes().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            assert!(got.eq(expected[place(OUT, 0)..].iter().copied()), "{arguments:?}");
        }
    }
}

fn bad_operands_are_refused(place: Place) {
    let site = site(place);
    let mut cases = vec![
        (3, END - 20, "24 bytes of A"),
        (6, END - 44, "48 bytes of B"),
        (9, END - 28, "32 bytes of the result"),
        (9, A + 20, "overlap"),
        (9, B - 28, "overlap"),
        (10, 3, "overlap"),
        (10, 0, "overlap"),
        (11, 2, "flags"),
    ];
    for size in [0, 1, 2] {
        cases.extend([0, 513, u32::MAX].map(|value| (size, value, "from 1 to 512")));
    }
    for ptr in [3, 6, 9] {
        cases.extend([(ptr, GOOD[ptr] + 2, "aligned"), (ptr, u32::MAX - 3, "outside")]);
    }
    // In 32 bits, some of these would wrap to a place inside the memory.
    for stride in [4, 5, 7, 8, 10] {
        cases.extend([END / 4, 1 << 30, 1 << 31, u32::MAX].map(|value| (stride, value, "outside")));
    }
    for guest in multipliers() {
        for &(index, value, cause) in &cases {
            let mut arguments = GOOD;
            arguments[index] = value;
            multiply(&site, &guest, arguments, &[]).fails(Misuse, &["native_matmul", cause]);
        }
        multiply(&site, &guest, GOOD, &[]).succeeds();
    }
}

fn deadlines_reach_a_guest_without_loops(place: Place) {
    let site = site(place);
    // Together these would take seconds.
    let work = "(call $native_matmul #512 #512 #512 #0 #512 #1 #0 #512 #1 #0x10_0000 #512 #0)";
    for guest in both_ways("", &work.repeat(2000), 2, "") {
        let f = site.function(&guest.pages(32), "f");
        let short = Duration::from_millis(50);
        site.call(&f).cpu_time(short).fails(LimitExceeded, &["cpu_time"]);
        let start = Instant::now();
        let error = site.call(&f).timeout(short).fails(DeadlineExceeded, &[]);
        assert!(start.elapsed() < Duration::from_secs(2), "{error}");
    }
    site.still_works();
}
