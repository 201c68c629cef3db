//! A client that has none of our code, and learns the protocol by reflection.

use std::fs::read_to_string;

use tensorpen_tests::{Run, guest, reference, repo_root};

use crate::raw::worker;

#[test]
fn the_manuals_stock_client_registers_and_calls_a_function() {
    let worker = worker(&[]);
    let mut client = reference("stock_client.py");
    let printed = client.arg(&worker.address).arg(guest("guest-bench")).succeeds().stdout;
    assert_eq!(printed, "SERVING\nNOT_FOUND True\n(2.0, 5.0)\n");
    let [page, script] = ["docs/protocol.md", "tests/reference/stock_client.py"]
        .map(|path| read_to_string(repo_root().join(path)).unwrap());
    assert!(page.contains(&format!("```python\n{script}```\n\n```text\n{printed}```")));
}
