//! Other runtimes, each in a process of its own that has no network, and the work given to all.
//!
//! A runtime reads lines of JSON. For a work, it loads that and runs it once. For a number, it
//! runs the last work so many times. It answers with the seconds, and the sum of the squares of a
//! new work's result.

use std::{
    io::{BufRead, BufReader, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdout, Stdio},
    time::Duration,
};

use serde_json::{Value, json};
use tensorpen::{Tensor, TensorHandle};
use tensorpen_tests::{isolated, repo_root, target_dir};

use crate::Result;

/// Threads spin for a while after their last task, which must not fall in another's turn.
const SETTLING: Duration = Duration::from_millis(30);

pub struct Input {
    pub name: &'static str,
    pub shape: Vec<usize>,
    /// The first element and the step of an `i64` input. Without it, the input is `f32`.
    pub ramp: Option<[i64; 2]>,
}

impl Input {
    pub fn floats(name: &'static str, shape: &[usize]) -> Self {
        Self { name, shape: shape.to_vec(), ramp: None }
    }

    /// The values that the peers make too.
    pub fn tensor(&self) -> Result<Tensor> {
        Ok(match self.ramp {
            Some([start, step]) => Tensor::from_fn(&self.shape, |at| start + at as i64 * step)?,
            None => Tensor::from_fn(&self.shape, |at| (at * 37 % 251) as f32 / 125.0 - 1.0)?,
        })
    }
}

/// `op` is for the runtime that reads no ONNX.
pub fn work(op: &str, model: &Path, inputs: &[Input]) -> Value {
    let input =
        |Input { name, shape, ramp }: &_| json!({"name": name, "shape": shape, "ramp": ramp});
    json!({"op": op, "model": model, "inputs": inputs.iter().map(input).collect::<Vec<_>>()})
}

pub fn checksum(result: &TensorHandle) -> Result<f64> {
    Ok(result.fetch()?.as_slice::<f32>()?.iter().map(|&value| f64::from(value).powi(2)).sum())
}

pub fn script(name: &str) -> PathBuf {
    repo_root().join("tests/benches/speed").join(name)
}

pub fn python() -> PathBuf {
    target_dir().join("tools/peers/bin/python")
}

pub struct Runtime {
    pub name: &'static str,
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Runtime {
    pub fn onnxruntime_web(threads: usize) -> Result<Self> {
        Self::start("onnxruntime-web", "node".into(), "wasm_peer.mjs", &["onnxruntime"], threads)
    }

    /// Under Node it has only one thread.
    pub fn tensorflow_js() -> Result<Self> {
        Self::start("TensorFlow.js", "node".into(), "wasm_peer.mjs", &["tfjs"], 1)
    }

    pub fn onnxruntime(threads: usize) -> Result<Self> {
        Self::start("native onnxruntime", python(), "onnxruntime_peer.py", &[], threads)
    }

    fn start(
        name: &'static str,
        program: PathBuf,
        file: &str,
        args: &[&str],
        threads: usize,
    ) -> Result<Self> {
        let mut child = isolated(program)
            .arg(script(file))
            .args(args)
            .arg(threads.to_string())
            .current_dir(target_dir().join("tools/wasm-peers"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or("no stdout")?);
        Ok(Self { name, child, answers })
    }

    fn ask(&mut self, request: &Value) -> Result<(f64, f64)> {
        std::thread::sleep(SETTLING);
        writeln!(self.child.stdin.as_mut().ok_or("no stdin")?, "{request}")?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        std::thread::sleep(SETTLING);
        serde_json::from_str(&line)
            .map_err(|_| format!("{} did not answer; tests/bench.sh installs it", self.name).into())
    }

    /// The seconds to load a work and run it once. Fails unless the result is the one expected.
    pub fn open(&mut self, work: &Value, expected: f64) -> Result<f64> {
        let (seconds, checksum) = self.ask(work)?;
        if (checksum / expected - 1.0).abs() < 1e-3 {
            return Ok(seconds);
        }
        Err(format!("{} got {checksum} and tensorpen {expected} for {work}", self.name).into())
    }

    /// The mean seconds of `count` runs in a row.
    pub fn each(&mut self, count: usize) -> Result<f64> {
        Ok(self.ask(&count.into())?.0 / count as f64)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        // It ends when its input does.
        let _ = self.child.wait();
    }
}

pub fn on(threads: usize) -> &'static str {
    if threads == 1 { "one thread" } else { "two threads" }
}
