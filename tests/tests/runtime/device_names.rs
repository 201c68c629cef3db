use std::fs;

use tensorpen::{Context, DeviceName, ErrorKind::InvalidArgument};
use tensorpen_tests::{Place, at_places, repo_root};

use crate::support::*;

at_places!([Local, Worker, Cluster]: devices_have_full_names_and_local_ones_come_first);

fn table(file: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(repo_root().join("tests/data").join(file)).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let rows: Vec<_> = lines.map(|line| line.split('\t').map(str::to_owned).collect()).collect();
    assert!(rows.len() >= 40, "{file} is cut short");
    rows
}

#[track_caller]
fn name(text: &str) -> DeviceName {
    text.parse().unwrap()
}

#[test]
fn names_parse_as_the_table_says() {
    for row in table("device_names.tsv") {
        let (parsed, note) = (row[0].parse::<DeviceName>(), &row[7]);
        if row[1] == "error" {
            assert!(parsed.is_err(), "{:?}: {note}", row[0]);
            parsed.fails(InvalidArgument, &[&row[0], "not a device name"]);
            continue;
        }
        let parsed = parsed.unwrap();
        let number = |number: Option<u32>| number.map(|n| n.to_string()).unwrap_or_default();
        let fields = [
            parsed.job().unwrap_or_default().to_owned(),
            number(parsed.replica()),
            number(parsed.task()),
            parsed.device_type().unwrap_or_default().to_owned(),
            number(parsed.id()),
        ];
        assert_eq!(fields, row[2..7], "{:?}: {note}", row[0]);
        assert_eq!(name(&parsed.to_string()), parsed);
    }
}

#[test]
fn names_merge_as_the_table_says_and_neither_side_wins() {
    for row in table("device_merge.tsv") {
        let merge = if row[2] == "1" { DeviceName::merge_soft } else { DeviceName::merge };
        let (a, b) = (name(&row[0]), name(&row[1]));
        for merged in [merge(&a, &b), merge(&b, &a)] {
            match row[3].as_str() {
                "error" => drop(merged.fails(InvalidArgument, &[&a.to_string(), &b.to_string()])),
                expected => assert_eq!(merged.unwrap().to_string(), expected, "{row:?}"),
            }
        }
    }
}

#[test]
fn names_print_in_a_fixed_order() {
    for (given, printed) in [
        ("/gpu:2/task:1/replica:7/job:eval", "/job:eval/replica:7/task:1/device:GPU:2"),
        ("/device:WASM/job:*", "/device:WASM:*"),
        ("/task:007", "/task:7"),
        ("/", ""),
    ] {
        assert_eq!(name(given).to_string(), printed);
    }
}

#[test]
fn a_pattern_matches_where_each_field_that_it_sets_is_equal() {
    let device = name("/job:ps/replica:0/task:2/device:CPU:1");
    for pattern in ["", "/job:ps", "/task:2/replica:*", "/cpu:1", "/device:CPU", "/job:ps/CPU:*"] {
        assert!(name(pattern).matches(&device), "{pattern}");
    }
    for pattern in ["/job:PS", "/replica:1", "/task:0", "/cpu:0", "/gpu:1", "/device:cpu:1"] {
        assert!(!name(pattern).matches(&device), "{pattern}");
    }
    assert!(!device.matches(&name("/job:ps")));
}

#[test]
fn an_address_space_needs_job_replica_and_task() {
    let shared = |a, b| name(a).shares_address_space(&name(b));
    assert!(shared("/job:a/replica:0/task:1/cpu:0", "/job:a/replica:0/task:1/gpu:3"));
    assert!(!shared("/job:a/replica:0/task:1", "/job:a/replica:0/task:2"));
    assert!(!shared("/job:a/replica:0/task:1", "/job:a/replica:1/task:1"));
    assert!(!shared("/job:a/replica:0/task:1", "/job:b/replica:0/task:1"));
    assert!(!shared("/job:a/replica:0/task:1", "/job:a/task:1"));
    assert!(!shared("/job:a/task:1", "/job:a/task:1"));
}

#[test]
fn a_request_may_be_a_local_name() {
    let request = DeviceName::parse_request("CPU:1").unwrap();
    let completed = name("/job:a/replica:0/task:4").merge(&request).unwrap();
    assert_eq!(completed.to_string(), "/job:a/replica:0/task:4/device:CPU:1");
    for malformed in ["CPU", "CPU:", "CPU:-1", ":0", "*:0", "CPU:0:1", " CPU:0", "job:worker"] {
        DeviceName::parse_request(malformed).fails(InvalidArgument, &["not a device name"]);
    }
}

#[test]
fn a_context_needs_a_device() {
    Context::builder().devices(0).build().fails(InvalidArgument, &["devices", "not 0"]);
    Context::builder().devices(usize::MAX).build().fails(InvalidArgument, &["devices"]);
}

fn devices_have_full_names_and_local_ones_come_first(place: Place) {
    let site = place.setup().devices(2).start();
    let names: Vec<_> = site.context.devices().iter().map(DeviceName::to_string).collect();
    let worker = |task, id| format!("/job:worker/replica:0/task:{task}/device:CPU:{id}");
    let others = match place {
        Place::Local => vec!["/job:localhost/replica:0/task:0/device:CPU:1".to_owned()],
        Place::Worker => vec![worker(0, 0), worker(0, 1)],
        Place::Cluster => vec![worker(0, 0), worker(1, 0)],
    };
    assert_eq!((names[0].as_str(), &names[1..]), (LOCAL, &others[..]));
}
