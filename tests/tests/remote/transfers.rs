//! Which way a tensor's bytes go, and how often.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use tensorpen::{ErrorKind, Transfer};
use tensorpen_tests::Way;

use crate::{
    MIB, assert_carries, cluster, patient_cluster, ramp,
    support::{Fails, Probe, Yields, eventually, int},
};

const SIZE: u64 = 4 * MIB;

#[test]
fn tensors_of_any_size_go_up_across_and_down() {
    let probe = Probe::new(cluster(2));
    let (inline, chunk) = (64 << 10, 256 << 10);
    for bytes in [0, 8, inline, inline + 8, chunk, chunk + 8, 64 * MIB] {
        let x = probe.tensor(ramp(bytes, 1, 0));
        assert!(x.fetch().unwrap() == ramp(bytes, 1, 0), "{bytes}");
        let twice = probe.step(x, "").attr("times", 2).one();
        let there = probe.on(1, "step").arg(twice).attr("plus", 1).one();
        assert!(there.fetch().unwrap() == ramp(bytes, 2, 1), "{bytes}");
    }
}

#[test]
fn a_tensor_goes_from_worker_to_worker_once_and_not_through_the_client() {
    for make in [Probe::new, Probe::asynchronous] {
        let probe = make(cluster(2)).warmed(&["step"]);
        let x = probe.step(ramp(SIZE, 1, 0), "").one();
        probe.context.sync().unwrap();
        let (results, traffic) = probe.metered(|| {
            let use_there = |plus| probe.on(1, "step").arg(&x).attr("plus", plus).one();
            let [first, second] = [1, 2].map(use_there);
            probe.context.sync().unwrap();
            let copy = x.copy_to(&probe.device(1)).unwrap();
            copy.shape().unwrap();
            [first, second, copy]
        });
        assert_carries(traffic[0].down, 1, SIZE);
        // The second worker fetched it, so nothing that large came in through its own door.
        assert_carries(traffic[1].up, 0, SIZE);
        for (result, plus) in results.iter().zip([1, 2, 0]) {
            assert!(result.fetch().unwrap() == ramp(SIZE, 1, plus));
        }
    }
}

#[test]
fn a_local_handle_is_uploaded_once_for_many_calls() {
    let probe = Probe::asynchronous(cluster(1)).warmed(&["step"]);
    let x = probe.context.tensor(ramp(SIZE, 1, 0)).unwrap();
    let ((), traffic) = probe.metered(|| {
        (0..4).for_each(|_| drop(probe.step(&x, "").one()));
        probe.context.sync().unwrap();
    });
    assert_carries(traffic[0].up, 1, SIZE);
    assert_carries(traffic[0].down, 0, SIZE);
}

#[test]
fn a_function_passes_tensors_between_workers_without_the_client() {
    let probe = Probe::new(cluster(3)).warmed(&["chain", "step"]);
    let x = probe.tensor(ramp(SIZE, 1, 0));
    let chain = probe.begin("chain").arg(&x).attr("scripts", vec![String::new(); 2]);
    let (result, traffic) = probe.metered(|| chain.attr("devices", probe.devices([1, 2])).one());
    // It goes from the first worker to the second, to the third and back.
    assert_carries(traffic.iter().map(|traffic| traffic.up + traffic.down).sum(), 3, SIZE);
    assert!(result.fetch().unwrap() == ramp(SIZE, 9, 1));
}

#[test]
fn a_download_resumes_where_it_broke_and_an_upload_starts_again() {
    let probe = Probe::new(patient_cluster(2)).warmed(&["step"]);
    let (size, proxy) = (4 * SIZE, &probe.proxies[0]);
    proxy.cut_after(Way::Up, size / 2);
    let (x, traffic) = probe.metered(|| probe.step(ramp(size, 1, 0), "").one());
    assert_eq!(traffic[0].cuts, 1);

    proxy.cut_after(Way::Down, size / 2);
    let (there, traffic) = probe.metered(|| probe.on(1, "step").arg(&x).one());
    assert_eq!(traffic[0].cuts, 1);
    assert_carries(traffic[0].down, 1, size);
    assert!(there.fetch().unwrap() == ramp(size, 1, 0));

    proxy.cut_after(Way::Down, size / 2);
    let (fetched, traffic) = probe.metered(|| x.fetch().unwrap());
    assert_eq!(traffic[0].cuts, 1);
    assert_carries(traffic[0].down, 1, size);
    assert!(fetched == ramp(size, 1, 0));
}

#[test]
fn a_hook_follows_each_transfer_to_its_end() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let kept = seen.clone();
    let keep = move |t: &Transfer| {
        kept.lock().unwrap().push((t.id, t.address.to_owned(), t.is_upload, t.done, t.total));
    };
    let probe = Probe::new(cluster(1).client(|b| b.on_transfer(keep))).warmed(&["step"]);
    seen.lock().unwrap().clear();
    probe.step(ramp(SIZE, 1, 0), "").outcome().unwrap();
    let seen = seen.lock().unwrap();
    let transfers: Vec<_> = seen.chunk_by(|a, b| a.0 == b.0).collect();
    assert_eq!(transfers.len(), 2, "{seen:?}");
    for (steps, is_upload) in transfers.into_iter().zip([true, false]) {
        assert!(steps.len() > 4 && steps.is_sorted_by_key(|step| step.3), "{steps:?}");
        let (_, address, way, done, total) = steps.last().unwrap();
        assert_eq!(
            (address, *way, *done, *total),
            (&probe.proxies[0].address, is_upload, SIZE, SIZE)
        );
    }
}

#[test]
fn a_tensor_that_the_other_side_has_no_room_for_is_refused_by_name() {
    let probe = Probe::new(cluster(1).flag("--limit", "tensor_size=1MiB"));
    let refusal = ["tensor_size"];
    probe.step(ramp(SIZE, 1, 0), "").fails(ErrorKind::LimitExceeded, &refusal);
    probe.run_another_call();
}

#[test]
fn a_transfer_that_is_stuck_ends_with_its_call() {
    let probe = Probe::asynchronous(patient_cluster(1)).warmed(&["step"]);
    let proxy = &probe.proxies[0];
    proxy.stall_after(Way::Up, MIB);
    let outputs = probe.step(ramp(16 * SIZE, 1, 0), "").start().unwrap();
    eventually("the upload is stuck", || proxy.is_stalled(Way::Up));
    outputs.cancel();
    thread::scope(|scope| {
        let waiting = scope.spawn(|| outputs.wait());
        eventually("the call ends", || waiting.is_finished());
        waiting.join().unwrap().fails(ErrorKind::Cancelled, &[]);
    });
    proxy.heal();
    assert_eq!(probe.step(int(1), "").int(), 1);
}
