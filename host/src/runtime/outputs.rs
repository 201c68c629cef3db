use std::{fmt, sync::Arc};

use super::{TensorHandle, task::Task};
use crate::{CallRecord, Error, Result, sandbox::block_on, text::listed};

/// The results of a call, which may still be running. Dropping this does not cancel it.
///
/// Results are numbered in the signature's order. A last result that is a list counts as that
/// many results.
#[derive(Clone)]
pub struct Outputs {
    task: Arc<Task>,
    /// Of the results that are no list.
    handles: Vec<TensorHandle>,
}

impl Outputs {
    pub(super) fn new(task: Arc<Task>, handles: Vec<TensorHandle>) -> Self {
        Self { task, handles }
    }

    /// Waits until the call has ended, and gives its error if it failed.
    pub fn wait(&self) -> Result<()> {
        block_on(self.wait_async())
    }

    /// As [`wait`](Self::wait), without blocking the thread.
    pub async fn wait_async(&self) -> Result<()> {
        self.count().await.map(drop)
    }

    /// Waits, and gives the number of results.
    pub(crate) async fn count(&self) -> Result<usize> {
        self.task.end.sent().await;
        let listed = self.task.end.peek(|end| end.as_ref().map(Vec::len).map_err(Error::clone));
        let listed = listed
            .unwrap_or(Ok(0))
            .inspect_err(|error| self.task.core().executor.mark_read(error))?;
        Ok(self.handles.len() + listed)
    }

    /// Stops the call, whether it is queued, compiling or running, unless it has ended.
    pub fn cancel(&self) {
        self.task.control.cancel();
    }

    /// Waits until the call has ended, and gives its record.
    pub fn record(&self) -> CallRecord {
        block_on(self.task.end.sent());
        self.task.record.wait().clone()
    }

    /// The result of this number, without waiting for it.
    pub fn get(&self, index: usize) -> Result<TensorHandle> {
        if let Some(handle) = self.handles.get(index) {
            return Ok(handle.clone());
        }
        let (task, fixed) = (self.task.clone(), self.handles.len());
        let absent = move |count: usize| {
            Error::invalid(format!("there is no result {index}: the call has {count}"))
        };
        if !self.has_list() {
            return Err(absent(fixed));
        }
        TensorHandle::computed(self.task.core(), task.result_device(fixed), None, async move {
            task.end.sent().await;
            let item = task.end.peek(|end| {
                let list = end.as_ref().map_err(Error::clone)?;
                list.get(index - fixed).cloned().ok_or_else(|| absent(fixed + list.len()))
            });
            item.unwrap_or_else(|| Err(absent(fixed)))
        })
    }

    /// The result of this name, without waiting for it. Of a list, that is the first.
    pub fn named(&self, name: &str) -> Result<TensorHandle> {
        let results = &self.task.function.signature().results;
        let index = results.iter().position(|result| result.name == name).ok_or_else(|| {
            let known = listed(results.iter().map(|result| &result.name));
            Error::invalid(format!("there is no result `{name}`; there are: {known}"))
        })?;
        self.get(index)
    }

    /// The result of a function that declares one, without waiting for it. Of a list, that is the first.
    pub fn into_one(mut self) -> Result<TensorHandle> {
        match self.task.function.signature().results.len() {
            1 => self.handles.pop().map_or_else(|| self.get(0), Ok),
            count => Err(Error::invalid(format!("the function has {count} results, not one"))),
        }
    }

    /// All the results. It waits only if the last is a list.
    pub fn into_vec(mut self) -> Result<Vec<TensorHandle>> {
        if self.has_list() {
            let indices = self.handles.len()..block_on(self.count())?;
            let list = indices.map(|index| self.get(index)).collect::<Result<Vec<_>>>()?;
            self.handles.extend(list);
        }
        Ok(self.handles)
    }

    fn has_list(&self) -> bool {
        self.task.function.signature().results.last().is_some_and(|last| last.list)
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Outputs").field(&self.handles).finish()
    }
}
