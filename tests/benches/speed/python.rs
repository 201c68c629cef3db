//! The Python package beside its peers. `python_rows.py` measures, and this prints.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use tensorpen_tests::{cache_dir, guest, isolated};

use crate::{
    Result,
    report::{Target, row},
    runtimes::{python, script},
};

pub fn calls() -> Result {
    rows("calls")
}

pub fn batches() -> Result {
    rows("batches")
}

fn rows(group: &str) -> Result {
    let mut child = isolated(python())
        .arg(script("python_rows.py"))
        .arg(group)
        .arg(guest("guest-bench"))
        .env("TENSORPEN_CACHE_DIR", cache_dir())
        .stdout(Stdio::piped())
        .spawn()?;
    for line in BufReader::new(child.stdout.take().ok_or("no stdout")?).lines() {
        type Row = (String, String, f64, String, f64, Option<f64>, Option<f64>);
        let (name, unit, ours, baseline, theirs, most, least): Row = serde_json::from_str(&line?)?;
        let target = most.map(Target::AtMost).or(least.map(Target::AtLeast));
        row(&name, &unit, ours, (&baseline, theirs), target.unwrap_or(Target::None));
    }
    if child.wait()?.success() {
        return Ok(());
    }
    Err("the Python rows failed; tests/bench.sh installs what they need".into())
}
