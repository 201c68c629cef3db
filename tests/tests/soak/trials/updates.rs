//! Functions are replaced again and again while they are being called. Each update has new code
//! and new weights. One author removes the old code, and the other never does.

use std::{
    sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

use tensorpen::{Context, ErrorKind};
use tensorpen_tests::guest;

use super::Size;
use crate::{
    expect::{Yields, constant_module},
    jobs::ramp,
    stage::{FIRST, Settings, Stage},
    watchdog::watched,
};

const AUTHORS: [(&str, bool); 2] = [("tidy", true), ("careless", false)];
/// Small enough for every cache to be full by half time.
const QUOTAS: &str = "quotas = { memory = '128MiB', modules = 400 }";
const CACHE: &str = "--limit=cache_memory=8MiB";
const ROWS: usize = 8192;

pub fn run(size: Size) {
    let settings = Settings::new(&AUTHORS.map(|(name, _)| (name, QUOTAS)));
    let stage = Stage::start(settings.cold_worker().arg(CACHE));
    let contexts = AUTHORS.map(|(name, removes)| (stage.context(name), removes));
    let (quarter, mut half_time) = (size.pick(5, 1250), None);
    for first in [0, 1, 2, 3].map(|index| index * quarter) {
        let start = Instant::now();
        thread::scope(|scope| {
            for (context, removes) in &contexts {
                scope.spawn(move || update_under_load(context, *removes, first, quarter));
            }
        });
        let (updates, now) = (2 * (first + quarter), stage.footprint());
        println!("{updates} updates, the last quarter in {:.1?}: {now}", start.elapsed());
        if first == quarter {
            half_time = Some(now);
        }
    }
    stage.regains(half_time.unwrap());
}

fn update_under_load(context: &Context, removes: bool, first: i64, count: i64) {
    let publish = |version| context.register(constant_module("version", version)).unwrap();
    let by_name = || context.function("version")?.call().device(FIRST).outcome();
    let look_up = context.register_file(guest("guest-probe")).unwrap().function("look_up").unwrap();
    let (mut old, latest, is_done) =
        (publish(first), AtomicI64::new(first), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(SeqCst) {
                let before = latest.load(SeqCst);
                let outcome = watched("a call during updates", by_name);
                let after = latest.load(SeqCst);
                match outcome {
                    Ok(found) => {
                        let found = found.as_slice::<i64>().unwrap()[0];
                        assert!((before..=after + 1).contains(&found), "{found} ran at {before}");
                    }
                    // It was removed between its look-up and its call.
                    Err(error)
                        if error.kind() == ErrorKind::NotFound && removes && after > before => {}
                    Err(error) => panic!("{error}"),
                }
                thread::sleep(Duration::from_millis(2));
            }
        });
        for version in first + 1..=first + count {
            watched("an update", || {
                let replaced = std::mem::replace(&mut old, publish(version));
                latest.store(version, SeqCst);
                if removes {
                    context.remove(&replaced).unwrap();
                }
                assert_eq!(by_name().unwrap().as_slice::<i64>().unwrap(), [version]);
                let table = look_up.bind("rows", ramp(ROWS, 1, version).unwrap()).unwrap();
                assert_eq!(table.call().device(FIRST).attr("row", 5).ints()[0], version + 5);
            });
        }
        is_done.store(true, SeqCst);
    });
}
