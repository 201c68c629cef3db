//! Each job at its usual size and at ten times that. Every run is a process of its own, so that
//! none finds memory that another has freed.

mod jobs;
mod meter;
#[path = "../../../src/onnx_graph.rs"]
#[allow(dead_code)]
mod onnx_graph;

use std::{env, process::Command};

use self::meter::Meter;
use crate::{
    Result,
    report::{Target, row},
};

/// The argument that makes the benchmark run one job, whose name and size follow.
pub const MEASURE: &str = "--measure-growth";
/// Linear growth gives 10, or a little more once the job outgrows a cache. Quadratic gives 100.
const MOST: f64 = 15.0;
const ROUNDS: usize = 3;
/// Less memory than this is the allocator's noise.
const LEAST_MIB: f64 = 2.0;

type Job = fn(usize, &mut Meter) -> Result;

/// What is counted, and how many of them are usual.
const JOBS: &[(&str, usize, Job)] = &[
    ("MiB of a tensor", 32, jobs::local_tensor),
    ("MiB to a worker and back", 32, jobs::remote_tensor),
    ("handles", 50_000, jobs::handles),
    ("queued calls", 5000, jobs::queued_calls),
    ("remote arguments", 5000, jobs::remote_arguments),
    ("variables in a call", 5000, jobs::variables),
    ("rows of a variable", 50_000, jobs::rows),
    ("functions in a module", 100, jobs::functions),
    ("MiB of a module", 2, jobs::module_size),
    ("registered modules", 1000, jobs::modules),
    ("bound functions", 200, jobs::bound_functions),
    (".npz members", 3000, |count, meter| jobs::members("npz", count, meter)),
    (".safetensors members", 3000, |count, meter| jobs::members("safetensors", count, meter)),
    ("numbers typed, printed as JSON", 6000, jobs::literals),
    ("ONNX nodes and initializers", 3000, jobs::model),
    ("MiB of log", 4, jobs::log),
    ("contexts on a worker", 100, jobs::contexts),
    ("tenants", 200, jobs::tenants),
    ("workers", 4, jobs::workers),
];

pub fn measure(name: &str, size: &str) -> Result {
    let (.., job) = JOBS.iter().find(|(known, ..)| *known == name).ok_or("no such job")?;
    job(size.parse()?, &mut Meter::default())
}

/// The milliseconds and the MiB of one run.
fn cost(name: &str, size: usize) -> Result<[f64; 2]> {
    let output =
        Command::new(env::current_exe()?).args([MEASURE, name, &size.to_string()]).output()?;
    if !output.status.success() {
        return Err(format!("{size} {name}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

pub fn tenfold() -> Result {
    let mut steepest = ("", 1.0, 0.0);
    for &(name, usual, _) in JOBS {
        let mut least = [[f64::INFINITY; 2]; 2];
        for _ in 0..ROUNDS {
            for (size, least) in [usual, 10 * usual].into_iter().zip(&mut least) {
                let [time, memory] = cost(name, size)?;
                *least = [least[0].min(time), least[1].min(memory)];
            }
        }
        let [[time, memory], [tenfold_time, tenfold_memory]] = least;
        let baseline = (&*format!("for {usual}"), time);
        row(&format!("{} {name}", 10 * usual), "ms", tenfold_time, baseline, Target::AtMost(MOST));
        let memory = memory.max(LEAST_MIB);
        if tenfold_memory / memory > steepest.2 / steepest.1 {
            steepest = (name, memory, tenfold_memory);
        }
    }
    let (name, memory, tenfold) = steepest;
    let name = format!("Peak memory, where it grows most: {name}");
    row(&name, "MiB", tenfold, ("for a tenth", memory), Target::AtMost(MOST));
    Ok(())
}
