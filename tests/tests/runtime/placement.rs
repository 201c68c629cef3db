use std::{
    io::{Read, Seek},
    sync::Arc,
    thread,
};

use tensorpen::{Call, CopyPolicy, ErrorKind::*, Tensor, TensorHandle};
use tensorpen_tests::{Place, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    a_call_runs_on_the_first_device_that_matches,
    a_request_that_nothing_matches_lists_the_devices,
    soft_placement_drops_type_and_id_but_not_the_task,
    inputs_are_copied_silently_by_default,
    the_explicit_policy_names_the_input_and_both_devices,
    the_warn_policy_logs_and_copies,
    only_i32_is_copied_under_its_policy,
    a_thread_can_override_the_policy,
    overrides_for_two_contexts_nest,
    an_implicit_copy_obeys_the_deadline_and_cancellation,
    the_policy_does_not_cover_nested_calls,
    a_variable_pins_an_operator,
    a_variable_pins_no_function,
);

fn with_policy(place: Place, policy: CopyPolicy) -> Probe {
    Probe::new(place.setup().devices(2).client(|builder| builder.copy_policy(policy)))
}

/// A call on device 1 that gives its argument back.
fn across(probe: &Probe, x: &TensorHandle) -> Call {
    probe.begin("same").arg(x).device(&probe.device(1))
}

fn task_of(device: &str) -> &str {
    device.split_once("/device").unwrap().0
}

fn a_call_runs_on_the_first_device_that_matches(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let whereabouts = probe.function("whereabouts");
    let [first, second] = [0, 1].map(|index| probe.device(index));
    let job = &first[..first.find("/replica").unwrap()];
    let cpu_1 = if place == Place::Cluster { second.as_str() } else { "CPU:1" };
    assert_eq!(whereabouts.call().text(), LOCAL);
    for (request, expected) in
        [("", LOCAL), ("/cpu:*", LOCAL), (job, &first), (&second, &second), (cpu_1, &second)]
    {
        let result = whereabouts.call().device(request).one();
        assert_eq!(result.text(), expected, "{request}");
        // A worker's results land on its first device.
        let landing = if place == Place::Worker && expected == second { &first } else { expected };
        assert_eq!(result.device().to_string(), landing);
        assert_eq!(&*probe.records().pop().unwrap().device, expected);
        let stored = probe.context.tensor_on(int(1), request).unwrap();
        assert_eq!(stored.device().to_string(), expected);
    }
}

fn a_request_that_nothing_matches_lists_the_devices(place: Place) {
    let probe = Probe::asynchronous(place.setup().devices(2));
    let (context, x) = (&probe.context, probe.tensor(int(1)));
    let [first, second] = [0, 1].map(|index| probe.device(index));
    for request in ["/device:GPU:0", "/device:CPU:7", "/device:cpu:0", "/job:ps", "/task:9"] {
        let facts = [request, LOCAL, &first, &second];
        probe.step(&x, "").device(request).run().fails(InvalidArgument, &facts);
        x.copy_to(request).fails(InvalidArgument, &facts);
        context.variable_on(int(1), request).fails(InvalidArgument, &facts);
        context.instantiate(&probe.function("step"), &[], request).fails(InvalidArgument, &facts);
    }
    probe.step(&x, "").device("/cpu").run().fails(InvalidArgument, &["not a device name"]);
}

fn soft_placement_drops_type_and_id_but_not_the_task(place: Place) {
    let probe = Probe::new(place.setup().devices(2).client(|builder| builder.soft_placement(true)));
    let on = |request: &str| probe.begin("whereabouts").device(request);
    let second = probe.device(1);
    let task = task_of(&second);
    assert_eq!(on(&second).text(), second);
    assert_eq!(on("/gpu:0").text(), LOCAL);
    for missing in ["/device:GPU:1", "/device:CPU:7"] {
        assert_eq!(on(&format!("{task}{missing}")).text(), format!("{task}/device:CPU:0"));
    }
    for binding in ["/job:ps/cpu:0", "/replica:1/cpu:0", "/task:9/gpu:0"] {
        on(binding).fails(InvalidArgument, &[&second]);
    }
}

fn inputs_are_copied_silently_by_default(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let large = Tensor::from_fn(&[400_000], |index| index as i64).unwrap();
    for tensor in [ints(&[1, 2]), large] {
        let x = probe.tensor(tensor.clone());
        let (y, log) = logged(|| across(&probe, &x).one());
        assert_eq!((y.fetch().unwrap(), log.as_str()), (tensor.clone(), ""));
        let landing = usize::from(place != Place::Worker);
        assert_eq!(
            [x.device(), y.device()].map(ToString::to_string)[..],
            probe.devices([0, landing])
        );
        assert_eq!(x.fetch().unwrap(), tensor);
    }
}

fn the_explicit_policy_names_the_input_and_both_devices(place: Place) {
    let probe = with_policy(place, CopyPolicy::Explicit);
    let [here, there] = [0, 1].map(|index| probe.device(index));
    let far = probe.context.tensor_on(int(3), &there).unwrap();
    let subtract = |b: &TensorHandle| probe.begin("subtract").arg(probe.tensor(int(10))).arg(b);
    let facts = ["`subtract`", "input 1", &here, &there, "copy_to"];
    subtract(&far).fails(InvalidArgument, &facts);
    subtract(&far).start().fails(InvalidArgument, &facts);
    assert_eq!(subtract(&far.copy_to(&here).unwrap()).int(), 7);
    // A tensor that is not a handle is on no device.
    assert_eq!(probe.step(int(4), "").device(&there).int(), 4);
}

/// What `work` logs on this thread.
fn logged<T>(work: impl FnOnce() -> T) -> (T, String) {
    let (file, mut log) = (Arc::new(tempfile::tempfile().unwrap()), String::new());
    let subscriber = tracing_subscriber::fmt().with_writer(file.clone()).finish();
    let result = tracing::subscriber::with_default(subscriber, work);
    (&*file).rewind().unwrap();
    (&*file).read_to_string(&mut log).unwrap();
    (result, log)
}

fn the_warn_policy_logs_and_copies(place: Place) {
    let probe = with_policy(place, CopyPolicy::Warn);
    let x = probe.tensor(int(5));
    assert_eq!(logged(|| probe.step(&x, "").int()), (5, String::new()));
    let (y, log) = logged(|| across(&probe, &x).int());
    assert_eq!((y, log.lines().count()), (5, 1), "{log}");
    for fact in ["WARN", "`same`", "input 0", &probe.device(0), &probe.device(1)] {
        assert!(log.contains(fact), "{log}");
    }
}

fn only_i32_is_copied_under_its_policy(place: Place) {
    let probe = with_policy(place, CopyPolicy::SilentForInt32);
    let small = Tensor::scalar(5i32).unwrap();
    assert_eq!(across(&probe, &probe.tensor(small.clone())).outcome().unwrap(), small);
    for other in [int(5), Tensor::scalar(5u32).unwrap(), Tensor::scalar(5f32).unwrap()] {
        across(&probe, &probe.tensor(other)).fails(InvalidArgument, &["input 0"]);
    }
    // The dtype of a list's item is not known until it is there.
    let (gate, held) = probe.held(5);
    let item = probe.begin("unpack").arg(held.one()).start().unwrap().get(1).unwrap();
    let late = across(&probe, &item).start();
    gate.open();
    late.and_then(|outputs| outputs.wait()).fails(InvalidArgument, &["input 0"]);
}

fn a_thread_can_override_the_policy(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let (context, x) = (&probe.context, probe.tensor(int(5)));
    let copies = || across(&probe, &x).run().is_ok();
    context.with_copy_policy(CopyPolicy::Explicit, || {
        assert!(!copies());
        assert!(thread::scope(|scope| scope.spawn(copies).join().unwrap()));
        assert!(context.with_copy_policy(CopyPolicy::Silent, copies));
        assert!(!copies());
    });
    assert!(copies());
}

fn overrides_for_two_contexts_nest(place: Place) {
    let (probe, other) = (Probe::new(place.setup().devices(2)), Place::Local.site());
    let x = probe.tensor(int(5));
    let copies = || across(&probe, &x).run().is_ok();
    assert!(other.context.with_copy_policy(CopyPolicy::Explicit, copies));
    probe.context.with_copy_policy(CopyPolicy::Explicit, || {
        assert!(!other.context.with_copy_policy(CopyPolicy::Silent, copies));
    });
}

fn an_implicit_copy_obeys_the_deadline_and_cancellation(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let (gate, held) = probe.held(5);
    let x = held.one();
    across(&probe, &x).timeout(BRIEF).fails(DeadlineExceeded, &["`same`"]);
    let [cancelled, patient] = [(); 2].map(|()| across(&probe, &x).start().unwrap());
    cancelled.cancel();
    cancelled.wait().fails(Cancelled, &["`same`"]);
    gate.open();
    assert_eq!(patient.int(), 5);
}

fn the_policy_does_not_cover_nested_calls(place: Place) {
    let probe = with_policy(place, CopyPolicy::Explicit);
    let chain = probe.begin("chain").arg(int(1)).attr("scripts", strings(["", ""]));
    assert_eq!(chain.attr("devices", probe.devices([1, 0])).int(), 10);
}

fn a_variable_pins_an_operator(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let [here, there] = [0, 1].map(|index| probe.device(index));
    let (near, far) = (probe.variable(int(1)), probe.context.variable_on(int(5), &there).unwrap());
    probe.context.register_op("Minus", &probe.function("subtract")).unwrap();
    for (name, expected) in [("Minus", 3), ("Add", 7)] {
        let op = probe.context.op(name).unwrap();
        let result = op.call().arg(&far).arg(int(2)).device(&here).one();
        assert_eq!((result.int(), result.device()), (expected, far.device()));
        op.call().arg(&far).arg(&near).fails(InvalidArgument, &[&here, &there]);
    }
    assert_eq!(far.read().unwrap().device().to_string(), there);
}

fn a_variable_pins_no_function(place: Place) {
    let probe = Probe::new(place.setup().devices(3));
    let [from, to] = [1, 2].map(|i| probe.context.variable_on(int(10), &probe.device(i)).unwrap());
    let transfer = record(probe.begin("transfer").arg(&from).arg(&to).arg(int(3)));
    assert_eq!(*transfer.device, probe.device(0));
    assert_eq!((from.int(), to.int()), (7, 13));
    assert_eq!(probe.begin("subtract").arg(&to).arg(&from).int(), 6);
}
