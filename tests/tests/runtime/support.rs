use std::{
    fmt::Debug,
    fs,
    ops::Deref,
    path::PathBuf,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;
use tensorpen::{
    Arg, AttrValue, Call, CallRecord, Error, ErrorKind, Function, Module, Outputs, Result, Tensor,
    TensorHandle, Variable,
};
use tensorpen_tests::{Setup, Site, guest, scratch};

/// Only a test that is about to fail waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// A deadline for calls that would never end.
pub const BRIEF: Duration = Duration::from_millis(100);
pub const LOCAL: &str = "/job:localhost/replica:0/task:0/device:CPU:0";

/// A site that has the module `guest-probe`, and keeps the records of its calls.
pub struct Probe {
    pub site: Site,
    pub module: Module,
    pub gates: Gates,
    records: Arc<Mutex<Vec<CallRecord>>>,
}

impl Probe {
    pub fn new(setup: Setup) -> Self {
        let gates = Gates { folder: scratch(), count: AtomicUsize::new(0) };
        let records = Arc::new(Mutex::new(Vec::new()));
        let kept = records.clone();
        let keep = move |record: &CallRecord| kept.lock().unwrap().push(record.clone());
        let setup = setup.limit("timeout", &PATIENCE.as_secs().to_string());
        let site = setup.dir(gates.folder.path(), true).client(|b| b.on_record(keep)).start();
        let module = site.context.register_file(guest("guest-probe")).unwrap();
        Self { site, module, gates, records }
    }

    pub fn asynchronous(setup: Setup) -> Self {
        Self::new(setup.client(|builder| builder.asynchronous(true)))
    }

    #[track_caller]
    pub fn function(&self, name: &str) -> Function {
        self.module.function(name).unwrap()
    }

    /// A call on device 0.
    #[track_caller]
    pub fn begin(&self, name: &str) -> Call {
        self.call(&self.function(name))
    }

    /// A call that runs the script and gives `x` back.
    pub fn step(&self, x: impl Into<Arg>, script: &str) -> Call {
        self.begin("step").arg(x).attr("script", script)
    }

    /// Starts a call that gives `x` once the gate is opened, and waits until it is at the gate.
    pub fn held(&self, x: i64) -> (Gate, Outputs) {
        let gate = self.gates.add();
        let outputs = self.step(int(x), &gate.script()).start().unwrap();
        gate.wait_until_reached();
        (gate, outputs)
    }

    /// Runs a call that depends on nothing, which gives those before it the time to go wrong.
    #[track_caller]
    pub fn run_another_call(&self) {
        assert_eq!(self.step(int(77), "").int(), 77);
    }

    pub fn devices(&self, indices: impl IntoIterator<Item = usize>) -> Vec<String> {
        indices.into_iter().map(|index| self.device(index)).collect()
    }

    /// Of the calls that have ended, in that order.
    pub fn records(&self) -> Vec<CallRecord> {
        self.records.lock().unwrap().clone()
    }

    pub fn records_of(&self, function: &str) -> Vec<CallRecord> {
        self.records().into_iter().filter(|record| &*record.function == function).collect()
    }
}

impl Deref for Probe {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

pub struct Gates {
    folder: TempDir,
    count: AtomicUsize,
}

impl Gates {
    pub fn add(&self) -> Gate {
        Gate(self.folder.path().join(self.count.fetch_add(1, Relaxed).to_string()))
    }
}

/// Holds a guest until the test lets it go on, so that no test depends on how long a call takes.
pub struct Gate(PathBuf);

impl Gate {
    pub fn script(&self) -> String {
        format!("gate {}", self.0.display())
    }

    /// A script that ends when another guest has reached this gate.
    pub fn awaited(&self) -> String {
        format!("await {}.reached", self.0.display())
    }

    pub fn is_reached(&self) -> bool {
        self.0.with_extension("reached").exists()
    }

    #[track_caller]
    pub fn wait_until_reached(&self) {
        eventually("a guest reaches the gate", || self.is_reached());
    }

    pub fn open(&self) {
        fs::write(&self.0, "").unwrap();
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never happened that {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

pub fn int(value: i64) -> Tensor {
    Tensor::scalar(value).unwrap()
}

pub fn ints(values: &[i64]) -> Tensor {
    shaped(&[values.len()], values)
}

pub fn shaped(shape: &[usize], values: &[i64]) -> Tensor {
    Tensor::from_slice(shape, values).unwrap()
}

pub fn strings<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> AttrValue {
    items.into_iter().map(|item| item.as_ref().to_owned()).collect::<Vec<_>>().into()
}

/// A module with one function, `name`, which takes any tensors and gives the i64 `value`.
pub fn constant_module(name: &str, value: i64) -> String {
    format!(
        r#"(module
          (import "tensorpen_v1" "tensor_from"
            (func $from (param i32 i32 i32 i32 i32 i32) (result i64)))
          (import "tensorpen_v1" "result" (func $result (param i64)))
          (memory (export "memory") 1)
          (@custom "tensorpen" "{{\"abi\": 1, \"name\": \"{name}\","
            "\"params\": [{{\"name\": \"ignored\", \"list\": true}}],"
            "\"results\": [{{\"name\": \"y\", \"dtype\": \"i64\"}}]}}")
          (func (export "tensorpen:{name}") (result i32)
            (i64.store (i32.const 0) (i64.const {value}))
            (call $result (call $from (i32.const 7) (i32.const 0) (i32.const 0)
              (i32.const 0) (i32.const 8) (i32.const 0)))
            (i32.const 0)))"#
    )
}

/// What has one tensor to give, or an error instead.
pub trait Yields: Sized {
    fn handle(self) -> Result<TensorHandle>;

    fn outcome(self) -> Result<Tensor> {
        self.handle()?.fetch()
    }

    /// The handle, which may be pending.
    #[track_caller]
    fn one(self) -> TensorHandle {
        self.handle().unwrap()
    }

    #[track_caller]
    fn ints(self) -> Vec<i64> {
        self.outcome().unwrap().as_slice().unwrap().to_vec()
    }

    #[track_caller]
    fn int(self) -> i64 {
        let values = self.ints();
        assert_eq!(values.len(), 1, "{values:?}");
        values[0]
    }

    #[track_caller]
    fn text(self) -> String {
        String::from_utf8(self.outcome().unwrap().as_bytes().to_vec()).unwrap()
    }
}

impl Yields for Call {
    fn handle(self) -> Result<TensorHandle> {
        self.run()?.into_one()
    }
}

impl Yields for &Outputs {
    fn handle(self) -> Result<TensorHandle> {
        self.get(0)
    }
}

impl Yields for &TensorHandle {
    fn handle(self) -> Result<TensorHandle> {
        Ok(self.clone())
    }
}

impl Yields for &Variable {
    fn handle(self) -> Result<TensorHandle> {
        self.read()
    }
}

pub trait Fails {
    /// It must fail with this kind, and with each of the facts in the error's text.
    fn fails(self, kind: ErrorKind, facts: &[&str]) -> Error;
}

impl<T: Debug> Fails for Result<T> {
    #[track_caller]
    fn fails(self, kind: ErrorKind, facts: &[&str]) -> Error {
        let error = self.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        for fact in facts {
            assert!(error.to_string().contains(fact), "{fact:?} is not in: {error}");
        }
        error
    }
}

impl Fails for Call {
    #[track_caller]
    fn fails(self, kind: ErrorKind, facts: &[&str]) -> Error {
        self.run().and_then(|outputs| outputs.wait()).fails(kind, facts)
    }
}

/// The record of a call that must succeed.
#[track_caller]
pub fn record(call: Call) -> CallRecord {
    let outputs = call.run().unwrap();
    outputs.wait().unwrap();
    outputs.record()
}

/// All the results of a call that must succeed.
#[track_caller]
pub fn each<T>(call: Call, read: impl Fn(&TensorHandle) -> T) -> Vec<T> {
    call.run().unwrap().into_vec().unwrap().iter().map(read).collect()
}
