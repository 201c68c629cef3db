//! ONNX's file format, as far as running needs it. The field numbers are those of `onnx.proto`.

mod attribute;
mod tensor;
mod types;
pub mod wire;

use std::collections::BTreeSet;

pub use attribute::{Attribute, Payload};
pub use tensor::{External, Tensor};
use tensorpen_guest::{Result, reject};
pub use types::{ValueInfo, dtype, dtype_name};
use wire::{Field, Fields, damaged};

/// How deep subgraphs and calls of functions may nest. It bounds every recursion in this crate.
pub const MAX_DEPTH: usize = 32;

/// Each domain's version.
pub type Opsets<'m> = Vec<(&'m str, i64)>;

#[derive(Default)]
pub struct Model<'m> {
    pub doc: String,
    pub opsets: Opsets<'m>,
    pub graph: Graph<'m>,
    pub functions: Vec<Function<'m>>,
    /// Where the tensors with external data have it.
    pub locations: BTreeSet<&'m str>,
}

#[derive(Default)]
pub struct Graph<'m> {
    pub doc: String,
    pub inputs: Vec<ValueInfo<'m>>,
    pub initializers: Vec<Tensor<'m>>,
    pub nodes: Vec<Node<'m>>,
    pub outputs: Vec<ValueInfo<'m>>,
}

/// What a node calls, and what a function is called.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Callee<'m> {
    pub domain: &'m str,
    pub name: &'m str,
    pub overload: &'m str,
}

#[derive(Default)]
pub struct Node<'m> {
    pub name: &'m str,
    pub callee: Callee<'m>,
    pub inputs: Vec<&'m str>,
    pub outputs: Vec<&'m str>,
    pub attributes: Vec<Attribute<'m>>,
}

#[derive(Default)]
pub struct Function<'m> {
    pub callee: Callee<'m>,
    pub opsets: Opsets<'m>,
    pub inputs: Vec<&'m str>,
    pub outputs: Vec<&'m str>,
    pub defaults: Vec<Attribute<'m>>,
    pub nodes: Vec<Node<'m>>,
}

impl<'m> Model<'m> {
    pub fn parse(bytes: &'m [u8]) -> Result<Self> {
        if bytes.starts_with(b"version https://git-lfs") {
            reject!("the file is a Git LFS pointer, not a model: fetch it with `git lfs pull`");
        }
        let (mut model, mut graph, mut parser) = (Self::default(), None, Parser::default());
        let mut fields = Fields(bytes);
        while let Some((number, field)) = fields.read()? {
            match number {
                6 => model.doc = prose(field)?,
                7 => graph = Some(parser.graph(field)?),
                8 => model.opsets.push(opset(field)?),
                25 => model.functions.push(parser.function(field)?),
                _ => {}
            }
        }
        model.graph = graph.ok_or_else(|| damaged("it has no graph"))?;
        if model.opsets.is_empty() {
            return Err(damaged("it names no opset"));
        }
        model.locations = parser.locations;
        Ok(model)
    }
}

impl Node<'_> {
    /// How errors name the node.
    pub fn label(&self) -> String {
        match (self.name, self.outputs.first()) {
            ("", Some(output)) => format!("the {} node that makes `{output}`", self.callee.name),
            (name, _) => format!("the {} node `{name}`", self.callee.name),
        }
    }
}

#[derive(Default)]
struct Parser<'m> {
    depth: usize,
    locations: BTreeSet<&'m str>,
}

impl<'m> Parser<'m> {
    fn graph(&mut self, field: Field<'m>) -> Result<Graph<'m>> {
        if self.depth > MAX_DEPTH {
            reject!("the model's subgraphs nest more than {MAX_DEPTH} deep; flatten it");
        }
        self.depth += 1;
        let (mut graph, mut fields) = (Graph::default(), field.message()?);
        while let Some((number, field)) = fields.read()? {
            match number {
                1 => graph.nodes.push(self.node(field)?),
                5 => graph.initializers.push(self.tensor(field)?),
                10 => graph.doc = prose(field)?,
                11 => graph.inputs.push(ValueInfo::parse(field)?),
                12 => graph.outputs.push(ValueInfo::parse(field)?),
                15 => graph.initializers.push(self.sparse_tensor(field)?),
                _ => {}
            }
        }
        self.depth -= 1;
        Ok(graph)
    }

    fn node(&mut self, field: Field<'m>) -> Result<Node<'m>> {
        let (mut node, mut fields) = (Node::default(), field.message()?);
        while let Some((number, field)) = fields.read()? {
            match number {
                1 => node.inputs.push(field.text()?),
                2 => node.outputs.push(field.text()?),
                3 => node.name = field.text()?,
                4 => node.callee.name = field.text()?,
                5 => node.attributes.push(self.attribute(field)?),
                7 => node.callee.domain = domain(field)?,
                8 => node.callee.overload = field.text()?,
                _ => {}
            }
        }
        if node.callee.name.is_empty() {
            return Err(damaged("a node names no operator"));
        }
        Ok(node)
    }

    fn function(&mut self, field: Field<'m>) -> Result<Function<'m>> {
        let (mut function, mut fields) = (Function::default(), field.message()?);
        while let Some((number, field)) = fields.read()? {
            match number {
                1 => function.callee.name = field.text()?,
                4 => function.inputs.push(field.text()?),
                5 => function.outputs.push(field.text()?),
                7 => function.nodes.push(self.node(field)?),
                9 => function.opsets.push(opset(field)?),
                10 => function.callee.domain = domain(field)?,
                11 => function.defaults.push(self.attribute(field)?),
                13 => function.callee.overload = field.text()?,
                _ => {}
            }
        }
        Ok(function)
    }
}

fn opset(field: Field<'_>) -> Result<(&str, i64)> {
    let (mut opset, mut fields) = (("", 0), field.message()?);
    while let Some((number, field)) = fields.read()? {
        match number {
            1 => opset.0 = domain(field)?,
            2 => opset.1 = field.int()?,
            _ => {}
        }
    }
    Ok(opset)
}

/// ONNX's own domain has two spellings.
fn domain(field: Field<'_>) -> Result<&str> {
    field.text().map(|domain| if domain == "ai.onnx" { "" } else { domain })
}

/// Text that names nothing, so that a stray byte does no harm.
fn prose(field: Field<'_>) -> Result<String> {
    Ok(String::from_utf8_lossy(field.bytes()?).into_owned())
}
