//! What waits for the wire, counted in round trips through a slow proxy.

use std::time::Duration;

use tensorpen::{ErrorKind, Tensor};
use tensorpen_tests::Way;

use crate::{
    cluster,
    support::{Fails, Probe, Yields, int, ints, shaped},
};

const DELAY: Duration = Duration::from_millis(100);

/// The fewest of three tries, since a ping or a slow machine can add one.
fn round_trips(probe: &Probe, expected: u64, work: impl Fn()) -> u64 {
    probe.proxies.iter().for_each(|proxy| proxy.delay(DELAY));
    let mut fewest = u64::MAX;
    for _ in 0..3 {
        let ((), traffic) = probe.metered(&work);
        fewest = fewest.min(traffic.iter().map(|traffic| traffic.round_trips).max().unwrap());
        if fewest <= expected {
            break;
        }
    }
    probe.proxies.iter().for_each(|proxy| proxy.heal());
    fewest
}

#[test]
fn a_scalar_call_and_its_fetch_take_one_round_trip() {
    for make in [Probe::new, Probe::asynchronous] {
        let probe = make(cluster(1)).warmed(&["step"]);
        let call = || assert_eq!(probe.step(int(20), "").attr("plus", 1).int(), 21);
        assert_eq!(round_trips(&probe, 1, call), 1);
    }
}

#[test]
fn the_count_sees_calls_that_wait_for_each_other() {
    let probe = Probe::new(cluster(1)).warmed(&["step"]);
    let calls = || (0..3).for_each(|x| assert_eq!(probe.step(int(x), "").int(), x));
    assert!(round_trips(&probe, u64::MAX, calls) >= 3);
}

#[test]
fn dependent_calls_go_without_waiting_for_replies() {
    let probe = Probe::asynchronous(cluster(1)).warmed(&["step"]);
    let chain = || {
        let (mut x, mut twin) = (probe.tensor(int(1)), 1i64);
        for plus in 0..300 {
            x = probe.step(x, "").attr("times", 3).attr("plus", plus).one();
            twin = twin.wrapping_mul(3).wrapping_add(plus);
        }
        assert_eq!(x.int(), twin);
    };
    assert!(round_trips(&probe, 3, chain) <= 3);
}

#[test]
fn a_variables_operations_go_without_waiting_too() {
    let probe = Probe::asynchronous(cluster(1)).warmed(&["append"]);
    let variable = probe.variable(int(0));
    let spell = || {
        variable.assign(int(0)).unwrap();
        for digit in 1..=9 {
            probe.begin("append").arg(&variable).attr("digit", digit).run().unwrap();
        }
        assert_eq!(variable.int(), 123_456_789);
    };
    assert!(round_trips(&probe, 2, spell) <= 2);
}

#[test]
fn a_chain_runs_to_its_end_while_no_reply_gets_through() {
    let probe = Probe::asynchronous(crate::patient_cluster(1)).warmed(&["step"]);
    let gate = probe.gates.add();
    probe.proxies[0].stall(Way::Down);
    let first = probe.step(int(5), "").attr("plus", 1).one();
    let chain = (0..20).fold(first.clone(), |x, _| probe.step(x, "").attr("plus", 1).one());
    let last = probe.step(chain, &gate.script()).one();
    gate.wait_until_reached();
    assert!(!first.is_ready());
    gate.open();
    probe.proxies[0].heal();
    assert_eq!(last.int(), 26);
}

#[test]
fn a_chain_may_change_workers_at_each_step() {
    let probe = Probe::asynchronous(cluster(3)).warmed(&["step"]);
    let (mut rng, mut x) = (fastrand::Rng::with_seed(4), probe.tensor(ints(&[1, 2])));
    let mut twin = [1i64, 2];
    for plus in 0..200 {
        x = probe.on(rng.usize(..3), "step").arg(x).attr("times", 5).attr("plus", plus).one();
        twin = twin.map(|x| x.wrapping_mul(5).wrapping_add(plus));
    }
    assert_eq!(x.ints(), twin);
}

#[test]
fn a_failure_in_a_pipeline_poisons_only_what_follows_from_it() {
    let probe = Probe::asynchronous(cluster(2)).warmed(&["step"]);
    probe.proxies[0].delay(DELAY);
    let failed = probe.step(int(1), "fail at the start").one();
    let poisoned = probe.step(probe.step(failed, "").one(), "").one();
    let elsewhere = probe.on(1, "step").arg(&poisoned).one();
    assert_eq!(probe.step(int(2), "").int(), 2);
    for handle in [poisoned, elsewhere] {
        handle.fetch().fails(ErrorKind::Failed, &["at the start", &probe.device(0)]);
    }
}

#[test]
fn shapes_are_known_without_the_data() {
    let probe = Probe::asynchronous(cluster(1)).warmed(&["same"]);
    let large = probe.tensor(Tensor::from_fn(&[300, 1000], |index| index as f32).unwrap());
    let variable = probe.variable(shaped(&[1, 2], &[3, 4]));
    let (shape, traffic) = probe.metered(|| probe.begin("same").arg(large).one().shape());
    assert_eq!(shape.unwrap(), [300, 1000]);
    assert!(traffic[0].down < 100_000, "{traffic:?}");
    probe.proxies[0].go_down();
    assert_eq!((variable.dtype().name(), variable.shape()), ("i64", &[1, 2][..]));
    probe.proxies[0].heal();
}

#[test]
fn a_held_call_does_not_hold_up_those_behind_it() {
    let probe = Probe::asynchronous(cluster(1));
    let (gate, held) = probe.held(1);
    let waiting = probe.step(held.one(), "").one();
    probe.run_another_call();
    assert_eq!(probe.neighbour().tensor(int(3)).int(), 3);
    gate.open();
    assert_eq!(waiting.int(), 1);
}
