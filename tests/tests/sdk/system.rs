//! Printing, clocks, files, and the optional features.

use std::fs;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tensorpen::ErrorKind;
use tensorpen_tests::{Run, scratch};

use crate::sdk;
use crate::support::{Finish, Loaded, builder, cargo, scalar, tensor, vector};

#[test]
fn printing_reaches_the_log() {
    let sdk = sdk();
    let log = sdk.call("prints").arg(vector(&[4u8, 5])).log();
    let (before, after) = log.split_once("tests/guests/rust/sdk/src/system.rs:").expect(&log);
    assert_eq!(before, "hello, log\n1 + \nu8[2] [4, 5][");
    assert!(after.ends_with("] x.len() + 1 = 3\n 3\n"), "{log}");
    assert_eq!(sdk.call("Size").arg(scalar(true)).log(), "from a macro\n");
}

#[test]
fn clocks_and_sleep() {
    let sdk = sdk();
    let date = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64();
    let (before, results, after) = (date(), sdk.call("nap").attr("seconds", 0.02).all(), date());
    let [slept, guests_date] = [0, 1].map(|index| results[index].as_slice::<f64>().unwrap()[0]);
    assert!((0.02..=after - before).contains(&slept), "{slept}");
    assert!((before..=after).contains(&guests_date), "{guests_date}");
    let long = sdk.call("nap").attr("seconds", 1e15).timeout(Duration::from_millis(50));
    long.fails(ErrorKind::DeadlineExceeded, "");
}

#[test]
fn files_are_reached_through_granted_folders() {
    let folder = scratch();
    let path = |name: &str| format!("{}/{name}", folder.path().display());
    for name in ["data/many", "data/out", "database"] {
        fs::create_dir_all(path(name)).unwrap();
        fs::write(path(&format!("{name}/a.txt")), name).unwrap();
    }
    let names: Vec<String> = (0..300).map(|n| path(&format!("data/many/{n:03}.txt"))).collect();
    names.iter().for_each(|name| fs::write(name, "").unwrap());
    let grants = builder().dir(path("data/")).writable_dir(path("data/out"));
    let sdk = Loaded::new(grants, "guest-sdk");
    let file = |action, name| sdk.call("file").attr("action", action).attr("path", &*path(name));

    assert_eq!(file("read", "data/many/a.txt").text(), "data/many");
    assert_eq!(file("tail", "./data//many/../many/a.txt").text(), "ny");
    assert_eq!(file("list", "data").text(), format!("{} {} ", path("data/many"), path("data/out")));
    assert!(file("list", "data/many").text().starts_with(&names.join(" ")));
    file("write", "data/out/a.txt").all();
    assert_eq!(fs::read_to_string(path("data/out/a.txt")).unwrap(), "written");

    file("write", "data/many/a.txt").fails(ErrorKind::Failed, "a.txt: permission denied");
    file("read", "data/b.txt").fails(ErrorKind::Failed, "data/b.txt: no such file");
    file("read", "data/many").fails(ErrorKind::Failed, "many: it is a folder");
    file("read", "data/../database/a.txt").fails(ErrorKind::Failed, "leaves its folder");
    file("read", "database/a.txt").fails(ErrorKind::Failed, "no folder that was granted");
    // More than the limit on open files, so each must have been closed.
    (0..100).for_each(|_| drop(file("read", "data/many/a.txt").text()));
}

#[test]
fn a_relative_folder_is_found_however_it_was_typed() {
    let expected = fs::read_to_string("guests/c/scale.c").unwrap();
    let read = |sdk: &Loaded, path| sdk.call("file").attr("action", "read").attr("path", path);
    for granted in ["guests", "./guests", "guests/c/", "."] {
        let sdk = Loaded::new(builder().dir(granted), "guest-sdk");
        assert_eq!(read(&sdk, "guests/c/scale.c").text(), expected);
        assert_eq!(read(&sdk, "./guests/c/scale.c").text(), expected);
        read(&sdk, "/guests/c/scale.c").fails(ErrorKind::Failed, "no folder that was granted");
    }
    read(&sdk(), "guests/c/scale.c").fails(ErrorKind::Failed, "`--dir` (granted: none)");
}

#[test]
fn the_optional_features_work() {
    cargo("build", "guest-extras").arg("--all-features").succeeds();
    let extras = Loaded::new(builder(), "guest-extras");
    let results = extras.call("column_means").arg(tensor(&[2, 2], &[1f64, 2.0, 3.0, 6.0])).all();
    assert_eq!(results, [vector(&[2f64, 4.0]), tensor(&[2, 2], &[1f64, 3.0, 2.0, 6.0])]);
    let [first, second] = [(); 2].map(|()| extras.call("random_bytes").fresh().all());
    assert!(first[0] != second[0] && first[1] != second[1]);
    assert_eq!(extras.call("logs").log(), "WARN guest_extras: 3 rows are odd\n");
}
