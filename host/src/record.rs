use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{ContentHash, ErrorKind};

/// What one call did and cost. Every call yields one, whether it fails or not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallRecord {
    /// The call's number in its context.
    pub id: u64,
    /// The number of the call that made this one, if it is a nested call.
    pub parent: Option<u64>,
    /// The caller's labels.
    pub labels: Vec<(String, String)>,
    /// The function's name.
    pub function: Arc<str>,
    /// The hash of the function that ran, which covers its module and what was bound to it.
    pub function_hash: ContentHash,
    /// Which handler ran it, if it was called as an operator.
    pub handler: Option<Handler>,
    /// The full name of the device.
    pub device: Arc<str>,
    /// When it was submitted.
    pub submitted: Instant,
    /// The kind of its error, if it failed.
    pub error: Option<ErrorKind>,
    /// What it cost.
    pub usage: Usage,
}

/// The time, memory and log of a call.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Usage {
    /// The wait for arguments, variables and a free sandbox.
    pub queue_time: Duration,
    /// The wait for compiled code, from the compiler or the cache.
    pub compile_time: Duration,
    /// The time in the sandbox, instantiation included.
    pub run_time: Duration,
    /// The processor time of all its threads and nested calls.
    pub cpu_time: Duration,
    /// The most bytes that the guest's memory and the tensors that it made took at once.
    pub peak_memory: u64,
    /// Whether the compiler ran for it.
    pub compiled: bool,
    /// Whether it found a warm instance.
    pub warm: bool,
    /// The tail of what its nested calls and then it printed, safe to show.
    pub log: String,
    /// How many earlier bytes of the log were dropped.
    pub log_dropped: u64,
}

impl Usage {
    pub(crate) fn keep_log_tail(&mut self, bytes: usize) {
        let start = self.log.ceil_char_boundary(self.log.len().saturating_sub(bytes));
        if start > 0 {
            self.log = self.log[start..].to_owned();
            self.log_dropped += start as u64;
        }
    }
}

/// A link in the chain that operators are looked up in, first to last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Handler {
    /// A function given to [`Context::register_op`](crate::Context::register_op).
    Registered,
    /// The built-in `ops` module, in the sandbox.
    Builtin,
    /// The embedding program's [`Fallback`](crate::Fallback).
    Fallback,
}

/// The memory that they take.
pub(crate) fn labels_size(labels: &[(String, String)]) -> usize {
    size_of_val(labels) + labels.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>()
}
