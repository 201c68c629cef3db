use std::any::Any;
use std::fmt::{self, Display};

use tensorpen_kernels as kernels;

/// The result of a function, and of most calls into this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a function gives no result.
///
/// `?` turns any standard error into one of kind [`Failed`](ErrorKind::Failed). For that reason
/// this type is not a [`std::error::Error`] itself.
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    origin: Option<Box<dyn Origin>>,
}

/// A failed nested call. It is a trait so that only modules that make such calls import for it.
pub(crate) trait Origin: Send + Sync {
    /// Makes the nested call's error that of this call, if the host still knows it.
    fn raise(&self) -> bool;
}

/// The sorts of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The arguments are at fault.
    Rejected,
    /// The function failed for another reason.
    Failed,
    /// The host ended or refused a nested call: a panic, a limit, a wrong shape, and the like.
    Stopped,
}

impl Error {
    /// An error that blames the arguments.
    pub fn rejected(message: impl Display) -> Self {
        Self::new(ErrorKind::Rejected, &message, None)
    }

    /// An error that does not blame the arguments.
    pub fn failed(message: impl Display) -> Self {
        Self::new(ErrorKind::Failed, &message, None)
    }

    #[cold]
    pub(crate) fn new(
        kind: ErrorKind,
        message: &dyn Display,
        origin: Option<Box<dyn Origin>>,
    ) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), origin }))
    }

    /// Which sort of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The text that the caller sees.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub(crate) fn origin(&self) -> Option<&dyn Origin> {
        self.0.origin.as_deref()
    }

    /// Joins the texts of an error and its sources.
    #[cold]
    fn from_chain(error: &dyn std::error::Error) -> Self {
        let mut message = error.to_string();
        for source in std::iter::successors(error.source(), |source| source.source()) {
            let text = source.to_string();
            // Some errors quote their source, and some leave that to the reporter.
            if !message.contains(&text) {
                message = format!("{message}: {text}");
            }
        }
        Self::failed(message)
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        match (&error as &dyn Any).downcast_ref::<kernels::Error>() {
            Some(error) if error.kind() == kernels::ErrorKind::Rejected => Self::rejected(error),
            Some(error) => Self::failed(error),
            None => Self::from_chain(&error),
        }
    }
}

impl From<Error> for Box<dyn std::error::Error> {
    fn from(error: Error) -> Self {
        error.0.message.into()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind(), self.message())
    }
}

/// Returns an [`Error::rejected`], from a format string.
#[macro_export]
macro_rules! reject {
    ($($message:tt)+) => {
        return ::std::result::Result::Err($crate::Error::rejected(::std::format_args!($($message)+)))
    };
}

/// Returns an [`Error::failed`], from a format string.
#[macro_export]
macro_rules! fail {
    ($($message:tt)+) => {
        return ::std::result::Result::Err($crate::Error::failed(::std::format_args!($($message)+)))
    };
}
