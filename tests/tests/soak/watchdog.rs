//! Ends the trial when one step of it hangs.

use std::{
    sync::{Mutex, Once},
    thread::{self, ThreadId},
    time::{Duration, Instant},
};

/// No job may take this long, whatever has failed. It is well below a call's default timeout.
const HANG: Duration = Duration::from_secs(120);

static STEPS: Mutex<Vec<(ThreadId, &str, Instant)>> = Mutex::new(Vec::new());

pub fn watched<T>(what: &'static str, step: impl FnOnce() -> T) -> T {
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| drop(thread::spawn(watch)));
    let entry = (thread::current().id(), what, Instant::now());
    STEPS.lock().unwrap().push(entry);
    let outcome = step();
    STEPS.lock().unwrap().retain(|other| *other != entry);
    outcome
}

fn watch() {
    loop {
        thread::sleep(Duration::from_secs(1));
        for (_, what, start) in STEPS.lock().unwrap().iter() {
            assert!(start.elapsed() < HANG, "{what} hangs");
        }
    }
}
