//! A variable's own methods.

use std::thread;

use tensorpen::{DType, Element, ErrorKind::*, Tensor, bf16, f16};
use tensorpen_tests::{Place, Site, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    a_variable_can_be_read_assigned_and_added_to,
    every_dtype_adds_as_itself,
    empty_variables_work,
    a_snapshot_never_changes,
    a_wrong_write_is_refused_and_changes_nothing,
    a_poisoned_value_poisons_no_variable,
    sync_reports_every_write_that_was_lost,
    writes_are_atomic_between_threads,
);

fn a_variable_can_be_read_assigned_and_added_to(place: Place) {
    for make in [Probe::new, Probe::asynchronous] {
        let probe = make(place.setup().devices(2));
        let variable = probe.variable(shaped(&[3, 2], &[1, 2, 3, 4, 5, 6]));
        assert_eq!((variable.dtype(), variable.shape()), (DType::I64, &[3, 2][..]));
        assert_eq!(variable.device().to_string(), probe.device(0));
        assert_eq!(variable.ints(), [1, 2, 3, 4, 5, 6]);
        variable.clone().add(&variable).unwrap();
        assert_eq!(variable.ints(), [2, 4, 6, 8, 10, 12]);
        let elsewhere = probe.step(&variable, "").attr("times", 10).device(&probe.device(1));
        variable.assign(elsewhere.one()).unwrap();
        variable.scatter_add(ints(&[2, 0, 2]), shaped(&[3, 2], &[1, 2, 3, 4, 5, 6])).unwrap();
        assert_eq!(variable.outcome().unwrap(), shaped(&[3, 2], &[23, 44, 60, 80, 106, 128]));
    }
}

fn every_dtype_adds_as_itself(place: Place) {
    #[track_caller]
    fn check<T: Element>(site: &Site, [start, addend, sum]: [T; 3]) {
        let row = |value| Tensor::from_slice(&[1, 3], &[value; 3]).unwrap();
        let [added, scattered] = [(); 2].map(|()| site.variable(row(start)));
        added.add(row(addend)).unwrap();
        scattered.scatter_add(ints(&[0]), row(addend)).unwrap();
        assert!([added, scattered].iter().all(|variable| variable.outcome().unwrap() == row(sum)));
    }
    let site = place.site();
    check(&site, [true, true, true]);
    check(&site, [false, true, true]);
    check(&site, [127i8, 1, -128]);
    check(&site, [255i16, 1, 256]);
    check(&site, [-1i32, -65_536, -65_537]);
    check(&site, [i64::MAX, 1, i64::MIN]);
    check(&site, [200u8, 100, 44]);
    check(&site, [65_535u16, 2, 1]);
    check(&site, [65_535u32, 1, 65_536]);
    check(&site, [u64::MAX, 2, 1]);
    check(&site, [1.5, 0.25, 1.75].map(f16::from_f32));
    check(&site, [1.5, 0.25, 1.75].map(bf16::from_f32));
    check(&site, [1.5f32, 0.25, 1.75]);
    check(&site, [1.5f64, 0.25, 1.75]);
}

fn empty_variables_work(place: Place) {
    let site = place.site();
    for (shape, rows) in [([0, 2], &[][..]), ([2, 0], &[1]), ([2, 2], &[])] {
        let zeros = |shape: &[usize]| Tensor::zeros(DType::F64, shape).unwrap();
        let variable = site.variable(zeros(&shape));
        variable.assign(zeros(&shape)).unwrap();
        variable.add(zeros(&shape)).unwrap();
        variable.scatter_add(ints(rows), zeros(&[rows.len(), shape[1]])).unwrap();
        assert_eq!(variable.outcome().unwrap(), zeros(&shape));
    }
}

fn a_snapshot_never_changes(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    for len in [2, 400_000] {
        let full = |value: i64| Tensor::from_fn(&[len], |_| value).unwrap();
        let (first, assigned) = (full(1), probe.tensor(full(10)));
        let (variable, mut snapshots) = (probe.variable(first.clone()), Vec::new());
        for _ in 0..3 {
            variable.add(full(1)).unwrap();
            snapshots.push(variable.one());
            snapshots.push(probe.begin("same").arg(&variable).one());
        }
        variable.assign(&assigned).unwrap();
        variable.add(full(1)).unwrap();
        let fetched = variable.outcome().unwrap();
        variable.add(full(1)).unwrap();
        assert_eq!(variable.outcome().unwrap(), full(12));
        assert_eq!([first, assigned.fetch().unwrap(), fetched], [1, 10, 11].map(full));
        for (snapshot, expected) in snapshots.iter().zip([2, 2, 3, 3, 4, 4]) {
            assert_eq!(snapshot.fetch().unwrap(), full(expected));
        }
    }
}

fn a_wrong_write_is_refused_and_changes_nothing(place: Place) {
    let site = place.site();
    let variable = site.variable(ints(&[1, 2]));
    variable.assign(ints(&[1, 2, 3])).fails(InvalidArgument, &["[2]", "[3]"]);
    variable.add(int(1)).fails(InvalidArgument, &["[2]", "[]"]);
    let floats = Tensor::zeros(DType::F64, &[2]).unwrap();
    variable.add(&floats).fails(InvalidArgument, &["i64", "f64"]);
    variable.scatter_add(floats, ints(&[1, 1])).fails(InvalidArgument, &["rows", "f64"]);
    variable.scatter_add(ints(&[0]), ints(&[1, 1])).fails(InvalidArgument, &["values"]);
    for row in [2, -1, i64::MAX, i64::MIN] {
        let written = variable.scatter_add(ints(&[0, row]), ints(&[5, 5]));
        written.fails(Rejected, &[&format!("row {row}"), "has 2"]);
    }
    site.variable(int(1)).scatter_add(ints(&[0]), ints(&[1])).fails(InvalidArgument, &[]);
    assert_eq!(variable.ints(), [1, 2]);
}

fn a_poisoned_value_poisons_no_variable(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let variable = probe.variable(int(1));
    variable.assign(probe.step(int(5), "fail broken").one()).unwrap();
    variable.add(int(2)).unwrap();
    assert_eq!(variable.int(), 3);
    probe.context.sync().fails(Failed, &["broken"]);
}

/// A write has no result that could be read, so nothing else can tell of its failure.
fn sync_reports_every_write_that_was_lost(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let variable = probe.variable(int(1));
    let lost = |value| variable.assign(value).and_then(|()| probe.context.sync());
    let absent = probe.begin("unpack").arg(ints(&[5])).run().unwrap().get(9).unwrap();
    lost(absent).fails(InvalidArgument, &["no result 9"]);
    let failed = probe.step(int(5), "fail broken").one();
    failed.fetch().fails(Failed, &[]);
    lost(failed).fails(Failed, &["broken"]);
    assert_eq!(variable.int(), 1);
}

fn writes_are_atomic_between_threads(place: Place) {
    let probe = Probe::new(place.setup().devices(2));
    let full = |value: i64| ints(&[value; 2000]);
    let variable = probe.variable(full(0));
    let bump =
        |device| probe.begin("bump").arg(&variable).arg(full(1)).device(&probe.device(device));
    thread::scope(|scope| {
        scope.spawn(|| (0..100).for_each(|_| variable.add(full(1)).unwrap()));
        scope.spawn(|| (0..100).for_each(|_| drop(bump(0).run().unwrap())));
        scope.spawn(|| (0..100).for_each(|_| drop(bump(1).run().unwrap())));
        for _ in 0..100 {
            let values = variable.ints();
            assert!(values.iter().all(|&value| value == values[0]));
        }
    });
    assert_eq!(variable.outcome().unwrap(), full(300));
}
