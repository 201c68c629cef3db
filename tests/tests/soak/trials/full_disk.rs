//! The cache's disk is full: first of another's file, and then of the cache's own entries.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::ErrorKind::StorageFull,
    process::Command,
};

use tensorpen_tests::{Run, WorkerProcess};

use super::Size;
use crate::{
    expect::{Yields, eventually},
    stage::{Settings, Stage, client, constant},
};

const TENANT: &str = "author";
/// Room for about a dozen tiny entries.
const DISK: usize = 256 << 10;

pub fn run(size: Size) {
    let settings = Settings::new(&[(TENANT, "")]);
    let [disk, filler, log] = ["cache", "cache/filler", "log"].map(|name| settings.path(name));
    fs::create_dir(&disk).unwrap();
    let options = format!("size={DISK},mode=700");
    Command::new("mount").args(["-t", "tmpfs", "-o", &options, "none"]).arg(&disk).succeeds();
    let fill =
        || assert_eq!(fs::write(&filler, vec![1; 2 * DISK]).unwrap_err().kind(), StorageFull);
    let files = |suffix: &str| -> BTreeSet<_> {
        let paths = fs::read_dir(&disk).unwrap().map(|file| file.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|own| own == suffix)).collect()
    };

    fill();
    let stage = Stage::start(settings.cold_worker().stderr(File::create(&log).unwrap()));
    let (context, mut version) = (stage.context(TENANT), 0);
    let mut is_next_stored = || {
        let before = files("entry");
        version += 1;
        assert_eq!(constant(&context, version).int(), version);
        !files("entry").is_subset(&before)
    };
    assert!(!is_next_stored());
    eventually("the operator is told", || {
        fs::read_to_string(&log).unwrap().contains("No space left on device")
    });
    stage.bystander.goes_on();

    fs::remove_file(&filler).unwrap();
    let count = size.pick(30, 300);
    (0..count).for_each(|_| assert!(is_next_stored(), "old entries keep a new one out"));
    assert!((2..count).contains(&files("entry").len()), "the disk never filled, or was emptied");
    fill();
    assert!(is_next_stored());
    assert!(files("tmp").is_empty());

    let next = WorkerProcess::of(&mut settings.cold_worker());
    let context = client(TENANT).workers([&next.address]).build().unwrap();
    let outputs = constant(&context, version).run().unwrap();
    assert!(!outputs.record().usage.compiled, "the last entry is not whole");
    assert_eq!(outputs.int(), version);
}
