use std::{any::Any, fmt, sync::Arc};

use futures_util::future::join_all;

use super::{ContextBuilder, CopyPolicy, Core, DeviceName, TensorHandle};
use crate::{
    Limits, Result, Tensor,
    sandbox::{ThreadsLease, block_on},
};

/// Devices, the functions that can run on them, and the tensors that they hold. Nothing of one
/// context shows to another. Share it between threads by reference, or in an `Arc`.
///
/// Dropping it cancels its calls and waits for them. The last context of a process also joins the
/// threads, which all share.
pub struct Context {
    pub(crate) core: Arc<Core>,
    /// What the remote layer keeps about the context's workers.
    pub(crate) peers: Option<Arc<dyn Any + Send + Sync>>,
    pub(super) _threads: Arc<ThreadsLease>,
}

impl Context {
    /// A sync context with one local device and the default limits.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// The settings of a new context.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// The full names of its devices, local ones first. The first is the default.
    pub fn devices(&self) -> Vec<DeviceName> {
        self.core.devices.iter().map(|(_, device)| device.name.clone()).collect()
    }

    /// What it and its guests may use.
    pub fn limits(&self) -> &Limits {
        &self.core.limits
    }

    /// The bytes that count against its `memory_budget` now, in this process.
    pub fn memory_used(&self) -> u64 {
        self.core.account.budget.used()
    }

    /// A handle of the tensor, on the default device. The elements are shared, not copied.
    pub fn tensor(&self, tensor: Tensor) -> Result<TensorHandle> {
        self.core.adopt(self.core.account.adopt(tensor)?)
    }

    /// A handle of the tensor, on the device of this full, partial or local name.
    pub fn tensor_on(&self, tensor: Tensor, device: &str) -> Result<TensorHandle> {
        self.tensor(tensor)?.copy_to(device)
    }

    /// Waits until no call is queued or running. It fails with the first error that nobody has
    /// read since the last `sync`, and forgets those. Poisoned handles stay poisoned.
    pub fn sync(&self) -> Result<()> {
        block_on(self.sync_async())
    }

    /// As [`sync`](Self::sync), without blocking the thread.
    pub async fn sync_async(&self) -> Result<()> {
        self.core.executor.idle().await;
        self.core.executor.take_unread()
    }

    /// Runs `work` with another copy policy for the calls that this thread makes meanwhile.
    pub fn with_copy_policy<T>(&self, policy: CopyPolicy, work: impl FnOnce() -> T) -> T {
        self.core.with_policy(policy, work)
    }

    /// Does now what dropping it does, from any thread. What it made then fails as closed.
    pub fn close(&self) {
        let core = &self.core;
        core.scope.closed.raise();
        block_on(async {
            if !core.scope.threads.is_in_pool() {
                core.executor.idle().await;
            }
            join_all(core.devices.backends().map(|backend| backend.close())).await;
        });
        let _library = std::mem::take(&mut *core.library.lock());
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.core.devices.iter().map(|(_, device)| &device.label)).finish()
    }
}
