use std::{fmt, sync::Arc};

use crate::{
    CallRecord,
    record::labels_size,
    text::{one_line, printable},
};

/// The result of every fallible operation in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Who can put an error right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// Whoever made the call.
    Caller,
    /// Whoever wrote the function.
    Author,
    /// Whoever runs the machine or the worker.
    Operator,
    /// tensorpen itself.
    Tensorpen,
}

/// Whether the function of a failed call ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ran {
    /// It did not start.
    No,
    /// It started.
    Yes,
    /// The kind of error does not tell.
    Unknown,
}

macro_rules! error_kinds {
    ($($(#[$doc:meta])* $kind:ident: $grpc:literal, $fault:ident, $ran:ident;)*) => {
        /// What went wrong. It is the same for a local and a remote call.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind { $($(#[$doc])* $kind,)* }

        impl ErrorKind {
            /// Every kind.
            pub const ALL: &[ErrorKind] = &[$(Self::$kind),*];

            /// The name on the wire and in JSON. With `Error` after it, it is the Python class.
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => stringify!($kind),)* }
            }

            /// The number of the gRPC status code.
            pub fn grpc_code(self) -> i32 {
                match self { $(Self::$kind => $grpc,)* }
            }

            /// Who can put it right.
            pub fn fault(self) -> Fault {
                match self { $(Self::$kind => Fault::$fault,)* }
            }

            /// Whether the function ran.
            pub fn ran(self) -> Ran {
                match self { $(Self::$kind => Ran::$ran,)* }
            }
        }
    };
}

error_kinds! {
    /// An argument, option or setting is wrong.
    InvalidArgument: 3, Caller, No;
    /// No function, operator, module or file has that name.
    NotFound: 5, Caller, No;
    /// A tensor or cluster file is damaged or of another kind.
    InvalidFile: 3, Caller, No;
    /// A module is damaged, or does not follow the guest ABI.
    InvalidModule: 3, Author, No;
    /// The function refused its arguments.
    Rejected: 3, Caller, Yes;
    /// The function reported a failure of its own.
    Failed: 2, Author, Yes;
    /// The function panicked.
    Panic: 2, Author, Yes;
    /// The function ran an instruction that traps.
    Trap: 2, Author, Yes;
    /// The function misused a host call, or its results break its signature.
    Misuse: 9, Author, Yes;
    /// A limit other than the deadline was reached. The message names the setting.
    LimitExceeded: 8, Caller, Unknown;
    /// The queue is full. The same call may succeed later.
    Busy: 14, Operator, No;
    /// The call's time ran out.
    DeadlineExceeded: 4, Caller, Unknown;
    /// The call was cancelled.
    Cancelled: 1, Caller, Unknown;
    /// The context was closed.
    Closed: 9, Caller, No;
    /// The device cannot do this.
    Unsupported: 12, Caller, No;
    /// A token or a certificate is missing or refused.
    Unauthenticated: 16, Caller, No;
    /// A worker's operator has not allowed this.
    PermissionDenied: 7, Operator, No;
    /// A worker does not answer.
    Unreachable: 14, Operator, Unknown;
    /// A worker has restarted since the context was made, and what it held is gone.
    WorkerRestarted: 10, Operator, Unknown;
    /// A worker has given up the context, and what it held is gone.
    ContextExpired: 10, Operator, Unknown;
    /// The operating system refused something.
    Io: 9, Operator, Unknown;
    /// A fault in tensorpen, or a peer that breaks the protocol.
    Internal: 13, Tensorpen, Unknown;
}

impl ErrorKind {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A kind, the facts, and the call that failed first. Its text is safe to show in a terminal.
#[derive(Clone)]
pub struct Error(Arc<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    backtrace: Vec<String>,
    record: Option<CallRecord>,
    /// What pays for all this while a guest can hold it.
    payment: Option<Arc<dyn Send + Sync>>,
}

impl Error {
    /// An error that belongs to no call yet.
    pub fn new(kind: ErrorKind, message: impl AsRef<str>) -> Self {
        // The indent keeps a guest's text from posing as a line of ours.
        let message = printable(message.as_ref()).replace("\n  ", "\n").replace('\n', "\n  ");
        Self(Arc::new(Details {
            kind,
            message,
            backtrace: Vec::new(),
            record: None,
            payment: None,
        }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause and, where there is one, the remedy.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The guest's functions that were running, innermost first.
    pub fn backtrace(&self) -> &[String] {
        &self.0.backtrace
    }

    /// The record of the call that failed first, with its function, device and log.
    pub fn record(&self) -> Option<&CallRecord> {
        self.0.record.as_ref()
    }

    pub(crate) fn invalid(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn misuse(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::Misuse, message)
    }

    pub(crate) fn internal(message: impl AsRef<str>) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// `setting` is the field of [`Limits`](crate::Limits) that governs it.
    pub(crate) fn limit(facts: impl fmt::Display, setting: &str) -> Self {
        Self::new(ErrorKind::LimitExceeded, format!("{facts}; raise the limit `{setting}`"))
    }

    /// `doing` completes "cannot ...", as in `read x.npy`.
    pub(crate) fn io(doing: impl fmt::Display, error: std::io::Error) -> Self {
        let missing = error.kind() == std::io::ErrorKind::NotFound;
        let kind = if missing { ErrorKind::NotFound } else { ErrorKind::Io };
        Self::new(kind, format!("cannot {doing}: {error}"))
    }

    /// Puts `subject: ` before the message.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        let details = Arc::make_mut(&mut self.0);
        details.message = format!("{}: {}", printable(&subject.to_string()), details.message);
        self
    }

    pub(crate) fn with_backtrace(mut self, frames: impl IntoIterator<Item = String>) -> Self {
        Arc::make_mut(&mut self.0).backtrace =
            frames.into_iter().map(|frame| one_line(&frame)).collect();
        self
    }

    /// Has `pay` charge for the bytes that it takes, unless they are paid for.
    pub(crate) fn paid_by<P: Send + Sync + 'static>(
        mut self,
        pay: impl FnOnce(u64) -> Result<P>,
    ) -> Result<Self> {
        let Details { message, backtrace, record, payment, .. } = &*self.0;
        if payment.is_none() {
            let frames: usize = backtrace.iter().map(String::len).sum();
            let labels = record.as_ref().map_or(0, |record| labels_size(&record.labels));
            let log = record.as_ref().map_or(0, |record| record.usage.log.len());
            let bytes = message.len() + frames + labels + log;
            Arc::make_mut(&mut self.0).payment =
                Some(Arc::new(pay((size_of::<Details>() + bytes) as u64)?));
        }
        Ok(self)
    }

    pub(crate) fn unpaid(mut self) -> Self {
        if self.0.payment.is_some() {
            Arc::make_mut(&mut self.0).payment = None;
        }
        self
    }

    /// Names the call that failed, unless an earlier one is named.
    pub(crate) fn or_record(mut self, record: &CallRecord) -> Self {
        if self.0.record.is_none() {
            Arc::make_mut(&mut self.0).record = Some(record.clone());
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind())?;
        if let Some(record) = self.record() {
            write!(f, " in `{}` on {}", record.function, record.device)?;
        }
        write!(f, ": {}", self.message())?;
        self.backtrace().iter().try_for_each(|frame| write!(f, "\n    at {frame}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
