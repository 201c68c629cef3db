//! Standard output and standard error. Unlike `println!`, none of this panics on a closed pipe.

use std::{
    fmt,
    io::{self, BufWriter, Write},
};

use tensorpen::{CallRecord, internal::printable};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    registry::LookupSpan,
};

use crate::{
    failure::{Failure, Result},
    progress,
};

/// A reader that has seen enough, such as `head`, is no failure.
pub fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    progress::clear();
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::io("write to standard output", error))
        }
        _ => Ok(()),
    }
}

pub fn to_stderr(text: impl fmt::Display) {
    let line = format!("{}\n", printable(&text.to_string()));
    progress::clear();
    io::stderr().write_all(line.as_bytes()).ok();
}

pub fn note(text: impl fmt::Display) {
    to_stderr(format_args!("note: {text}"));
}

/// Each line is marked, so that a guest cannot pose as this program.
pub fn show_log(record: &CallRecord) {
    let usage = &record.usage;
    if usage.log_dropped > 0 {
        note(format_args!(
            "the first {} bytes of the log were dropped; see `--limit log_size=SIZE`",
            usage.log_dropped
        ));
    }
    if !usage.log.is_empty() {
        let lines: Vec<String> = usage.log.lines().map(|line| format!("log: {line}")).collect();
        to_stderr(lines.join("\n"));
    }
}

/// Sends the library's warnings to standard error.
pub fn show_warnings() {
    tracing_subscriber::fmt()
        .with_max_level(Level::WARN)
        .log_internal_errors(false)
        .with_writer(io::stderr)
        .event_format(Warning)
        .init();
}

struct Warning;

impl<S, N> FormatEvent<S, N> for Warning
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut text = String::new();
        context.format_fields(Writer::new(&mut text), event)?;
        writeln!(writer, "warning: {}", printable(&text))
    }
}

/// `a, b, c`, or `none`. A long list is cut short.
pub fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let quoted = |item: T| format!("`{}`", one_line(&item.to_string()));
    let shown: Vec<String> = items.by_ref().take(24).map(quoted).collect();
    match items.count() {
        _ if shown.is_empty() => "none".to_owned(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A name from a file, on one line.
pub fn one_line(name: &str) -> String {
    printable(name).replace('\n', "\\n")
}

/// The lines of a table.
pub fn aligned(rows: &[impl AsRef<[String]>]) -> impl Iterator<Item = String> {
    let width = |column: usize| rows.iter().map(|row| row.as_ref()[column].chars().count()).max();
    let columns = rows.first().map_or(0, |row| row.as_ref().len());
    let widths: Vec<usize> = (0..columns).filter_map(width).collect();
    rows.iter().map(move |row| {
        let cells = row.as_ref().iter().zip(&widths);
        let line: String = cells.map(|(cell, &width)| format!("{cell:width$}  ")).collect();
        line.trim_end().to_owned()
    })
}
