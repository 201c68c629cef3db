//! TensorFlow in a process of its own, which times a round whenever it is asked to.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use tensorpen_tests::isolated;

use crate::{
    Result,
    runtimes::{python, script},
};

pub struct TensorFlow {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl TensorFlow {
    pub fn start(mode: &str) -> Result<Self> {
        let mut child = isolated(python())
            .arg(script("tensorflow_peer.py"))
            .arg(mode)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or("no stdout")?);
        Ok(Self { child, answers })
    }

    pub fn seconds_per_op(&mut self) -> Result<f64> {
        writeln!(self.child.stdin.as_mut().ok_or("no stdin")?)?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        line.trim()
            .parse()
            .map_err(|_| "TensorFlow did not answer; tests/bench.sh installs it".into())
    }
}

impl Drop for TensorFlow {
    fn drop(&mut self) {
        // It ends when its input does.
        let _ = self.child.wait();
    }
}
