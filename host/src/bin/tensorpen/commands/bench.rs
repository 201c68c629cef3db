use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use tensorpen::{Call, CallRecord};

use crate::{
    args::BenchArgs,
    console,
    failure::Result,
    inputs::Inputs,
    json,
    session::{Job, Session},
};

const WARM_TIME: Duration = Duration::from_secs(1);
const FRESH_TIME: Duration = Duration::from_millis(250);
const FEWEST_CALLS: usize = 3;
const MOST_CALLS: usize = 1_000_000;

/// The times of one kind of call, shortest first.
struct Row {
    key: &'static str,
    label: &'static str,
    times: Vec<Duration>,
}

pub fn bench(args: &BenchArgs) -> Result<()> {
    let call = &args.call;
    call.trace.iter().try_for_each(|path| super::check_folder_of(path))?;
    let mut inputs = None;
    let mut settings = call.settings.clone();

    let session = Session::start(call, &settings)?;
    let (mut job, first, record) = cold_start(args, &session, &mut inputs)?;
    console::show_log(&record);
    let calls = args.calls.map(|calls| calls as usize);
    let warm = repeat(calls, WARM_TIME, || job.call())?;
    let fresh = repeat(None, FRESH_TIME, || job.call().fresh())?;
    session.save_trace(call)?;
    drop(job);
    let (is_connected, has_compiled) = (session.is_connected, session.has_compiled(&record));
    drop(session);

    // A second context shows the start that the first did not: with the compiler, or without.
    let mut rows = vec![first];
    if !is_connected && !settings.no_cache {
        settings.no_cache = !has_compiled;
        let session = Session::start(call, &settings)?;
        rows.push(cold_start(args, &session, &mut inputs)?.1);
        rows.sort_by_key(|row| row.key != "cold_compiled");
        rows.dedup_by_key(|row| row.key);
    }
    rows.push(Row { key: "fresh", label: "call in a new instance", times: fresh });
    rows.push(Row { key: "warm", label: "warm call", times: warm });
    if call.json { print_json(&rows, &record) } else { print_table(&rows, &record) }
}

/// Times the loading of the function and its first call. The inputs are read only once.
fn cold_start<'a>(
    args: &BenchArgs,
    session: &'a Session,
    inputs: &mut Option<Inputs>,
) -> Result<(Job<'a>, Row, CallRecord)> {
    let start = Instant::now();
    let function = session.function(&args.call)?;
    let loading = start.elapsed();
    let inputs = match inputs {
        Some(inputs) => inputs,
        None => inputs.insert(Inputs::read(&args.call.given, function.signature())?),
    };
    let mut job = session.job(&args.call, &function, inputs.clone())?;
    job.keep_tensors()?;

    let start = Instant::now();
    let outputs = job.call().run()?;
    let times = vec![loading + start.elapsed()];
    let record = outputs.record();
    let (key, label) = if session.has_compiled(&record) {
        ("cold_compiled", "cold start, compiling")
    } else {
        ("cold_cached", "cold start, cached code")
    };
    Ok((job, Row { key, label, times }, record))
}

/// Times `count` calls or, without one, as many as fit in `period`.
fn repeat(
    count: Option<usize>,
    period: Duration,
    mut call: impl FnMut() -> Call,
) -> Result<Vec<Duration>> {
    let (begun, mut times) = (Instant::now(), Vec::new());
    let is_enough = |done: usize| match count {
        Some(count) => done >= count,
        None => done >= MOST_CALLS || (done >= FEWEST_CALLS && begun.elapsed() >= period),
    };
    while !is_enough(times.len()) {
        let start = Instant::now();
        call().run()?.into_vec()?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times)
}

impl Row {
    fn percentile(&self, percent: usize) -> Duration {
        self.times[(self.times.len() * percent).div_ceil(100).saturating_sub(1)]
    }
}

fn print_json(rows: &[Row], record: &CallRecord) -> Result<()> {
    let entry = |row: &Row| {
        let [best, median, p99] = [0, 50, 99].map(|at| row.percentile(at).as_secs_f64());
        let times = json!({
            "calls": row.times.len(),
            "best_seconds": best,
            "median_seconds": median,
            "p99_seconds": p99,
        });
        (row.key.to_owned(), times)
    };
    let mut report: Map<String, Value> = rows.iter().map(entry).collect();
    report.insert("record".to_owned(), json::record(record));
    json::print(&report)
}

fn print_table(rows: &[Row], record: &CallRecord) -> Result<()> {
    console::to_stdout(|out| {
        writeln!(out, "`{}` on {}", record.function, record.device)?;
        writeln!(out, "{:24}{:>8}{:>11}{:>11}{:>11}", "", "calls", "median", "best", "99%")?;
        for row in rows {
            write!(out, "{:24}{:>8}", row.label, row.times.len())?;
            let columns = if row.times.len() == 1 { &[50][..] } else { &[50, 0, 99] };
            columns.iter().try_for_each(|&at| write!(out, "{:>11.2?}", row.percentile(at)))?;
            writeln!(out)?;
        }
        Ok(())
    })
}
