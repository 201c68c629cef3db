//! Attributes' values, to and from Python's.

use pyo3::{IntoPyObjectExt, prelude::*, types::PyTuple};
use tensorpen::AttrValue;

/// The Python package has checked the value, and made the items of a list alike.
pub fn from_python(value: &Bound<'_, PyAny>) -> PyResult<AttrValue> {
    let scalar = (value.extract().map(AttrValue::Bool))
        .or_else(|_| value.extract().map(AttrValue::Int))
        .or_else(|_| value.extract().map(AttrValue::Float))
        .or_else(|_| value.extract().map(AttrValue::String));
    scalar
        .or_else(|_| value.extract().map(AttrValue::Bools))
        .or_else(|_| value.extract().map(AttrValue::Ints))
        .or_else(|_| value.extract().map(AttrValue::Floats))
        .or_else(|_| value.extract().map(AttrValue::Strings))
}

pub fn to_python(py: Python<'_>, value: &AttrValue) -> PyResult<Py<PyAny>> {
    match value {
        AttrValue::Int(int) => int.into_py_any(py),
        AttrValue::Float(float) => float.into_py_any(py),
        AttrValue::Bool(flag) => flag.into_py_any(py),
        AttrValue::String(text) => text.into_py_any(py),
        AttrValue::Ints(list) => PyTuple::new(py, list)?.into_py_any(py),
        AttrValue::Floats(list) => PyTuple::new(py, list)?.into_py_any(py),
        AttrValue::Bools(list) => PyTuple::new(py, list)?.into_py_any(py),
        AttrValue::Strings(list) => PyTuple::new(py, list)?.into_py_any(py),
        other => other.to_string().into_py_any(py),
    }
}
