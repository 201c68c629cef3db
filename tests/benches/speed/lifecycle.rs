//! How soon a worker is of use, and what it weighs while it is not.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    thread,
    time::{Duration, Instant},
};

use tensorpen::{Context, Tensor};
use tensorpen_tests::{isolated, tensorpen};

use crate::{
    Result, builder,
    report::{Target, best_of, memory_mib, row},
    runtimes::{python, script},
};

const TOKEN: &str = "the-benchmark's-own-token";
/// As long as `lifecycle_peer.py` lets Dask settle.
const IDLE: Duration = Duration::from_secs(2);

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// Starts a worker that has a token and logs its calls, and has it add two numbers.
fn first_result() -> Result<(Context, Process)> {
    let mut command = tensorpen();
    command.args(["worker", "--listen=127.0.0.1:0", "--log=info"]).env("TENSORPEN_TOKEN", TOKEN);
    let mut worker = Process(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
    let mut line = String::new();
    BufReader::new(worker.0.stdout.as_mut().ok_or("no stdout")?).read_line(&mut line)?;
    let address = line.trim().strip_prefix("listening on ").ok_or("the worker did not start")?;
    let context = builder().token(TOKEN).workers([address]).build()?;
    let add = context.op("Add")?.call().device("/job:worker/task:0");
    let sum = add.arg(Tensor::scalar(1f32)?).arg(Tensor::scalar(2f32)?).run()?;
    assert_eq!(sum.into_one()?.fetch()?.as_slice::<f32>()?, [3.0]);
    Ok((context, worker))
}

fn peer(name: &str) -> Result<f64> {
    let output = isolated(python()).arg(script("lifecycle_peer.py")).arg(name).output()?;
    let failed = |_| format!("{name} failed: {}", String::from_utf8_lossy(&output.stderr)).into();
    String::from_utf8_lossy(&output.stdout).trim().parse().map_err(failed)
}

pub fn start_and_idle() -> Result {
    // This warms the cache.
    first_result()?;
    let mut start = || {
        let start = Instant::now();
        first_result().map(|_running| start.elapsed().as_secs_f64())
    };
    let [ours, theirs] = best_of(3, [&mut start, &mut || peer("tensorflow")])?;
    let baseline = ("TensorFlow's start to ready", theirs * 1e3);
    row("Worker's start to its first result", "ms", ours * 1e3, baseline, Target::AtMost(0.05));

    let mut idle = || {
        let running = first_result()?;
        thread::sleep(IDLE);
        memory_mib(&format!("/proc/{}/status", running.1.0.id()), "VmRSS")
    };
    let [ours, theirs] = best_of(2, [&mut idle, &mut || peer("dask")])?;
    row("Idle worker's resident memory", "MiB", ours, ("Dask worker", theirs), Target::AtMost(0.5));
    Ok(())
}
