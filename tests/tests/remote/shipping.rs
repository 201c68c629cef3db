//! What is sent so that a function can run, and where its results land.

use std::fs;

use sha2::{Digest, Sha256};
use tensorpen::{AttrValue, Context, ErrorKind, Function, Part};
use tensorpen_tests::{Place, guest};

use crate::{
    MIB, assert_carries, cluster, ramp,
    support::{Fails, Probe, Yields, constant_module, each, eventually, int},
};

/// A module whose function `f` gives `value`, padded to at least `MIB` bytes.
fn padded(value: i64) -> Vec<u8> {
    let padding = format!("(module (@custom \"padding\" \"{}\")", "x".repeat(MIB as usize));
    wat::parse_str(constant_module("f", value).replacen("(module", &padding, 1)).unwrap()
}

fn function(context: &Context, module: &[u8]) -> Function {
    context.register(module).unwrap().function("f").unwrap()
}

/// `compose` of a function with a bound tensor and one of another module.
fn composed(context: &Context, bound_first: bool) -> Function {
    let probe = context.register_file(guest("guest-probe")).unwrap();
    let first = probe.function("subtract").unwrap().bind("b", ramp(16, 1, 0)).unwrap();
    let mut slots = [("first", first), ("second", function(context, &padded(9)))];
    slots.rotate_left(usize::from(bound_first));
    let compose = probe.function("compose").unwrap();
    slots.iter().fold(compose, |compose, (slot, callee)| compose.bind(slot, callee).unwrap())
}

#[test]
fn a_module_is_sent_only_to_a_worker_that_lacks_it() {
    let (site, module) = (cluster(1).start(), padded(7));
    let f = function(&site.context, &module);
    let calls: Vec<_> = (0..4).map(|_| site.call(&f).start().unwrap()).collect();
    calls.iter().for_each(|outputs| assert_eq!(outputs.int(), 7));
    assert_carries(site.proxies[0].take_traffic().up, 1, MIB);

    let other = site.neighbour();
    assert_eq!(other.call(&function(&other.context, &module)).int(), 7);
    assert_carries(site.proxies[0].take_traffic().up, 0, MIB);
    assert_eq!(other.call(&function(&other.context, &padded(8))).int(), 8);
    assert_carries(site.proxies[0].take_traffic().up, 1, MIB);
}

#[test]
fn a_bound_tensor_is_sent_once_for_all_functions_and_contexts() {
    let probe = Probe::new(cluster(1)).warmed(&["step"]);
    let size = 4 * MIB;
    let table = |context: &Context| {
        let look_up = context.register_file(guest("guest-probe")).unwrap().function("look_up");
        look_up.unwrap().bind("rows", ramp(size, 2, 0)).unwrap()
    };
    let (first, other) = (table(&probe.context), probe.neighbour());
    let ((), traffic) = probe.metered(|| {
        assert_eq!(probe.call(&first).attr("row", 3).ints(), [6, 1]);
        assert_eq!(probe.call(&table(&probe.context)).attr("row", 4).ints(), [8, 2]);
        assert_eq!(probe.call(&first.bind("row", AttrValue::Int(5)).unwrap()).ints(), [10, 1]);
        assert_eq!(other.call(&table(&other.context)).attr("row", 6).ints(), [12, 1]);
    });
    assert_carries(traffic[0].up, 1, size);
}

#[test]
fn a_worker_ships_a_callee_to_its_peer_itself() {
    let probe = Probe::new(cluster(2));
    let (compose, step) = (probe.function("compose"), probe.function("step"));
    let compose = compose.bind("first", function(&probe.context, &padded(9))).unwrap();
    let compose = compose.bind("second", step.bind("plus", AttrValue::Int(1)).unwrap()).unwrap();
    probe.call(&compose).prepare().unwrap();
    let call = || probe.call(&compose).arg(int(0)).attr("device", probe.device(1)).int();
    let (results, traffic) = probe.metered(|| [call(), call()]);
    assert_eq!(results, [10, 10]);
    // The peer gets the callee's module, and not its caller's.
    assert!(fs::metadata(guest("guest-probe")).unwrap().len() > MIB / 16);
    assert!((MIB..MIB + MIB / 16).contains(&traffic[1].up), "{traffic:?}");
    assert_eq!(&*probe.records_of("f")[0].device, probe.device(1));
}

#[test]
fn the_parts_are_all_that_the_entry_can_reach() {
    let context = Context::builder().no_cache().build().unwrap();
    let entry = composed(&context, false);
    let (mut functions, mut modules, mut tensors) = (Vec::new(), Vec::new(), Vec::new());
    for part in entry.parts() {
        match part {
            Part::Function { hash, name, is_entry, .. } => {
                assert_eq!(is_entry, hash == entry.hash());
                functions.push(name.to_string());
            }
            Part::Module { hash, size, .. } => modules.push((hash.to_string(), size)),
            Part::Tensor { dtype, shape, size, .. } => tensors.push((dtype.name(), shape, size)),
            other => panic!("{other:?}"),
        }
    }
    let described = |wasm: Vec<u8>| {
        (
            Sha256::digest(&wasm).iter().map(|byte| format!("{byte:02x}")).collect(),
            wasm.len() as u64,
        )
    };
    let mut expected = [padded(9), fs::read(guest("guest-probe")).unwrap()].map(described);
    functions.sort();
    modules.sort();
    expected.sort();
    assert_eq!(functions, ["compose", "f", "subtract"]);
    assert_eq!(modules, expected);
    assert_eq!(tensors, [("i64", vec![2], 16)]);
}

#[test]
fn the_same_callee_has_the_same_hash_and_parts_in_any_context() {
    let (site, local) = (Place::Worker.site(), Context::builder().no_cache().build().unwrap());
    let (here, there) = (composed(&local, false), composed(&site.context, true));
    assert_eq!(here.hash(), there.hash());
    assert_eq!(format!("{:?}", here.parts()), format!("{:?}", there.parts()));
    let outputs = site.call(&there).arg(ramp(16, 1, 0)).run().unwrap();
    assert_eq!((outputs.int(), outputs.record().function_hash), (9, here.hash()));
}

#[test]
fn a_recursive_callee_is_listed_once() {
    let probe = Probe::new(Place::Local.setup());
    let count = |name| probe.function(name).parts().len();
    assert_eq!([count("step"), count("tree"), count("relay")], [2, 2, 3]);
}

#[test]
fn instantiations_are_shared_and_the_last_release_frees_the_instance() {
    let probe = Probe::new(cluster(1)).warmed(&["step"]);
    let (context, device, size) = (&probe.context, probe.device(0), MIB);
    let table = probe.function("look_up").bind("rows", ramp(size, 1, 0)).unwrap();
    let make = || context.instantiate(&table, &[("row", 5.into())], &device).unwrap();
    let (first, second) = (make(), make());
    assert_eq!(first, second);
    context.release(first).unwrap();
    assert_eq!(context.call(second).unwrap().ints(), [5, 1]);
    assert_eq!(context.call(second).unwrap().ints(), [5, 2]);
    context.release(second).unwrap();
    context.call(second).map(drop).fails(ErrorKind::NotFound, &[]);
    assert_eq!(probe.call(&table).attr("row", 5).ints(), [5, 1], "the instance was kept");
}

#[test]
fn functions_that_are_dropped_leave_room_for_others() {
    let probe = Probe::new(cluster(1).flag("--limit", "memory_budget=64MiB"));
    for round in 0..30 {
        let table = probe.function("look_up").bind("rows", ramp(4 * MIB, 1, round)).unwrap();
        eventually("there is room", || {
            probe
                .call(&table)
                .attr("row", 0)
                .outcome()
                .is_ok_and(|row| row.as_bytes()[0] == round as u8)
        });
    }
}

#[test]
fn results_land_where_the_signature_says_or_else_on_the_tasks_first_device() {
    let probe = Probe::new(Place::Cluster.setup().devices(2).each_with(2));
    let name = |task, cpu| format!("/job:worker/replica:0/task:{task}/device:CPU:{cpu}");
    for (task, bytes) in [(0, 8), (1, 8), (0, MIB)] {
        let call = |function| probe.function(function).call().device(&name(task, 1));
        let landed = each(call("scatter").arg(ramp(bytes, 1, 3)), |result| {
            assert!(result.fetch().unwrap() == ramp(bytes, 1, 3));
            result.device().to_string()
        });
        assert_eq!(landed, [name(task, 0), name(task, 1), name(1, 0)]);
        let ran = call("whereabouts").one();
        assert_eq!((ran.device().to_string(), ran.text()), (name(task, 0), name(task, 1)));
    }
    let negate = probe.context.op("Neg").unwrap().call().device(&name(0, 1));
    assert_eq!(negate.arg(int(1)).one().device().to_string(), name(0, 1));
}

#[test]
fn a_result_that_lands_elsewhere_outlives_the_worker_that_made_it() {
    let mut probe = Probe::new(Place::Cluster.setup().devices(2).each_with(2));
    let outputs = probe.begin("scatter").arg(ramp(MIB, 1, 0)).run().unwrap();
    probe.context.sync().unwrap();
    probe.site.workers.remove(0);
    assert!(outputs.named("away").unwrap().fetch().unwrap() == ramp(MIB, 1, 0));
}

#[test]
fn a_declared_device_that_is_not_there_fails_the_call() {
    let probe = Probe::new(Place::Worker.setup().devices(2));
    probe.begin("scatter").arg(int(1)).fails(ErrorKind::InvalidArgument, &["away", "task:1"]);
}
