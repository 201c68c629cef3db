//! A timeline of a context's calls, in the JSON trace format that Perfetto opens.

use std::{
    io::Write,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::json;

use super::{Context, Core};
use crate::{CallRecord, Error, Result, formats::write_whole};

/// Later calls are counted but not shown, so that tracing cannot use up the memory.
const MAX_CALLS: usize = 1 << 20;

pub(super) struct Trace {
    start: Instant,
    calls: Mutex<(Vec<CallRecord>, u64)>,
}

impl Trace {
    pub fn new() -> Self {
        Self { start: Instant::now(), calls: Mutex::default() }
    }

    fn add(&self, record: &CallRecord) {
        let mut record = record.clone();
        record.usage.keep_log_tail(0);
        let (calls, dropped) = &mut *self.calls.lock();
        if calls.len() < MAX_CALLS { calls.push(record) } else { *dropped += 1 }
    }

    /// Each device is a process. Slices on one track must not overlap, so each device gets as many
    /// tracks as it ran calls at once.
    fn write(&self, devices: &[Arc<str>], out: &mut impl Write) -> std::io::Result<()> {
        let (mut calls, dropped) = self.calls.lock().clone();
        let began =
            |call: &CallRecord| call.submitted.duration_since(self.start) + call.usage.queue_time;
        let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
        calls.sort_by_key(began);
        write!(out, r#"{{"otherData":{{"dropped_calls":{dropped}}},"traceEvents":["#)?;
        let mut separator = "";
        let mut emit = |event| write!(out, "{}\n{event}", std::mem::replace(&mut separator, ","));
        for (pid, device) in (1..).zip(devices) {
            emit(
                json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": &**device}}),
            )?;
            let mut track_ends: Vec<Duration> = Vec::new();
            for call in calls.iter().filter(|call| call.device == *device) {
                let (usage, start) = (&call.usage, began(call));
                let length = usage.compile_time + usage.run_time;
                let track =
                    track_ends.iter().position(|&end| end <= start).unwrap_or(track_ends.len());
                track_ends.resize(track_ends.len().max(track + 1), start);
                track_ends[track] = start + length;
                let tid = pid * 100_000 + track;
                let args = json!({
                    "id": call.id,
                    "parent": call.parent,
                    "hash": call.function_hash.to_string(),
                    "error": call.error.map(|kind| kind.name()),
                    "labels": call.labels,
                    "queue_us": micros(usage.queue_time),
                    "cpu_us": micros(usage.cpu_time),
                    "peak_memory": usage.peak_memory,
                    "warm": usage.warm,
                });
                let (ts, dur) = (micros(start), micros(length));
                emit(
                    json!({"ph": "X", "name": &*call.function, "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args}),
                )?;
                if usage.compiled {
                    let dur = micros(usage.compile_time);
                    emit(
                        json!({"ph": "X", "name": "compile", "pid": pid, "tid": tid, "ts": ts, "dur": dur}),
                    )?;
                }
            }
        }
        writeln!(out, "]}}")
    }
}

impl Core {
    pub(super) fn wants_remote_records(&self) -> bool {
        !self.is_served && (self.trace.is_some() || self.on_record.is_some())
    }

    /// Hands a finished call's record to the trace and to the user's hook.
    pub(super) fn publish(&self, record: &CallRecord) {
        if let Some(trace) = &self.trace {
            trace.add(record);
        }
        if let Some(hook) = &self.on_record {
            // The call's results must be delivered whatever the hook does.
            let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| hook(record)));
        }
    }
}

impl Context {
    /// Writes the timeline of the calls that have ended, for Perfetto to open. The context must
    /// have been built with [`trace`](crate::ContextBuilder::trace).
    pub fn save_trace(&self, path: impl AsRef<Path>) -> Result<()> {
        let off = || Error::invalid("the context keeps no trace; build it with `trace(true)`");
        let trace = self.core.trace.as_ref().ok_or_else(off)?;
        // A task that has joined again has its devices' names twice.
        let mut seen = std::collections::HashSet::new();
        let labels = self.core.devices.ever().map(|device| device.label.clone());
        let devices: Vec<_> = labels.filter(|label| seen.insert(label.clone())).collect();
        write_whole(path.as_ref(), |file| trace.write(&devices, file))
    }
}
