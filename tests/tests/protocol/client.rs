//! Our client against workers that are absent, killed, restarted or short of memory.

use std::net::TcpListener;

use tensorpen::{Context, ErrorKind, Function, Tensor, Worker};
use tensorpen_tests::{Place, Site, WorkerProcess, cache_dir, guest};

fn function(site: &Site, name: &str) -> Function {
    site.context.register_file(guest("guest-bench")).unwrap().function(name).unwrap()
}

fn ramp(len: usize) -> Tensor {
    Tensor::from_fn(&[len], |index| (index % 4099) as f32).unwrap()
}

#[test]
fn tensors_of_any_size_go_up_across_and_down() {
    let site = Place::Cluster.setup().devices(2).start();
    let double = function(&site, "double");
    for len in [0, 1, 16 << 10, (16 << 10) + 1, 64 << 10, (64 << 10) + 1, 16 << 20] {
        let x = site.tensor(ramp(len));
        assert!(x.fetch().unwrap() == ramp(len));
        let twice = site.call(&double).arg(x).run().unwrap().into_one().unwrap();
        let fourfold =
            double.call().device(&site.device(1)).arg(twice).run().unwrap().into_one().unwrap();
        let expected = Tensor::from_fn(&[len], |index| (4 * (index % 4099)) as f32).unwrap();
        assert!(fourfold.fetch().unwrap() == expected, "{len}");
    }
}

#[test]
fn dropped_handles_and_removed_modules_are_freed_on_the_worker() {
    let site = Place::Worker.setup().limit("memory_budget", "40MiB").start();
    for _ in 0..30 {
        let module = site.context.register_file(guest("guest-bench")).unwrap();
        let double = module.function("double").unwrap();
        site.call(&double).arg(ramp(1 << 20)).run().unwrap();
        site.context.remove(&module).unwrap();
    }
}

#[test]
fn a_killed_worker_fails_only_its_own_calls() {
    let mut site = Place::Cluster.setup().devices(2).start();
    let (total, double) = (function(&site, "total"), function(&site, "double"));
    site.call(&total).prepare().unwrap();
    let held = site.tensor(ramp(1 << 20));
    let waiting = site.call(&total).arg(ramp(1)).attr("linger_ms", 60_000).start().unwrap();
    let address = site.workers.remove(0).address.clone();
    let error = waiting.wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unreachable, "{error}");
    assert!(error.message().contains(&address), "{error}");
    assert_eq!(held.fetch().unwrap_err().kind(), ErrorKind::Unreachable);
    let other =
        double.call().device(&site.device(1)).arg(ramp(3)).run().unwrap().into_one().unwrap();
    assert_eq!(other.fetch().unwrap().as_slice::<f32>().unwrap(), [0.0, 2.0, 4.0]);

    let _again = WorkerProcess::start_at(&address, &[]);
    // The first attempt may still meet the old connection's failure.
    let attempts = (0..3).map(|_| site.call(&double).arg(ramp(1)).run().unwrap_err().kind());
    assert_eq!(attempts.collect::<Vec<_>>()[2], ErrorKind::WorkerRestarted);
}

#[test]
fn an_address_without_a_worker_is_named() {
    let connect = |address: &str| Context::builder().workers([address]).build().unwrap_err();
    for malformed in ["", "127.0.0.1", "127.0.0.1:port", "127.0.0.1:1/path"] {
        assert_eq!(connect(malformed).kind(), ErrorKind::InvalidArgument, "{malformed}");
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let error = connect(&address);
    assert!(
        error.kind() == ErrorKind::Unreachable && error.message().contains(&address),
        "{error}"
    );
}

#[test]
fn an_embedded_worker_serves_until_it_is_dropped() {
    let worker = Worker::listen("127.0.0.1:0", Context::builder().cache_dir(cache_dir())).unwrap();
    let address = worker.address();
    let context = Context::builder().workers([format!("http://{address}")]).build().unwrap();
    let double = context.register_file(guest("guest-bench")).unwrap().function("double").unwrap();
    let call = || double.call().device("/job:worker").arg(ramp(2)).run();
    assert_eq!(
        call().unwrap().into_one().unwrap().fetch().unwrap().as_slice::<f32>().unwrap(),
        [0.0, 2.0]
    );
    drop(worker);
    assert!(matches!(
        call().unwrap_err().kind(),
        ErrorKind::Unreachable | ErrorKind::ContextExpired
    ));
}
