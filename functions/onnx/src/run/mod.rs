//! Follows a plan. A value is handed over at its last use, so an operator can work in its place,
//! and its memory is free for the next.

mod containers;
mod control;
mod datum;
pub(crate) mod fusions;
mod inputs;
mod simple;

use datum::Datum;
use tensorpen_guest::__private::{give_any, offer_any, take_any};
use tensorpen_guest::{AnyTensor, Error, ErrorKind, Result, reject};
use tensorpen_kernels::{AttrValue, Executor, Value};

use crate::graph::{Graph, Id, Node, Op, Own};
use crate::{Custom, Plan};

/// A node whose operator is not built in.
pub struct CustomCall<'a> {
    pub operator: &'a Custom,
    pub inputs: Vec<Option<AnyTensor>>,
    pub attributes: &'a [(String, AttrValue)],
    /// How many results the node takes.
    pub outputs: usize,
}

type Handler<'h> = dyn FnMut(CustomCall<'_>) -> Result<Vec<AnyTensor>> + 'h;

/// A node's inputs, as the kernels take them.
type Tensors<'v> = [Option<Value<'v>>];

struct Machine<'a, 'h> {
    plan: &'a Plan,
    executor: &'a dyn Executor,
    handler: &'h mut Handler<'h>,
    /// The values that are alive, by id.
    slots: Vec<Option<Datum<'a>>>,
    /// Whether the error on its way up says all that it should.
    is_blamed: bool,
}

impl Plan {
    /// Runs the model. `custom` carries out the operators that are not built in, and its errors
    /// are passed on as they are.
    pub fn run(
        &self,
        weights: &[u64],
        mut inputs: Vec<AnyTensor>,
        executor: &dyn Executor,
        custom: &mut Handler<'_>,
    ) -> Result<Vec<AnyTensor>> {
        inputs::check(&self.inputs, &inputs)?;
        let mut slots = Vec::new();
        slots.resize_with(self.values, || None);
        for constant in &self.constants {
            slots[constant.id] = Some(constant.value(weights)?.into());
        }
        let inputs = inputs.iter_mut().map(|input| offer_any(input).into());
        let mut machine =
            Machine { plan: self, executor, handler: custom, slots, is_blamed: false };
        let outputs = machine.graph(&self.graph, inputs.collect())?;
        outputs.into_iter().map(|output| take_any(output.into_tensor()?)).collect()
    }
}

impl<'a> Machine<'a, '_> {
    fn graph(&mut self, graph: &Graph, inputs: Vec<Datum<'a>>) -> Result<Vec<Datum<'a>>> {
        self.store(&graph.inputs, inputs)?;
        for node in &graph.nodes {
            let done = self.node(node).and_then(|outputs| self.store(&node.outputs, outputs));
            done.map_err(|error| self.blame(node, error))?;
            node.release.frees.iter().for_each(|&id| self.slots[id] = None);
        }
        let mut outputs = Vec::new();
        for (&id, &moves) in graph.outputs.iter().zip(&graph.moves) {
            outputs.push(self.fetch(id, moves)?);
        }
        graph.inputs.iter().for_each(|&id| self.slots[id] = None);
        Ok(outputs)
    }

    fn store(&mut self, ids: &[Id], data: Vec<Datum<'a>>) -> Result<()> {
        if data.len() < ids.len() {
            reject!("it has {} outputs, but its operator gave {}", ids.len(), data.len());
        }
        ids.iter().zip(data).for_each(|(&id, datum)| self.slots[id] = Some(datum));
        Ok(())
    }

    #[cold]
    fn blame(&mut self, node: &Node, error: Error) -> Error {
        let message = format!("{}: {error}", node.label);
        match error.kind() {
            _ if std::mem::replace(&mut self.is_blamed, true) => error,
            ErrorKind::Rejected => Error::rejected(message),
            _ => Error::failed(message),
        }
    }

    fn node(&mut self, node: &Node) -> Result<Vec<Datum<'a>>> {
        let executor = self.executor;
        match node.op {
            Op::Kernel(operator) => self.on_tensors(node, &|inputs| {
                let attributes = node.kernel_attributes();
                Ok(operator.run_for(executor, inputs, &attributes, node.outputs.len())?)
            }),
            Op::Custom(index) => self.custom(node, index),
            Op::Own(Own::If) => self.branch(node),
            Op::Own(Own::Loop) => self.repeat(node),
            Op::Own(Own::Scan) => self.scan(node),
            Op::Own(Own::CastLike) => self.on_tensors(node, &|x| simple::cast_like(executor, x)),
            Op::Own(Own::Dropout) => self.on_tensors(node, &|x| simple::dropout(executor, x)),
            Op::Own(Own::Flattened) => {
                self.on_tensors(node, &|x| simple::flattened(executor, node, x))
            }
            Op::Own(Own::Linear | Own::Convolution) => self.product(node),
            Op::Own(Own::LayerNorm) => self.layer_norm(node),
            Op::Own(Own::Attention) => self.attention(node),
            Op::Own(own) => Ok(vec![self.container(node, own)?]),
        }
    }

    /// Gives `operation` the inputs that no later node needs, and lends it the others.
    fn on_tensors(
        &mut self,
        node: &Node,
        operation: &dyn for<'v> Fn(&mut Tensors<'v>) -> Result<Vec<Value<'v>>>,
    ) -> Result<Vec<Datum<'a>>> {
        let mut inputs = Vec::with_capacity(node.inputs.len());
        for (index, &moves) in node.release.moves.iter().enumerate() {
            inputs.push(if moves { Some(self.take(node, index)?.into_tensor()?) } else { None });
        }
        for (input, id) in inputs.iter_mut().zip(&node.inputs) {
            if let (None, Some(id)) = (&input, id) {
                *input = Some(self.datum(*id).tensor()?.borrowed());
            }
        }
        let outputs = operation(&mut inputs)?;
        outputs.into_iter().map(|value| Ok(value.into_owned()?.into())).collect()
    }

    fn custom(&mut self, node: &Node, index: usize) -> Result<Vec<Datum<'a>>> {
        let mut inputs = Vec::new();
        for place in 0..node.inputs.len() {
            let input = self.take_optional(node, place)?.map(Datum::into_tensor).transpose()?;
            inputs.push(input.map(take_any).transpose()?);
        }
        let (operator, attributes) = (&self.plan.custom[index], &node.attributes);
        let call = CustomCall { operator, inputs, attributes, outputs: node.outputs.len() };
        let outputs = (self.handler)(call).inspect_err(|_| self.is_blamed = true)?;
        Ok(outputs.into_iter().map(|output| give_any(output).into()).collect())
    }

    fn datum(&self, id: Id) -> &Datum<'a> {
        self.slots[id].as_ref().expect("a value lives from its node to its last use")
    }

    /// The value itself, or a copy.
    fn fetch(&mut self, id: Id, moves: bool) -> Result<Datum<'a>> {
        match self.slots[id].take_if(|_| moves) {
            Some(datum) => Ok(datum),
            None => self.datum(id).copy(),
        }
    }

    fn take_optional(&mut self, node: &Node, index: usize) -> Result<Option<Datum<'a>>> {
        node.input(index).map(|id| self.fetch(id, node.release.moves[index])).transpose()
    }

    fn take(&mut self, node: &Node, index: usize) -> Result<Datum<'a>> {
        self.take_optional(node, index)?.ok_or_else(|| missing(index))
    }

    fn take_all(&mut self, node: &Node, indices: std::ops::Range<usize>) -> Result<Vec<Datum<'a>>> {
        indices.map(|index| self.take(node, index)).collect()
    }

    fn peek(&self, node: &Node, index: usize) -> Result<&Datum<'a>> {
        node.input(index).map(|id| self.datum(id)).ok_or_else(|| missing(index))
    }

    fn tensor(&self, node: &Node, index: usize) -> Result<&Value<'a>> {
        self.peek(node, index)?.tensor()
    }

    fn optional_tensor(&self, node: &Node, index: usize) -> Result<Option<&Value<'a>>> {
        node.input(index).map(|id| self.datum(id).tensor()).transpose()
    }
}

fn missing(index: usize) -> Error {
    Error::rejected(format_args!("input {index} is missing"))
}

/// The value of an attribute, unless its getter found another type.
fn typed<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Error::rejected(format_args!("the attribute `{name}` has the wrong type")))
}

/// A place among `len`, where a negative one counts from the end.
fn position(what: &str, index: i64, len: usize) -> Result<usize> {
    match tensorpen_kernels::position(index, len) {
        Some(place) => Ok(place),
        None => reject!("there is no {what} {index} among {len}"),
    }
}
