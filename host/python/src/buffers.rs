//! Tensors to and from Python's buffer protocol.
#![allow(unsafe_code)]

use std::{ffi::c_int, slice};

use pyo3::{ffi, prelude::*, types::PyTuple};
use tensorpen::DType;

use crate::{
    errors::{Outcome, invalid},
    process::Owned,
};

/// A shorter copy takes less time than getting the interpreter's lock back may.
const LONG_COPY: usize = 1 << 20;

/// A tensor in this process. It is a read-only buffer of bytes.
#[pyclass(frozen, module = "tensorpen._native")]
pub struct Tensor {
    /// Never dropped in a forked child, whose views of it therefore stay valid.
    pub tensor: Owned<tensorpen::Tensor>,
}

impl From<tensorpen::Tensor> for Tensor {
    fn from(tensor: tensorpen::Tensor) -> Self {
        Self { tensor: tensor.into() }
    }
}

#[pymethods]
impl Tensor {
    #[new]
    fn new(data: &Bound<'_, PyAny>) -> Outcome<Self> {
        tensor_of(data).map(Self::from)
    }

    /// The dtype's code, and the shape.
    fn layout<'py>(&self, py: Python<'py>) -> Outcome<(u32, Bound<'py, PyTuple>)> {
        let tensor = self.tensor.get()?;
        Ok((tensor.dtype().code(), PyTuple::new(py, tensor.shape())?))
    }

    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let tensor = this.get().tensor.get().map_err(crate::errors::Raised::from)?;
        let (start, len) = (tensor.as_bytes().as_ptr(), tensor.as_bytes().len() as isize);
        // SAFETY: Python passes a view to fill in. It is read-only and holds a reference to `this`,
        // whose clone of the tensor keeps the bytes in place and unchanged.
        let status = unsafe {
            ffi::PyBuffer_FillInfo(view, this.as_ptr(), start.cast_mut().cast(), len, 1, flags)
        };
        if status == 0 { Ok(()) } else { Err(PyErr::fetch(this.py())) }
    }
}

/// Takes a [`Tensor`], or copies from a dtype's code and a C-contiguous array of such elements.
pub fn tensor_of(data: &Bound<'_, PyAny>) -> Outcome<tensorpen::Tensor> {
    if let Ok(tensor) = data.cast_exact::<Tensor>() {
        return Ok(tensor.get().tensor.get()?.clone());
    }
    let (code, array): (u32, Bound<'_, PyAny>) = data.extract()?;
    let dtype = DType::from_code(code).ok_or_else(|| invalid(format!("{code} is no dtype")))?;
    let mut view = ffi::Py_buffer::new();
    // Asking for no format admits bf16, which has none. PyO3's own buffers always ask.
    // SAFETY: both pointers are live.
    if unsafe { ffi::PyObject_GetBuffer(array.as_ptr(), &mut view, ffi::PyBUF_ND) } != 0 {
        return Err(PyErr::fetch(data.py()).into());
    }
    // SAFETY: until it is released, such a view has `ndim` sizes, none negative, and `len` bytes in
    // a row. A thread that writes to the array meanwhile tears only the copy, as it would NumPy's.
    let (shape, bytes): (&[usize], &[u8]) =
        unsafe { (items(view.shape.cast(), view.ndim as isize), items(view.buf.cast(), view.len)) };
    let copy = || tensorpen::Tensor::from_bytes(dtype, shape, bytes);
    let tensor = if bytes.len() < LONG_COPY { copy() } else { data.py().detach(copy) };
    // SAFETY: the view was filled in above, and nothing borrows from it any more.
    unsafe { ffi::PyBuffer_Release(&mut view) };
    Ok(tensor?)
}

/// # Safety
/// Unless `len` is 0, `start` must point to that many items, which live for `'a`.
unsafe fn items<'a, T>(start: *const T, len: isize) -> &'a [T] {
    // SAFETY: the caller vouches for it.
    if len == 0 { &[] } else { unsafe { slice::from_raw_parts(start, len as usize) } }
}
