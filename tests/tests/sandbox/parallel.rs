//! Parallel sections.

use std::time::Duration;

use tensorpen::ErrorKind::*;
use tensorpen_tests::{Place, Site, at_places};

use crate::{
    guest::{Guest, repeat},
    support::*,
};

at_places!([Local, Worker]:
    each_task_runs_once,
    threads_run_at_once_on_stacks_of_their_own,
    without_a_stack_pointer_there_is_one_thread,
    a_task_that_fails_ends_all,
    deadlines_and_cancellation_reach_every_task,
    starting_threads_keeps_the_data_segments,
    tasks_see_memory_that_came_later,
    many_calls_run_sections_at_once,
);

const STACK: &str = "(global $sp (export \"__stack_pointer\") (mut i32) #0x8000)";
/// Holds each of two tasks until the other has begun, so that both threads take part.
pub const MEET: &str = "(i32.store8 offset=300 (local.get $task) #1)
    (loop (call $pause) (br_if 0 (i32.ne (i32.load16_u #300) #0x101)))";

fn stackless(body: &str, task: &str) -> Guest {
    // The call keeps the compiler from reading the flags only once.
    Guest::of(body).field("(func $pause (i32.store #304 #0))").field(&format!(
        "(func (export \"tensorpen_task\") (param $context i32) (param $task i32) (param $thread i32) {task})"
    ))
}

pub fn guest(body: &str, task: &str) -> Guest {
    stackless(body, task).field(STACK)
}

fn site(place: Place) -> Site {
    place.setup().threads(2).limit("timeout", "60s").start()
}

/// Each of `n` tasks adds the context to its own byte, and notes its thread.
fn tally() -> (&'static str, &'static str) {
    let body = "(memory.fill #1024 #0 #2048) (local.set $i (i32.wrap_i64 (call $n)))
        (call $parallel_for #3 (local.get $i))
        (call $give_i32 (call $thread_count)) (call $give #1024 #1024 #0) (call $give #2048 #1024 #0)";
    let task = "(i32.store8 offset=1024 (local.get $task)
          (i32.add (i32.load8_u offset=1024 (local.get $task)) (local.get $context)))
        (i32.store8 offset=2048 (local.get $task) (local.get $thread))";
    (body, task)
}

#[track_caller]
fn check_tally(ending: impl Ending, tasks: usize, threads: u8) {
    let results = ending.tensors();
    assert_eq!(int(&results[0]), i64::from(threads));
    assert_eq!(results[1].as_bytes(), [vec![3; tasks], vec![0; 1024 - tasks]].concat());
    assert!(results[2].as_bytes().iter().all(|&thread| thread < threads));
}

fn each_task_runs_once(place: Place) {
    let site = place.setup().threads(4).start();
    let f = site.function(&guest(tally().0, tally().1), "f");
    for threads in [1, 4, 2, 3] {
        for tasks in [0, 1, 2, 5, 1000] {
            let call = site.call(&f).threads(threads.into()).attr("n", tasks as i64);
            check_tally(call, tasks, threads);
        }
    }
    check_tally(site.call(&f).threads(100).attr("n", 9), 9, 4);
}

fn threads_run_at_once_on_stacks_of_their_own(place: Place) {
    let site = site(place);
    let guest = guest(
        "(global.set $mark #1) (call $parallel_for #0 #2)
         (call $give_i32 (i32.load #512)) (call $give_i32 (i32.load #516))
         (call $give_i32 (global.get $sp)) (call $give_i32 (global.get $mark))",
        &format!(
            "{MEET} (if (global.get $mark) (then (unreachable))) (global.set $mark #2)
             (i32.store offset=512 (i32.shl (local.get $thread) #2) (global.get $sp))"
        ),
    );
    let seen = site.call_f(&guest.field("(global $mark (mut i32) #0)")).ints();
    assert!(seen[0] <= 0x8000 && seen[0] % 16 == 0, "{seen:x?}");
    assert!(seen[1] > 0x10_0000 && seen[1] % 16 == 0, "{seen:x?}");
    assert_eq!(seen[2..], [0x8000, 1]);
}

fn without_a_stack_pointer_there_is_one_thread(place: Place) {
    let site = site(place);
    for global in [
        "",
        "(global (export \"__stack_pointer\") i32 #0)",
        "(global (export \"__stack_pointer\") (mut i64) ##0)",
    ] {
        check_tally(
            site.call_f(&stackless(tally().0, tally().1).field(global)).attr("n", 100),
            100,
            1,
        );
    }
}

fn a_task_that_fails_ends_all(place: Place) {
    let site = site(place);
    for (action, kind, word) in [
        ("(unreachable)", Trap, "unreachable"),
        ("(i32.store #-4 #0)", Trap, "out of bounds"),
        ("(call $deeper)", LimitExceeded, "`stack`"),
        ("(call $panic #256 #4 #260 #6)", Panic, "boom (at a.rs:1)"),
        ("(call $panic #-1 #-1 #0x7fff_ffff #9)", Panic, ""),
        ("(drop (memory.grow #1))", Misuse, "grow"),
        ("(drop (table.grow (ref.null func) #1))", Misuse, "grow"),
        ("(drop (call $region_alloc #1 #0))", Misuse, "`region_alloc`"),
        ("(call $parallel_for #0 #1)", Misuse, "`parallel_for`"),
        ("(call $print #1 #0 #1)", Misuse, "`fd_write`"),
    ] {
        // The thread that the context names fails, and the other spins.
        let task = format!(
            "{MEET} (if (i32.eq (local.get $thread) (local.get $context)) (then {action})) (loop (br 0))"
        );
        let guest = guest("(call $parallel_for (i32.wrap_i64 (call $n)) #2)", &task)
            .data(256, "booma.rs:1")
            .field("(table 1 funcref) (func $deeper (call $deeper) (unreachable))");
        for thread in [0, 1] {
            site.call_f(&guest).attr("n", thread).fails(kind, &[word]);
        }
    }
    site.still_works();
}

fn deadlines_and_cancellation_reach_every_task(place: Place) {
    let (gate, site) = Gate::start(place.setup().threads(2));
    let short = Duration::from_millis(50);
    let helper_spins = format!("{MEET} (loop (br_if 0 (local.get $thread)))");
    let cases = [(2, "(loop (br 0))"), (2, &helper_spins), (-1, "")];
    for (n, (tasks, task)) in cases.into_iter().enumerate() {
        let guest = guest(&format!("(call $arrive) (call $parallel_for #0 #{tasks})"), task);
        let running = gate.admit(site.call_f(&guest), n as i64);
        std::thread::sleep(short);
        running.cancel();
        running.fails(Cancelled, &[]);
        site.call_f(&guest).timeout(short).fails(DeadlineExceeded, &[]);
        site.call_f(&guest).cpu_time(short).fails(LimitExceeded, &["`cpu_time`"]);
    }
    site.still_works();
}

fn starting_threads_keeps_the_data_segments(place: Place) {
    let site = site(place);
    let guest = guest(
        "(i32.store8 #512 (i32.add (i32.load8_u #512) #1)) (i32.store8 #600 #9) (i32.store8 #700 #0)
         (call $parallel_for #0 #2)
         (call $give_i32 (i32.load8_u #512)) (call $give_i32 (i32.load8_u #600)) (call $give_i32 (i32.load8_u #700))",
        "(if (i32.load8_u #700) (then (unreachable)))",
    );
    let guest = guest.data(700, [5]).data(512, [10]);
    // The second call starts a further thread in the warm instance.
    assert_eq!(site.call_f(&guest).threads(1).ints(), [11, 9, 0]);
    assert_eq!(site.call_f(&guest).ints(), [12, 9, 0]);
}

fn tasks_see_memory_that_came_later(place: Place) {
    let site = site(place);
    let section = "(i32.store16 #300 #0)
        (local.set $p (call $region_alloc #0x40_0000 #1))
        (call $parallel_for (local.get $p) #2)
        (call $give (local.get $p) #0x40_0000 #0)";
    let task = format!(
        "{MEET} (memory.fill (i32.add (local.get $context) (i32.shl (local.get $task) #21))
                  (i32.add (local.get $task) #1) #0x20_0000)"
    );
    let expected = bytes([vec![1; 2 * MIB], vec![2; 2 * MIB]].concat());
    assert_eq!(site.call_f(&guest(&repeat(3, section), &task)).tensors(), vec![expected; 3]);
}

fn many_calls_run_sections_at_once(place: Place) {
    let site = site(place);
    let body = repeat(200, "(call $parallel_for #0 #50)") + tally().0;
    let f = site.function(&guest(&body, tally().1), "f");
    let calls: Vec<_> = (0..12).map(|_| site.call(&f).attr("n", 777).start().unwrap()).collect();
    calls.into_iter().for_each(|call| check_tally(call, 777, 2));
}
