//! Records of calls, and the trace that is made of them.

use std::{
    collections::{BTreeMap, HashSet},
    fs, thread,
};

use serde_json::Value;
use tensorpen::ErrorKind::*;
use tensorpen_tests::{Place, at_places, scratch};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    every_call_yields_one_record,
    a_record_tells_where_the_time_and_memory_went,
    a_trace_shows_each_call_on_its_device,
);
at_places!([Local, Worker, Cluster]: a_trace_shows_nested_calls_inside_their_caller);

fn every_call_yields_one_record(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let step = |x, script, label| probe.step(x, script).label("case", label);
    let x = probe.tensor(int(1));
    let failed = step(x.clone(), "panic", "failed").one();
    step(failed, "", "poisoned").fails(Panic, &[]);
    step(x.clone(), "", "refused").attr("minus", 1).fails(InvalidArgument, &[]);
    step(x.clone(), "sleep", "late").timeout(BRIEF).fails(DeadlineExceeded, &[]);
    let own = record(step(x, "say \u{1b}[2Jdone", "good"));
    let records = probe.records();
    let cases: Vec<_> = records.iter().map(|r| (r.labels[0].1.as_str(), r.error)).collect();
    let expected = [
        ("failed", Some(Panic)),
        ("poisoned", Some(Panic)),
        ("refused", Some(InvalidArgument)),
        ("late", Some(DeadlineExceeded)),
        ("good", None),
    ];
    assert_eq!(cases, expected);
    assert_eq!(records.iter().map(|record| record.id).collect::<HashSet<_>>().len(), 5);
    for record in &records {
        assert_eq!((&*record.function, &*record.device), ("step", probe.device(0).as_str()));
        assert_eq!(record.function_hash, probe.function("step").hash());
    }
    assert_eq!(own.id, records[4].id);
    assert!(own.usage.log.ends_with("done\n") && !own.usage.log.contains('\u{1b}'));
}

fn a_record_tells_where_the_time_and_memory_went(place: Place) {
    let probe = Probe::asynchronous(place.setup());
    let (gate, first) = probe.held(1);
    let second = probe.step(first.one(), "hoard 20").run().unwrap();
    thread::sleep(3 * BRIEF);
    gate.open();
    let (first, second) = (first.record().usage, second.record().usage);
    assert!(first.run_time >= 3 * BRIEF && first.cpu_time < first.run_time / 2, "{first:?}");
    assert!(!first.warm && !first.compile_time.is_zero() && first.peak_memory < 20 << 20);
    assert!(second.warm && second.queue_time >= 2 * BRIEF, "{second:?}");
    assert!((20 << 20..40 << 20).contains(&second.peak_memory), "{second:?}");
}

#[test]
fn a_hook_that_panics_costs_no_result() {
    let site = Place::Local.setup().client(|b| b.on_record(|_| panic!("in the hook"))).start();
    let module = site.context.register(constant_module("f", 4)).unwrap();
    assert_eq!(module.only_function().unwrap().call().int(), 4);
}

#[derive(Debug)]
struct Slice {
    name: String,
    device: String,
    track: u64,
    /// In nanoseconds, which is how Perfetto compares them.
    start: i64,
    end: i64,
    args: Value,
}

/// The slices of the calls. Every slice must lie apart from or inside the others on its track.
fn saved_trace(probe: &Probe) -> Vec<Slice> {
    let folder = scratch();
    let path = folder.path().join("trace.json");
    probe.context.save_trace(&path).unwrap();
    let trace: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let events =
        |phase| trace["traceEvents"].as_array().unwrap().iter().filter(move |e| e["ph"] == phase);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let nanos = |value: &Value| (value.as_f64().unwrap() * 1e3).round() as i64;
    let names = events("M").filter(|event| event["name"] == "process_name");
    let devices: BTreeMap<_, _> =
        names.map(|e| (e["pid"].as_u64(), text(&e["args"]["name"]))).collect();
    let slice = |event: &Value| Slice {
        name: text(&event["name"]),
        device: devices[&event["pid"].as_u64()].clone(),
        track: event["tid"].as_u64().unwrap(),
        start: nanos(&event["ts"]),
        end: nanos(&event["ts"]) + nanos(&event["dur"]),
        args: event["args"].clone(),
    };
    let (compiles, calls): (Vec<_>, Vec<_>) =
        events("X").map(slice).partition(|s| s.name == "compile");
    for (index, a) in calls.iter().enumerate() {
        assert!(0 <= a.start && a.start <= a.end, "{a:?}");
        for b in calls[..index].iter().filter(|b| b.track == a.track) {
            assert!(a.device == b.device && (a.end <= b.start || b.end <= a.start), "{a:?} {b:?}");
        }
    }
    for compile in compiles {
        assert!(calls.iter().any(|call| call.track == compile.track && call.holds(&compile)));
    }
    calls
}

impl Slice {
    fn holds(&self, other: &Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

fn traced(place: Place) -> Probe {
    Probe::asynchronous(place.setup().devices(2).client(|builder| builder.trace(true)))
}

fn a_trace_shows_each_call_on_its_device(place: Place) {
    let (probe, awkward) = (traced(place), "\"\\\n\u{1}é");
    assert!(saved_trace(&probe).is_empty());
    let held = [1, 2, 3].map(|x| probe.held(x));
    for n in 0..100 {
        probe.step(int(1), "count 10000").device(&probe.device(n % 2)).run().unwrap();
    }
    probe.step(int(1), "fail").label(awkward, awkward).fails(Failed, &[]);
    held.iter().for_each(|(gate, _)| gate.open());
    probe.context.sync().unwrap();

    let (slices, records) = (saved_trace(&probe), probe.records());
    assert_eq!((slices.len(), records.len()), (104, 104));
    let slice_of = |id: u64| slices.iter().find(|slice| slice.args["id"] == id).unwrap();
    for record in &records {
        let slice = slice_of(record.id);
        assert_eq!((slice.name.as_str(), slice.device.as_str()), ("step", &*record.device));
        assert_eq!(slice.args["error"].as_str(), record.error.map(|kind| kind.name()));
    }
    let tracks = held.map(|(_, outputs)| slice_of(outputs.record().id).track);
    assert_eq!(HashSet::from(tracks).len(), 3);
    assert_eq!(slices.iter().filter(|slice| slice.args["labels"][0][1] == awkward).count(), 1);
}

fn a_trace_shows_nested_calls_inside_their_caller(place: Place) {
    let probe = traced(place);
    let tree = probe.begin("tree").attr("depth", 2).attr("width", 3);
    let root = record(tree.attr("devices", probe.devices([0, 1])));
    let slices = saved_trace(&probe);
    assert_eq!(slices.len(), 13);
    assert!(probe.devices([0, 1]).iter().all(|device| slices.iter().any(|s| s.device == *device)));
    for slice in slices.iter().filter(|slice| slice.args["id"] != root.id) {
        let parent =
            slices.iter().find(|parent| parent.args["id"] == slice.args["parent"]).unwrap();
        // Clocks of two processes agree only as closely as a message travels.
        assert!(place != Place::Local || parent.holds(slice), "{parent:?} {slice:?}");
    }
}

#[test]
fn a_trace_must_be_asked_for_and_have_somewhere_to_go() {
    let folder = scratch();
    let saved = Place::Local.site().context.save_trace(folder.path().join("trace.json"));
    saved.fails(InvalidArgument, &["trace(true)"]);
    let saved = traced(Place::Local).context.save_trace(folder.path().join("absent/trace.json"));
    saved.fails(NotFound, &["absent"]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}
