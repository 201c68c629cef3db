//! Gives If, Loop and Scan their bodies, and checks that the numbers of values agree.

use tensorpen_guest::{Result, reject};

use super::Lowering;
use super::scopes::{Bound, ScopeId};
use crate::Dim;
use crate::constant::Constant;
use crate::file::{self, Payload};
use crate::graph::{Graph, Id, Node};

impl<'p, 'm> Lowering<'p, 'm> {
    fn body(
        &mut self,
        node: &mut Node,
        name: &str,
        attributes: &[Bound<'p, 'm>],
        scope: ScopeId,
        [inputs, outputs]: [usize; 2],
    ) -> Result<&'p file::Graph<'m>> {
        let attribute = attributes.iter().find(|attribute| attribute.name == name);
        let Some(&Bound { payload: Payload::Graph(source), scope: outer, .. }) = attribute else {
            reject!("{} has no graph as its `{name}`", node.label);
        };
        let body = self.subgraph(source, outer, scope)?;
        if [body.inputs.len(), body.outputs.len()] != [inputs, outputs] {
            reject!(
                "the `{name}` of {} has {} inputs and {} outputs, but must have {inputs} and {outputs}",
                node.label,
                body.inputs.len(),
                body.outputs.len()
            );
        }
        node.bodies.push(body);
        Ok(source)
    }

    pub(super) fn branches(
        &mut self,
        node: &mut Node,
        attributes: &[Bound<'p, 'm>],
        scope: ScopeId,
    ) -> Result<()> {
        for name in ["then_branch", "else_branch"] {
            self.body(node, name, attributes, scope, [0, node.outputs.len()])?;
        }
        Ok(())
    }

    /// The node's inputs become the limit, the condition, the states and the empty results.
    pub(super) fn loop_body(
        &mut self,
        node: &mut Node,
        attributes: &[Bound<'p, 'm>],
        scope: ScopeId,
    ) -> Result<()> {
        node.inputs.resize(node.inputs.len().max(2), None);
        let (inputs, outputs) = (node.inputs.len(), node.outputs.len());
        if outputs < inputs - 2 {
            reject!("{} has fewer outputs than values that it carries", node.label);
        }
        let source = self.body(node, "body", attributes, scope, [inputs, outputs + 1])?;
        node.inputs.extend(source.outputs[inputs - 1..].iter().map(|info| self.no_steps(info)));
        Ok(())
    }

    /// The node's inputs become the states, the scanned tensors and the empty results.
    pub(super) fn scan_body(
        &mut self,
        node: &mut Node,
        attributes: &[Bound<'p, 'm>],
        scope: ScopeId,
        opset: i64,
    ) -> Result<()> {
        let is_batched = opset < 9;
        if is_batched && !node.inputs.is_empty() && node.inputs.remove(0).is_some() {
            self.unsupported.insert("Scan with `sequence_lens`".to_owned());
        }
        let (inputs, outputs) = (node.inputs.len(), node.outputs.len());
        let states = match node.int("num_scan_inputs", 0).map(usize::try_from) {
            Some(Ok(scanned @ 1..)) if scanned <= inputs && inputs - scanned <= outputs => {
                inputs - scanned
            }
            _ => reject!(
                "the `num_scan_inputs` of {} does not fit its inputs and outputs",
                node.label
            ),
        };
        let source = self.body(node, "body", attributes, scope, [inputs, outputs])?;
        node.inputs.extend(source.outputs[states..].iter().map(|info| self.no_steps(info)));
        if is_batched {
            self.scan_over_batch(node, inputs);
        }
        Ok(())
    }

    /// In opset 8 every input and output has a batch axis first, so that is a Scan of Scans.
    fn scan_over_batch(&mut self, node: &mut Node, inputs: usize) {
        let mut inner = node.clone();
        if let Some(directions) = inner.remove("directions") {
            inner.set("scan_input_directions", directions);
        }
        let rows: Vec<Id> = (0..inputs).map(|_| self.table.add_variable()).collect();
        rows.iter().enumerate().for_each(|(index, &row)| inner.set_input(index, row));
        inner.outputs.fill_with(|| self.table.add_variable());
        node.inputs.truncate(inputs);
        node.inputs.resize(inputs + node.outputs.len(), None);
        node.attributes.clear();
        node.set("num_scan_inputs", inputs as i64);
        let outputs = inner.outputs.clone();
        node.bodies = vec![Graph::new(rows, vec![inner], outputs)];
    }

    /// What no steps give for an output of a body, if that declares its dtype.
    fn no_steps(&mut self, output: &file::ValueInfo<'m>) -> Option<Id> {
        let port = output.port();
        let size = |dim: &Dim| match *dim {
            Dim::Size(size) => size.try_into().unwrap_or(0),
            _ => 0,
        };
        let sizes = port.shape.iter().flatten().take(tensorpen_abi::MAX_RANK - 1).map(size);
        let shape = std::iter::once(0).chain(sizes).collect();
        Some(self.table.add_constant(Constant {
            dtype: port.dtype?,
            shape,
            bytes: Vec::new().into(),
        }))
    }
}
