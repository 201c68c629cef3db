use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
    thread,
};

use tensorpen::{DType, ErrorKind::*};
use tensorpen_tests::{Place, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    a_sync_call_gives_its_own_outcome,
    an_async_call_gives_pending_handles,
    independent_calls_overlap,
    spinning_calls_take_turns_with_others,
    every_reader_of_a_pending_handle_gets_its_value,
    an_error_poisons_only_its_dependants_and_names_the_first_failure,
    sync_waits_for_calls_whose_results_were_dropped,
    sync_reports_once_what_nobody_has_read,
    sync_misses_no_error_among_many,
    a_cancelled_call_that_is_queued_never_starts,
    a_deadline_covers_the_wait_in_the_queue,
    a_full_queue_refuses_start_and_holds_run_back,
    prepare_waits_for_room_in_an_async_context,
    a_long_chain_passes_through_a_short_queue,
);

/// An async context that runs one call at a time, and queues two more.
fn narrow(place: Place) -> Probe {
    Probe::asynchronous(place.setup().limit("concurrent_calls", "1").limit("queued_calls", "2"))
}

fn a_sync_call_gives_its_own_outcome(place: Place) {
    let probe = Probe::new(place.setup());
    probe.step(int(1), "fail broken").run().fails(Failed, &["broken", "`step`", &probe.device(0)]);
    let result = probe.step(int(1), "").attr("plus", 1).one();
    assert!(result.is_ready());
    assert_eq!(result.int(), 2);
    probe.context.sync().unwrap();
}

#[test]
fn a_short_sync_call_stays_on_the_calling_thread() {
    thread_local!(static ENDED_HERE: Cell<bool> = const { Cell::new(false) });
    let site = Place::Local.setup().client(|b| b.on_record(|_| ENDED_HERE.set(true))).start();
    let f = site.context.register(constant_module("f", 4)).unwrap().only_function().unwrap();
    // One that has to wait for the compiler, or meets a tick, moves to the pool.
    eventually("a call ends on this thread", || f.call().int() == 4 && ENDED_HERE.get());
}

fn an_async_call_gives_pending_handles(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2));
    let gate = probe.gates.add();
    let first = probe.step(ints(&[1, 2]), &gate.script()).one();
    let copy = first.copy_to(&probe.device(1)).unwrap();
    let last = probe.begin("same").arg(&copy).one();
    gate.wait_until_reached();
    for (handle, device) in [(&first, 0), (&copy, 1), (&last, 0)] {
        assert_eq!(handle.dtype().unwrap(), DType::I64);
        assert_eq!(handle.device().to_string(), probe.device(device));
        assert!(!handle.is_ready());
    }
    gate.open();
    assert_eq!((last.shape().unwrap(), last.ints()), (vec![2], vec![1, 2]));
    assert!(last.is_ready());
}

fn independent_calls_overlap(place: Place) {
    let probe = Probe::asynchronous(place.setup().threads(1));
    let held: Vec<_> = (0..12).map(|x| probe.held(x)).collect();
    for (x, (gate, outputs)) in held.iter().enumerate().rev() {
        assert!(!outputs.one().is_ready());
        gate.open();
        assert_eq!(outputs.int(), x as i64);
    }
}

fn spinning_calls_take_turns_with_others(place: Place) {
    let probe = Probe::asynchronous(place.setup().limit("concurrent_calls", "2048"));
    let spin = |_| {
        let gate = probe.gates.add();
        gate.open();
        let outputs = probe.step(int(0), &format!("{}; spin", gate.script())).run().unwrap();
        gate.wait_until_reached();
        outputs
    };
    let spinning: Vec<_> = (0..=thread::available_parallelism().unwrap().get()).map(spin).collect();
    probe.run_another_call();
    for outputs in spinning {
        outputs.cancel();
        outputs.wait().fails(Cancelled, &[]);
    }
}

fn every_reader_of_a_pending_handle_gets_its_value(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let (gate, held) = probe.held(6);
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(held.int(), 6));
            scope.spawn(|| assert_eq!(probe.step(held.one(), "").int(), 6));
        }
        probe.run_another_call();
        gate.open();
    });
}

fn an_error_poisons_only_its_dependants_and_names_the_first_failure(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2));
    let [gate, never] = [(); 2].map(|()| probe.gates.add());
    let script = format!("say last words; {}; panic broken", gate.script());
    let failing = probe.step(int(1), &script).label("role", "culprit").run().unwrap();
    let (other_gate, independent) = probe.held(5);
    let child = probe.step(failing.one(), &never.script()).device(&probe.device(1)).one();
    let grandchild = probe.begin("subtract").arg(int(1)).arg(&child).one();
    let list = probe.begin("unpack").arg(&grandchild).run().unwrap();
    gate.open();
    let latecomer = {
        failing.wait().fails(Panic, &["broken"]);
        probe.step(&grandchild, "").one()
    };
    let copy = child.copy_to(LOCAL).unwrap();
    for handle in [child, grandchild, list.one(), list.get(1).unwrap(), latecomer, copy] {
        let error = handle.fetch().fails(Panic, &["broken", "`step`", &probe.device(0)]);
        let culprit = error.record().unwrap();
        assert_eq!((culprit.id, culprit.labels[0].1.as_str()), (failing.record().id, "culprit"));
        assert!(culprit.usage.log.starts_with("last words\n"), "{culprit:?}");
    }
    assert!(!never.is_reached());
    other_gate.open();
    assert_eq!(independent.int(), 5);
    probe.context.sync().unwrap();
}

fn sync_waits_for_calls_whose_results_were_dropped(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let (gate, held) = probe.held(1);
    drop((probe.step(held.one(), "").run().unwrap(), held));
    thread::scope(|scope| {
        scope.spawn(|| {
            probe.run_another_call();
            gate.open();
        });
        probe.context.sync().unwrap();
        let errors: Vec<_> = probe.records().iter().map(|record| record.error).collect();
        assert_eq!(errors, [None; 3]);
    });
}

fn sync_reports_once_what_nobody_has_read(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let [read, unread, later] =
        ["fail read", "reject unread", "fail later"].map(|script| probe.step(int(1), script).one());
    probe.step(&read, "").outcome().fails(Failed, &["read"]);
    probe.context.sync().fails(Rejected, &["unread", "2 failures"]);
    probe.context.sync().unwrap();
    // Clearing heals no handle.
    unread.fetch().fails(Rejected, &["unread"]);
    probe.step(later, "").outcome().fails(Failed, &["later"]);
    probe.run_another_call();

    drop(probe.step(int(1), "fail dropped").one());
    probe.context.sync().fails(Failed, &["dropped"]);
}

fn sync_misses_no_error_among_many(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let fail = |n| {
        let outputs = probe.step(int(1), &format!("fail number {n}")).run().unwrap();
        assert_eq!(outputs.record().error, Some(Failed));
        outputs
    };
    let failed: Vec<_> = (0..200).map(fail).collect();
    failed[..199].iter().for_each(|outputs| drop(outputs.wait().fails(Failed, &[])));
    assert!(probe.context.sync().is_err());
    probe.context.sync().unwrap();
}

fn a_cancelled_call_that_is_queued_never_starts(place: Place) {
    let probe = narrow(place);
    let ((gate, running), never) = (probe.held(1), probe.gates.add());
    let queued = probe.step(int(2), &never.script()).run().unwrap();
    let dependant = probe.step(queued.one(), &never.script()).one();
    queued.cancel();
    dependant.fetch().fails(Cancelled, &[]);
    gate.open();
    assert_eq!(running.int(), 1);
    running.cancel();
    assert_eq!(running.int(), 1);
    probe.run_another_call();
    assert!(!never.is_reached());
}

fn a_deadline_covers_the_wait_in_the_queue(place: Place) {
    let probe = narrow(place);
    let ((gate, running), never) = (probe.held(1), probe.gates.add());
    let late = || probe.step(int(2), &never.script()).timeout(BRIEF);
    late().fails(DeadlineExceeded, &["100ms"]);
    let queued = [(); 2].map(|()| probe.step(running.one(), "").one());
    late().run().fails(DeadlineExceeded, &["100ms"]);
    gate.open();
    assert_eq!(queued.each_ref().map(Yields::int), [1, 1]);
    assert!(!never.is_reached());
}

/// Runs `work` on another thread while the queue is full, and then lets the queue drain.
fn with_a_full_queue(probe: &Probe, work: impl FnOnce() + Send) {
    let ((gate, running), is_open) = (probe.held(1), AtomicBool::new(false));
    let queued = [2, 3].map(|x| probe.step(int(x), "").start().unwrap());
    probe.step(int(4), "").start().fails(Busy, &["3 calls", "`queued_calls`"]);
    thread::scope(|scope| {
        scope.spawn(|| {
            work();
            assert!(is_open.load(SeqCst), "it did not wait for room");
        });
        thread::sleep(BRIEF);
        is_open.store(true, SeqCst);
        gate.open();
    });
    assert_eq!([running.int(), queued[0].int(), queued[1].int()], [1, 2, 3]);
}

fn a_full_queue_refuses_start_and_holds_run_back(place: Place) {
    let (probe, mut result) = (narrow(place), None);
    with_a_full_queue(&probe, || result = Some(probe.step(int(5), "").one()));
    assert_eq!(result.unwrap().int(), 5);
}

fn prepare_waits_for_room_in_an_async_context(place: Place) {
    let probe = narrow(place);
    with_a_full_queue(&probe, || probe.begin("subtract").prepare().unwrap());
}

fn a_long_chain_passes_through_a_short_queue(place: Place) {
    let probe = narrow(place);
    let add = |x, n: i64| probe.step(x, "").attr("plus", n).one();
    assert_eq!((1..=500).fold(probe.tensor(int(0)), add).int(), 500 * 501 / 2);
}
