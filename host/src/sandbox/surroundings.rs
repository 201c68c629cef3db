//! What a guest can reach beyond its tensors. The sandbox only passes these along by id.

use std::{any::Any, sync::Arc};

use async_trait::async_trait;

use crate::{
    AttrValue, DType, Result,
    tensor::{Charged, Lent},
};

/// The running call's view of its context.
pub trait Surroundings: Send + Sync {
    fn device_count(&self) -> usize;
    fn device_current(&self) -> usize;
    fn device_name(&self, index: usize) -> Option<Arc<str>>;
    fn new_call(self: Arc<Self>, callee: &str) -> Result<Box<dyn NestedCall>>;
    fn new_variable(self: Arc<Self>, value: Charged) -> Result<Arc<dyn GuestVariable>>;
}

/// An `Err` from these methods ends the guest. The nested call's own failure is an inner result.
#[async_trait]
pub trait NestedCall: Send + Sync {
    /// An empty name means the next position.
    fn arg(&mut self, name: &str, value: Operand) -> Result<()>;
    fn attr(&mut self, name: &str, value: AttrValue, encoded_len: usize) -> Result<()>;
    async fn start(&mut self, device: &str) -> Result<()>;
    fn result(&mut self, index: usize) -> Result<Arc<dyn PendingTensor>>;
    /// The number of results.
    async fn wait(&self) -> Result<Result<usize>>;
}

#[async_trait]
pub trait PendingTensor: Any + Send + Sync {
    /// Waits for the value, and brings it to this device.
    async fn wait(self: Arc<Self>) -> Result<Charged>;
}

#[async_trait]
pub trait GuestVariable: Any + Send + Sync {
    fn dtype(&self) -> DType;
    fn shape(&self) -> &[usize];
    /// All of it, or these rows.
    async fn read(&self, rows: Option<Charged>) -> Result<Charged>;
    /// Checks a write and holds it until the call succeeds.
    fn write(&self, write: Write) -> Result<()>;
}

#[derive(Clone)]
pub enum Write {
    Assign(Charged),
    Add(Charged),
    ScatterAdd { rows: Charged, values: Charged },
}

/// What can be passed to a function.
#[derive(Clone)]
pub enum Operand {
    Tensor(Charged),
    /// Only ever given to the built-in operators, which do not write to a shared region.
    Lent(Arc<Lent>),
    Pending(Arc<dyn PendingTensor>),
    Variable(Arc<dyn GuestVariable>),
}
