//! What other programs read: `--json`, a worker's log and metrics, and the kinds of error.

use serde_json::Value;
use tensorpen::ErrorKind;
use tensorpen_tests::Run;

use crate::{
    expect::eventually,
    listing::{self, Facts},
    operator::Folder,
};

/// The path and the type of each value. A null may stand for any type.
fn keys(path: &str, value: &Value, facts: &mut Facts) {
    let kind = match value {
        Value::Object(members) => {
            members.iter().for_each(|(key, value)| keys(&format!("{path}.{key}"), value, facts));
            "object"
        }
        Value::Array(items) => {
            items.iter().for_each(|item| keys(&format!("{path}[]"), item, facts));
            "list"
        }
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "bool",
        Value::Null => return,
    };
    facts.insert(format!("{path} {kind}"));
}

#[test]
fn every_key_metric_and_kind_of_error_remains() {
    let (folder, mut facts) = (Folder::new(), Facts::new());
    std::fs::copy(crate::fixture("abi.wat"), folder.path("abi.wat")).unwrap();
    std::fs::copy(crate::fixture("variables.npz"), folder.path("saved.npz")).unwrap();
    let worker = folder.worker_with("--cache-dir cache --quota memory=1GiB");
    for (command, arguments, status) in [
        ("run", format!("abi.wat:nested [1] --connect {}", worker.address), 0),
        ("run", "abi.wat:nested [1] --attr status=3".into(), 1),
        ("bench", "abi.wat:squares --calls 1".into(), 0),
        ("inspect", "abi.wat".into(), 0),
        ("inspect", "abi.wat:nested".into(), 0),
        ("inspect", "saved.npz".into(), 0),
        ("status", worker.address.clone(), 0),
        ("cache list", "--cache-dir cache".into(), 0),
    ] {
        let printed = folder.command(&format!("{command} {arguments} --json")).exits_with(status);
        keys(&format!("{command}: "), &serde_json::from_str(&printed.stdout).unwrap(), &mut facts);
    }

    eventually("both calls are logged", || worker.logged("call").len() >= 2);
    worker.logged("call").iter().for_each(|line| keys("log: ", line, &mut facts));
    let metrics = worker.http_get("/metrics");
    for line in metrics.lines() {
        if let Some(family) = line.strip_prefix("# TYPE ") {
            facts.insert(format!("metric: {family}"));
        } else if let Some((name, labels)) = line.split_once('{') {
            let labels = labels.split(',').filter_map(|label| label.split('=').next());
            facts.extend(labels.map(|label| format!("metric: {name} by {label}")));
        }
    }
    facts.extend(ErrorKind::ALL.iter().map(|kind| format!("error: {kind} {}", kind.grpc_code())));
    listing::check("outputs.txt", &facts);
}
