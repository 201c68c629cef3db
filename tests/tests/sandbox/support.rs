//! Short ways to call guests and to check how they end.

use std::{
    fmt::Debug,
    fs, thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;
use tensorpen::{Call, CallRecord, DType, Error, ErrorKind, Function, Outputs, Result, Tensor};
use tensorpen_tests::{Setup, Site, scratch};

use crate::guest::{Guest, HOSTILE};

pub const MIB: usize = 1 << 20;
pub const ANSWER: i64 = 424_242;

pub trait Guests {
    fn function(&self, guest: &Guest, name: &str) -> Function;
    /// A call of the guest's function `f`.
    fn call_f(&self, guest: &Guest) -> Call;
    /// A call of a function that has this body.
    fn code(&self, body: &str) -> Call;
    /// A call of a function of `hostile.wat`.
    fn hostile(&self, name: &str) -> Call;
    fn still_works(&self);
}

impl Guests for Site {
    #[track_caller]
    fn function(&self, guest: &Guest, name: &str) -> Function {
        self.context.register(guest.text()).unwrap().function(name).unwrap()
    }

    #[track_caller]
    fn call_f(&self, guest: &Guest) -> Call {
        self.call(&self.function(guest, "f"))
    }

    #[track_caller]
    fn code(&self, body: &str) -> Call {
        self.call_f(&Guest::of(body))
    }

    fn hostile(&self, name: &str) -> Call {
        self.call(&self.context.register(HOSTILE).unwrap().function(name).unwrap())
    }

    #[track_caller]
    fn still_works(&self) {
        assert_eq!(self.hostile("answer").ints(), [ANSWER]);
    }
}

pub trait Ending: Sized {
    fn outputs(self) -> Result<Outputs>;

    #[track_caller]
    fn tensors(self) -> Vec<Tensor> {
        let handles = self.outputs().unwrap().into_vec().unwrap();
        handles.iter().map(|handle| handle.fetch().unwrap()).collect()
    }

    #[track_caller]
    fn ints(self) -> Vec<i64> {
        self.tensors().iter().map(int).collect()
    }

    #[track_caller]
    fn succeeds(self) -> CallRecord {
        self.outputs().unwrap().record()
    }

    #[track_caller]
    fn fails(self, kind: ErrorKind, words: &[&str]) -> Error {
        refused(self.outputs(), kind, words)
    }
}

impl Ending for Call {
    fn outputs(self) -> Result<Outputs> {
        self.run()
    }
}

impl Ending for Outputs {
    fn outputs(self) -> Result<Outputs> {
        self.wait().map(|()| self)
    }
}

/// The error, which has this kind and all these words in its message.
#[track_caller]
pub fn refused<T: Debug>(outcome: Result<T>, kind: ErrorKind, words: &[&str]) -> Error {
    let error = match outcome {
        Ok(value) => panic!("expected {kind} with {words:?}, but got {value:?}"),
        Err(error) => error,
    };
    let fits = error.kind() == kind && words.iter().all(|word| error.message().contains(word));
    assert!(fits, "expected {kind} with {words:?}, but got {:.2000}", error.to_string());
    error
}

pub fn int(tensor: &Tensor) -> i64 {
    tensor.as_slice::<i64>().unwrap()[0]
}

pub fn bytes(bytes: impl AsRef<[u8]>) -> Tensor {
    Tensor::from_slice(&[bytes.as_ref().len()], bytes.as_ref()).unwrap()
}

pub fn zeros(dtype: DType, shape: &[usize]) -> Tensor {
    Tensor::zeros(dtype, shape).unwrap()
}

pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[track_caller]
pub fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "waited in vain until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

/// The folder through which `$arrive` tells that a call is running, and `$gate` holds it there.
pub struct Gate(TempDir);

impl Gate {
    pub fn start(setup: Setup) -> (Self, Site) {
        let folder = scratch();
        let site = setup.dir(folder.path(), true).start();
        (Self(folder), site)
    }

    pub fn has_seen(&self, n: i64) -> bool {
        self.0.path().join(n.to_string()).exists()
    }

    /// Starts a call as number `n`, and waits until it has arrived.
    #[track_caller]
    pub fn admit(&self, call: Call, n: i64) -> Outputs {
        let outputs = call.attr("n", n).start().unwrap();
        eventually("the call runs", || self.has_seen(n));
        outputs
    }

    pub fn open(&self) {
        fs::write(self.0.path().join("go"), "").unwrap();
    }
}
