use tensorpen::Tensor;
use tensorpen_tests::{Place, Setup, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]: any_thread_count_gives_equal_bits, a_nan_has_fixed_bits);
at_places!([Local, Worker, Cluster]: additions_to_a_variable_keep_their_order);

fn deterministic(setup: Setup) -> Probe {
    Probe::asynchronous(setup.client(|builder| builder.deterministic(true)))
}

fn any_thread_count_gives_equal_bits(place: Place) {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut random = |shape: &[usize]| Tensor::from_fn(shape, |_| rng.f32() * 2.0 - 1.0).unwrap();
    let (x, w, row) = (random(&[701, 1030]), random(&[1030, 67]), random(&[1030]));
    let (wide, tall) = (random(&[2, 300_001]), random(&[300_001, 1]));
    let results = [1, 2, 5].map(|threads| {
        let probe = deterministic(place.setup().threads(threads));
        let op = |name| probe.call(&probe.context.op(name).unwrap());
        let calls = [
            op("MatMul").arg(&x).arg(&w),
            op("MatMul").arg(&x).arg(&row),
            op("MatMul").arg(&wide).arg(&tall),
            op("ReduceSum").arg(&x),
            op("ReduceSum").arg(&x).arg(ints(&[0])),
            op("ReduceMean").arg(&wide).arg(ints(&[1])),
            op("Softmax").arg(&wide),
            op("Softmax").arg(&x).attr("axis", 0),
            op("LayerNormalization").arg(&x).arg(&row),
            op("Tanh").arg(&x),
        ];
        calls.map(|call| call.run().unwrap().outcome().unwrap())
    });
    for (case, expected) in results[0].iter().enumerate() {
        assert!(results.iter().all(|result| result[case] == *expected), "case {case}");
    }
    let sum: f64 = x.as_slice::<f32>().unwrap().iter().map(|&value| f64::from(value)).sum();
    assert!((f64::from(results[0][3].as_slice::<f32>().unwrap()[0]) - sum).abs() < 0.05);
}

fn a_nan_has_fixed_bits(place: Place) {
    let probe = deterministic(place.setup());
    let zeros = Tensor::from_slice(&[9], &[0f32; 9]).unwrap();
    let nans = probe.call(&probe.context.op("Div").unwrap()).arg(&zeros).arg(&zeros);
    assert_eq!(nans.outcome().unwrap().as_bytes(), 0x7fc0_0000u32.to_le_bytes().repeat(9));
}

fn additions_to_a_variable_keep_their_order(place: Place) {
    let probe = deterministic(place.setup().devices(2));
    let float = |value: f32| Tensor::scalar(value).unwrap();
    let (variable, gate) = (probe.variable(float(0.0)), probe.gates.add());
    // If the first came last, it would not be rounded away.
    for (index, addend) in [1.0, 1e8, -1e8].into_iter().enumerate() {
        let script = if index == 0 { gate.script() } else { String::new() };
        let bump = probe.begin("bump").arg(&variable).arg(float(addend)).attr("script", script);
        bump.device(&probe.device(index % 2)).run().unwrap();
    }
    gate.wait_until_reached();
    probe.run_another_call();
    gate.open();
    assert_eq!(variable.outcome().unwrap(), float(0.0));
}
