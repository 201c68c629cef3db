//! What names mean: those of values, and in a function those of its caller's attributes.

use std::collections::HashMap;
use std::rc::Rc;

use tensorpen_guest::{Result, reject};

use super::Lowering;
use crate::file::{self, Attribute, Opsets, Payload};
use crate::graph::Id;

/// A place in the stack of scopes.
pub type ScopeId = usize;

pub struct Scope<'p, 'm> {
    /// A subgraph sees the names around it, and a function does not.
    outer: Option<ScopeId>,
    /// `None` is a function's input that its caller left out.
    names: HashMap<&'m str, Option<Id>>,
    pub opsets: &'p Opsets<'m>,
    pub arguments: Rc<[Bound<'p, 'm>]>,
    pub depth: usize,
}

/// An attribute with any reference followed, and the scope in which its value was written.
#[derive(Clone, Copy)]
pub struct Bound<'p, 'm> {
    pub name: &'m str,
    pub payload: &'p Payload<'m>,
    pub scope: ScopeId,
}

impl<'p, 'm> Bound<'p, 'm> {
    pub fn new(attribute: &'p Attribute<'m>, scope: ScopeId) -> Self {
        Self { name: attribute.name, payload: &attribute.payload, scope }
    }
}

impl<'p, 'm> Scope<'p, 'm> {
    pub fn new(
        outer: Option<ScopeId>,
        opsets: &'p Opsets<'m>,
        arguments: Rc<[Bound<'p, 'm>]>,
        depth: usize,
    ) -> Self {
        Self { outer, names: HashMap::new(), opsets, arguments, depth }
    }

    pub fn defines(&self, name: &str) -> bool {
        self.names.contains_key(name)
    }
}

impl<'p, 'm> Lowering<'p, 'm> {
    pub(super) fn enter(&mut self, scope: Scope<'p, 'm>) -> ScopeId {
        self.scopes.push(scope);
        self.scopes.len() - 1
    }

    pub(super) fn define(&mut self, scope: ScopeId, name: &'m str, id: Option<Id>) -> Result<()> {
        if self.scopes[scope].names.insert(name, id).is_some() {
            reject!("the graph defines `{name}` twice");
        }
        Ok(())
    }

    pub(super) fn variable(&mut self, scope: ScopeId, name: &'m str) -> Result<Id> {
        let id = self.table.add_variable();
        self.define(scope, name, Some(id)).map(|()| id)
    }

    pub(super) fn look_up(&self, scope: ScopeId, name: &str) -> Option<Option<Id>> {
        let mut scopes = std::iter::successors(Some(scope), |&scope| self.scopes[scope].outer);
        scopes.find_map(|scope| self.scopes[scope].names.get(name).copied())
    }

    /// The node's inputs, up to the last that is given.
    pub(super) fn inputs(&self, node: &file::Node<'m>, scope: ScopeId) -> Result<Vec<Option<Id>>> {
        let mut inputs = Vec::new();
        for name in &node.inputs {
            inputs.push(match self.look_up(scope, name) {
                _ if name.is_empty() => None,
                Some(input) => input,
                None => reject!(
                    "{} reads `{name}`, which is no input, initializer or output of another node",
                    node.label()
                ),
            });
        }
        while inputs.pop_if(|input| input.is_none()).is_some() {}
        Ok(inputs)
    }

    /// A reference to an attribute that the caller did not give leaves the node without it.
    pub(super) fn attributes(
        &self,
        node: &'p file::Node<'m>,
        scope: ScopeId,
    ) -> Vec<Bound<'p, 'm>> {
        let resolve = |attribute: &'p Attribute<'m>| match attribute.payload {
            Payload::Reference(name) => {
                let argument = self.scopes[scope].arguments.iter().find(|given| given.name == name);
                argument.map(|argument| Bound { name: attribute.name, ..*argument })
            }
            _ => Some(Bound::new(attribute, scope)),
        };
        node.attributes.iter().filter_map(resolve).collect()
    }

    /// The version of ONNX's own domain. A function that names none has the model's.
    pub(super) fn opset(&self, scope: ScopeId) -> Result<i64> {
        let mut opsets = self.scopes[scope].opsets.iter().chain(&self.model.opsets);
        match opsets.find(|(domain, _)| domain.is_empty()) {
            Some(&(_, version)) => Ok(version),
            None => reject!("the model uses ONNX's operators, but names no opset for them"),
        }
    }
}
