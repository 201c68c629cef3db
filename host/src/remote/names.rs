//! The ids by which other processes know what a context holds on a worker.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    ops::RangeInclusive,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use tensorpen_proto as pb;

use super::wire;
use crate::{
    Context, Error, ErrorKind, Function, Result, TensorHandle, Variable, sandbox::Control,
};

/// The origin of the ids that the worker chooses itself.
pub const OWN_ORIGIN: u64 = u64::MAX;
/// Well above what our client keeps instantiated.
const MAX_FUNCTIONS: usize = 4096;
const MAX_FORESTALLED: usize = 1024;
/// A worker takes in a call's variables on its network thread, which this keeps brief.
const MAX_VARIABLES: usize = 1024;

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
    /// What pays for it and its parts, even once a reload has given the tenant a new shelf.
    pub _payers: Arc<dyn Send + Sync>,
}

#[derive(Default)]
pub struct Names {
    values: BTreeMap<Key, Named>,
    functions: HashMap<Op, Result<Instantiated>>,
    /// The calls and pulls that have not replied, each with the number of its stream.
    running: HashMap<Op, (u64, Arc<Control>)>,
    /// The latest ops that were abandoned before they had come.
    forestalled: VecDeque<Op>,
    /// Whether an origin, or an earlier context of this id, has lost all that it made.
    pub has_lost: bool,
}

pub fn key(handle: pb::Handle) -> Key {
    ((handle.origin, handle.op_id), handle.output_num)
}

pub fn check_variable_count(count: usize) -> Result<()> {
    if count <= MAX_VARIABLES {
        return Ok(());
    }
    let message = format!("a remote call may take {MAX_VARIABLES} variables; pass fewer");
    Err(Error::new(ErrorKind::LimitExceeded, message))
}

fn results_of(op: Op) -> RangeInclusive<Key> {
    (op, 0)..=(op, u32::MAX)
}

fn all_of(origin: u64) -> RangeInclusive<Key> {
    ((origin, 0), 0)..=((origin, u64::MAX), u32::MAX)
}

impl Names {
    pub fn check_new(&self, op: Op) -> Result<()> {
        if op.0 == OWN_ORIGIN
            || self.running.contains_key(&op)
            || self.functions.contains_key(&op)
            || self.values.range(results_of(op)).next().is_some()
        {
            return Err(Error::invalid(format!("the op id {} is in use", op.1)));
        }
        Ok(())
    }

    pub fn insert(&mut self, key: Key, value: Named) {
        self.values.insert(key, value);
    }

    /// Keeps what was made, or the error in its place. Errors take no handle, so beyond a bound
    /// they are left out, and their uses find nothing.
    pub fn keep(&mut self, key: Key, made: Result<Named>, context: &Context) {
        let most = context.limits().handles.saturating_mul(2).max(MAX_FUNCTIONS);
        match made {
            Ok(value) => self.insert(key, value),
            Err(_) if self.values.len() > most => {}
            Err(error) => self.insert(key, Named::Failed(context.core.kept(error))),
        }
    }

    /// Takes a name for an upload, which has a connection of its own and so may come late.
    pub fn reserve(&mut self, key: Key) -> Result<()> {
        self.check_new(key.0)?;
        if self.forestalled.contains(&key.0) {
            return Err(Error::new(ErrorKind::Cancelled, "the upload was abandoned"));
        }
        self.insert(key, Named::Reserved);
        Ok(())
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
            // A peer can get here before the client has heard of its loss.
            None if self.has_lost && self.values.range(all_of(key.0.0)).next().is_none() => {
                Err(wire::expired())
            }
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
        let was_running = self.end(op);
        if self.values.extract_if(results_of(op), |_, _| true).count() == 0 && !was_running {
            self.forestalled.truncate(MAX_FORESTALLED - 1);
            self.forestalled.push_front(op);
        }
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
        self.has_lost = true;
        self.values.extract_if(all_of(origin), |_, _| true).for_each(drop);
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
        // Counted for the process, so that a context that is made again repeats no id.
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let op_id = NEXT.fetch_add(1, Relaxed);
        let handle = pb::Handle { origin: OWN_ORIGIN, op_id, output_num: 0 };
        if let Some(names) = names.upgrade() {
            names.lock().insert(key(handle), Named::Variable(variable));
        }
        Self { names: names.clone(), handle }
    }
}

impl Drop for Exported {
    fn drop(&mut self) {
        self.names.upgrade().inspect(|names| names.lock().remove(key(self.handle)));
    }
}
