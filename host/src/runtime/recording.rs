//! A call's record, and who gets it.

use std::{collections::HashMap, sync::atomic::Ordering::Relaxed};

use super::Task;
use crate::{CallRecord, Error, Usage};

/// Bounds what a worker keeps and sends back about the calls nested in one.
const MAX_COLLECTED: usize = 8192;

impl Task {
    pub fn publish(&self, record: &CallRecord) {
        let core = self.core();
        // A worker leaves the record of a call that ran elsewhere to the worker that ran it.
        if !self.is_on_behalf && (core.devices[self.device].is_local() || !core.is_served) {
            core.publish(record);
        }
        if self.parent.is_some() {
            self.collect(record);
        }
    }

    fn collect(&self, record: &CallRecord) {
        if let Some(collected) = &self.collected {
            let mut record = CallRecord { labels: Vec::new(), ..record.clone() };
            record.usage.keep_log_tail(0);
            let mut collected = collected.lock();
            if collected.len() < MAX_COLLECTED {
                collected.push(record);
            }
        }
    }

    /// Publishes calls that were nested in this one on a worker, under numbers of this context.
    pub fn publish_remote(&self, records: Vec<CallRecord>) {
        let first = self.core().next_id.fetch_add(records.len() as u64, Relaxed);
        let ids: HashMap<u64, u64> = records.iter().map(|record| record.id).zip(first..).collect();
        for (record, id) in records.into_iter().zip(first..) {
            let parent =
                record.parent.and_then(|parent| ids.get(&parent).copied()).unwrap_or(self.id);
            let labels = self.labels.clone();
            let record = CallRecord { id, parent: Some(parent), labels, ..record };
            if self.core().wants_remote_records() {
                self.core().publish(&record);
            }
            self.collect(&record);
        }
    }

    /// The error as the caller gets it. A guest can hold many, so those count against the budget.
    pub fn error_for_caller(&self, error: Error, record: &CallRecord) -> Error {
        let error = error.or_record(record);
        if self.parent.is_none() {
            return if self.core().is_served { error } else { error.unpaid() };
        }
        let pay = |bytes| self.core().account.footprint(bytes, "the error of a nested call");
        error.paid_by(pay).unwrap_or_else(|refusal| refusal)
    }

    pub fn new_record(&self, error: Option<&Error>, mut usage: Usage) -> CallRecord {
        let (callable, control) = (&self.function.callable, &self.control);
        let (name, function_hash) = callable.identity();
        usage.cpu_time = control.cpu_time();
        if error.is_some() && usage.queue_time.is_zero() {
            usage.queue_time = control.submitted.elapsed();
        }
        CallRecord {
            id: self.id,
            parent: self.parent.as_ref().map(|parent| parent.id),
            labels: self.labels.clone(),
            function: name.clone(),
            function_hash,
            handler: callable.handler,
            device: self.core().devices[self.device].label.clone(),
            submitted: control.submitted,
            error: error.map(Error::kind),
            usage,
        }
    }
}
