//! Variables that are passed to functions.

use std::thread;

use tensorpen::{Call, ErrorKind::*, Tensor, Variable};
use tensorpen_tests::{Place, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    a_function_reads_and_writes_a_variable_on_any_device,
    a_variable_parameter_is_checked,
    the_host_enforces_the_declared_access,
    the_host_checks_what_a_guest_writes,
    a_failed_call_writes_nothing,
    nested_calls_that_finished_stay_applied,
    a_nested_write_that_is_abandoned_is_not_applied,
    mut_calls_run_in_the_order_of_their_submission,
    nested_mut_calls_run_in_order_too,
    a_call_that_gives_up_its_turn_lets_nobody_ahead,
    accumulating_calls_overlap_and_so_do_reading_ones,
    calls_that_share_two_variables_never_deadlock,
);

fn append(probe: &Probe, variable: &Variable, digit: i64, script: &str) -> Call {
    probe.begin("append").arg(variable).attr("digit", digit).attr("script", script)
}

fn bump(probe: &Probe, variable: &Variable, by: Tensor, script: &str) -> Call {
    probe.begin("bump").arg(variable).arg(by).attr("script", script)
}

fn a_function_reads_and_writes_a_variable_on_any_device(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    for device in [LOCAL.to_owned(), probe.device(0), probe.device(1)] {
        let variable = probe.variable(ints(&[1, 2, 3]));
        let on = |name| probe.begin(name).arg(&variable).device(&device);
        on("bump").arg(ints(&[1, 1, 1])).run().unwrap();
        on("bump").arg(ints(&[2, 3])).attr("rows", vec![2i64, 2]).run().unwrap();
        assert_eq!(on("peek").ints(), [2, 3, 9]);
        assert_eq!(on("peek").attr("rows", vec![2i64, 0, 2]).ints(), [9, 2, 9]);
        // A call does not see its own writes, and they are applied in order.
        assert_eq!(on("append").attr("digit", 7).ints(), [2, 3, 9]);
        assert_eq!(variable.ints(), [27, 37, 97]);
        on("rewrite").arg(ints(&[1, 2, 3])).run().unwrap();
        assert_eq!(variable.ints(), [3, 6, 9]);
        on("transfer").arg(&variable).arg(ints(&[5, 5, 5])).run().unwrap();
        assert_eq!(variable.ints(), [3, 6, 9]);
    }
}

fn a_variable_parameter_is_checked(place: Place) {
    let probe = Probe::new(place.setup());
    let variable = probe.variable(int(1));
    probe.begin("peek").arg(variable.one()).fails(InvalidArgument, &["takes a variable"]);
    let floats = probe.variable(Tensor::scalar(1f32).unwrap());
    probe.begin("peek").arg(&floats).fails(InvalidArgument, &["i64", "f32"]);
    probe.begin("overreach").arg(&variable).fails(InvalidArgument, &["`append`", "access"]);
    assert_eq!(variable.int(), 1);
}

/// A call of a guest that declares `access`, and passes its arguments to a host call regardless.
fn raw(probe: &Probe, access: &str, host_call: &str, args: &[Tensor], variable: &Variable) -> Call {
    let ids = "i64 ".repeat(1 + args.len());
    let arg = |index| format!("(call $arg (i32.const 1) (i32.const {index}))");
    let (operands, returns) = ((0..args.len()).map(arg).collect::<String>(), host_call == "rows");
    let (result, discard) = if returns { ("(result i64)", "(drop)") } else { ("", "") };
    let text = format!(
        r#"(module
          (import "tensorpen_v1" "arg" (func $arg (param i32 i32) (result i64)))
          (import "tensorpen_v1" "variable_{host_call}" (func $use (param {ids}) {result}))
          (memory (export "memory") 1)
          (@custom "tensorpen" "{{\"abi\": 1, \"name\": \"raw\", \"params\": ["
            "{{\"name\": \"v\", {access}}}, {{\"name\": \"args\", \"list\": true}}]}}")
          (func (export "tensorpen:raw") (result i32)
            (call $use (call $arg (i32.const 0) (i32.const 0)) {operands}) {discard}
            (i32.const 0)))"#
    );
    let function = probe.context.register(text).unwrap().only_function().unwrap();
    args.iter().fold(probe.call(&function).arg(variable), Call::arg)
}

fn declares(access: &str) -> String {
    format!(r#"\"kind\": \"variable\", \"access\": \"{access}\""#)
}

fn the_host_enforces_the_declared_access(place: Place) {
    let probe = Probe::new(place.setup());
    let writes = [
        ("add", vec![ints(&[5])], 6),
        ("scatter_add", vec![ints(&[0]), ints(&[7])], 8),
        ("assign", vec![ints(&[9])], 9),
    ];
    for (declared, allowed) in [
        (r#"\"kind\": \"tensor\""#.to_owned(), 0),
        (r#"\"kind\": \"variable\""#.to_owned(), 0),
        (declares("read"), 0),
        (declares("accumulate"), 2),
        (declares("mut"), 3),
    ] {
        for (index, (host_call, args, written)) in writes.iter().enumerate() {
            let variable = probe.variable(ints(&[1]));
            let call = raw(&probe, &declared, host_call, args, &variable);
            if index < allowed {
                call.run().unwrap();
                assert_eq!(variable.int(), *written);
            } else {
                call.fails(Misuse, &[&format!("variable_{host_call}")]);
                assert_eq!(variable.int(), 1);
            }
        }
    }
}

fn the_host_checks_what_a_guest_writes(place: Place) {
    let probe = Probe::new(place.setup());
    let variable = probe.variable(ints(&[1, 2]));
    let floats = Tensor::from_slice(&[2], &[0f64; 2]).unwrap();
    for (host_call, args, kind) in [
        ("assign", vec![ints(&[1, 2, 3])], Misuse),
        ("assign", vec![floats.clone()], Misuse),
        ("add", vec![ints(&[1])], Misuse),
        ("scatter_add", vec![ints(&[0]), ints(&[1, 1])], Misuse),
        ("scatter_add", vec![floats, ints(&[1, 1])], Misuse),
        ("scatter_add", vec![ints(&[0, 2]), ints(&[1, 1])], Rejected),
        ("rows", vec![ints(&[-1])], Rejected),
        ("rows", vec![int(0)], Misuse),
    ] {
        raw(&probe, &declares("mut"), host_call, &args, &variable).fails(kind, &[]);
    }
    assert_eq!(variable.ints(), [1, 2]);
}

fn a_failed_call_writes_nothing(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2));
    let [from, to] = [0, 1].map(|i| probe.context.variable_on(int(10), &probe.device(i)).unwrap());
    let transfer = |script: &str| {
        probe.begin("transfer").arg(&from).arg(&to).arg(int(3)).attr("script", script)
    };
    for (script, kind) in [("fail", Failed), ("reject", Rejected), ("panic", Panic)] {
        transfer(script).fails(kind, &[]);
    }
    transfer("sleep").timeout(BRIEF).fails(DeadlineExceeded, &[]);
    let gate = probe.gates.add();
    let cancelled = transfer(&gate.script()).run().unwrap();
    gate.wait_until_reached();
    cancelled.cancel();
    cancelled.wait().fails(Cancelled, &[]);
    assert_eq!((from.int(), to.int()), (10, 10));
    transfer("").run().unwrap();
    assert_eq!((from.int(), to.int()), (7, 13));
}

#[test]
fn a_call_that_lacks_the_memory_for_one_variable_writes_none() {
    let probe = Probe::new(Place::Local.setup().limit("memory_budget", "64MiB"));
    let full = |value: i64| Tensor::from_fn(&[500_000], |_| value).unwrap();
    let (from, to, amount) =
        (probe.variable(full(9)), probe.variable(full(0)), probe.tensor(full(1)));
    // These make each write copy its variable.
    let snapshots = [from.one(), to.one()];
    let transfer = || probe.begin("transfer").arg(&from).arg(&to).arg(&amount).run();
    let filler = || probe.context.tensor(ints(&[0; 50_000])).ok();
    let mut fillers: Vec<_> = std::iter::from_fn(filler).collect();
    fillers.truncate(fillers.len() - 2);
    while let Err(error) = transfer() {
        assert_eq!(error.kind(), LimitExceeded, "{error}");
        assert_eq!((from.ints()[0], to.ints()[0]), (9, 0));
        fillers.pop().unwrap();
    }
    assert_eq!([&from.one(), &to.one(), &snapshots[0]].map(|handle| handle.ints()[0]), [8, 1, 9]);
}

fn nested_calls_that_finished_stay_applied(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let variable = probe.variable(int(0));
    let call = probe.function("bump_from");
    let call =
        || probe.call(&call).arg(&variable).arg(int(1)).attr("devices", probe.devices([0, 1, 1]));
    assert_eq!((call().int(), variable.int()), (3, 1003));
    call().attr("script", "panic").fails(Panic, &[]);
    assert_eq!(variable.int(), 1006);
}

fn a_nested_write_that_is_abandoned_is_not_applied(place: Place) {
    let probe = Probe::new(place.setup());
    let (variable, gate) = (probe.variable(int(0)), probe.gates.add());
    let call = probe.begin("abandon_bump").arg(&variable).arg(int(1));
    call.attr("inner", gate.script()).attr("script", gate.awaited()).run().unwrap();
    gate.open();
    probe.context.sync().unwrap();
    assert_eq!(variable.int(), 0);
}

fn mut_calls_run_in_the_order_of_their_submission(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2));
    let (variable, (gate, held)) = (probe.variable(int(0)), probe.held(1));
    // The first write waits for its argument, and the others for the first.
    variable.assign(held.one()).unwrap();
    let mut reads = Vec::new();
    for digit in 2..=5 {
        let device = probe.device(digit % 2);
        append(&probe, &variable, digit as i64, "").device(&device).run().unwrap();
        reads.push(probe.begin("peek").arg(&variable).one());
    }
    bump(&probe, &variable, int(1), "").run().unwrap();
    append(&probe, &variable, 7, "").run().unwrap();
    reads.push(variable.one());
    let unrelated = probe.variable(int(8));
    assert_eq!((append(&probe, &unrelated, 9, "").int(), unrelated.int()), (8, 89));
    assert!(!reads.iter().any(|read| read.is_ready()));
    gate.open();
    assert_eq!(reads.iter().map(Yields::int).collect::<Vec<_>>(), [12, 123, 1234, 12345, 123467]);
}

fn nested_mut_calls_run_in_order_too(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(3));
    let (gate, devices) = (probe.gates.add(), probe.devices([1, 0, 2, 2, 1]));
    let spelled = probe.begin("spell").attr("devices", devices).attr("script", gate.script()).one();
    gate.wait_until_reached();
    probe.run_another_call();
    gate.open();
    assert_eq!(spelled.int(), 12345);
}

fn a_call_that_gives_up_its_turn_lets_nobody_ahead(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let (variable, gate) = (probe.variable(int(0)), probe.gates.add());
    append(&probe, &variable, 1, &gate.script()).run().unwrap();
    let cancelled = append(&probe, &variable, 2, "").run().unwrap();
    append(&probe, &variable, 3, "").timeout(BRIEF).fails(DeadlineExceeded, &[]);
    let last = append(&probe, &variable, 4, "").one();
    cancelled.cancel();
    cancelled.wait().fails(Cancelled, &[]);
    probe.run_another_call();
    gate.open();
    assert_eq!((last.int(), variable.int()), (1, 14));
}

fn accumulating_calls_overlap_and_so_do_reading_ones(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2));
    let variable = probe.variable(int(0));
    let [writers, readers] = [(); 2].map(|()| [(); 3].map(|()| probe.gates.add()));
    for (index, gate) in writers.iter().enumerate() {
        let call = bump(&probe, &variable, int(1 << index), &gate.script());
        call.device(&probe.device(index % 2)).run().unwrap();
    }
    let peek = |gate: &Gate| probe.begin("peek").arg(&variable).attr("script", gate.script()).one();
    let reads = readers.each_ref().map(peek);
    variable.add(int(100)).unwrap();
    for gates in [writers, readers] {
        gates.iter().for_each(Gate::wait_until_reached);
        gates.iter().rev().for_each(Gate::open);
    }
    assert_eq!((reads.each_ref().map(Yields::int), variable.int()), ([7; 3], 107));
}

fn calls_that_share_two_variables_never_deadlock(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2).limit("concurrent_calls", "1"));
    let [a, b] = [0, 1].map(|i| probe.context.variable_on(int(0), &probe.device(i)).unwrap());
    let transfer = |from: &Variable, to: &Variable, amount| {
        for _ in 0..200 {
            probe.begin("transfer").arg(from).arg(to).arg(int(amount)).run().unwrap();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| transfer(&a, &b, 3));
        transfer(&b, &a, 1);
    });
    probe.context.sync().unwrap();
    assert_eq!((a.int(), b.int()), (-400, 400));
}
