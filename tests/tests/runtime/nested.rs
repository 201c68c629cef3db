//! Calls that guests make.

use tensorpen::{Call, ErrorKind::*, Tensor};
use tensorpen_tests::{Place, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    a_callee_runs_on_its_callers_device_by_default,
    only_declared_callees_can_be_called,
    a_callees_error_keeps_its_kind_and_origin,
    a_caller_can_survive_its_callees_error,
    logs_of_callees_come_before_the_callers,
    a_guest_sees_the_contexts_devices,
    a_guest_calls_on_any_device,
    a_mistake_in_a_nested_call_is_that_calls_error,
    tensors_cross_devices_between_modules,
    a_guest_can_fan_out_and_then_wait,
    pending_results_can_be_passed_on,
    a_failure_aborts_only_what_depends_on_it,
    a_failure_cancels_the_siblings_that_still_run,
    cancelling_a_call_cancels_all_below_it,
    records_name_their_parents_and_share_labels,
);

fn spread(probe: &Probe, name: &str, x: i64, scripts: &[String]) -> Call {
    let call = probe.begin(name).arg(int(x)).attr("scripts", strings(scripts));
    call.attr("devices", probe.devices([1, 0]))
}

fn a_callee_runs_on_its_callers_device_by_default(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    for device in probe.devices([0, 1]) {
        assert_eq!(
            probe.begin("visit").attr("devices", strings([""])).device(&device).text(),
            device
        );
    }
}

fn only_declared_callees_can_be_called(place: Place) {
    let probe = Probe::new(place.setup());
    probe.context.register(constant_module("stranger", 1)).unwrap();
    probe.context.register_op("Same", &probe.function("same")).unwrap();
    for callee in ["same", "relay", "stranger", "Same", "Neg", ""] {
        let call = probe.begin("relay").arg(int(1)).attr("callee", callee);
        call.fails(Misuse, &["`relay`", &format!("no callee `{callee}`"), "declares: step"]);
    }
    assert_eq!(probe.begin("relay").arg(int(1)).int(), 1);
}

fn a_callees_error_keeps_its_kind_and_origin(place: Place) {
    let probe = Probe::new(place.setup());
    for (action, kind) in [("reject", Rejected), ("fail", Failed), ("panic", Panic)] {
        let call = probe.begin("relay").arg(int(1)).attr("inner", format!("{action} down here"));
        let error = call.fails(kind, &["down here", "`step`", &probe.device(0)]);
        assert_eq!(error.record().unwrap().function_hash, probe.function("step").hash());
        assert_eq!(probe.records_of("relay").pop().unwrap().error, Some(kind));
    }
    probe.context.sync().unwrap();
}

fn a_caller_can_survive_its_callees_error(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let text = probe.begin("survive").attr("inner", "panic down here").text();
    assert!(["Panic", "`step`", "down here"].iter().all(|fact| text.contains(fact)), "{text}");
    probe.context.sync().unwrap();
}

fn logs_of_callees_come_before_the_callers(place: Place) {
    let probe = Probe::new(place.setup().limit("log_size", "32"));
    let relay = |inner: &str| {
        probe.begin("relay").arg(int(1)).attr("inner", inner).attr("script", "say outer")
    };
    assert_eq!(record(relay("say inner")).usage.log, "inner\nouter\n");
    let usage = record(relay(&format!("say {}", "x".repeat(99)))).usage;
    assert_eq!((usage.log, usage.log_dropped), ("x".repeat(25) + "\nouter\n", 74));
}

fn a_guest_sees_the_contexts_devices(place: Place) {
    let probe = Probe::new(place.setup().devices(3));
    let mut seen = each(probe.begin("list_devices"), |name| name.text());
    // A worker cannot call its client.
    seen.retain(|name| place == Place::Local || name != LOCAL);
    assert_eq!(seen, probe.devices(0..3));
}

fn a_guest_calls_on_any_device(place: Place) {
    let probe = Probe::new(place.setup().devices(3));
    let visit = |requests| probe.begin("visit").attr("devices", requests).device(&probe.device(1));
    let devices = probe.devices([2, 0, 1, 2]);
    assert_eq!(each(visit(strings(&devices)), |name| name.text()), devices);
    // A local name is completed from the caller's task.
    let own_first = probe.device(usize::from(place == Place::Cluster));
    assert_eq!(visit(strings(["CPU:0"])).text(), own_first);
}

fn a_mistake_in_a_nested_call_is_that_calls_error(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let relay = |device| probe.begin("relay").arg(int(1)).attr("device", device);
    relay("/gpu:0").fails(InvalidArgument, &["GPU:0", &probe.device(0), &probe.device(1)]);
    relay("/cpu").fails(InvalidArgument, &["not a device name"]);
    let text = probe.begin("survive").attr("inner", "").attr("device", "/job:ps").text();
    assert!(text.contains("/job:ps"), "{text}");
    let misfit = probe.function("relay").bind("step", probe.function("subtract")).unwrap();
    probe.call(&misfit).arg(int(1)).fails(InvalidArgument, &["`subtract`", "`b`"]);
}

fn tensors_cross_devices_between_modules(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let large = |sign: i64| Tensor::from_fn(&[400_000], |index| sign * index as i64).unwrap();
    let negate = probe.context.op("Neg").unwrap();
    let compose = probe.function("compose").bind("first", negate).unwrap();
    let compose = compose.bind("second", probe.function("same")).unwrap();
    let result = probe.call(&compose).arg(large(1)).attr("device", probe.device(1)).one();
    assert_eq!(
        (result.fetch().unwrap(), result.device().to_string()),
        (large(-1), probe.device(0))
    );
}

fn a_guest_can_fan_out_and_then_wait(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2).threads(1));
    let gates = [(); 6].map(|()| probe.gates.add());
    let outputs = spread(&probe, "fan_out", 10, &gates.each_ref().map(Gate::script)).run().unwrap();
    gates.iter().for_each(Gate::wait_until_reached);
    gates.iter().rev().for_each(Gate::open);
    let results: Vec<_> = outputs.into_vec().unwrap().iter().map(Yields::int).collect();
    assert_eq!(results, [10, 11, 12, 13, 14, 15]);
}

fn pending_results_can_be_passed_on(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2));
    let [first, all_started] = [(); 2].map(|()| probe.gates.add());
    let scripts = [first.script(), String::new(), String::new(), String::new()];
    let result = spread(&probe, "chain", 1, &scripts).attr("script", all_started.script()).one();
    all_started.wait_until_reached();
    [first, all_started].iter().for_each(Gate::open);
    assert_eq!(result.int(), (0..4).fold(1, |x, index| 3 * x + index));
}

fn a_failure_aborts_only_what_depends_on_it(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2));
    let [never, gate] = [(); 2].map(|()| probe.gates.add());
    let bystander = spread(&probe, "chain", 1, &[gate.script(), String::new()]).one();
    gate.wait_until_reached();
    let scripts = ["fail first".to_owned(), never.script(), never.script()];
    spread(&probe, "chain", 1, &scripts).fails(Failed, &["first", "`step`", &probe.device(1)]);
    gate.open();
    assert_eq!((bystander.int(), never.is_reached()), (10, false));
}

fn a_failure_cancels_the_siblings_that_still_run(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let [sleeper, spinner] = [(); 2].map(|()| probe.gates.add());
    spinner.open();
    let scripts = [
        format!("{}; {}; fail first", sleeper.awaited(), spinner.awaited()),
        sleeper.script(),
        format!("{}; spin", spinner.script()),
    ];
    spread(&probe, "fan_out", 0, &scripts).fails(Failed, &["first"]);
    let errors: Vec<_> = probe.records_of("step").iter().map(|record| record.error).collect();
    assert_eq!(errors, [Failed, Cancelled, Cancelled].map(Some));
}

fn cancelling_a_call_cancels_all_below_it(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2));
    let gate = probe.gates.add();
    let tree = probe.begin("tree").attr("depth", 4).attr("width", 1).attr("at_leaf", gate.script());
    let outputs = tree.attr("devices", probe.devices([0, 1])).run().unwrap();
    gate.wait_until_reached();
    outputs.cancel();
    outputs.wait().fails(Cancelled, &[]);
    probe.context.sync().unwrap();
    let errors: Vec<_> = probe.records().iter().map(|record| record.error).collect();
    assert_eq!(errors, [Some(Cancelled); 5]);
}

fn records_name_their_parents_and_share_labels(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let tree = probe.begin("tree").attr("depth", 2).attr("width", 2).label("tenant", "blue");
    let root = record(tree.attr("devices", probe.devices([0, 1])));
    let records = probe.records();
    let children = |id| records.iter().filter(move |record| record.parent == Some(id));
    assert_eq!((root.parent, records.len(), children(root.id).count()), (None, 7, 2));
    for child in children(root.id) {
        let mut devices: Vec<_> = children(child.id).map(|leaf| leaf.device.to_string()).collect();
        devices.sort();
        assert_eq!(devices, probe.devices([0, 1]));
    }
    assert!(records.iter().all(|record| record.labels == [("tenant".into(), "blue".into())]));
}
