//! One client's context on a worker, and the ids that the client has given to things in it.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Deref,
    time::{Duration, Instant},
};

use parking_lot::{Mutex, MutexGuard};
use tensorpen_proto as pb;

use super::wire;
use crate::{
    Context, Error, ErrorKind, Function, Result, TensorHandle, runtime::Watcher, sandbox::Signal,
};

/// Well above what our client keeps instantiated.
const MAX_FUNCTIONS: usize = 4096;

/// An origin and an op id.
pub type OpKey = (u64, u64);

pub struct Session {
    /// Absent only while it is dropped.
    context: Option<Context>,
    lease: Duration,
    renewed: Mutex<Instant>,
    names: Mutex<Names>,
}

/// A failure is kept in place of what could not be made, and shows when that is used.
#[derive(Default)]
pub struct Names {
    tensors: BTreeMap<(OpKey, u32), Result<TensorHandle>>,
    functions: HashMap<u64, Result<Function>>,
    pub running: HashMap<OpKey, Watcher>,
}

pub fn op_key(handle: &pb::Handle) -> OpKey {
    (handle.origin, handle.op_id)
}

impl Session {
    pub fn new(context: Context, lease: Duration) -> Self {
        Self {
            context: Some(context),
            lease,
            renewed: Mutex::new(Instant::now()),
            names: Mutex::default(),
        }
    }

    pub fn renew(&self) {
        *self.renewed.lock() = Instant::now();
    }

    pub fn has_expired(&self) -> bool {
        self.renewed.lock().elapsed() > self.lease
    }

    /// Raising it cancels the calls and ends the streams, which then let go of the session.
    pub fn closed(&self) -> &Signal {
        &self.core.scope.closed
    }

    pub fn names(&self) -> MutexGuard<'_, Names> {
        self.names.lock()
    }

    /// Refuses an op id that is in use, and one too many.
    pub fn check_new_op(&self, names: &Names, op: OpKey) -> Result<()> {
        if names.running.contains_key(&op)
            || names.tensors.range((op, 0)..=(op, u32::MAX)).next().is_some()
        {
            return Err(Error::invalid(format!("the op id {} is in use", op.1)));
        }
        // Failures take no handle of the context, so the table needs a bound of its own.
        if names.tensors.len() > self.limits().handles.saturating_mul(2) {
            return Err(Error::limit("the context holds too many failed results", "handles"));
        }
        Ok(())
    }

    pub fn store(&self, handle: &pb::Handle, tensor: Result<TensorHandle>) -> Result<()> {
        let mut names = self.names();
        self.check_new_op(&names, op_key(handle))?;
        names.insert_tensor(op_key(handle), handle.output_num, tensor);
        Ok(())
    }
}

impl Deref for Session {
    type Target = Context;

    fn deref(&self) -> &Context {
        self.context.as_ref().expect("a session has its context until it is dropped")
    }
}

impl Drop for Session {
    /// Closing waits for calls and frees memory, which must not hold up the network's thread.
    fn drop(&mut self) {
        let io = self.core.scope.threads.io.clone();
        let held = (self.context.take(), std::mem::take(self.names.get_mut()));
        io.spawn_blocking(move || drop(held));
    }
}

impl Names {
    pub fn insert_tensor(&mut self, op: OpKey, output: u32, tensor: Result<TensorHandle>) {
        self.tensors.insert((op, output), tensor);
    }

    pub fn tensor(&self, handle: Option<pb::Handle>) -> Result<TensorHandle> {
        let handle = wire::required(handle, "handle")?;
        self.tensors.get(&(op_key(&handle), handle.output_num)).cloned().unwrap_or_else(|| {
            let pb::Handle { op_id, output_num, .. } = handle;
            Err(Error::new(
                ErrorKind::NotFound,
                format!("the worker holds no tensor {op_id}:{output_num}"),
            ))
        })
    }

    pub fn drop_tensor(&mut self, handle: &pb::Handle) {
        self.tensors.remove(&(op_key(handle), handle.output_num));
    }

    pub fn abandon(&mut self, op: OpKey) {
        if let Some(call) = self.running.remove(&op) {
            call.cancel();
        }
        self.tensors.extract_if((op, 0)..=(op, u32::MAX), |_, _| true).for_each(drop);
    }

    pub fn insert_function(&mut self, id: u64, function: Result<Function>) -> Result<()> {
        if self.functions.contains_key(&id) {
            return Err(Error::invalid(format!("the function id {id} is in use")));
        }
        if self.functions.len() >= MAX_FUNCTIONS {
            let message =
                format!("a context holds at most {MAX_FUNCTIONS} functions; release some");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        self.functions.insert(id, function);
        Ok(())
    }

    pub fn function(&self, id: u64) -> Result<Function> {
        let unknown =
            || Err(Error::new(ErrorKind::NotFound, format!("the worker holds no function {id}")));
        self.functions.get(&id).cloned().unwrap_or_else(unknown)
    }

    pub fn release(&mut self, id: u64) -> Option<Function> {
        self.functions.remove(&id)?.ok()
    }
}
