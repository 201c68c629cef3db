use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use tensorpen::{AttrValue, Error, ErrorKind::*, Fallback, FallbackCall, Handler, Result, Tensor};
use tensorpen_tests::{Place, Setup, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    the_first_handler_that_knows_a_name_wins,
    a_registered_operator_changes_no_linked_kernel,
    an_operator_that_fails_is_not_tried_further_on,
    an_unknown_operator_lists_the_handlers,
    deadlines_and_cancellation_reach_a_registered_operator,
    the_fallback_runs_locally_only,
    a_bad_operand_fails_that_operator_alone,
);

/// Has every operator but `Unheard`, and notes what it is asked to run and how each wait ends.
#[derive(Clone, Default)]
struct Native(Arc<Mutex<Vec<String>>>);

impl Native {
    fn notes(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    fn note(&self, text: impl ToString) {
        self.0.lock().unwrap().push(text.to_string());
    }
}

impl Fallback for Native {
    fn knows(&self, op: &str) -> bool {
        op != "Unheard"
    }

    fn run(&self, call: &FallbackCall) -> Result<Vec<Tensor>> {
        self.note(call.op());
        match call.op() {
            "Refuse" => Err(Error::new(Rejected, "not today")),
            "Explode" => panic!("out of order"),
            "Wait" => {
                eventually("the call is stopped", || call.check().is_err());
                let is_late = call.deadline() <= Instant::now();
                self.note(format!("{} {is_late}", call.check().unwrap_err().kind()));
                Ok(vec![int(0)])
            }
            _ => {
                let extra = call.attrs().iter().map(|attr| match attr {
                    (name, AttrValue::Int(value)) if name == "then" => int(*value),
                    other => panic!("{other:?}"),
                });
                Ok(call.inputs().iter().rev().cloned().chain(extra).collect())
            }
        }
    }
}

fn with_fallback(setup: Setup) -> (Probe, Native) {
    let native = Native::default();
    (Probe::new(setup.client(|builder| builder.fallback(native.clone()))), native)
}

fn the_first_handler_that_knows_a_name_wins(place: Place) {
    let (probe, native) = with_fallback(place.setup());
    let context = &probe.context;
    let run = |name: &str, device: &str| {
        let op = context.op(name).unwrap();
        let outputs = op.call().arg(int(5)).arg(int(3)).device(device).run().unwrap();
        assert_eq!(outputs.record().handler, op.handler());
        (op.handler().unwrap(), outputs.int())
    };
    let device = probe.device(0);
    assert_eq!(run("Add", &device), (Handler::Builtin, 8));
    assert_eq!(run("Swap", LOCAL), (Handler::Fallback, 3));
    let (earlier, subtract) = (context.op("Add").unwrap(), probe.function("subtract"));
    assert_eq!(subtract.handler(), None);
    for name in ["Add", "Swap"] {
        context.register_op(name, &subtract).unwrap();
        assert_eq!(run(name, &device), (Handler::Registered, 2));
        assert_eq!(probe.call(&earlier).arg(int(5)).arg(int(3)).int(), 8);
        context.remove_op(name).unwrap();
    }
    assert_eq!(run("Add", &device), (Handler::Builtin, 8));
    context.remove_op("Add").fails(InvalidArgument, &["`Add`"]);
    assert_eq!(native.notes(), ["Swap"]);
}

fn a_registered_operator_changes_no_linked_kernel(place: Place) {
    let site = place.site();
    let constant = site.context.register(constant_module("f", 9)).unwrap();
    site.context.register_op("MatMul", &constant.only_function().unwrap()).unwrap();
    let x = Tensor::from_slice(&[1, 2], &[1f32, 2.0]).unwrap();
    let weights = Tensor::from_slice(&[2], &[10f32, 100.0]).unwrap();
    assert_eq!(site.call(&site.context.op("MatMul").unwrap()).arg(&x).arg(&weights).int(), 9);
    let score = site.context.builtin("examples").unwrap().function("score").unwrap();
    let scores = site.call(&score).arg(x).arg(weights).outcome().unwrap();
    assert_eq!(scores.as_slice::<f32>().unwrap(), [210.0]);
}

fn an_operator_that_fails_is_not_tried_further_on(place: Place) {
    let (probe, native) = with_fallback(place.setup());
    let op = |name| probe.call(&probe.context.op(name).unwrap());
    probe.context.register_op("Neg", &probe.function("step")).unwrap();
    op("Neg").arg(int(1)).attr("script", "fail broken").fails(Failed, &["broken"]);
    op("Neg").arg(Tensor::scalar(1f32).unwrap()).fails(InvalidArgument, &["i64", "f32"]);
    op("Sqrt").arg(int(4)).fails(InvalidArgument, &["i64"]);
    assert_eq!(native.notes(), [""; 0]);
}

fn an_unknown_operator_lists_the_handlers(place: Place) {
    let (probe, _) = with_fallback(place.setup());
    probe.context.register_op("Minus", &probe.function("subtract")).unwrap();
    let facts = ["`Unheard`", "registered: Minus", "built in", "Add", "Where", "fallback"];
    probe.context.op("Unheard").fails(NotFound, &facts);
    Place::Local.site().context.op("add").fails(NotFound, &["`add`", "Add", "fallback: none"]);
}

fn deadlines_and_cancellation_reach_a_registered_operator(place: Place) {
    let probe = Probe::new(place.setup());
    probe.context.register_op("Step", &probe.function("step")).unwrap();
    let op = || probe.call(&probe.context.op("Step").unwrap()).arg(int(1));
    let gate = probe.gates.add();
    let running = op().attr("script", gate.script()).start().unwrap();
    gate.wait_until_reached();
    running.cancel();
    running.wait().fails(Cancelled, &[]);
    op().attr("script", "spin").timeout(BRIEF).fails(DeadlineExceeded, &["100ms"]);
}

fn the_fallback_runs_locally_only(place: Place) {
    let (probe, _) = with_fallback(place.setup().devices(2));
    let (swap, device) = (probe.context.op("Swap").unwrap(), probe.device(1));
    let call = || swap.call().arg(probe.tensor(int(1))).arg(int(2)).attr("then", 3);
    assert_eq!(each(call(), |result| result.int()), [2, 1, 3]);
    match place {
        Place::Local => assert_eq!(*record(call().device(&device)).device, device),
        _ => drop(call().device(&device).fails(InvalidArgument, &[&device, LOCAL])),
    }
    // Nor can it reach a worker as part of something else.
    probe.function("relay").bind("step", &swap).fails(Unsupported, &["`Swap`"]);
    probe.context.register_op("Other", &swap).fails(Unsupported, &["`Swap`"]);
}

#[test]
fn a_fallbacks_errors_and_panics_fail_only_their_call() {
    let (probe, native) = with_fallback(Place::Local.setup());
    let op = |name| probe.context.op(name).unwrap().call();
    let refused = op("Refuse").start().unwrap();
    let error = op("Swap").arg(refused.one()).fails(Rejected, &["`Refuse`", "not today", LOCAL]);
    assert_eq!(error.record().unwrap().handler, Some(Handler::Fallback));
    op("Explode").fails(Panic, &["`Explode`", "out of order"]);
    assert_eq!(op("Swap").arg(int(1)).int(), 1);
    assert_eq!(native.notes(), ["Refuse", "Explode", "Swap"]);
}

#[test]
fn a_fallback_learns_of_its_deadline_and_of_cancellation() {
    let (probe, native) = with_fallback(Place::Local.setup());
    let wait = probe.context.op("Wait").unwrap();
    let running = wait.call().start().unwrap();
    eventually("the handler runs", || native.notes() == ["Wait"]);
    probe.run_another_call();
    running.cancel();
    running.wait().fails(Cancelled, &["`Wait`"]);
    eventually("the handler stops", || native.notes() == ["Wait", "Cancelled false"]);
    // On a busy machine, a short deadline can pass before the handler starts.
    let mut timeout = BRIEF;
    while native.notes().len() == 2 {
        wait.call().timeout(timeout).fails(DeadlineExceeded, &["`Wait`"]);
        timeout *= 2;
    }
    eventually("the handler stops", || native.notes().contains(&"DeadlineExceeded true".into()));
}

fn a_bad_operand_fails_that_operator_alone(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let op = |name| probe.call(&probe.context.op(name).unwrap());
    let x = probe.tensor(ints(&[6, 8, 10]));
    let cases: [(_, &[&str]); 5] = [
        (op("Add").arg(&x).arg(ints(&[1, 2])), &["`Add`", "[3]", "[2]"]),
        (op("Div").arg(&x).arg(ints(&[1, 0, 1])), &["`Div`", "zero"]),
        (op("Gather").arg(&x).arg(int(3)), &["`Gather`", "3"]),
        (op("Expand").arg(&x).arg(ints(&[i64::MAX, i64::MAX, 3])), &["`Expand`"]),
        (op("Reshape").arg(&x).arg(ints(&[1 << 32, 1 << 32, 3])), &["`Reshape`"]),
    ];
    let started = cases.map(|(call, facts)| (call.one(), facts));
    let good = op("Div").arg(&x).arg(int(2)).one();
    for (result, facts) in started {
        result.fetch().fails(Rejected, facts);
    }
    assert_eq!(good.ints(), [3, 4, 5]);
    op("Concat").arg(&x).attr("axes", 0).run().fails(InvalidArgument, &["`axes`", "axis"]);
    probe.context.sync().unwrap();
}
