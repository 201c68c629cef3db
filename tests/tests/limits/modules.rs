//! The fixed limits of a module's signatures. What is at a limit must also run on a worker.

use serde_json::{Value, json};
use tensorpen::{Outputs, Result};
use tensorpen_tests::{Place, Site};

use crate::{guest::Guest, support::bytes, table::Row};

fn run(site: &Site, guest: Guest, name: &str, arguments: usize) -> Result<Outputs> {
    let function = site.context.register(guest.text())?.function(name)?;
    (0..arguments).fold(site.call(&function), |call, _| call.arg(bytes([1]))).run()
}

fn values(count: usize) -> Value {
    (0..count).map(|index| json!({"name": format!("x{index}")})).collect()
}

#[test]
fn functions() {
    let site = Place::Worker.site();
    Row::named("Functions").is_edge_of(&["split it"], |count| {
        let add = |guest: Guest, index| guest.declare(json!({"name": format!("f{index}")}), "");
        run(&site, (1..count).fold(Guest::new(), add), "f1", 0)
    });
}

#[test]
fn parameters_and_results() {
    let (row, site) = (Row::named("Parameters"), Place::Worker.site());
    row.is_edge_of(&["use a list"], |count| {
        let signature = json!({"name": "f", "params": values(count)});
        run(&site, Guest::new().declare(signature, ""), "f", count)
    });
    row.is_edge_of(&["use a list"], |count| {
        let body = crate::guest::repeat(count, "(call $result (call $draft ##0))");
        let signature = json!({"name": "f", "results": values(count)});
        run(&site, Guest::new().declare(signature, &body), "f", 0)
    });
}

#[test]
fn name_in_a_signature() {
    let site = Place::Worker.site();
    Row::named("Name in a signature").is_edge_of(&["shorten it"], |len| {
        let name = "n".repeat(len);
        run(&site, Guest::new().function(&name, ""), &name, 0)
    });
}

#[test]
fn signatures() {
    let site = Place::Worker.site();
    Row::named("Signatures").is_edge_of(&["split the module"], |len| {
        let signature = r#"{"abi": 1, "name": "f"}"#;
        let section = signature.replace('"', "\\\"") + &" ".repeat(len - signature.len());
        let text = format!(
            r#"(module (memory (export "memory") 1) (@custom "tensorpen" "{section}")
                 (func (export "tensorpen:f") (result i32) (i32.const 0)))"#
        );
        site.call(&site.context.register(text)?.function("f")?).run()
    });
}
