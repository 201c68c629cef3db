//! An interface as a set of facts. A later release may add facts, and may lose none.

use std::{collections::BTreeSet, fs};

use tensorpen_tests::target_dir;

use crate::fixture;

pub type Facts = BTreeSet<String>;

pub fn lost<'a>(released: &'a Facts, today: &'a Facts) -> Vec<&'a str> {
    released.difference(today).map(String::as_str).collect()
}

/// Leaves today's form of a fixture in the build folder, for the next release to keep.
pub fn record(name: &str, content: impl AsRef<[u8]>) {
    let folder = target_dir().join("interfaces");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(name), content).unwrap();
}

#[track_caller]
pub fn check(name: &str, today: &Facts) {
    record(name, today.iter().map(|fact| fact.clone() + "\n").collect::<String>());
    let released = fs::read_to_string(fixture(name)).unwrap();
    let released: Facts = released.lines().map(str::to_owned).collect();
    assert!(!released.is_empty());
    assert_eq!(lost(&released, today), [""; 0], "these facts of {name} hold no more");
}
