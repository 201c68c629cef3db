//! A client that has none of our code, and learns the protocol by reflection.

use tensorpen_tests::{Run, guest, reference};

use crate::raw::worker;

#[test]
fn a_stock_client_checks_health_and_calls_a_function() {
    let worker = worker(&[]);
    let mut client = reference("stock_client.py");
    let printed = client.arg(&worker.address).arg(guest("guest-bench")).succeeds().stdout;
    assert_eq!(printed, "SERVING\n(2.0, 5.0)\n");
}
