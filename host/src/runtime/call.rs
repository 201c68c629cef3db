use std::time::Duration;

use super::{
    Arg, DeviceName, Function, Outputs,
    arguments::ArgKind,
    submission::{self, Request, Start},
};
use crate::{AttrValue, Error, Result, sandbox::block_on};

/// A call that is being put together. Mistakes show when it is run.
#[must_use = "nothing happens until the call is run"]
pub struct Call(Request);

/// Cancels a call, unless it has ended, when the wait for it is given up.
pub struct CancelOnDrop<'a>(pub &'a Outputs);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Call {
    pub(super) fn new(function: Function) -> Self {
        Self(Request::new(function))
    }

    fn push(mut self, name: Option<String>, value: Arg) -> Self {
        let input = match value.0 {
            ArgKind::Input(input) => Ok(input),
            ArgKind::Tensor(tensor) => {
                self.0.function.core.account.adopt(tensor).map(super::arguments::Input::Tensor)
            }
        };
        match input {
            Ok(input) => self.0.inputs.push((name, input)),
            Err(error) => self.0.note_mistake(error),
        }
        self
    }

    /// Gives the next parameter that is neither bound nor named. A list takes all that remain.
    pub fn arg(self, value: impl Into<Arg>) -> Self {
        self.push(None, value.into())
    }

    /// Gives the parameter of this name, or appends to it if it is a list.
    pub fn named(self, name: &str, value: impl Into<Arg>) -> Self {
        self.push(Some(name.to_owned()), value.into())
    }

    /// Gives an attribute. That makes no new instance.
    pub fn attr(mut self, name: &str, value: impl Into<AttrValue>) -> Self {
        self.0.attrs.push((name.to_owned(), value.into()));
        self
    }

    /// Asks for a device by its full, partial or local name. The default is the first local one.
    pub fn device(mut self, name: &str) -> Self {
        match DeviceName::parse_request(name) {
            Ok(name) => self.0.device = Some(Box::new(name)),
            Err(error) => self.0.note_mistake(error),
        }
        self
    }

    pub(super) fn on(mut self, device: usize) -> Self {
        self.0.near = device;
        self
    }

    /// Lowers the limit on the time from submission to the end, every wait included.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.allowance.timeout = timeout.min(self.0.allowance.timeout);
        self
    }

    /// Lowers the limit on processor time, over all threads and nested calls.
    pub fn cpu_time(mut self, cpu_time: Duration) -> Self {
        self.0.allowance.cpu_time = cpu_time.min(self.0.allowance.cpu_time);
        self
    }

    /// Lowers the limit on the bytes of the guest's memory, and of each of its callees'.
    pub fn memory(mut self, bytes: u64) -> Self {
        self.0.allowance.memory = bytes.min(self.0.allowance.memory);
        self
    }

    /// Lowers the number of threads that the guest may use.
    pub fn threads(mut self, threads: usize) -> Self {
        if threads == 0 {
            self.0.note_mistake(Error::invalid("a call needs at least 1 thread"));
        }
        self.0.allowance.threads =
            Some(threads.min(self.0.allowance.threads.unwrap_or_else(crate::system::cores)));
        self
    }

    /// Runs the function in a new instance, which no other call will use.
    pub fn fresh(mut self) -> Self {
        self.0.fresh = true;
        self
    }

    /// Adds a label to the call's record, and to those of its nested calls.
    pub fn label(mut self, key: &str, value: &str) -> Self {
        self.0.labels.push((key.to_owned(), value.to_owned()));
        self
    }

    /// In a sync context, runs the call and gives its results or its error. In an async one,
    /// queues it and gives pending results, first waiting for room if the queue is full.
    ///
    /// It may be called inside a tokio runtime, whose thread it then blocks.
    pub fn run(self) -> Result<Outputs> {
        if self.0.function.core.is_async {
            return block_on(submission::submit_when_room(self.0));
        }
        let outputs = submission::submit(self.0, Start::Here)?;
        outputs.wait().map(|()| outputs)
    }

    /// As [`run`](Self::run), without blocking the thread. Dropping the future cancels the call.
    pub async fn run_async(self) -> Result<Outputs> {
        if self.0.function.core.is_async {
            return submission::submit_when_room(self.0).await;
        }
        let outputs = self.start()?;
        let cancel = CancelOnDrop(&outputs);
        outputs.wait_async().await?;
        drop(cancel);
        Ok(outputs)
    }

    /// Queues the call and gives pending results at once, in any context. If the queue is full,
    /// it fails with [`Busy`](crate::ErrorKind::Busy).
    pub fn start(self) -> Result<Outputs> {
        submission::submit(self.0, Start::InPool)
    }

    pub(crate) fn start_here(self) -> Result<Outputs> {
        Ok(submission::admit_now(self.0, Start::Here)?.launch_briefly())
    }

    /// Calls nothing, and returns when the next call of the function on the device will be warm:
    /// its module is there and compiled, and an instance has run its init. Arguments are ignored.
    pub fn prepare(self) -> Result<()> {
        self.preparing().run()?.wait()
    }

    pub(super) fn into_request(self) -> Request {
        self.0
    }

    pub(crate) fn preparing(mut self) -> Self {
        (self.0.only_prepare, self.0.fresh) = (true, false);
        self.0.inputs.clear();
        self
    }
}
