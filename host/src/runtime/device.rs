//! What the runtime asks of a device, and of what a device in another process holds.

use std::{any::Any, sync::Arc};

use async_trait::async_trait;

use super::{DeviceName, Loan, Task, function::Body, variable::Home};
use crate::{
    AttrValue, CallRecord, ContentHash, DType, Error, Result, Usage,
    module::Definition,
    sandbox::{Control, Surroundings, Write},
    tensor::{Charged, Lent},
};

/// Only `control` ends the work of these methods: their futures are not dropped half-way.
#[async_trait]
pub trait Device: Send + Sync {
    /// Gives the same value, held by this device.
    async fn place(&self, value: Value, control: &Control) -> Result<Value>;
    async fn new_variable(&self, value: Charged, control: &Control) -> Result<Home>;
    async fn run(&self, job: Job<'_>, usage: &mut Usage) -> Result<Vec<Value>>;
    /// The module has been removed from the library.
    fn forget_module(&self, module: ContentHash);
    /// The last instantiation of the function has been released.
    fn forget_function(&self, function: &Definition);
    /// The context is closing, and no call is running.
    async fn close(&self);
}

pub struct Job<'a> {
    pub body: &'a Body,
    pub device: &'a DeviceName,
    /// Each with the index of its parameter. `None` asks only for a warm instance.
    pub args: Option<Vec<(usize, Argument)>>,
    pub attrs: Vec<(usize, AttrValue)>,
    /// Of a fallback operator, which declares none.
    pub undeclared_attrs: Vec<(String, AttrValue)>,
    pub fresh: bool,
    pub labels: &'a [(String, String)],
    pub control: &'a Arc<Control>,
    pub surroundings: Arc<dyn Surroundings>,
    /// A remote device gives this the names of the results that are no list, once it has sent the
    /// call. Calls that use them can then follow without waiting for the reply.
    pub on_sent: &'a (dyn Fn(Vec<RemoteName>) + Sync),
    pub report: &'a mut Report,
}

/// What a remote device tells of a call, beside its results.
#[derive(Default)]
pub struct Report {
    /// The calls that were nested in it there, unless this is `None` beforehand.
    pub nested: Option<Vec<CallRecord>>,
    /// Whether it failed only because an argument had.
    pub is_poisoned: bool,
}

pub enum Argument {
    Value(Value),
    /// For local devices only.
    Lent(Arc<Lent>),
    /// For remote devices only.
    Promised(Promise),
    /// A remote device gets one for a tensor parameter too, and reads it there.
    Variable(Arc<Loan>),
}

/// A tensor in another process, which may still be being computed. Only remote devices can read it.
pub type RemoteName = Arc<dyn Any + Send + Sync>;

/// A result of a call that has been sent to a remote device.
#[derive(Clone)]
pub struct Promise {
    pub name: RemoteName,
    pub producer: Producer,
}

#[derive(Clone)]
pub struct Producer(pub(super) Arc<Task>);

impl Producer {
    /// Waits until the call has ended, and gives its error if it failed.
    pub async fn outcome(&self) -> Result<()> {
        self.0.end.sent().await;
        self.0.end.peek(|end| end.as_ref().map(drop).map_err(Error::clone)).unwrap_or(Ok(()))
    }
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
    /// If it `mirrors`, it keeps the copy, so that it does not come again.
    async fn download(&self, mirrors: bool, control: &Control) -> Result<Charged>;
}

/// A variable that another process holds. The futures may be dropped.
#[async_trait]
pub trait RemoteVariable: Any + Send + Sync {
    /// All of it, or these rows.
    async fn read(&self, rows: Option<Charged>, control: &Control) -> Result<Charged>;
    async fn write(&self, write: Write, control: &Control) -> Result<()>;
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

    /// For a copy that the user asked for, and so can keep.
    pub async fn into_local(self, control: &Control) -> Result<Charged> {
        self.bring(false, control).await
    }

    /// For a copy that a call needs.
    pub async fn into_mirror(self, control: &Control) -> Result<Charged> {
        self.bring(true, control).await
    }

    async fn bring(self, mirrors: bool, control: &Control) -> Result<Charged> {
        match self {
            Self::Local(tensor) => Ok(tensor),
            Self::Remote(tensor) => tensor.download(mirrors, control).await,
        }
    }
}

/// Takes back what a layer has handed out behind a trait.
pub fn downcast<T: Any + Send + Sync>(object: Arc<dyn Any + Send + Sync>) -> Result<Arc<T>> {
    object.downcast().map_err(|_| Error::internal("an object is not of the sort that was made"))
}
