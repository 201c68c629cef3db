use std::{thread, time::Duration};

use tensorpen::{DType, ErrorKind::*, Tensor};
use tensorpen_tests::{Place, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    arguments_go_by_position_or_by_name,
    results_go_by_number_or_by_name,
    mistakes_in_a_call_say_what_was_expected,
    a_handles_value_never_changes,
    a_handle_that_operators_read_stays_whole_for_everyone,
    options_lower_the_limits_and_never_raise_them,
);

fn arguments_go_by_position_or_by_name(place: Place) {
    let probe = Probe::new(place.setup());
    let subtract = || probe.begin("subtract");
    assert_eq!(subtract().arg(int(5)).arg(int(3)).int(), 2);
    assert_eq!(subtract().named("b", int(5)).named("a", int(3)).int(), -2);
    assert_eq!(subtract().arg(int(5)).named("a", int(3)).int(), -2);
}

fn results_go_by_number_or_by_name(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let unpack = |items: &[i64]| probe.begin("unpack").arg(ints(items));
    let outputs = unpack(&[7, 8]).run().unwrap();
    assert_eq!([0, 1, 2].map(|index| outputs.get(index).unwrap().int()), [2, 7, 8]);
    assert_eq!(["count", "items"].map(|name| outputs.named(name).unwrap().int()), [2, 7]);
    outputs.get(3).and_then(|handle| handle.fetch()).fails(InvalidArgument, &["no result 3"]);
    outputs.named("item").fails(InvalidArgument, &["`item`", "count", "items"]);
    outputs.into_one().fails(InvalidArgument, &["2 results"]);
    assert_eq!(each(unpack(&[]), |result| result.int()), [0]);
    probe.step(int(1), "").run().unwrap().get(1).fails(InvalidArgument, &["no result 1"]);
}

fn mistakes_in_a_call_say_what_was_expected(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let (step, float) = (|| probe.begin("step"), Tensor::scalar(1f32).unwrap());
    let (_gate, pending) = probe.held(1);
    let at_once: [(_, &[&str]); 10] = [
        (step(), &["`x`"]),
        (step().arg(int(1)).arg(int(2)), &["2 arguments", "room for 1"]),
        (step().named("y", int(1)), &["`y`", "x: i64"]),
        (step().named("x", int(1)).named("x", int(1)), &["`x`", "twice"]),
        (step().arg(&float), &["x", "i64", "f32"]),
        (probe.begin("look_up").device("CPU:9"), &["CPU:9"]),
        (step().arg(int(1)).attr("minus", 1), &["`minus`", "times", "plus"]),
        (step().arg(int(1)).attr("plus", "one"), &["`plus`", "int", "string"]),
        (probe.begin("visit"), &["devices"]),
        (probe.begin("subtract").arg(pending.one()).arg(&float), &["b", "i64", "f32"]),
    ];
    for (call, facts) in at_once {
        call.run().fails(InvalidArgument, facts);
    }
    let mismatch = probe.begin("subtract").arg(ints(&[1, 2])).arg(ints(&[1, 2, 3]));
    mismatch.fails(InvalidArgument, &["`subtract`", "[2]", "[3]"]);
}

fn a_handles_value_never_changes(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let large = || Tensor::from_fn(&[600_000], |index| index as i64).unwrap();
    let negate = |x| probe.call(&probe.context.op("Neg").unwrap()).arg(x).one();
    let kept = probe.step(large(), "").one();
    let outputs = probe.step(large(), "").run().unwrap();
    let fetched = probe.step(large(), "").one();
    let copy = fetched.fetch().unwrap();
    // The operator works in place on what it is given by value.
    let results = [kept.clone(), kept.clone(), outputs.one(), fetched].map(negate);
    assert!(results.iter().all(|result| result.ints()[599_999] == -599_999));
    for tensor in [kept.fetch().unwrap(), outputs.outcome().unwrap(), copy] {
        assert_eq!(tensor, large());
    }
    assert_eq!((kept.dtype().unwrap(), kept.shape().unwrap()), (DType::I64, vec![600_000]));
}

fn options_lower_the_limits_and_never_raise_them(place: Place) {
    let probe = Probe::new(place.setup().limit("memory", "64MiB"));
    let step = |script| probe.step(int(1), script);
    assert_eq!(step("hoard 24").int(), 1);
    step("hoard 24").memory(16 << 20).fails(LimitExceeded, &["`memory`"]);
    step("hoard 80").memory(1 << 30).fails(LimitExceeded, &["`memory`"]);
    step("spin").cpu_time(BRIEF).fails(LimitExceeded, &["`cpu_time`"]);
    step("sleep").timeout(BRIEF).timeout(PATIENCE).fails(DeadlineExceeded, &["100ms"]);
    step("").threads(0).fails(InvalidArgument, &["thread"]);
    assert_eq!(step("").timeout(Duration::MAX).threads(usize::MAX).int(), 1);
}

/// In a sync context, an operator may borrow the pages of a large tensor that its caller keeps.
fn a_handle_that_operators_read_stays_whole_for_everyone(place: Place) {
    let site = place.site();
    let large = |factor| Tensor::from_fn(&[300_001], |index| factor * index as i64).unwrap();
    let op = |name| site.call(&site.context.op(name).unwrap());
    let (x, y) = (site.tensor(large(1)), site.tensor(large(3)));
    let reshaped = op("Reshape").arg(&x).arg(ints(&[-1])).one();
    assert_eq!(op("Neg").arg(reshaped).outcome().unwrap(), large(-1));
    assert_eq!(op("Add").arg(&x).arg(&x).outcome().unwrap(), large(2));
    op("Div").arg(&y).arg(&x).fails(Rejected, &["zero"]);
    for micros in (0..16).map(|power| 1 << power) {
        match op("Neg").arg(&x).timeout(Duration::from_micros(micros)).outcome() {
            Ok(negated) => assert_eq!(negated, large(-1)),
            Err(error) => assert_eq!(error.kind(), DeadlineExceeded),
        }
    }
    assert_eq!([x.fetch().unwrap(), y.fetch().unwrap()], [1, 3].map(large));

    for _ in 0..8 {
        let (x, y) = (site.tensor(large(1)), site.tensor(large(3)));
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(op("Sub").arg(&x).arg(&y).outcome().unwrap(), large(-2)));
            scope.spawn(|| assert_eq!(op("Sub").arg(&y).arg(&x).outcome().unwrap(), large(2)));
            assert_eq!(y.fetch().unwrap(), large(3));
        });
    }
}
