use std::{fs, thread};

use sha2::{Digest, Sha256};
use tensorpen::{AttrValue, ErrorKind::*, Instantiation, Tensor};
use tensorpen_tests::{Place, at_places, builtin_dir, guest};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    registrations_are_counted,
    the_last_removal_drops_the_warm_instances,
    registering_again_heals_a_removed_function,
    a_call_in_flight_outlives_its_modules_removal,
    removing_a_copy_of_a_built_in_module_harms_nothing,
    a_name_points_to_the_latest_body_and_calls_keep_theirs,
    two_bodies_under_one_name_never_mix,
    an_equal_key_gives_the_same_instantiation,
    releases_are_counted_and_numbers_are_not_reused,
    an_instantiation_is_warm_and_takes_inputs_from_any_device,
    the_last_release_drops_the_instances,
    a_failed_instantiation_reaches_the_caller_and_is_not_kept,
    threads_can_share_the_library,
);

fn registrations_are_counted(place: Place) {
    let (site, text) = (place.site(), constant_module("f", 1));
    let (context, binary) = (&site.context, wat::parse_str(&text).unwrap());
    let modules = [context.register(&text).unwrap(), context.register(&binary).unwrap()];
    let digest: String = Sha256::digest(&binary).iter().map(|byte| format!("{byte:02x}")).collect();
    assert!(modules.iter().all(|module| module.hash().to_string() == digest));
    let f = modules[0].function("f").unwrap();
    context.remove(&modules[0]).unwrap();
    assert_eq!(site.call(&f).int(), 1);
    context.remove(&modules[0]).unwrap();
    site.call(&f).fails(NotFound, &["removed"]);
    context.function("f").fails(NotFound, &["`f`"]);
    context.remove(&modules[1]).fails(InvalidArgument, &[&digest, "not registered"]);
}

#[test]
fn a_missing_function_lists_those_that_exist() {
    let probe = Probe::new(Place::Local.setup());
    probe.context.register(constant_module("other", 1)).unwrap();
    probe.module.function("stop").fails(NotFound, &["`stop`", "step", "subtract"]);
    probe.module.only_function().fails(InvalidArgument, &["step", "subtract"]);
    probe.context.function("stop").fails(NotFound, &["`stop`", "step", "other"]);
    probe.context.builtin("opps").fails(NotFound, &["`opps`", "examples", "ops"]);
}

fn the_last_removal_drops_the_warm_instances(place: Place) {
    let (site, text) = (place.site(), constant_module("f", 1));
    for _ in 0..2 {
        let module = site.context.register(&text).unwrap();
        let is_warm = || record(site.call(&module.only_function().unwrap())).usage.warm;
        assert_eq!([is_warm(), is_warm()], [false, true]);
        site.context.remove(&module).unwrap();
        if place != Place::Local {
            // A worker is told in the background, and keeps what is wanted again by then.
            break;
        }
    }
}

fn registering_again_heals_a_removed_function(place: Place) {
    let (site, text) = (place.site(), constant_module("f", 1));
    let module = site.context.register(&text).unwrap();
    let f = module.only_function().unwrap();
    for _ in 0..20 {
        assert_eq!(site.call(&f).int(), 1);
        site.context.remove(&module).unwrap();
        site.call(&f).fails(NotFound, &["register it again"]);
        site.context.register(&text).unwrap();
    }
}

fn a_call_in_flight_outlives_its_modules_removal(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let (gate, running) = probe.held(4);
    let queued = probe.step(running.one(), "").attr("plus", 1).one();
    probe.context.remove(&probe.module).unwrap();
    probe.step(int(1), "").run().fails(NotFound, &["removed"]);
    gate.open();
    assert_eq!((running.int(), queued.int()), (4, 5));
}

fn removing_a_copy_of_a_built_in_module_harms_nothing(place: Place) {
    let site = place.site();
    let copy = site.context.register_file(builtin_dir().join("examples.wasm")).unwrap();
    let score = site.context.builtin("examples").unwrap().function("score").unwrap();
    site.context.remove(&copy).unwrap();
    let three = |shape: &[usize]| Tensor::from_slice(shape, &[3f32]).unwrap();
    let scores = site.call(&score).arg(three(&[1, 1])).arg(three(&[1])).outcome().unwrap();
    assert_eq!(scores.as_slice::<f32>().unwrap(), [9.0]);
}

fn a_name_points_to_the_latest_body_and_calls_keep_theirs(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let (context, gate) = (&probe.context, probe.gates.add());
    let by_name = || probe.call(&context.function("step").unwrap()).arg(int(1));
    let in_flight = by_name().attr("script", gate.script()).run().unwrap();
    gate.wait_until_reached();
    let newer = context.register(constant_module("step", 2)).unwrap();
    let later = by_name().run().unwrap();
    assert_eq!(later.int(), 2);
    gate.open();
    assert_eq!(in_flight.int(), 1);
    let hashes = [&probe.module, &newer].map(|module| module.function("step").unwrap().hash());
    assert_ne!(hashes[0], hashes[1]);
    assert_eq!([in_flight, later].map(|outputs| outputs.record().function_hash), hashes);

    context.register(fs::read(guest("guest-probe")).unwrap()).unwrap();
    assert_eq!(by_name().int(), 1);
    (0..2).for_each(|_| context.remove(&probe.module).unwrap());
    assert_eq!(by_name().int(), 2);
}

fn two_bodies_under_one_name_never_mix(place: Place) {
    let site = place.setup().client(|builder| builder.asynchronous(true)).start();
    let context = &site.context;
    let body = |n| context.register(constant_module("f", n)).unwrap().only_function().unwrap();
    let bodies = [body(0), body(1)];
    let keys = bodies.each_ref().map(|f| context.instantiate(f, &[], &site.device(0)).unwrap());
    assert_ne!(keys[0], keys[1]);
    let start =
        |n: usize| [site.call(&bodies[n % 2]).one(), context.call(keys[n % 2]).unwrap().one()];
    for (n, results) in (0..100).map(start).collect::<Vec<_>>().iter().enumerate() {
        assert_eq!(results.each_ref().map(Yields::int), [n as i64 % 2; 2]);
    }
}

fn instantiate(probe: &Probe, attrs: &[(&str, i64)], device: &str) -> Instantiation {
    let attrs: Vec<_> = attrs.iter().map(|&(name, value)| (name, value.into())).collect();
    probe.context.instantiate(&probe.function("step"), &attrs, device).unwrap()
}

fn an_equal_key_gives_the_same_instantiation(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let [here, there] = [0, 1].map(|index| probe.device(index));
    let first = instantiate(&probe, &[("times", 2), ("plus", 3)], &here);
    assert_eq!(instantiate(&probe, &[("plus", 3), ("times", 2)], &here), first);
    let respelled = here.replace("/replica:0", "").replace("device:CPU", "cpu");
    assert_eq!(instantiate(&probe, &[("times", 2), ("plus", 3)], &respelled), first);
    for (attrs, device, expected) in [
        (&[("times", 3), ("plus", 2)][..], &here, 32),
        (&[("times", 2)], &here, 20),
        (&[("times", 2), ("plus", 3)], &there, 23),
    ] {
        let other = instantiate(&probe, attrs, device);
        assert_ne!(other, first);
        assert_eq!(probe.context.call(other).unwrap().arg(int(10)).int(), expected);
    }
}

fn releases_are_counted_and_numbers_are_not_reused(place: Place) {
    let (probe, other) = (Probe::new(place.setup()), Probe::new(Place::Local.setup()));
    let (context, make) = (&probe.context, || instantiate(&probe, &[], &probe.device(0)));
    let (first, _, gate) = (make(), make(), probe.gates.add());
    context.release(first).unwrap();
    let call = context.call(first).unwrap().arg(int(6)).attr("script", gate.script());
    let in_flight = call.start().unwrap();
    gate.wait_until_reached();
    context.release(first).unwrap();
    assert_ne!(make(), first);
    for unknown in [first, instantiate(&other, &[], "")] {
        context.call(unknown).map(drop).fails(NotFound, &["released"]);
        context.release(unknown).fails(NotFound, &["released"]);
    }
    gate.open();
    assert_eq!(in_flight.int(), 6);
}

fn an_instantiation_is_warm_and_takes_inputs_from_any_device(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let there = instantiate(&probe, &[("plus", 1)], &probe.device(1));
    for device in [LOCAL.to_owned(), probe.device(0), probe.device(1)] {
        let x = probe.context.tensor_on(int(4), &device).unwrap();
        let outputs = probe.context.call(there).unwrap().arg(x).attr("times", 2).run().unwrap();
        let record = outputs.record();
        assert_eq!((outputs.int(), record.usage.warm), (9, true));
        assert_eq!(*record.device, probe.device(1));
    }
    let call = probe.context.call(there).unwrap().arg(int(4));
    call.attr("plus", 2).fails(InvalidArgument, &["`plus`", "bound"]);
}

fn the_last_release_drops_the_instances(place: Place) {
    let probe = Probe::new(place.setup());
    let (context, table) = (&probe.context, probe.function("look_up"));
    let table = table.bind("rows", ints(&[7])).unwrap();
    let make = || context.instantiate(&table, &[("row", 0.into())], &probe.device(0)).unwrap();
    let look_ups = |key| context.call(key).unwrap().ints()[1];
    let (key, _) = (make(), make());
    assert_eq!(look_ups(key), 1);
    context.release(key).unwrap();
    assert_eq!(look_ups(key), 2);
    context.release(key).unwrap();
    assert_eq!(look_ups(make()), 1);
}

fn a_failed_instantiation_reaches_the_caller_and_is_not_kept(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let table = probe.function("look_up").bind("rows", ints(&[7])).unwrap();
    let make = |name, value: AttrValue| {
        probe.context.instantiate(&table, &[(name, value)], &probe.device(0))
    };
    make("column", 0.into()).fails(InvalidArgument, &["`column`", "row"]);
    make("row", "first".into()).fails(InvalidArgument, &["`row`", "int", "string"]);
    for _ in 0..2 {
        make("on_load", "fail no table".into()).fails(Failed, &["no table"]);
    }
    let gate = probe.gates.add();
    let slow = table.bind("on_load", AttrValue::from(gate.script())).unwrap();
    probe.call(&slow).timeout(BRIEF).prepare().fails(DeadlineExceeded, &[]);
    gate.open();
    let key = make("on_load", gate.script().into()).unwrap();
    assert_eq!(probe.context.call(key).unwrap().attr("row", 0).ints(), [7, 1]);
    probe.context.sync().unwrap();
}

fn threads_can_share_the_library(place: Place) {
    let (site, text) = (place.site(), constant_module("f", 8));
    let context = &site.context;
    let round = || {
        let module = context.register(&text).unwrap();
        let key = context.instantiate(&module.only_function().unwrap(), &[], &site.device(0));
        let key = key.unwrap();
        assert_eq!(context.call(key).unwrap().int(), 8);
        context.release(key).unwrap();
        context.remove(&module).unwrap();
    };
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| (0..30).for_each(|_| round()));
        }
    });
    context.function("f").fails(NotFound, &[]);
}
