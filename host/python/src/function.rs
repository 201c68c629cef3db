//! Modules and functions.

use std::sync::Arc;

use pyo3::{prelude::*, types::PyList};
use tensorpen::{Part, internal::model_parts};

use crate::{
    attrs,
    buffers::Tensor,
    call::{self, Details, Options},
    context::{Member, Shared},
    errors::{Outcome, word},
    pending::Eventual,
    signature::{Signature, describe},
};

#[pyclass(frozen, module = "tensorpen._native")]
pub struct Module(pub Member<tensorpen::Module>);

impl Module {
    pub fn new(module: tensorpen::Module, shared: &Arc<Shared>) -> Self {
        Self((module, shared.clone()).into())
    }
}

#[pymethods]
impl Module {
    fn hash(&self) -> Outcome<String> {
        Ok(self.0.get()?.0.hash().to_string())
    }

    fn binary(&self) -> Outcome<&[u8]> {
        Ok(self.0.get()?.0.binary())
    }

    fn imports(&self) -> Outcome<Vec<(String, String)>> {
        Ok(self.0.get()?.0.imports().to_vec())
    }

    fn names(&self) -> Outcome<Vec<&str>> {
        Ok(self.0.get()?.0.signatures().map(|signature| &*signature.name).collect())
    }

    fn function(&self, name: &str) -> Outcome<Function> {
        let (module, shared) = self.0.get()?;
        Ok(Function::new(module.function(name)?, shared))
    }
}

#[pyclass(frozen, module = "tensorpen._native")]
pub struct Function(pub Member<tensorpen::Function>);

impl Function {
    pub fn new(function: tensorpen::Function, shared: &Arc<Shared>) -> Self {
        Self((function, shared.clone()).into())
    }
}

type PartFields = (&'static str, String, Option<String>, u64);

#[pymethods]
impl Function {
    fn signature<'py>(&self, py: Python<'py>) -> Outcome<Signature<'py>> {
        Ok(describe(py, self.0.get()?.0.signature())?)
    }

    fn hash(&self) -> Outcome<String> {
        Ok(self.0.get()?.0.hash().to_string())
    }

    fn handler(&self) -> Outcome<Option<String>> {
        Ok(self.0.get()?.0.handler().map(word))
    }

    /// The kind, hash, name and size of each.
    fn parts(&self) -> Outcome<Vec<PartFields>> {
        let row = |part| match part {
            Part::Function { hash, name, .. } => {
                Some(("function", hash.to_string(), Some(name), 0))
            }
            Part::Module { hash, size, .. } => Some(("module", hash.to_string(), None, size)),
            Part::Tensor { hash, size, .. } => Some(("tensor", hash.to_string(), None, size)),
            _ => None,
        };
        Ok(self.0.get()?.0.parts().into_iter().filter_map(row).collect())
    }

    fn model_parts(&self) -> Outcome<Option<(String, Tensor, Tensor)>> {
        let parts = model_parts(&self.0.get()?.0);
        Ok(parts.map(|(interface, plan, weights)| (interface, plan.into(), weights.into())))
    }

    /// Binds a tensor, a function or an attribute's value.
    fn bind(&self, py: Python<'_>, name: String, value: &Bound<'_, PyAny>) -> Eventual {
        let bound: tensorpen::Bound = match (value.cast::<Tensor>(), value.cast::<Self>()) {
            (Ok(tensor), _) => tensor.get().tensor.get()?.clone().into(),
            (_, Ok(callee)) => callee.get().0.get()?.0.clone().into(),
            _ => attrs::from_python(value)?.into(),
        };
        let (function, shared) = self.0.get()?;
        let function = function.clone();
        shared.aside(py, move |_, shared| Ok(Self::new(function.bind(&name, bound)?, shared)))
    }

    /// Gives the handles of the results, for which a sync context waits.
    fn run(
        &self,
        inputs: &Bound<'_, PyList>,
        options: Option<&Options>,
        details: Option<Details<'_>>,
    ) -> Eventual {
        let (function, shared) = self.0.get()?;
        call::run(inputs, function, shared, options, details)
    }

    fn start(
        &self,
        inputs: &Bound<'_, PyList>,
        options: Option<&Options>,
        details: Option<Details<'_>>,
    ) -> Eventual {
        let (function, shared) = self.0.get()?;
        call::start(inputs, function, shared, options, details)
    }

    fn prepare(&self, py: Python<'_>, options: Option<&Options>, device: &str) -> Eventual {
        let (function, shared) = self.0.get()?;
        let call = options.into_iter().fold(function.call(), Options::apply).device(device);
        shared.aside(py, |_, _| call.prepare())
    }
}
