//! Runs a task, and hands out its record and its results.

use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;

use super::{
    Ending, Served, TensorHandle, Value,
    executor::Active,
    handle::Cell,
    task::{Task, Work},
};
use crate::{Error, ErrorKind, Result, Usage, tensor::Footprint};

const NESTED_LOG_TAIL: usize = 2048;

/// Sees to it that all who wait for a task get an answer, even if its future is dropped.
pub(super) struct Delivery {
    task: Arc<Task>,
    cells: Vec<Arc<Cell>>,
    place: Option<OwnedSemaphorePermit>,
    served: Option<Box<Served>>,
    _charge: Option<Footprint>,
    _active: Active,
}

impl Delivery {
    pub fn new(
        task: Arc<Task>,
        results: &[TensorHandle],
        place: Option<OwnedSemaphorePermit>,
        served: Option<Box<Served>>,
        _charge: Option<Footprint>,
        _active: Active,
    ) -> Self {
        let cells = results.iter().map(TensorHandle::cell).collect();
        Self { task, cells, place, served, _charge, _active }
    }

    #[expect(clippy::manual_async_fn, reason = "an `async fn` would hold its arguments twice")]
    pub fn run(mut self, mut work: Work) -> impl Future<Output = ()> {
        async move {
            let mut usage = Usage::default();
            let outcome = self.task.run(&mut work, &self.cells, &mut usage).await;
            let is_poisoned = work.is_poisoned;
            drop(work);
            self.deliver(outcome, usage, is_poisoned);
        }
    }

    fn deliver(&mut self, outcome: Result<Vec<Value>>, usage: Usage, is_poisoned: bool) {
        let (task, core) = (&self.task, self.task.core());
        let mut record = task.new_record(outcome.as_ref().err(), usage);
        task.publish(&record);
        if let Some(parent) = &task.parent {
            // A guest can hold many nested calls, so only a little of each log stays with them.
            parent.nest().add_log(&record.usage);
            record.usage.keep_log_tail(NESTED_LOG_TAIL);
        }
        let record = task.record.get_or_init(|| record);
        let outcome = outcome.map_err(|error| task.error_for_caller(error, record));
        if let (None, false, Err(error)) = (&task.parent, core.is_served, &outcome) {
            // A poisoned call adds no error of its own, unless it has no result to show one.
            let origin = error.record().unwrap_or(record).id;
            let is_news =
                !is_poisoned || origin == task.id || task.function.signature().results.is_empty();
            if is_news && (is_poisoned || error.kind() != ErrorKind::Cancelled) {
                core.executor.note_unread(origin, error);
            }
        }
        // Whoever sees the results must also find the call's place in the queue, and its quota, free.
        self.place = None;
        if let Some(served) = self.served.take() {
            let Served { quota, on_end, .. } = *served;
            drop(quota);
            let nested = task.collected.as_ref().map(|all| std::mem::take(&mut *all.lock()));
            let (singles, nested) = (self.cells.len(), nested.unwrap_or_default());
            on_end(Ending { outcome: &outcome, singles, record, is_poisoned, nested });
        }
        let kept = |error| if core.is_served { core.kept(error) } else { error };
        let mut outcome = outcome.map(Vec::into_iter).map_err(kept);
        for cell in self.cells.drain(..) {
            let next = outcome.as_mut().map_err(|error| error.clone()).map(Iterator::next);
            cell.value.send(
                next.and_then(|value| value.ok_or_else(|| Error::internal("a result is missing"))),
            );
            let _promise = cell.promise.lock().take();
        }
        task.end.send(outcome.map(Iterator::collect));
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        if !self.task.end.is_sent() {
            let error = Error::internal("the call was abandoned after a fault in the host");
            self.deliver(Err(error), Usage::default(), false);
        }
    }
}
