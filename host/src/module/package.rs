//! Encapsulation: all that a function needs to run in another process.

use std::{collections::HashSet, sync::Arc};

use super::{Binding, BoundTensor, Definition, ModuleCode};
use crate::{ContentHash, DType, Error, ErrorKind, Result};

/// One thing that travels with a function, from [`Function::parts`](crate::Function::parts).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Part {
    /// The function itself, or one that it can reach.
    #[non_exhaustive]
    Function {
        /// It covers the module, the name and what is bound.
        hash: ContentHash,
        /// Its name.
        name: String,
        /// The hash of its module.
        module: ContentHash,
        /// Whether it is the function itself.
        is_entry: bool,
    },
    /// A module.
    #[non_exhaustive]
    Module {
        /// The SHA-256 hash of its binary.
        hash: ContentHash,
        /// The bytes in its binary.
        size: u64,
    },
    /// A bound tensor.
    #[non_exhaustive]
    Tensor {
        /// It covers the dtype, the shape and the elements.
        hash: ContentHash,
        /// The type of its elements.
        dtype: DType,
        /// The size of each dimension.
        shape: Vec<usize>,
        /// The bytes in its elements.
        size: u64,
    },
}

/// An entry and the functions that are bound to it, directly or not. Each is there once, after
/// those that are bound to it, so the entry is last.
pub struct Package<'a> {
    pub functions: Vec<&'a Arc<Definition>>,
}

impl<'a> Package<'a> {
    pub fn of(entry: &'a Arc<Definition>) -> Self {
        let mut package = Self { functions: Vec::new() };
        package.add(entry, &mut HashSet::new());
        package
    }

    fn add(&mut self, function: &'a Arc<Definition>, seen: &mut HashSet<ContentHash>) {
        if !seen.insert(function.hash) {
            return;
        }
        for (_, binding) in function.bindings() {
            if let Binding::Function(callee) = binding {
                self.add(callee, seen);
            }
        }
        self.functions.push(function);
    }

    pub fn check_portable(&self) -> Result<()> {
        let mut bindings = self.functions.iter().flat_map(|function| function.bindings());
        let Some((op, _)) = bindings.find(|(_, binding)| matches!(binding, Binding::Fallback))
        else {
            return Ok(());
        };
        let message = format!(
            "the model's operator `{op}` is the fallback's, which runs only in this process; \
             register a function as that operator"
        );
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    pub fn modules(&self) -> impl Iterator<Item = &'a Arc<ModuleCode>> {
        let mut seen = HashSet::new();
        let all = self.functions.iter().map(|function| &function.module);
        all.filter(move |module| seen.insert(module.hash))
    }

    pub fn tensors(&self) -> impl Iterator<Item = &'a BoundTensor> {
        let mut seen = HashSet::new();
        let bindings = self.functions.iter().flat_map(|function| function.bindings());
        let all = bindings.flat_map(|(_, binding)| match binding {
            Binding::Tensors(tensors) => &tensors[..],
            _ => &[],
        });
        all.filter(move |bound| seen.insert(bound.hash))
    }

    /// The entry, its callees (those within a module too), the modules, and then the tensors.
    pub fn parts(&self) -> Vec<Part> {
        let mut reached: Vec<_> = self.functions.iter().rev().copied().cloned().collect();
        let mut seen: HashSet<_> = reached.iter().map(|function| function.hash).collect();
        let mut parts = Vec::new();
        while let Some(function) = reached.get(parts.len()).cloned() {
            let slots = function.signature().callees.iter();
            let callees = slots.filter_map(|slot| function.callee(slot).ok());
            reached.extend(callees.filter(|callee| seen.insert(callee.hash)));
            parts.push(Part::Function {
                hash: function.hash,
                name: function.name.to_string(),
                module: function.module.hash,
                is_entry: parts.is_empty(),
            });
        }
        let module =
            |code: &Arc<ModuleCode>| Part::Module { hash: code.hash, size: code.wasm.len() as u64 };
        let tensor = |BoundTensor { tensor, hash }: &BoundTensor| Part::Tensor {
            hash: *hash,
            dtype: tensor.dtype(),
            shape: tensor.shape().to_vec(),
            size: tensor.as_bytes().len() as u64,
        };
        parts.extend(self.modules().map(module).chain(self.tensors().map(tensor)));
        parts
    }
}
