//! The library's errors as the classes of `tensorpen._errors`.

use pyo3::{prelude::*, types::PyTuple};
use tensorpen::{Error, ErrorKind};

use crate::mail::record_fields;

pub type Outcome<T> = Result<T, Raised>;

/// Lets `?` take both the library's errors and Python's.
pub enum Raised {
    Library(Error),
    Python(PyErr),
}

impl From<Error> for Raised {
    fn from(error: Error) -> Self {
        Self::Library(error)
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Raised> for PyErr {
    fn from(raised: Raised) -> Self {
        match raised {
            Raised::Library(error) => {
                Python::attach(|py| exception(py, &error).map_or_else(|e| e, PyErr::from_value))
            }
            Raised::Python(error) => error,
        }
    }
}

fn exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let class = py.import("tensorpen._errors")?.getattr(format!("{}Error", error.kind()))?;
    let exception = class.call1((error.to_string(),))?;
    exception.setattr("_message", error.message())?;
    exception.setattr("backtrace", PyTuple::new(py, error.backtrace())?)?;
    exception.setattr("_record", error.record().map(|r| record_fields(py, r)).transpose()?)?;
    Ok(exception)
}

pub fn invalid(message: impl AsRef<str>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Each kind's name, who is at fault, and whether the function ran.
#[pyfunction]
pub fn error_kinds() -> Vec<(&'static str, String, String)> {
    let row = |kind: &ErrorKind| (kind.name(), word(kind.fault()), word(kind.ran()));
    ErrorKind::ALL.iter().map(row).collect()
}

/// The name of an enum's variant, as Python shows it.
pub fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
