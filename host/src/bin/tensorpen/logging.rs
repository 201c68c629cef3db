//! A worker's log: one line for each event, on standard error.

use std::{
    fmt::{self, Write as _},
    io::{self, Write as _},
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, SystemTime},
};

use clap::ValueEnum;
use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
    level_filters::LevelFilter,
};
use tracing_subscriber::{Layer, filter::Targets, layer::Context, prelude::*};

use crate::json;

/// What may wait for a slow reader. Beyond it lines are dropped, so that no call waits.
const MAX_BACKLOG: usize = 4 << 20;
/// Lines are written in batches, since waking the writer for each would slow small calls.
const BATCH_INTERVAL: Duration = Duration::from_millis(20);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    /// key=value pairs
    Text,
    /// A JSON object
    Json,
}

struct Backlog {
    lines: String,
    dropped: u64,
    /// The writer has written all, and waits to be woken.
    is_idle: bool,
}

static BACKLOG: Mutex<Backlog> =
    Mutex::new(Backlog { lines: String::new(), dropped: 0, is_idle: true });
static CHANGED: Condvar = Condvar::new();

fn backlog() -> MutexGuard<'static, Backlog> {
    BACKLOG.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Dropping it gives the last lines a moment to be written.
pub struct Logging;

impl Logging {
    pub fn start(level: Level, format: Format) -> Self {
        // The events of other crates are left out, since they could show a request's headers.
        let ours = Targets::new().with_target("tensorpen", LevelFilter::from_level(level));
        tracing_subscriber::registry().with(format).with(ours).init();
        thread::spawn(write_batches);
        Self
    }
}

impl Drop for Logging {
    fn drop(&mut self) {
        drop(CHANGED.wait_timeout_while(backlog(), FLUSH_TIMEOUT, |backlog| !backlog.is_idle));
    }
}

fn write_batches() {
    loop {
        let mut waiting = backlog();
        while waiting.lines.is_empty() {
            waiting.is_idle = true;
            CHANGED.notify_all();
            waiting = CHANGED.wait(waiting).unwrap_or_else(PoisonError::into_inner);
        }
        let lines = std::mem::take(&mut waiting.lines);
        let dropped = std::mem::take(&mut waiting.dropped);
        drop(waiting);
        if dropped > 0 {
            tracing::error!(dropped, "the log was read too slowly, and has lost lines");
        }
        io::stderr().write_all(lines.as_bytes()).ok();
        thread::sleep(BATCH_INTERVAL);
    }
}

impl<S: Subscriber> Layer<S> for Format {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = Line { text: String::with_capacity(512), format: *self };
        line.string("time", &humantime::format_rfc3339_micros(SystemTime::now()).to_string());
        line.string("level", event.metadata().level().as_str());
        event.record(&mut line);
        line.text.push_str(if matches!(self, Self::Json) { "}\n" } else { "\n" });

        let mut backlog = backlog();
        if backlog.lines.len() >= MAX_BACKLOG {
            backlog.dropped += 1;
            return;
        }
        backlog.lines.push_str(&line.text);
        if std::mem::take(&mut backlog.is_idle) {
            CHANGED.notify_all();
        }
    }
}

struct Line {
    text: String,
    format: Format,
}

impl Line {
    fn raw(&mut self, key: &str, value: impl fmt::Display) {
        let (before, after) = match (self.format, self.text.is_empty()) {
            (Format::Text, true) => ("", "="),
            (Format::Text, false) => (" ", "="),
            (Format::Json, true) => ("{\"", "\":"),
            (Format::Json, false) => (",\"", "\":"),
        };
        self.text.extend([before, key, after]);
        write!(self.text, "{value}").ok();
    }

    /// Quoted unless it is one plain word, so that no text can pose as a field or a line.
    fn string(&mut self, key: &str, value: &str) {
        let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\=".contains(&byte);
        match (self.format, !value.is_empty() && value.bytes().all(is_plain)) {
            (Format::Text, true) => self.raw(key, value),
            (Format::Json, true) => self.raw(key, format_args!("\"{value}\"")),
            (_, false) => self.raw(key, json::quoted(value)),
        }
    }
}

impl Visit for Line {
    fn record_u64(&mut self, field: &Field, value: u64) {
        self.raw(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.raw(field.name(), value);
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.string(field.name(), value);
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.string(field.name(), &format!("{value:?}"));
    }
}
