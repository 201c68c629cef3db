//! Finds the operator for one node.

use tensorpen_guest::{Result, reject};
use tensorpen_kernels::{AttrValue, Operator};

use super::scopes::{Bound, ScopeId};
use super::{Lowering, OPSETS, upgrade};
use crate::Custom;
use crate::constant::Constant;
use crate::file::{self, Payload};
use crate::graph::{Id, Node, Op, Own};

/// The attributes of ONNX's operators whose value is the code of a dtype, or 0 for none.
const DTYPE_ATTRIBUTES: [&str; 4] = ["to", "dtype", "output_dtype", "output_datatype"];

const MAX_CUSTOM: usize = 1024;

impl<'p, 'm> Lowering<'p, 'm> {
    /// Adds what stands for a node that calls no function, and gives its outputs.
    pub(super) fn node(
        &mut self,
        source: &file::Node<'m>,
        scope: ScopeId,
        inputs: Vec<Option<Id>>,
        attributes: &[Bound<'p, 'm>],
    ) -> Result<Vec<Id>> {
        let (name, is_onnx) = (source.callee.name, source.callee.domain.is_empty());
        for ty in inputs.iter().flatten().filter_map(|id| self.foreign.get(id)) {
            self.unsupported.insert(format!("{name} on {ty}"));
        }
        let opset = if is_onnx { self.opset(scope)? } else { 0 };
        if is_onnx && !OPSETS.contains(&opset) {
            self.unsupported.insert(format!("{name} of opset {opset}"));
        }
        let built_in = match (name, &*inputs) {
            _ if !is_onnx => None,
            ("Constant", _) => return Ok(vec![self.constant(source, attributes)?]),
            ("Identity", &[Some(input)]) => return Ok(vec![input]),
            ("ConstantOfShape", _) => return self.constant_of_shape(source, inputs, attributes),
            _ => Own::find(name)
                .map(Op::Own)
                .or_else(|| Operator::find(upgrade::newest_name(name)).map(Op::Kernel)),
        };
        let op = built_in.unwrap_or_else(|| self.custom_operator(source));

        // Unnamed outputs at the end are not wanted, but the number of Split's says how to cut.
        let named = source.outputs.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1);
        let is_counted = matches!(name, "Split" | "If" | "Loop" | "Scan");
        let count = if is_counted { source.outputs.len() } else { named };
        let outputs: Vec<Id> = (0..count).map(|_| self.table.add_variable()).collect();
        let mut node = Node::new(&source.label(), op, inputs, outputs.clone());
        for attribute in attributes {
            match (attribute.payload, op) {
                (Payload::Plain(value), _) => node.set(attribute.name, value.clone()),
                (Payload::Graph(_), Op::Own(Own::If | Own::Loop | Own::Scan)) => {}
                (_, Op::Own(Own::Optional)) => {}
                _ => self.refuse_attribute(name, attribute.name),
            }
        }
        match op {
            Op::Custom(_) => {}
            Op::Own(Own::If) => self.branches(&mut node, attributes, scope)?,
            Op::Own(Own::Loop) => self.loop_body(&mut node, attributes, scope)?,
            Op::Own(Own::Scan) => self.scan_body(&mut node, attributes, scope, opset)?,
            Op::Own(Own::Dropout) if count == 1 && node.input(2).is_none() => {
                return Ok(node.input(0).into_iter().collect());
            }
            Op::Own(_) => {}
            Op::Kernel(_) => {
                self.upgrade(&mut node, name, opset)?;
                self.check_kernel(&node, name)?;
            }
        }
        self.nodes.push(node);
        Ok(outputs)
    }

    /// The host knows its handlers, and names the operators that none of them has.
    fn custom_operator(&mut self, source: &file::Node<'m>) -> Op {
        let file::Callee { domain, name, .. } = source.callee;
        let custom = Custom { domain: domain.to_owned(), name: name.to_owned() };
        if let Some(index) = self.custom.iter().position(|known| *known == custom) {
            return Op::Custom(index);
        }
        let index = self.custom.len();
        // More could not be bound, and would make the search above slow.
        if index < MAX_CUSTOM {
            self.custom.push(custom);
        } else {
            self.unsupported.insert(custom.to_string());
        }
        Op::Custom(index)
    }

    fn refuse_attribute(&mut self, operator: &str, attribute: &str) {
        self.unsupported.insert(format!("{operator} with the attribute `{attribute}`"));
    }

    fn check_kernel(&mut self, node: &Node, name: &str) -> Result<()> {
        let Op::Kernel(operator) = node.op else { return Ok(()) };
        let (inputs, outputs) = (operator.most_inputs(), operator.most_outputs());
        if node.inputs.len() > inputs {
            reject!("{} has {} inputs, of at most {inputs}", node.label, node.inputs.len());
        }
        if node.outputs.len() > outputs {
            reject!("{} has {} outputs, of at most {outputs}", node.label, node.outputs.len());
        }
        for (attribute, value) in &node.attributes {
            match *value {
                _ if !operator.attributes().contains(&attribute.as_str()) => {
                    self.refuse_attribute(name, attribute);
                }
                AttrValue::Int(code @ 1..)
                    if DTYPE_ATTRIBUTES.contains(&attribute.as_str())
                        && file::dtype(code).is_none() =>
                {
                    self.unsupported.insert(format!("{name} to {}", file::dtype_name(code)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn constant(&mut self, source: &file::Node<'m>, attributes: &[Bound<'p, 'm>]) -> Result<Id> {
        let [attribute] = attributes else {
            reject!("{} must have exactly one attribute, its value", source.label());
        };
        let constant = match attribute.payload {
            Payload::Tensor(tensor) => return self.tensor(tensor),
            Payload::Plain(AttrValue::Int(int)) => Constant::scalar(*int),
            Payload::Plain(AttrValue::Ints(ints)) => Constant::list(ints),
            Payload::Plain(AttrValue::Float(float)) => Constant::scalar(*float as f32),
            Payload::Plain(AttrValue::Floats(floats)) => Constant::list(&upgrade::narrow(floats)),
            _ => return Ok(self.foreign_value("string".to_owned())),
        };
        Ok(self.table.add_constant(constant))
    }

    /// This is a scalar, expanded.
    fn constant_of_shape(
        &mut self,
        source: &file::Node<'m>,
        inputs: Vec<Option<Id>>,
        attributes: &[Bound<'p, 'm>],
    ) -> Result<Vec<Id>> {
        let value = match attributes.first().map(|attribute| attribute.payload) {
            None => Some(Constant::scalar(0f32)),
            Some(Payload::Tensor(tensor)) if file::dtype(tensor.element).is_none() => {
                let ty = file::dtype_name(tensor.element);
                self.unsupported.insert(format!("ConstantOfShape of {ty}"));
                return Ok(vec![self.table.add_variable()]);
            }
            Some(Payload::Tensor(tensor)) => Some(tensor.constant(self.external)?),
            Some(_) => None,
        };
        let (Some(value), &[Some(shape)]) = (value.filter(|value| value.len() == 1), &*inputs)
        else {
            reject!(
                "{} must have one input, and a tensor of one element as its value",
                source.label()
            );
        };
        let value = self.table.add_constant(Constant { shape: Vec::new(), ..value });
        Ok(vec![self.emit(&source.label(), Op::kernel("Expand"), &[value, shape])])
    }

    /// Adds a node with one output and no attributes.
    pub(super) fn emit(&mut self, label: &str, op: Op, inputs: &[Id]) -> Id {
        let (inputs, output) =
            (inputs.iter().copied().map(Some).collect(), self.table.add_variable());
        self.nodes.push(Node::new(label, op, inputs, vec![output]));
        output
    }
}
