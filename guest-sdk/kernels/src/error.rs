use std::fmt;

/// The result of a kernel.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a kernel gave no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The arguments do not fit the operator.
    Rejected,
    /// The allocator refused the memory for a result or for scratch space.
    OutOfMemory,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: fmt::Arguments<'_>) -> Self {
        Self { kind, message: fmt::format(message) }
    }

    /// Which sort of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause, as a sentence without a full stop.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// An error of kind `Rejected`, from a format string.
macro_rules! rejected {
    ($($message:tt)*) => {
        $crate::Error::new($crate::ErrorKind::Rejected, format_args!($($message)*))
    };
}
pub(crate) use rejected;
