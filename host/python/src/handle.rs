//! Handles and variables.

use std::sync::Arc;

use pyo3::{IntoPyObjectExt, prelude::*};
use tensorpen::{Arg, TensorHandle, internal::known_dtype};

use crate::{
    buffers::{Tensor, tensor_of},
    context::{Member, Shared},
    errors::Outcome,
    pending::Eventual,
};

/// A handle, a variable, or what [`tensor_of`] takes.
pub fn argument(value: &Bound<'_, PyAny>) -> Outcome<Arg> {
    if let Ok(handle) = value.cast_exact::<Handle>() {
        return Ok(handle.get().0.get()?.0.clone().into());
    }
    match value.cast_exact::<Variable>() {
        Ok(variable) => Ok(variable.get().0.get()?.0.clone().into()),
        Err(_) => tensor_of(value).map(Arg::from),
    }
}

#[pyclass(frozen, module = "tensorpen._native")]
pub struct Handle(Member<TensorHandle>);

impl Handle {
    pub fn new(handle: TensorHandle, shared: &Arc<Shared>) -> Self {
        Self((handle, shared.clone()).into())
    }
}

#[pymethods]
impl Handle {
    fn device(&self) -> Outcome<String> {
        Ok(self.0.get()?.0.device().to_string())
    }

    fn is_ready(&self) -> Outcome<bool> {
        Ok(self.0.get()?.0.is_ready())
    }

    fn dtype(&self, py: Python<'_>) -> Eventual {
        let (handle, shared) = self.0.get()?;
        if let Some(dtype) = known_dtype(handle) {
            return Ok(dtype.code().into_py_any(py)?);
        }
        let handle = handle.clone();
        shared.begin(py, async move {
            handle.wait_async().await?;
            Ok(handle.dtype()?.code())
        })
    }

    fn shape(&self, py: Python<'_>) -> Eventual {
        let (handle, shared) = self.0.get()?;
        let handle = handle.clone();
        shared.begin(py, async move { handle.wait_async().await.and_then(|()| handle.shape()) })
    }

    fn fetch(&self, py: Python<'_>) -> Eventual {
        let (handle, shared) = self.0.get()?;
        let handle = handle.clone();
        shared.begin(py, async move { handle.fetch_async().await.map(Tensor::from) })
    }

    fn copy_to(&self, py: Python<'_>, device: String) -> Eventual {
        let (handle, shared) = self.0.get()?;
        let handle = handle.clone();
        shared.aside(py, move |_, shared| Ok(Self::new(handle.copy_to(&device)?, shared)))
    }
}

#[pyclass(frozen, module = "tensorpen._native")]
pub struct Variable(pub Member<tensorpen::Variable>);

impl Variable {
    fn write(
        &self,
        py: Python<'_>,
        write: impl FnOnce(&tensorpen::Variable) -> tensorpen::Result<()> + Send + 'static,
    ) -> Eventual {
        let (variable, shared) = self.0.get()?;
        let variable = variable.clone();
        shared.aside(py, move |_, _| write(&variable))
    }
}

#[pymethods]
impl Variable {
    fn device(&self) -> Outcome<String> {
        Ok(self.0.get()?.0.device().to_string())
    }

    fn dtype(&self) -> Outcome<u32> {
        Ok(self.0.get()?.0.dtype().code())
    }

    fn shape(&self) -> Outcome<Vec<usize>> {
        Ok(self.0.get()?.0.shape().to_vec())
    }

    fn read(&self, py: Python<'_>) -> Eventual {
        let (variable, shared) = self.0.get()?;
        let variable = variable.clone();
        shared.aside(py, move |_, shared| Ok(Handle::new(variable.read()?, shared)))
    }

    fn assign(&self, py: Python<'_>, value: &Bound<'_, PyAny>) -> Eventual {
        let value = argument(value)?;
        self.write(py, |variable| variable.assign(value))
    }

    fn add(&self, py: Python<'_>, value: &Bound<'_, PyAny>) -> Eventual {
        let value = argument(value)?;
        self.write(py, |variable| variable.add(value))
    }

    fn scatter_add(&self, rows: &Bound<'_, PyAny>, values: &Bound<'_, PyAny>) -> Eventual {
        let (py, rows, values) = (rows.py(), argument(rows)?, argument(values)?);
        self.write(py, |variable| variable.scatter_add(rows, values))
    }
}
