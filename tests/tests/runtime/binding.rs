use std::collections::HashSet;

use tensorpen::{AttrValue, Bound, ErrorKind::*, Function, Tensor};
use tensorpen_tests::{Place, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    bound_tensors_and_attributes_fill_their_places,
    an_init_runs_once_in_each_instance,
    each_binding_has_instances_of_its_own,
    attributes_of_a_call_make_no_new_instance,
    prepare_makes_the_next_call_warm,
    bound_functions_become_one_unit,
);

#[track_caller]
fn bind(function: &Function, name: &str, value: impl Into<Bound>) -> Function {
    function.bind(name, value).unwrap()
}

fn attr(value: impl Into<AttrValue>) -> AttrValue {
    value.into()
}

fn table(probe: &Probe, rows: &[i64]) -> Function {
    bind(&bind(&probe.function("look_up"), "rows", ints(rows)), "on_load", attr("say loading"))
}

fn bound_tensors_and_attributes_fill_their_places(place: Place) {
    let probe = Probe::new(place.setup());
    let subtract = probe.function("subtract");
    let (from_ten, less_ten) = (bind(&subtract, "a", int(10)), bind(&subtract, "b", int(10)));
    assert_eq!(probe.call(&from_ten).arg(int(3)).int(), 7);
    assert_eq!(probe.call(&less_ten).arg(int(3)).int(), -7);
    assert_eq!(probe.call(&subtract).arg(int(5)).arg(int(3)).int(), 2);
    let pending = probe.step(int(4), "").start().unwrap().one();
    assert_eq!(probe.call(&bind(&from_ten, "b", pending)).int(), 6);
    let triple = bind(&probe.function("step"), "times", attr(3));
    assert_eq!(probe.call(&triple).arg(int(5)).attr("plus", 1).int(), 16);

    probe.call(&from_ten).named("a", int(1)).arg(int(3)).fails(InvalidArgument, &["`a`", "bound"]);
    probe.call(&from_ten).arg(ints(&[1, 2])).fails(InvalidArgument, &["[2]"]);
    probe.call(&triple).arg(int(1)).attr("times", 2).fails(InvalidArgument, &["`times`", "bound"]);
}

#[test]
fn the_hash_covers_what_is_bound_but_not_the_order() {
    let [probe, other] = [(); 2].map(|()| Probe::new(Place::Local.setup()));
    let [step, subtract, compose] = ["step", "subtract", "compose"].map(|f| probe.function(f));
    let forward = bind(&bind(&bind(&step, "x", int(1)), "times", attr(2)), "plus", attr(3));
    let backward = bind(&bind(&other.function("step"), "plus", attr(3)), "times", attr(2));
    assert_eq!(forward.hash(), bind(&backward, "x", other.tensor(int(1))).hash());
    let both = |(a, f), (b, g)| bind(&bind(&compose, a, f), b, g);
    let (first, second) = (("first", &step), ("second", &forward));
    assert_eq!(both(first, second).hash(), both(second, first).hash());

    let different = [
        bind(&subtract, "a", int(1)),
        bind(&subtract, "b", int(1)),
        bind(&subtract, "a", int(2)),
        bind(&subtract, "a", ints(&[1])),
        bind(&probe.function("same"), "x", int(1)),
        bind(&probe.function("same"), "x", Tensor::scalar(1u64).unwrap()),
        bind(&step, "times", attr(2)),
        bind(&step, "times", attr(3)),
        bind(&step, "plus", attr(2)),
        both(first, second),
        both(("first", &forward), ("second", &step)),
        subtract,
        step,
    ];
    assert_eq!(different.iter().map(Function::hash).collect::<HashSet<_>>().len(), different.len());
}

#[test]
fn a_wrong_binding_says_what_would_fit() {
    let probe = Probe::new(Place::Local.setup());
    let [step, compose] = ["step", "compose"].map(|name| probe.function(name));
    step.bind("y", int(1)).fails(InvalidArgument, &["`y`", "x"]);
    step.bind("x", Tensor::scalar(1f32).unwrap()).fails(InvalidArgument, &["x", "i64", "f32"]);
    step.bind("minus", attr(1)).fails(InvalidArgument, &["`minus`", "times", "plus"]);
    step.bind("plus", attr(0.5)).fails(InvalidArgument, &["`plus`", "int", "float"]);
    bind(&step, "x", int(1)).bind("x", int(1)).fails(InvalidArgument, &["`x`", "already"]);
    compose.bind("third", &step).fails(InvalidArgument, &["`third`", "first", "second"]);
    bind(&compose, "first", &step).call().arg(int(1)).fails(NotFound, &["`second`", "bind"]);
    probe.function("peek").bind("variable", int(1)).fails(InvalidArgument, &["`variable`"]);
    let look_up = || probe.begin("look_up").attr("row", 0);
    look_up().fails(InvalidArgument, &["`rows`", "bind"]);
    look_up().named("rows", ints(&[1])).fails(InvalidArgument, &["`rows`", "bind"]);
    let failed = probe.step(int(1), "fail broken").start().unwrap().one();
    step.bind("x", failed).fails(Failed, &["broken"]);
}

fn an_init_runs_once_in_each_instance(place: Place) {
    let probe = Probe::new(place.setup());
    let table = table(&probe, &[5, 6]);
    let look_up = || probe.call(&table).attr("row", 1);
    let outcome = |call: tensorpen::Call| {
        let outputs = call.run().unwrap();
        (outputs.ints(), outputs.record().usage.log)
    };
    let (loading, silent) = (|n| (vec![6, n], "loading\n".into()), |n| (vec![6, n], String::new()));
    assert_eq!(outcome(look_up()), loading(1));
    assert_eq!(outcome(look_up()), silent(2));
    assert_eq!(outcome(look_up().fresh()), loading(1));
    look_up().attr("script", "reject kept").fails(Rejected, &[]);
    assert_eq!(outcome(look_up()), silent(3));
    look_up().attr("script", "panic discarded").fails(Panic, &[]);
    assert_eq!(outcome(look_up()), loading(1));
}

fn each_binding_has_instances_of_its_own(place: Place) {
    let probe = Probe::new(place.setup());
    for round in 1..=3 {
        for row in [5, 8] {
            assert_eq!(probe.call(&table(&probe, &[row])).attr("row", 0).ints(), [row, round]);
        }
    }
}

fn attributes_of_a_call_make_no_new_instance(place: Place) {
    let probe = Probe::new(place.setup());
    let table = table(&probe, &[10, 11, 12, 13]);
    for row in 0..4 {
        assert_eq!(probe.call(&table).attr("row", row).ints(), [10 + row, 1 + row]);
    }
    assert!(probe.records().iter().all(|record| record.function_hash == table.hash()));
}

fn prepare_makes_the_next_call_warm(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2));
    let (table, device) = (table(&probe, &[5]), probe.device(1));
    table.call().device(&device).prepare().unwrap();
    let outputs = table.call().device(&device).attr("row", 0).run().unwrap();
    assert_eq!(outputs.ints(), [5, 1]);
    let usage = outputs.record().usage;
    assert_eq!((usage.warm, usage.compiled, usage.log.as_str()), (true, false, ""));
    assert!(usage.compile_time.is_zero());
    probe.begin("look_up").prepare().fails(InvalidArgument, &["`rows`"]);
}

fn bound_functions_become_one_unit(place: Place) {
    let probe = Probe::new(place.setup());
    let compose = |first: &Function, second: &Function| {
        bind(&bind(&probe.function("compose"), "first", first), "second", second)
    };
    let triple = bind(&probe.function("step"), "times", attr(3));
    let from_ten = bind(&probe.function("subtract"), "a", int(10));
    let (negate, inner) = (probe.context.op("Neg").unwrap(), compose(&triple, &from_ten));
    assert_eq!(probe.call(&compose(&inner, &negate)).arg(int(2)).int(), -4);
    assert_eq!(probe.call(&compose(&negate, &inner)).arg(int(2)).int(), 16);

    // A binding goes before the module's own function of that name.
    assert_eq!(probe.begin("relay").arg(int(2)).int(), 2);
    assert_eq!(probe.call(&bind(&probe.function("relay"), "step", triple)).arg(int(2)).int(), 6);
}
