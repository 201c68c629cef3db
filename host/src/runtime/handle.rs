use std::{
    fmt,
    sync::{
        Arc,
        atomic::{
            AtomicUsize,
            Ordering::{AcqRel, Acquire, Relaxed},
        },
    },
};

use parking_lot::Mutex;

use super::{Argument, Core, DeviceName, Promise, Value, rendezvous::Rendezvous};
use crate::{
    DType, Error, Result, Tensor,
    sandbox::block_on,
    tensor::{Charge, Charged, Lent},
};

/// A tensor that a context holds on one of its devices. It never changes, and it may still be
/// being computed. The tensor is freed with the last clone.
pub struct TensorHandle(Arc<Cell>);

pub(super) struct Cell {
    core: Arc<Core>,
    pub device: usize,
    /// What the signature promises, before the value is there.
    dtype: Option<DType>,
    pub value: Rendezvous<Value>,
    /// From when a remote device has been sent the call until it has replied.
    pub promise: Mutex<Option<Promise>>,
    /// Counted apart from the `Arc`, which the producer holds too.
    handles: AtomicUsize,
    _count: Charge,
}

impl TensorHandle {
    pub(super) fn pending(core: &Arc<Core>, device: usize, dtype: Option<DType>) -> Result<Self> {
        let _count = core.count_handle()?;
        let (value, handles) = (Rendezvous::new(), AtomicUsize::new(1));
        let (core, promise) = (core.clone(), Mutex::default());
        Ok(Self(Arc::new(Cell { core, device, dtype, value, promise, handles, _count })))
    }

    pub(super) fn ready(core: &Arc<Core>, device: usize, value: Result<Value>) -> Result<Self> {
        let handle = Self::pending(core, device, None)?;
        handle.0.value.send(value);
        Ok(handle)
    }

    /// A handle whose value `work` gives. It starts on this thread and goes on in the pool.
    pub(super) fn computed(
        core: &Arc<Core>,
        device: usize,
        dtype: Option<DType>,
        work: impl Future<Output = Result<Value>> + Send + 'static,
    ) -> Result<Self> {
        let handle = Self::pending(core, device, dtype)?;
        let (cell, activity) = (handle.cell(), core.executor.begin());
        core.check_open()?;
        core.scope.threads.start_here(Box::pin(async move {
            cell.value.send(work.await);
            drop((cell, activity));
        }));
        Ok(handle)
    }

    pub(super) fn cell(&self) -> Arc<Cell> {
        self.0.clone()
    }

    pub(super) fn core(&self) -> &Arc<Core> {
        &self.0.core
    }

    pub(super) fn device_index(&self) -> usize {
        self.0.device
    }

    pub(crate) fn known_dtype(&self) -> Option<DType> {
        self.0.dtype.or_else(|| self.0.value.peek(|value| value.as_ref().ok().map(Value::dtype))?)
    }

    pub(super) fn is_last(&self) -> bool {
        self.0.handles.load(Acquire) == 1
    }

    /// Lends the tensor, of which `received` is a clone, if nothing else can see it.
    pub(super) fn lend(self, received: Charged) -> Result<Lending, Charged> {
        let mut received = Some(received);
        let lent = self.0.value.lend(|value| {
            let Value::Local(tensor) = value else { return Err(value) };
            received = None;
            tensor.into_draft().map_err(|tensor| Value::Local(received.insert(tensor).clone()))
        });
        match (lent, received) {
            (Some(draft), _) => {
                Ok(Lending { lent: Arc::new(Lent::new(draft, &self.core().account)), handle: self })
            }
            (None, received) => Err(received.expect("it is given up only for a loan")),
        }
    }

    /// The last handle gives the value away, so that its pages can move into a sandbox.
    pub(super) async fn into_value(self) -> Result<Value> {
        self.0.value.sent().await;
        if self.is_last() { self.0.value.take() } else { self.0.value.receive().await }
    }

    /// For a remote device, which need not wait for a result that a worker has been asked for.
    pub(super) async fn into_promise_or_value(self) -> Result<Argument> {
        let look = || {
            let mut promise = self.0.promise.lock();
            if self.is_last() { promise.take() } else { promise.clone() }
        };
        match self.0.value.sent_or(look).await {
            Some(promise) => Ok(Argument::Promised(promise)),
            None => self.into_value().await.map(Argument::Value),
        }
    }

    /// The tensor or its error, if it is in this process already.
    pub(crate) fn local_value(&self) -> Option<Result<Charged>> {
        match self.0.value.peek(Clone::clone)? {
            Ok(Value::Local(tensor)) => Some(Ok(tensor)),
            Ok(Value::Remote(_)) => None,
            Err(error) => Some(Err(error)),
        }
    }

    /// The value, for the user, who thereby also learns of its error.
    pub(crate) async fn value(&self) -> Result<Value> {
        let core = self.core();
        core.check_open()?;
        self.0.value.receive().await.inspect_err(|error| core.executor.mark_read(error))
    }

    pub(crate) async fn fetch_charged(&self) -> Result<Charged> {
        match self.value().await? {
            Value::Local(tensor) => Ok(tensor),
            remote => remote.into_local(&self.core().control()).await,
        }
    }

    /// The device that holds the tensor.
    pub fn device(&self) -> &DeviceName {
        &self.core().devices[self.0.device].name
    }

    /// Whether the tensor or its error is there, so that nothing but a transfer will wait.
    pub fn is_ready(&self) -> bool {
        self.0.value.is_sent()
    }

    /// The type of the elements. It waits only if the function's signature leaves that open.
    pub fn dtype(&self) -> Result<DType> {
        self.0.dtype.map_or_else(|| Ok(block_on(self.value())?.dtype()), Ok)
    }

    /// Waits until the tensor or its error is there, without blocking the thread or fetching it.
    pub async fn wait_async(&self) -> Result<()> {
        self.value().await.map(drop)
    }

    /// Waits for the tensor, and gives its shape.
    pub fn shape(&self) -> Result<Vec<usize>> {
        Ok(block_on(self.value())?.shape().to_vec())
    }

    /// Waits for the tensor, and brings it to this process. A local one is shared, not copied.
    pub fn fetch(&self) -> Result<Tensor> {
        block_on(self.fetch_async())
    }

    /// As [`fetch`](Self::fetch), without blocking the thread.
    pub async fn fetch_async(&self) -> Result<Tensor> {
        self.fetch_charged().await.map(Charged::into_tensor)
    }

    /// The same tensor on another device. An async context does not wait for the copy.
    pub fn copy_to(&self, device: &str) -> Result<Self> {
        let (core, source) = (self.core(), self.clone());
        let device = core.find_named_device(device)?;
        let (target, control) = (core.devices[device].device.clone(), core.control());
        let copy = Self::computed(core, device, self.known_dtype(), async move {
            target.place(control.guard(source.into_value()).await?, &control).await
        })?;
        if !core.is_async {
            block_on(copy.value())?;
        }
        Ok(copy)
    }
}

/// Gives a lent tensor back to its handle on drop.
pub(super) struct Lending {
    handle: TensorHandle,
    pub lent: Arc<Lent>,
}

impl Drop for Lending {
    fn drop(&mut self) {
        self.handle.0.value.send(self.lent.take_back().map(Value::Local));
    }
}

impl Core {
    /// A handle on the default device.
    pub(crate) fn adopt(self: &Arc<Self>, tensor: Charged) -> Result<TensorHandle> {
        TensorHandle::ready(self, 0, Ok(Value::Local(tensor)))
    }

    pub(super) fn count_handle(&self) -> Result<Charge> {
        let full = || {
            Error::limit(format_args!("the context has {} handles", self.limits.handles), "handles")
        };
        self.handles.try_charge(1).ok_or_else(full)
    }
}

impl Clone for TensorHandle {
    fn clone(&self) -> Self {
        self.0.handles.fetch_add(1, Relaxed);
        Self(self.0.clone())
    }
}

impl Drop for TensorHandle {
    fn drop(&mut self) {
        self.0.handles.fetch_sub(1, AcqRel);
    }
}

impl fmt::Debug for TensorHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.0.value.peek(|value| match value {
            Ok(value) => format!("{}{:?}", value.dtype(), value.shape()),
            Err(error) => error.kind().to_string(),
        });
        write!(f, "TensorHandle({} on {})", state.as_deref().unwrap_or("pending"), self.device())
    }
}
