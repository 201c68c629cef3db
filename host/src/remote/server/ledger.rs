//! The records of a tenant's calls: each is logged, and counted for the metrics.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;

use crate::{CallRecord, ErrorKind};

/// The upper bounds, in seconds, of the classes that calls are counted in by their duration.
pub const BUCKETS: [f64; 13] =
    [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0, f64::INFINITY];
/// A caller chooses names and labels, and must not choose the length of the log's lines.
const MAX_TEXT: usize = 200;
const MAX_LABELS: usize = 16;

pub struct Ledger {
    tenant: Arc<str>,
    counts: Mutex<Counts>,
}

#[derive(Clone, Default)]
pub struct Counts {
    pub by_duration: [u64; BUCKETS.len()],
    /// By the name of the error's kind.
    pub failures: BTreeMap<&'static str, u64>,
    pub duration: Duration,
    pub queue_time: Duration,
    pub cpu_time: Duration,
}

impl Counts {
    pub fn ended(&self) -> u64 {
        self.by_duration.iter().sum()
    }
}

impl Ledger {
    pub fn new(tenant: Arc<str>) -> Self {
        Self { tenant, counts: Mutex::default() }
    }

    pub fn counts(&self) -> Counts {
        self.counts.lock().clone()
    }

    /// `context` is the id that its client gave, or 0 for a call that has none.
    pub fn enter(&self, context: u64, record: &CallRecord) {
        let (usage, duration) = (&record.usage, record.submitted.elapsed());
        {
            let mut counts = self.counts.lock();
            let seconds = duration.as_secs_f64();
            counts.by_duration[BUCKETS.partition_point(|&bound| bound < seconds)] += 1;
            if let Some(kind) = record.error {
                *counts.failures.entry(kind.name()).or_default() += 1;
            }
            counts.duration += duration;
            counts.queue_time += usage.queue_time;
            // A caller's time includes that of its callees.
            if record.parent.is_none() {
                counts.cpu_time = counts.cpu_time.saturating_add(usage.cpu_time);
            }
        }
        let micros = |time: Duration| time.as_micros() as u64;
        tracing::info!(
            tenant = &*self.tenant,
            context = format_args!("{context:016x}"),
            id = record.id,
            parent = record.parent,
            function = format_args!("{:.MAX_TEXT$}", record.function),
            function_hash = %record.function_hash,
            device = &*record.device,
            outcome = record.error.map_or("Ok", ErrorKind::name),
            queue_us = micros(usage.queue_time),
            compile_us = micros(usage.compile_time),
            run_us = micros(usage.run_time),
            cpu_us = micros(usage.cpu_time),
            peak_memory = usage.peak_memory,
            warm = usage.warm,
            labels = labels(record),
            "call"
        );
    }
}

fn labels(record: &CallRecord) -> Option<String> {
    let pair = |(key, value): &(String, String)| format!("{key:.MAX_TEXT$}={value:.MAX_TEXT$}");
    let pairs: Vec<String> = record.labels.iter().take(MAX_LABELS).map(pair).collect();
    (!pairs.is_empty()).then(|| pairs.join(","))
}
