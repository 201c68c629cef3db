//! What a guest leaves with the host, errors and writes, stays within the call's limits.

use std::time::Duration;

use serde_json::json;
use tensorpen::{DType, ErrorKind::*, Tensor};
use tensorpen_tests::{Place, at_places};

use crate::{
    guest::{Guest, repeat},
    support::*,
};

at_places!([Local, Worker]: the_errors_that_a_guest_holds_are_charged);

fn the_errors_that_a_guest_holds_are_charged(place: Place) {
    let fail = "(memory.fill #65536 #97 #65536) (call $fail #65536 #65536) (return #2)";
    let attempt =
        "(local.set $id (call $call_new #256 #3)) (call $call_start (local.get $id) #0 #0)
                   (drop (call $wait (local.get $id)))";
    let guest = |each: &str| {
        let body = repeat(400, &format!("{attempt} {each}"))
            + &format!("{attempt} (call $error_raise (local.get $id)) (return #2)");
        let guest = Guest::new().pages(2).data(256, "bad").function("bad", fail);
        guest.declare(json!({"name": "f", "callees": ["bad"]}), &body)
    };
    let site = place.setup().limit("memory_budget", "16MiB").start();
    site.call_f(&guest("")).fails(LimitExceeded, &["`memory_budget`"]);
    site.call_f(&guest("(call $drop (local.get $id))")).fails(Failed, &["aaaa"]);
    site.still_works();
}

fn writer(body: &str) -> Guest {
    let params =
        json!([{"name": "v", "kind": "variable", "access": "mut"}, {"name": "xs", "list": true}]);
    Guest::new().declare(json!({"name": "f", "params": params}), body)
}

#[test]
fn many_writes_take_the_guests_own_time() {
    let (site, ones) = (Place::Local.site(), Tensor::from_fn(&[4 << 20], |_| 1u8).unwrap());
    let variable = site.variable(zeros(DType::U8, &[4 << 20]));
    let guest = writer("(loop (call $variable_add (call $x #0) (call $arg #1 #0)) (br 0))");
    let call = site.call_f(&guest).arg(&variable).arg(ones);
    call.cpu_time(Duration::from_millis(100)).fails(LimitExceeded, &["`cpu_time`"]);
    assert!(variable.read().unwrap().fetch().unwrap() == zeros(DType::U8, &[4 << 20]));
}

#[test]
fn any_sequence_of_writes_gives_what_a_plain_loop_gives() {
    const ROWS: usize = 5;
    let (site, mut random) = (Place::Local.site(), fastrand::Rng::with_seed(7));
    // The wide rows soon outgrow what is kept scattered.
    for width in [1, 3000].repeat(15) {
        let mut expected: Vec<i64> = (0..ROWS * width).map(|_| random.i64(-99..99)).collect();
        let variable = site.variable(Tensor::from_slice(&[ROWS, width], &expected).unwrap());
        let (mut body, mut inputs) = (String::new(), Vec::new());
        for _ in 0..random.usize(..7) {
            let (kind, first) = (random.u8(..6), inputs.len());
            let rows: Vec<i64> = match kind {
                0 | 1 => (0..ROWS as i64).collect(),
                _ => (0..random.usize(..4)).map(|_| random.i64(0..ROWS as i64)).collect(),
            };
            let values: Vec<i64> = (0..rows.len() * width).map(|_| random.i64(-99..99)).collect();
            for (index, value) in values.iter().enumerate() {
                let element = &mut expected[rows[index / width] as usize * width + index % width];
                *element = if kind == 0 { *value } else { *element + value };
            }
            inputs.push(Tensor::from_slice(&[rows.len()], &rows).unwrap());
            inputs.push(Tensor::from_slice(&[rows.len(), width], &values).unwrap());
            let write = match kind {
                0 => "assign (call $x #0)".to_owned(),
                1 => "add (call $x #0)".to_owned(),
                _ => format!("scatter_add (call $x #0) (call $arg #1 #{first})"),
            };
            body += &format!("(call $variable_{write} (call $arg #1 #{}))", first + 1);
        }
        let call = site.call_f(&writer(&body)).arg(&variable);
        inputs.into_iter().fold(call, |call, input| call.arg(input)).succeeds();
        let value = variable.read().unwrap().fetch().unwrap();
        assert!(value.as_slice::<i64>().unwrap() == expected, "{body}");
    }
}
