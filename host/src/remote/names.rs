//! The ids by which other processes know what a context holds on a worker.

use std::{
    collections::{BTreeMap, HashMap},
    ops::RangeInclusive,
    sync::{Arc, Weak, atomic::AtomicBool},
};

use parking_lot::Mutex;
use tensorpen_proto as pb;

use crate::{
    Error, ErrorKind, Function, Result, TensorHandle, Variable, sandbox::Control, tensor::Charge,
};

/// The origin of the ids that the worker chooses itself.
pub const OWN_ORIGIN: u64 = u64::MAX;
/// Well above what our client keeps instantiated.
const MAX_FUNCTIONS: usize = 4096;

/// An origin and an op id.
pub type Op = (u64, u64);
pub type Key = (Op, u32);

#[derive(Clone)]
pub enum Named {
    Tensor(TensorHandle),
    Variable(Variable),
    /// It is kept in place of what could not be made, and shows when that is used.
    Failed(Error),
    /// It is being uploaded.
    Reserved,
}

#[derive(Clone)]
pub struct Instantiated {
    pub function: Function,
    /// Whether its last call was warm and short.
    pub is_quick: Arc<AtomicBool>,
    pub _charge: Arc<Charge>,
}

#[derive(Default)]
pub struct Names {
    values: BTreeMap<Key, Named>,
    functions: HashMap<Op, Result<Instantiated>>,
    /// The calls and pulls that have not replied, each with the number of its stream.
    running: HashMap<Op, (u64, Arc<Control>)>,
    exports: u64,
}

pub fn key(handle: pb::Handle) -> Key {
    ((handle.origin, handle.op_id), handle.output_num)
}

fn results_of(op: Op) -> RangeInclusive<Key> {
    (op, 0)..=(op, u32::MAX)
}

impl Names {
    /// Refuses an op id that is in use, and one too many for a context of so many handles.
    pub fn check_new(&self, op: Op, handles: usize) -> Result<()> {
        if op.0 == OWN_ORIGIN
            || self.running.contains_key(&op)
            || self.functions.contains_key(&op)
            || self.values.range(results_of(op)).next().is_some()
        {
            return Err(Error::invalid(format!("the op id {} is in use", op.1)));
        }
        // Failures take no handle of the context, so the table needs a bound of its own.
        if self.values.len() > handles.saturating_mul(2).max(MAX_FUNCTIONS) {
            return Err(Error::limit("the context holds too many failed results", "handles"));
        }
        Ok(())
    }

    pub fn insert(&mut self, key: Key, value: Named) {
        self.values.insert(key, value);
    }

    pub fn is_reserved(&self, key: Key) -> bool {
        matches!(self.values.get(&key), Some(Named::Reserved))
    }

    /// A tensor or a variable. If it `takes` it, that is dropped from the table.
    pub fn get(&mut self, key: Key, takes: bool) -> Result<Named> {
        let found = if takes { self.values.remove(&key) } else { self.values.get(&key).cloned() };
        // A call that was refused has one error for all its results.
        let failure = || self.values.get(&(key.0, 0)).filter(|n| matches!(n, Named::Failed(_)));
        match found.or_else(|| failure().cloned()) {
            Some(Named::Failed(error)) => Err(error),
            None | Some(Named::Reserved) => {
                let message = format!("the worker holds no tensor {}:{}", key.0.1, key.1);
                Err(Error::new(ErrorKind::NotFound, message))
            }
            Some(named) => Ok(named),
        }
    }

    pub fn tensor(&mut self, key: Key) -> Result<TensorHandle> {
        match self.get(key, false)? {
            Named::Tensor(tensor) => Ok(tensor),
            _ => Err(Error::invalid("the handle is of a variable; read it first")),
        }
    }

    pub fn remove(&mut self, key: Key) {
        self.values.remove(&key);
    }

    pub fn begin(&mut self, op: Op, stream: u64, control: Arc<Control>) {
        self.running.insert(op, (stream, control));
    }

    /// False if the op has been abandoned.
    pub fn end(&mut self, op: Op) -> bool {
        self.running.remove(&op).is_some()
    }

    pub fn cancel(&self, op: Op) {
        self.running.get(&op).inspect(|(_, control)| control.cancel());
    }

    pub fn abandon(&mut self, op: Op) {
        self.cancel(op);
        self.end(op);
        self.values.extract_if(results_of(op), |_, _| true).for_each(drop);
    }

    /// Abandons the stream's ops that have not replied.
    pub fn abandon_stream(&mut self, stream: u64) {
        let its = self.running.iter().filter(|(_, (own, _))| *own == stream);
        let mut ops: Vec<Op> = its.map(|(op, _)| *op).collect();
        // The latest first, or a queued call could take the place of a cancelled one.
        ops.sort_unstable();
        ops.into_iter().rev().for_each(|op| self.abandon(op));
    }

    pub fn free_origin(&mut self, origin: u64) {
        let all = ((origin, 0), 0)..=((origin, u64::MAX), u32::MAX);
        self.values.extract_if(all, |_, _| true).for_each(drop);
        self.functions.retain(|op, _| op.0 != origin);
    }

    pub fn insert_function(&mut self, op: Op, function: Result<Instantiated>) -> Result<()> {
        if self.functions.len() >= MAX_FUNCTIONS {
            let message =
                format!("a context holds at most {MAX_FUNCTIONS} functions; release some");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        self.functions.insert(op, function);
        Ok(())
    }

    pub fn function(&self, op: Op) -> Result<Instantiated> {
        let message = || format!("the worker holds no function {}", op.1);
        let unknown = || Err(Error::new(ErrorKind::NotFound, message()));
        self.functions.get(&op).cloned().unwrap_or_else(unknown)
    }

    pub fn release(&mut self, op: Op) -> Option<Function> {
        Some(self.functions.remove(&op)?.ok()?.function)
    }
}

/// Lets other workers reach a variable of this one, until it is dropped.
pub struct Exported {
    names: Weak<Mutex<Names>>,
    pub handle: pb::Handle,
}

impl Exported {
    pub fn new(names: &Weak<Mutex<Names>>, variable: Variable) -> Self {
        let mut handle = pb::Handle { origin: OWN_ORIGIN, op_id: 0, output_num: 0 };
        if let Some(names) = names.upgrade() {
            let mut names = names.lock();
            names.exports += 1;
            handle.op_id = names.exports;
            names.insert(key(handle), Named::Variable(variable));
        }
        Self { names: names.clone(), handle }
    }
}

impl Drop for Exported {
    fn drop(&mut self) {
        self.names.upgrade().inspect(|names| names.lock().remove(key(self.handle)));
    }
}
