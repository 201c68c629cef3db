//! What the patterns share: looking back from a node at those that feed it.

use std::collections::HashMap;

use crate::constant::{Constant, Table};
use crate::graph::{Graph, Id, Node};
use crate::plan::remove_unused;

/// The nodes before the one that a pattern is offered.
pub struct Rewriter<'t, 'm> {
    pub table: &'t mut Table<'m>,
    nodes: Vec<Node>,
    /// The place of each node that has one output, by that.
    makers: HashMap<Id, usize>,
    /// How often the graph read each value before this pass, its outputs and bodies included.
    uses: HashMap<Id, usize>,
}

/// Gives a node with the same output as the one offered, which is the last of the pattern.
pub type Pattern<'p> = dyn FnMut(&mut Rewriter<'_, '_>, &Node) -> Option<Node> + 'p;

/// A product of a number and some values, with the outputs of the nodes that form it.
pub struct Factors {
    pub coefficient: f32,
    pub values: Vec<Id>,
    pub interior: Vec<Id>,
}

/// Whether a constant is the one that a formula has, to the digits that exporters write.
pub fn is_near(given: f32, wanted: f32) -> bool {
    (given - wanted).abs() <= 2e-6 * wanted.abs()
}

impl<'t, 'm> Rewriter<'t, 'm> {
    /// Offers each node to the pattern, and then drops those that are no longer needed.
    pub fn apply(graph: &mut Graph, table: &'t mut Table<'m>, pattern: &mut Pattern<'_>) {
        let mut uses = HashMap::new();
        for id in graph.nodes.iter().flat_map(Node::reads).chain(graph.outputs.iter().copied()) {
            *uses.entry(id).or_insert(0) += 1;
        }
        let mut rewriter = Self { table, nodes: Vec::new(), makers: HashMap::new(), uses };
        for mut node in std::mem::take(&mut graph.nodes) {
            if let [output] = *node.outputs {
                node = pattern(&mut rewriter, &node).unwrap_or(node);
                rewriter.makers.insert(output, rewriter.nodes.len());
            }
            rewriter.nodes.push(node);
        }
        graph.nodes = rewriter.nodes;
        remove_unused(graph);
    }

    pub fn maker(&self, id: Id) -> Option<&Node> {
        self.makers.get(&id).map(|&place| &self.nodes[place])
    }

    /// The node that makes a value, if it is this operator.
    pub fn made_by(&self, id: Id, operator: &str) -> Option<&Node> {
        self.maker(id).filter(|node| node.is(operator))
    }

    pub fn is_used_once(&self, id: Id) -> bool {
        self.uses.get(&id) == Some(&1)
    }

    /// A constant of `f32`.
    pub fn floats(&self, id: Id) -> Option<&Constant<'m>> {
        self.table.constant(id).filter(|constant| constant.dtype == tensorpen_guest::DType::F32)
    }

    /// An `f32` constant of no dimensions, so that it changes no shape.
    pub fn scalar(&self, id: Id) -> Option<f32> {
        let constant = self.floats(id).filter(|constant| constant.shape.is_empty())?;
        constant.elements()?.pop()
    }

    /// The other operand of a commutative node, and the scalar that is one of them.
    pub fn with_scalar(&self, node: &Node) -> Option<(Id, f32)> {
        both_orders(node).find_map(|(value, scalar)| Some((value, self.scalar(scalar)?)))
    }

    /// The input and the axis, if this operator makes the value along one axis, which it keeps.
    pub fn reduction(&self, id: Id, operator: &str) -> Option<(Id, i64)> {
        let node = self.made_by(id, operator)?;
        let (data, axes) = operands(node)?;
        match *self.table.constant(axes)?.elements()? {
            [axis] if node.int("keepdims", 1)? == 1 => Some((data, axis)),
            _ => None,
        }
    }

    /// Takes apart the multiplications, and divisions by scalars, that only lead to this value.
    pub fn factors(&self, id: Id) -> Factors {
        let mut factors = Factors { coefficient: 1.0, values: Vec::new(), interior: Vec::new() };
        self.add_factor(id, &mut factors);
        factors
    }

    /// As [`factors`](Self::factors), for a node's output.
    pub fn factors_of(&self, node: &Node) -> Option<Factors> {
        let mut factors = Factors { coefficient: 1.0, values: Vec::new(), interior: Vec::new() };
        self.add_operands(node, &mut factors).map(|()| factors)
    }

    fn add_factor(&self, id: Id, factors: &mut Factors) {
        /// More than any pattern has, and it keeps a long chain from taking quadratic time.
        const MOST_NODES: usize = 4;
        if let Some(scalar) = self.scalar(id) {
            factors.coefficient *= scalar;
            return;
        }
        if let Some(node) = self.maker(id)
            && self.is_used_once(id)
            && factors.interior.len() < MOST_NODES
        {
            factors.interior.push(id);
            if self.add_operands(node, factors).is_some() {
                return;
            }
            factors.interior.pop();
        }
        factors.values.push(id);
    }

    fn add_operands(&self, node: &Node, factors: &mut Factors) -> Option<()> {
        let (a, b) = operands(node)?;
        if node.is("Div") {
            factors.coefficient /= self.scalar(b)?;
        } else if node.is("Mul") {
            self.add_factor(b, factors);
        } else {
            return None;
        }
        self.add_factor(a, factors);
        Some(())
    }

    /// The makers of `interior` and then `last`, as a graph that takes `inputs`. There is none if
    /// anything else reads an interior value, since then fusing would do the work twice.
    pub fn extract(&mut self, inputs: &[Id], interior: &[Id], last: &Node) -> Option<Graph> {
        let mut places: Vec<usize> = interior.iter().map(|id| self.makers[id]).collect();
        places.sort_unstable();
        places.dedup();
        let nodes: Vec<Node> =
            places.iter().map(|&place| &self.nodes[place]).chain([last]).cloned().collect();
        let reads: Vec<Id> = nodes.iter().flat_map(Node::reads).collect();
        let is_private = |id: &Id| {
            !inputs.contains(id)
                && self.uses.get(id) == Some(&reads.iter().filter(|read| *read == id).count())
        };
        interior.iter().all(is_private).then(|| self.enclose(inputs, nodes))
    }

    /// A graph of these nodes, with new ids for its inputs, and the output of the last.
    pub fn enclose(&mut self, inputs: &[Id], mut nodes: Vec<Node>) -> Graph {
        let renamed: Vec<Id> = inputs.iter().map(|_| self.table.add_variable()).collect();
        for id in nodes.iter_mut().flat_map(|node| node.inputs.iter_mut().flatten()) {
            if let Some(index) = inputs.iter().position(|input| input == id) {
                *id = renamed[index];
            }
        }
        let outputs = nodes.last().map(|last| last.outputs.clone()).unwrap_or_default();
        Graph::new(renamed, nodes, outputs)
    }
}

/// The inputs of a node that has two.
pub fn operands(node: &Node) -> Option<(Id, Id)> {
    match *node.inputs {
        [Some(a), Some(b)] => Some((a, b)),
        _ => None,
    }
}

pub fn both_orders(node: &Node) -> impl Iterator<Item = (Id, Id)> + use<> {
    operands(node).into_iter().flat_map(|(a, b)| [(a, b), (b, a)])
}
