//! Tenants call again and again with a timeout that is too short for a cold start. The start must
//! get done all the same, and only once.

use std::time::Duration;

use tensorpen::{Context, ErrorKind, Function};
use tensorpen_tests::{Proxy, guest};

use super::Size;
use crate::{
    expect::{Yields, constant_module, eventually, int},
    stage::{FIRST, Settings, Stage, client},
};

/// Each way. Shipping a module takes four round trips, and a warm call one.
const DELAY: Duration = Duration::from_millis(100);
const BELOW_A_COMPILE: Duration = Duration::from_millis(50);

pub fn run(_: Size) {
    let settings = Settings::new(&[("near", ""), ("fickle", ""), ("far", "")]);
    let stage = Stage::start(&mut settings.cold_worker());
    let compiles = stage.total("compiles_total");
    let step = |context: &Context| {
        context.register_file(guest("guest-probe")).unwrap().function("step").unwrap()
    };

    let near = stage.context("near");
    let function = step(&near);
    retry("in one context", || ends_in(BELOW_A_COMPILE, &function));

    retry("in a new context each time", || {
        let context = stage.context("fickle");
        ends_in(BELOW_A_COMPILE, &step(&context))
    });

    let proxy = Proxy::to(&stage.worker.address);
    let far = client("far").workers([&proxy.address]).build().unwrap();
    let function = far.register(constant_module("f", 7)).unwrap().function("f").unwrap();
    proxy.delay(DELAY);
    retry("over a slow link", || ends_in(3 * DELAY, &function));

    assert_eq!(stage.total("compiles_total") - compiles, 3);
}

fn retry(how: &str, mut succeeds: impl FnMut() -> bool) {
    assert!(!succeeds(), "the timeout is long enough for a cold start");
    let mut attempts = 1;
    eventually(&format!("a call succeeds {how}"), || {
        attempts += 1;
        succeeds()
    });
    println!("{how}: {attempts} attempts");
}

fn ends_in(timeout: Duration, function: &Function) -> bool {
    let outcome = function.call().device(FIRST).arg(int(7)).timeout(timeout).outcome();
    match &outcome {
        Ok(found) => assert!(*found == int(7)),
        Err(error) => assert_eq!(error.kind(), ErrorKind::DeadlineExceeded, "{error}"),
    }
    outcome.is_ok()
}
