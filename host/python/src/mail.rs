//! What the library's threads have to tell Python: records, logs, progress and warnings.

use std::{
    io, mem,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use pyo3::{
    prelude::*,
    types::{IntoPyDict, PyDict},
};
use tensorpen::{CallRecord, Transfer, internal::printable};

use crate::{errors::word, process::Owned};

/// A guest can make calls without end while Python is busy elsewhere, so what waits is bounded.
const MAX_BYTES: usize = 64 << 20;
const MAX_WARNINGS: usize = 1024;

/// The library's warnings name no context, so whichever reads its mail next gets them.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());
static HAS_WARNINGS: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Mail {
    letters: Mutex<Letters>,
    has_letters: AtomicBool,
}

#[derive(Default)]
struct Letters {
    records: Vec<CallRecord>,
    transfers: Vec<Progress>,
    bytes: usize,
    lost: u64,
}

/// The fields of `tensorpen.Transfer`.
type Progress = (u64, String, bool, u64, u64);

impl Letters {
    fn has_room(&mut self, bytes: usize) -> bool {
        self.bytes = self.bytes.saturating_add(bytes);
        self.lost += u64::from(self.bytes > MAX_BYTES);
        self.bytes <= MAX_BYTES
    }
}

impl Mail {
    pub fn is_waiting(&self) -> bool {
        self.has_letters.load(Relaxed) || HAS_WARNINGS.load(Relaxed)
    }

    pub fn post_record(&self, record: &CallRecord) {
        let mut letters = self.letters.lock();
        if letters.has_room(size_of::<CallRecord>() + record.usage.log.len()) {
            letters.records.push(record.clone());
        }
        self.has_letters.store(true, Relaxed);
    }

    pub fn post_transfer(&self, transfer: &Transfer) {
        let Transfer { id, address, is_upload, done, total, .. } = *transfer;
        let mut letters = self.letters.lock();
        if letters.has_room(size_of::<Progress>() + address.len()) {
            letters.transfers.push((id, address.to_owned(), is_upload, done, total));
        }
        self.has_letters.store(true, Relaxed);
    }
}

/// The end of a context's mail that Python reads.
#[pyclass(frozen, module = "tensorpen._native")]
pub struct Mailbox(pub Owned<Arc<Mail>>);

type Delivery<'py> = (Vec<Bound<'py, PyDict>>, Vec<Progress>, Vec<String>);

#[pymethods]
impl Mailbox {
    #[new]
    fn new() -> Self {
        Self(Arc::<Mail>::default().into())
    }

    /// The records, transfers and warnings since the last call.
    fn take<'py>(&self, py: Python<'py>) -> PyResult<Delivery<'py>> {
        let Ok(mail) = self.0.get() else { return Ok(Delivery::default()) };
        mail.has_letters.store(false, Relaxed);
        let Letters { records, transfers, lost, .. } = mem::take(&mut *mail.letters.lock());
        let mut warnings = Vec::new();
        if HAS_WARNINGS.swap(false, Relaxed) {
            warnings = mem::take(&mut *WARNINGS.lock());
        }
        if lost > 0 {
            warnings.push(format!("{lost} records were dropped while nothing waited for a call"));
        }
        let records = records.iter().map(|record| record_fields(py, record));
        Ok((records.collect::<PyResult<_>>()?, transfers, warnings))
    }
}

/// The fields of `tensorpen.CallRecord`.
pub fn record_fields<'py>(py: Python<'py>, record: &CallRecord) -> PyResult<Bound<'py, PyDict>> {
    let (fields, usage) = (PyDict::new(py), &record.usage);
    fields.set_item("id", record.id)?;
    fields.set_item("parent", record.parent)?;
    fields.set_item("labels", record.labels.iter().cloned().into_py_dict(py)?)?;
    fields.set_item("function", &*record.function)?;
    fields.set_item("function_hash", record.function_hash.to_string())?;
    fields.set_item("handler", record.handler.map(word))?;
    fields.set_item("device", &*record.device)?;
    fields.set_item("error", record.error.map(|kind| kind.name()))?;
    fields.set_item("queue_time", usage.queue_time.as_secs_f64())?;
    fields.set_item("compile_time", usage.compile_time.as_secs_f64())?;
    fields.set_item("run_time", usage.run_time.as_secs_f64())?;
    fields.set_item("cpu_time", usage.cpu_time.as_secs_f64())?;
    fields.set_item("peak_memory", usage.peak_memory)?;
    fields.set_item("compiled", usage.compiled)?;
    fields.set_item("warm", usage.warm)?;
    fields.set_item("log", &usage.log)?;
    fields.set_item("log_dropped", usage.log_dropped)?;
    Ok(fields)
}

/// The extension has its own copy of `tracing`, so no other package's subscriber is in the way.
pub fn collect_warnings() {
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN);
    let bare = subscriber.without_time().with_level(false).with_target(false);
    let _ = bare.log_internal_errors(false).with_writer(|| Warnings).try_init();
}

/// It is given each event in one write.
struct Warnings;

impl io::Write for Warnings {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = printable(String::from_utf8_lossy(event).trim()).into_owned();
        let mut warnings = WARNINGS.lock();
        if warnings.len() < MAX_WARNINGS {
            warnings.push(text);
        }
        drop(warnings);
        HAS_WARNINGS.store(true, Relaxed);
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
