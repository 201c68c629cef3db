//! A function's package as it travels.

use std::{collections::HashMap, sync::Arc};

use tensorpen_proto::{
    self as pb,
    manifest::{self, binding::Value},
};

use super::wire;
use crate::{
    ContentHash, Error, ErrorKind, Result,
    module::{Binding, BoundTensor, Definition, INTERFACE, ModuleCode, Package},
};

/// Binding copies the earlier bindings, so their number bounds the time.
const MAX_BINDINGS: usize = 1 << 14;

/// A module or a bound tensor.
#[derive(Clone)]
pub enum Blob {
    Module(Arc<ModuleCode>),
    Tensor(BoundTensor),
}

pub fn to_wire(package: &Package) -> pb::Manifest {
    let places: HashMap<ContentHash, u32> =
        package.functions.iter().map(|function| function.hash).zip(0..).collect();
    let binding = |(name, binding): (&str, &Binding)| {
        let value = match binding {
            Binding::Fallback => return manifest::Binding { name: name.to_owned(), value: None },
            Binding::Attr(value) => Value::Attribute(wire::attr_to_wire(value.clone())),
            Binding::Function(callee) => Value::Function(places[&callee.hash]),
            Binding::Tensors(tensors) => {
                let hashes = tensors.iter().map(|bound| wire::hash_to_wire(bound.hash)).collect();
                Value::Tensors(manifest::Hashes { hashes })
            }
        };
        manifest::Binding { name: name.to_owned(), value: Some(value) }
    };
    let function = |function: &&Arc<Definition>| manifest::Function {
        module_hash: wire::hash_to_wire(function.module.hash),
        name: function.entry().name.clone(),
        bindings: function.bindings().map(binding).collect(),
    };
    pb::Manifest { functions: package.functions.iter().map(function).collect() }
}

/// The hashes of the modules and tensors that it names, with repeats.
pub fn blobs(manifest: &pb::Manifest) -> Result<Vec<ContentHash>> {
    let (mut hashes, mut bindings) = (Vec::new(), 0);
    for function in &manifest.functions {
        hashes.push(wire::hash(&function.module_hash)?);
        bindings += function.bindings.len();
        for binding in &function.bindings {
            if let Some(Value::Tensors(tensors)) = &binding.value {
                tensors
                    .hashes
                    .iter()
                    .try_for_each(|hash| wire::hash(hash).map(|h| hashes.push(h)))?;
            }
        }
    }
    let count = hashes.len().max(bindings);
    if count > MAX_BINDINGS {
        let message = format!(
            "the function has {count} parts or bindings, and may travel with {MAX_BINDINGS}; bind \
             fewer, larger tensors, or pass them as handles"
        );
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    Ok(hashes)
}

/// Gives the entry. `blobs` has all that the manifest names.
pub fn entry(
    manifest: pb::Manifest,
    blobs: &HashMap<ContentHash, Blob>,
) -> Result<Arc<Definition>> {
    let misfit = |hash, sort| Error::invalid(format!("{hash} is not the hash of a {sort}"));
    let tensor = |hash: &bytes::Bytes| {
        let hash = wire::hash(hash)?;
        match blobs.get(&hash) {
            Some(Blob::Tensor(bound)) => Ok(bound.clone()),
            _ => Err(misfit(hash, "tensor")),
        }
    };
    let mut functions: Vec<Arc<Definition>> = Vec::new();
    for manifest::Function { module_hash, name, mut bindings } in manifest.functions {
        let hash = wire::hash(&module_hash)?;
        let Some(Blob::Module(module)) = blobs.get(&hash) else {
            return Err(misfit(hash, "module"));
        };
        let mut function = Definition::new(module, &name)?;
        bindings.sort_by_key(|binding| binding.name != INTERFACE);
        for manifest::Binding { name, value } in bindings {
            if function.binding(&name).is_some() {
                return Err(Error::invalid(format!("`{name}` is bound twice")));
            }
            function = match wire::required(value, "value")? {
                Value::Attribute(value) => function.bind_attr(&name, wire::attr(value)?),
                Value::Tensors(list) => {
                    let tensors = list.hashes.iter().map(tensor).collect::<Result<_>>()?;
                    function.bind_tensors(&name, tensors)
                }
                Value::Function(place) => {
                    let later = || Error::invalid(format!("`{name:.200}` is no earlier function"));
                    let callee = functions.get(place as usize).ok_or_else(later)?;
                    function.bind_function(&name, callee.clone())
                }
            }?;
        }
        functions.push(Arc::new(function));
    }
    wire::required(functions.pop(), "functions")
}
