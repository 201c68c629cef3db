use std::{
    fs,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use tensorpen::{Context, DType, ErrorKind, ErrorKind::*, Tensor};
use tensorpen_tests::{Place, at_places, guest, passes_alone, scratch};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    dropping_the_context_cancels_its_work,
    calls_that_race_with_closing_all_end,
    what_another_context_made_is_refused,
    what_a_closed_context_made_is_refused,
    handles_are_counted_until_their_last_clone_goes,
    memory_returns_to_its_start,
    dropped_tensors_leave_room_in_the_budget,
);

fn dropping_the_context_cancels_its_work(place: Place) {
    let probe = Probe::asynchronous(place.setup().limit("concurrent_calls", "2"));
    let ((_gate, sleeping), never) = (probe.held(1), probe.gates.add());
    let gate = probe.gates.add();
    gate.open();
    let spinning = probe.step(int(1), &format!("{}; spin", gate.script())).run().unwrap();
    gate.wait_until_reached();
    let dependant = probe.step(sleeping.one(), &never.script()).run().unwrap();
    let queued = probe.step(int(1), &never.script()).run().unwrap();
    let results = [&sleeping, &spinning, &dependant, &queued].map(Yields::one);
    thread::scope(|scope| {
        scope.spawn(|| sleeping.wait().fails(Cancelled, &[]));
        drop(probe.site.context);
        assert!(results.iter().all(|result| result.is_ready()));
    });
    for outputs in [spinning, dependant, queued] {
        outputs.wait().fails(Cancelled, &[]);
    }
    assert!(!never.is_reached());
}

fn calls_that_race_with_closing_all_end(place: Place) {
    for round in 0..10 {
        let make = if round % 2 == 0 { Probe::new } else { Probe::asynchronous };
        let probe = make(place.setup().limit("concurrent_calls", "2").limit("queued_calls", "4"));
        let (relay, device, calls) =
            (probe.function("relay"), probe.device(0), AtomicUsize::new(0));
        let call_until_closed = || loop {
            let outcome = relay.call().arg(int(1)).device(&device).outcome();
            calls.fetch_add(1, Relaxed);
            match outcome {
                Ok(result) => assert_eq!(result, int(1)),
                Err(error) if error.kind() == Closed => break,
                Err(error) => assert_eq!(error.kind(), Cancelled, "{error}"),
            }
        };
        thread::scope(|scope| {
            (0..3).for_each(|_| drop(scope.spawn(call_until_closed)));
            eventually("calls are under way", || calls.load(Relaxed) > 5);
            drop(probe.site.context);
        });
    }
}

#[cfg(target_os = "linux")]
fn thread_names() -> Vec<String> {
    let name = |task: std::io::Result<fs::DirEntry>| {
        fs::read_to_string(task.ok()?.path().join("comm")).ok()
    };
    fs::read_dir("/proc/self/task").unwrap().filter_map(name).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn dropping_the_last_context_joins_its_threads() {
    passes_alone(|| {
        let before = thread_names();
        for place in [Place::Local, Place::Worker] {
            let (probe, other) = (Probe::new(place.setup()), Context::builder().no_cache().build());
            let (_gate, outputs) = probe.held(1);
            let handle = outputs.one();
            drop(probe);
            let other = other.unwrap();
            let compiled =
                other.register(constant_module("f", 3)).unwrap().only_function().unwrap();
            assert_eq!(compiled.call().int(), 3);
            assert!(thread_names().len() > before.len());
            drop(other);
            // The kernel lists a joined thread for a moment longer.
            eventually("only the test's threads remain", || thread_names() == before);
            handle.fetch().fails(Closed, &[]);
        }
    });
}

/// Gives `probe` one of each thing that `other` made.
fn check_refusals(probe: &Probe, other: Probe, closes: bool, kind: ErrorKind, cause: &str) {
    let (handle, variable) = (other.tensor(int(1)), other.context.variable(int(1)).unwrap());
    let (function, module) = (other.function("step"), other.module.clone());
    let _open = (!closes).then_some(other);
    let (context, folder) = (&probe.context, scratch());
    probe.step(&handle, "").run().fails(kind, &["handle", cause]);
    probe.begin("peek").arg(&variable).run().fails(kind, &["variable", cause]);
    probe.step(&variable, "").run().fails(kind, &["variable", cause]);
    context.variable(int(1)).unwrap().assign(&handle).fails(kind, &[cause]);
    probe.function("step").bind("x", &handle).fails(kind, &[cause]);
    probe.function("relay").bind("step", &function).fails(kind, &[cause]);
    context.instantiate(&function, &[], "").fails(kind, &[cause]);
    context.register_op("Step", &function).fails(kind, &[cause]);
    context.remove(&module).fails(kind, &[cause]);
    let path = folder.path().join("saved.safetensors");
    context.save_variables(path, &[("v", &variable)]).fails(kind, &[cause]);
    probe.run_another_call();
}

fn what_another_context_made_is_refused(place: Place) {
    let [probe, other] = [place; 2].map(|place| Probe::asynchronous(place.setup()));
    check_refusals(&probe, other, false, InvalidArgument, "another context");
}

fn what_a_closed_context_made_is_refused(place: Place) {
    let [probe, other] = [place; 2].map(|place| Probe::asynchronous(place.setup()));
    check_refusals(&probe, other, true, Closed, "closed");

    let (handle, variable) = (probe.tensor(int(1)), probe.context.variable(int(1)).unwrap());
    let (step, begun) = (probe.function("step"), probe.step(int(1), ""));
    drop(probe);
    handle.fetch().fails(Closed, &["closed"]);
    handle.shape().fails(Closed, &[]);
    handle.copy_to(LOCAL).fails(Closed, &[]);
    variable.read().fails(Closed, &[]);
    variable.add(int(1)).fails(Closed, &[]);
    begun.run().fails(Closed, &[]);
    step.call().arg(int(1)).start().fails(Closed, &[]);
    step.call().prepare().fails(Closed, &[]);
    step.bind("x", int(1)).fails(Closed, &[]);
}

#[test]
fn a_closed_context_says_so_and_not_that_its_library_is_empty() {
    let probe = Probe::new(Place::Local.setup());
    let (context, step) = (&probe.context, probe.function("step"));
    let instantiation = context.instantiate(&step, &[], "").unwrap();
    context.register_op("Step", &step).unwrap();
    context.close();
    context.function("step").fails(Closed, &[]);
    context.remove(&probe.module).fails(Closed, &[]);
    context.call(instantiation).fails(Closed, &[]);
    context.release(instantiation).fails(Closed, &[]);
    context.register_op("Other", &step).fails(Closed, &[]);
    context.remove_op("Step").fails(Closed, &[]);
}

fn handles_are_counted_until_their_last_clone_goes(place: Place) {
    let probe = Probe::new(place.setup().limit("handles", "40"));
    let context = &probe.context;
    let free = || (0..).map_while(|_| context.tensor(int(0)).ok()).collect::<Vec<_>>();
    assert_eq!(free().len(), 40);
    let (result, variable) = (probe.step(int(1), "").one(), context.variable(int(1)).unwrap());
    let clones = (result.clone(), variable.clone());
    drop((result, variable));
    context.sync().unwrap();
    let rest = free();
    assert_eq!(rest.len(), 38);
    probe.step(int(1), "").fails(LimitExceeded, &["`handles`"]);
    context.variable(int(1)).fails(LimitExceeded, &["`handles`"]);
    drop((rest, clones));
    for _ in 0..100 {
        assert_eq!(each(probe.begin("unpack").arg(ints(&[1, 2])), |_| ()).len(), 3);
        probe.step(probe.tensor(int(1)), "fail").fails(Failed, &[]);
    }
    context.sync().unwrap();
    assert_eq!(free().len(), 40);
}

fn memory_returns_to_its_start(place: Place) {
    let site = place.setup().devices(2).client(|builder| builder.asynchronous(true)).start();
    let context = &site.context;
    let large = || Tensor::zeros(DType::I64, &[400_000]).unwrap();
    let start = context.memory_used();
    {
        let module = context.register_file(guest("guest-probe")).unwrap();
        let call = |name| site.call(&module.function(name).unwrap());
        let (x, variable) = (context.tensor(large()).unwrap(), context.variable(large()).unwrap());
        assert!(context.memory_used() >= start + 6_400_000);
        let table = module.function("look_up").unwrap().bind("rows", large()).unwrap();
        let key = context.instantiate(&table, &[("row", 0.into())], &site.device(1)).unwrap();
        for script in ["", "say noted", "fail", "panic", "sleep", "spin"] {
            let first = call("step").arg(&x).attr("script", script).timeout(BRIEF).one();
            let relayed = call("relay").arg(&first).attr("inner", script).timeout(BRIEF).one();
            variable.add(relayed.copy_to(&site.device(1)).unwrap()).unwrap();
            call("unpack").arg(ints(&[1, 2])).run().unwrap().get(2).unwrap();
            context.call(key).unwrap().attr("script", script).run().unwrap().cancel();
        }
        context.sync().unwrap_err();
        context.release(key).unwrap();
        context.remove(&module).unwrap();
    }
    context.sync().unwrap();
    eventually("all memory is given back", || context.memory_used() == start);
}

fn dropped_tensors_leave_room_in_the_budget(place: Place) {
    let probe = Probe::new(place.setup().limit("memory_budget", "96MiB"));
    let same = || probe.begin("same").arg(Tensor::zeros(DType::U8, &[16 << 20]).unwrap());
    let kept: Vec<_> = (0..6).map_while(|_| same().run().ok()).collect();
    assert!((3..6).contains(&kept.len()), "{}", kept.len());
    same().fails(LimitExceeded, &["`memory_budget`"]);
    drop(kept);
    eventually("a large call fits again", || same().run().is_ok());
    (0..8).for_each(|_| drop(same().run().unwrap()));
}
