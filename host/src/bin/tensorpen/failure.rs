//! How a command fails, and how that is told.

use std::{fmt, io, process::ExitCode};

use serde_json::json;
use tensorpen::{Error, ErrorKind, internal::io_error};

use crate::{console, interrupt, json};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub enum Failure {
    /// The command line is wrong, whatever the function and the files hold.
    Usage(String),
    Failed(Error),
    /// The command has told of its failures itself.
    Reported,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self::Usage(message.into())
    }

    pub fn new(kind: ErrorKind, message: impl AsRef<str>) -> Self {
        Self::Failed(Error::new(kind, message))
    }

    pub fn invalid(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// `doing` completes "cannot ...".
    pub fn io(doing: impl fmt::Display, error: io::Error) -> Self {
        io_error(doing, error).into()
    }

    pub fn report(&self, as_json: bool) -> ExitCode {
        if as_json {
            self.print_json();
        }
        match self {
            Self::Usage(message) => {
                console::to_stderr(format_args!("error: {message}"));
                ExitCode::from(2)
            }
            Self::Reported => ExitCode::FAILURE,
            Self::Failed(error) => {
                error.record().inspect(|record| console::show_log(record));
                if let Some(status) = interrupt::status() {
                    console::to_stderr("interrupted");
                    return ExitCode::from(status);
                }
                console::to_stderr(format_args!("error: {error}"));
                if let Some(hint) = hint(error) {
                    console::to_stderr(format_args!("hint: {hint}"));
                }
                ExitCode::FAILURE
            }
        }
    }

    fn print_json(&self) {
        let (kind, message, backtrace, record) = match self {
            Self::Usage(message) => ("Usage", message.as_str(), &[][..], None),
            Self::Reported => return,
            Self::Failed(e) => (e.kind().name(), e.message(), e.backtrace(), e.record()),
        };
        let error = json!({"kind": kind, "message": message, "backtrace": backtrace});
        json::print(&json!({"error": error, "record": record.map(json::record)})).ok();
    }
}

/// The flag for the limit that an error names.
fn hint(error: &Error) -> Option<String> {
    let named = || error.message().rsplit_once("raise the limit `")?.1.split('`').next();
    let limit = match error.kind() {
        ErrorKind::DeadlineExceeded => named().unwrap_or("timeout"),
        ErrorKind::LimitExceeded | ErrorKind::Busy | ErrorKind::Trap => named()?,
        _ => return None,
    };
    let flag = match limit {
        "timeout" => "--timeout TIME".to_owned(),
        "memory" => "--memory SIZE".to_owned(),
        _ => format!("--limit {limit}=VALUE"),
    };
    Some(format!("the flag for this limit is `{flag}`"))
}
