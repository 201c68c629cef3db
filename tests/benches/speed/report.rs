//! Timing, and the table.

use std::time::Instant;

use crate::Result;

/// Something that gives a time in seconds.
pub type Trial<'a> = &'a mut dyn FnMut() -> Result<f64>;

pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

/// The least time of each trial. They take turns, since the machine's speed drifts.
pub fn best_of<const N: usize>(rounds: usize, mut trials: [Trial; N]) -> Result<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (trial, best) in trials.iter_mut().zip(&mut best) {
            *best = best.min(trial()?);
        }
    }
    Ok(best)
}

/// The mean seconds of `count` runs in a row.
pub fn each<T>(count: usize, mut work: impl FnMut() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    for _ in 0..count {
        std::hint::black_box(work()?);
    }
    Ok(start.elapsed().as_secs_f64() / count as f64)
}

pub fn header() {
    println!("| Measurement | tensorpen | Baseline | Ratio | Target |\n|---|---|---|---|---|");
}

pub fn row(name: &str, unit: &str, ours: f64, (baseline, theirs): (&str, f64), target: Target) {
    let ratio = ours / theirs;
    let verdict = |sign, bound: f64, is_met| {
        format!("{sign} {}: {}", digits(bound), if is_met { "met" } else { "MISSED" })
    };
    let target = match target {
        Target::AtMost(bound) => verdict("at most", bound, ratio <= bound),
        Target::AtLeast(bound) => verdict("at least", bound, ratio >= bound),
        Target::None => "none".to_owned(),
    };
    let [ours, theirs, ratio] = [ours, theirs, ratio].map(digits);
    println!("| {name} | {ours} {unit} | {theirs} {unit}, {baseline} | {ratio} | {target} |");
}

/// Three significant digits.
fn digits(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0);
    format!("{value:.*}", decimals as usize)
}

/// A line such as `Pss` of a file under `/proc`, in MiB.
pub fn memory_mib(file: &str, field: &str) -> Result<f64> {
    let text = std::fs::read_to_string(file)?;
    let line = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    Ok(line.ok_or("no such field")?.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}
