//! A parameter server: variables on one task, and overlapping steps on the others.

use tensorpen::{Outputs, Variable};

use crate::{
    MIB, assert_carries, cluster, patient_cluster, ramp,
    support::{Probe, Yields, int, ints, shaped},
};

const WIDTH: usize = 3;
const ROWS: usize = 24;

/// Each of two workers takes steps on rows of its own, so their order cannot change the outcome.
fn train(probe: &Probe, table: &Variable, seed: u64) {
    let (mut rng, mut twin) = (fastrand::Rng::with_seed(seed), [[0i64; WIDTH]; ROWS]);
    for _ in 0..15 {
        let gates = [probe.gates.add(), probe.gates.add()];
        let step = |worker: usize| -> (Outputs, i64) {
            let rows: Vec<usize> = (worker..ROWS).step_by(2).filter(|_| rng.bool()).collect();
            let target: Vec<i64> = (0..rows.len() * WIDTH).map(|_| rng.i64(-999..999)).collect();
            let mut loss = 0;
            for (&row, target) in rows.iter().zip(target.chunks(WIDTH)) {
                for (weight, target) in twin[row].iter_mut().zip(target) {
                    loss += (target - *weight).abs();
                    *weight += (target - *weight) / 2;
                }
            }
            // Neither can end until the other has read its rows.
            gates[worker].open();
            let script = format!("{}; {}", gates[worker].script(), gates[1 - worker].awaited());
            let call = probe.on(1 + worker, "approach").arg(table).attr("script", script);
            let call = call.arg(shaped(&[rows.len(), WIDTH], &target));
            let rows: Vec<i64> = rows.iter().map(|&row| row as i64).collect();
            (call.attr("rows", rows).start().unwrap(), loss)
        };
        for (outputs, loss) in [0, 1].map(step) {
            assert_eq!(outputs.int(), loss);
        }
    }
    assert_eq!(table.ints(), twin.concat());
}

fn zeros() -> tensorpen::Tensor {
    shaped(&[ROWS, WIDTH], &[0; ROWS * WIDTH])
}

#[test]
fn overlapping_steps_agree_with_a_plain_twin() {
    let probe = Probe::asynchronous(cluster(3));
    train(&probe, &probe.variable(zeros()), 1);
    train(&probe, &probe.context.variable(zeros()).unwrap(), 2);
}

#[test]
fn they_do_under_seeded_cuts_too() {
    let probe = Probe::asynchronous(patient_cluster(3)).warmed(&["approach"]);
    let table = probe.variable(zeros());
    probe.proxies.iter().zip(30..).for_each(|(proxy, seed)| proxy.misbehave(seed, 3000));
    train(&probe, &table, 3);
    assert!(probe.proxies[0].traffic().cuts >= 2);
}

#[test]
fn only_the_chosen_rows_leave_the_server() {
    let (probe, size) = (Probe::new(cluster(2)).warmed(&["approach", "peek"]), 4 * MIB);
    let table = probe.variable(ramp(size, 2, 0));
    let (loss, traffic) = probe.metered(|| {
        probe.on(1, "approach").arg(&table).arg(ints(&[0, 0])).attr("rows", vec![5i64, 1000]).int()
    });
    assert_eq!(loss, 2010);
    assert_carries(traffic[0].up + traffic[0].down, 0, size);

    let (whole, traffic) = probe.metered(|| probe.on(1, "peek").arg(&table).one());
    assert_carries(traffic[0].down, 1, size);
    assert_carries(traffic[1].up, 0, size);
    let whole = whole.ints();
    assert_eq!([whole[4], whole[5], whole[1000]], [8, 5, 1000]);
}

#[test]
fn effects_stay_in_order_across_workers_of_any_speed() {
    let probe = Probe::asynchronous(cluster(3)).warmed(&["append"]);
    probe.proxies[1].delay(std::time::Duration::from_millis(15));
    for home in [probe.device(0), probe.device(1), String::new()] {
        let variable = probe.context.variable_on(int(0), &home).unwrap();
        for (device, digit) in [1, 0, 2, 1, 1, 0, 0, 2].into_iter().zip(1..) {
            probe.on(device, "append").arg(&variable).attr("digit", digit).run().unwrap();
        }
        variable.add(int(1)).unwrap();
        assert_eq!(variable.int(), 12_345_679, "{home}");
    }
}
