//! What the runtime asks of a device, and the devices of this process.

use std::{any::Any, sync::Arc};

use async_trait::async_trait;
use tokio::sync::Semaphore;

use super::DeviceName;
use crate::{
    AttrValue, CallRecord, ContentHash, DType, Error, Limits, Result, Usage,
    module::Definition,
    sandbox::{Control, GuestVariable, Inputs, Operand, Sandboxes, Surroundings},
    tensor::{Charged, Lent},
};

/// Only `control` ends the work of these methods: their futures are not dropped half-way.
#[async_trait]
pub trait Device: Send + Sync {
    /// Gives the same value, held by this device.
    async fn place(&self, value: Value, control: &Control) -> Result<Value>;
    async fn run(&self, job: Job<'_>, usage: &mut Usage) -> Result<Vec<Value>>;
    /// The module has been removed from the library.
    fn forget_module(&self, module: ContentHash);
    /// The last instantiation of the function has been released.
    fn forget_function(&self, function: &Definition);
    /// The context is closing, and no call is running.
    async fn close(&self);
}

pub struct Job<'a> {
    pub function: &'a Arc<Definition>,
    /// Each with the index of its parameter. `None` asks only for a warm instance.
    pub args: Option<Vec<(usize, Argument)>>,
    pub attrs: Vec<(usize, AttrValue)>,
    pub fresh: bool,
    pub labels: &'a [(String, String)],
    pub control: &'a Arc<Control>,
    /// Where a remote device puts the records of the calls that were nested there, if they are wanted.
    pub nested: Option<&'a mut Vec<CallRecord>>,
    pub surroundings: Arc<dyn Surroundings>,
}

pub enum Argument {
    Value(Value),
    /// For local devices only.
    Lent(Arc<Lent>),
    Variable(Arc<dyn GuestVariable>),
}

/// A tensor that exists. Local devices share one memory, so it moves between them for nothing.
#[derive(Clone)]
pub enum Value {
    Local(Charged),
    Remote(Arc<dyn RemoteTensor>),
}

/// A tensor that another process holds for as long as this exists.
#[async_trait]
pub trait RemoteTensor: Any + Send + Sync {
    fn dtype(&self) -> DType;
    fn shape(&self) -> &[usize];
    async fn download(&self, control: &Control) -> Result<Charged>;
}

impl Value {
    pub fn dtype(&self) -> DType {
        match self {
            Self::Local(tensor) => tensor.dtype(),
            Self::Remote(tensor) => tensor.dtype(),
        }
    }

    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Local(tensor) => tensor.shape(),
            Self::Remote(tensor) => tensor.shape(),
        }
    }

    pub async fn into_local(self, control: &Control) -> Result<Charged> {
        match self {
            Self::Local(tensor) => Ok(tensor),
            Self::Remote(tensor) => tensor.download(control).await,
        }
    }
}

/// A device in a context's list.
pub(super) struct Listed {
    pub name: DeviceName,
    pub label: Arc<str>,
    pub is_local: bool,
    pub device: Arc<dyn Device>,
}

/// Serves all the devices of this process, which share its cores and warm sandboxes.
pub(super) struct Local {
    sandboxes: Arc<Sandboxes>,
    /// One for each depth of nesting. A call waits only for deeper ones, so callers that hold all
    /// of their own depth's slots cannot keep their callees from running.
    slots: Vec<Semaphore>,
}

impl Local {
    pub fn new(sandboxes: Arc<Sandboxes>, limits: &Limits) -> Self {
        let slots = (0..=limits.call_depth).map(|_| Semaphore::new(limits.concurrent_calls));
        Self { sandboxes, slots: slots.collect() }
    }
}

#[async_trait]
impl Device for Local {
    async fn place(&self, value: Value, control: &Control) -> Result<Value> {
        value.into_local(control).await.map(Value::Local)
    }

    async fn run(&self, job: Job<'_>, usage: &mut Usage) -> Result<Vec<Value>> {
        let Job { function, args, attrs, fresh, control, surroundings, .. } = job;
        let operand = |(param, argument)| match argument {
            Argument::Value(Value::Local(tensor)) => Ok((param, Operand::Tensor(tensor))),
            Argument::Lent(lent) => Ok((param, Operand::Lent(lent))),
            Argument::Variable(variable) => Ok((param, Operand::Variable(variable))),
            Argument::Value(_) => Err(Error::internal("an argument was left on another device")),
        };
        let args =
            args.map(|args| args.into_iter().map(operand).collect::<Result<_>>()).transpose()?;
        let inputs = args.map(|args| (Inputs { args, attrs }, surroundings));
        let slots = &self.slots[control.depth];
        let _slot = match slots.try_acquire() {
            Ok(slot) => Some(slot),
            Err(_) => Box::pin(control.guard(async { Ok(slots.acquire().await.ok()) })).await?,
        };
        let results = self.sandboxes.run(function, inputs, fresh, control, usage).await?;
        Ok(results.into_iter().map(Value::Local).collect())
    }

    fn forget_module(&self, module: ContentHash) {
        self.sandboxes.forget(|hash| hash == module);
    }

    fn forget_function(&self, function: &Definition) {
        self.sandboxes.forget_instances(function);
    }

    async fn close(&self) {
        self.sandboxes.forget(|_| true);
    }
}
