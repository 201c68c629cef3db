//! The one form of a graph between parsing and running: sorted, with functions inlined, every node
//! at its newest definition, and numbers for names.

use std::collections::HashSet;

use tensorpen_kernels::{AttrValue, Operator};

use crate::values;

/// Names a value throughout a model, so a subgraph reads outer values as it reads its own.
pub type Id = usize;

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub inputs: Vec<Id>,
    pub nodes: Vec<Node>,
    pub outputs: Vec<Id>,
    /// For each output, whether the caller gets the value itself. Only a decoded plan has this.
    pub moves: Vec<bool>,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// The operator and the name that the node has in the file, for errors.
    pub label: String,
    pub op: Op,
    pub inputs: Vec<Option<Id>>,
    pub outputs: Vec<Id>,
    pub attributes: Vec<(String, AttrValue)>,
    pub bodies: Vec<Graph>,
    /// What the node may keep and what goes after it. Only a decoded plan has this.
    pub release: Release,
}

#[derive(Clone, Debug, Default)]
pub struct Release {
    /// For each input, whether the node gets the value itself.
    pub moves: Vec<bool>,
    /// The values that no later node reads.
    pub frees: Vec<Id>,
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    Kernel(&'static Operator),
    Own(Own),
    /// A place in the model's list of custom operators.
    Custom(usize),
}

macro_rules! own {
    (onnx: $($onnx:ident)*; made: $($(#[$doc:meta])* $made:ident)*) => {
        /// The operators that the runner itself carries out.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Own {
            $($onnx,)*
            $($(#[$doc])* $made,)*
        }

        impl Own {
            pub const ALL: &[Own] = &[$(Own::$onnx,)* $(Own::$made,)*];

            /// The one that ONNX knows by this name.
            pub fn find(name: &str) -> Option<Own> {
                match name {
                    $(stringify!($onnx) => Some(Own::$onnx),)*
                    _ => None,
                }
            }
        }
    };
}

own! {
    onnx: CastLike Dropout If Loop Scan Optional OptionalGetElement OptionalHasElement
        ConcatFromSequence SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert
        SequenceLength SplitToSequence;
    made:
    /// Softmax and its kin before opset 13: `operator`, over all the axes from `axis` on.
    Flattened
    /// A product with packed weights. The inputs are x, weights, bias and residual. If the residual
    /// has another shape than the product, the body finishes the work.
    Linear
    /// A convolution, with inputs and body as for `Linear`.
    Convolution
    /// Layer normalisation of x, with a scale and a bias. The body has the nodes that it replaces,
    /// for shapes that do not fit.
    LayerNorm
    /// Attention on queries, keys and values of the shape [batch, length, heads, size], with a
    /// mask. The body is as for `LayerNorm`.
    Attention
}

impl Op {
    pub fn kernel(name: &str) -> Self {
        Self::Kernel(values::operator(name))
    }
}

impl Node {
    pub fn new(label: &str, op: Op, inputs: Vec<Option<Id>>, outputs: Vec<Id>) -> Self {
        let (attributes, bodies, release) = Default::default();
        Self { label: label.to_owned(), op, inputs, outputs, attributes, bodies, release }
    }

    /// Whether this is the kernels' operator of that name.
    pub fn is(&self, name: &str) -> bool {
        matches!(self.op, Op::Kernel(operator) if operator.name() == name)
    }

    pub fn is_own(&self, own: Own) -> bool {
        matches!(self.op, Op::Own(op) if op == own)
    }

    pub fn input(&self, index: usize) -> Option<Id> {
        self.inputs.get(index).copied().flatten()
    }

    pub fn set_input(&mut self, index: usize, id: Id) {
        self.inputs.resize(self.inputs.len().max(index + 1), None);
        self.inputs[index] = Some(id);
    }

    pub fn attribute(&self, name: &str) -> Option<&AttrValue> {
        self.attributes.iter().find(|(given, _)| given == name).map(|(_, value)| value)
    }

    pub fn remove(&mut self, name: &str) -> Option<AttrValue> {
        let index = self.attributes.iter().position(|(given, _)| given == name)?;
        Some(self.attributes.remove(index).1)
    }

    pub fn set(&mut self, name: &str, value: impl Into<AttrValue>) {
        self.remove(name);
        self.attributes.push((name.to_owned(), value.into()));
    }

    /// The attributes as the kernels take them.
    pub fn kernel_attributes(&self) -> Vec<(&str, AttrValue)> {
        self.attributes.iter().map(|(name, value)| (name.as_str(), value.clone())).collect()
    }

    /// The outer values that the bodies read.
    pub fn captures(&self) -> Vec<Id> {
        self.bodies.iter().flat_map(Graph::captures).collect()
    }

    /// The inputs, and then the captures.
    pub fn reads(&self) -> Vec<Id> {
        self.inputs.iter().flatten().copied().chain(self.captures()).collect()
    }
}

/// Each gives an attribute, or the default if it is absent, or `None` if it has another type.
macro_rules! getters {
    ($($name:ident: $ty:ty = $variant:ident($value:ident) => $result:expr;)*) => {
        impl<'n> Node {
            $(pub fn $name(&'n self, name: &str, default: $ty) -> Option<$ty> {
                match self.attribute(name) {
                    None => Some(default),
                    Some(AttrValue::$variant($value)) => Some($result),
                    Some(_) => None,
                }
            })*
        }
    };
}

getters! {
    int: i64 = Int(int) => *int;
    float: f32 = Float(float) => *float as f32;
    ints: &'n [i64] = Ints(ints) => ints;
    string: &'n str = String(text) => text;
}

impl Graph {
    pub fn new(inputs: Vec<Id>, nodes: Vec<Node>, outputs: Vec<Id>) -> Self {
        Self { inputs, nodes, outputs, moves: Vec::new() }
    }

    /// The values that the graph itself makes or is given.
    pub fn locals(&self) -> HashSet<Id> {
        self.nodes.iter().flat_map(|node| &node.outputs).chain(&self.inputs).copied().collect()
    }

    /// The values that it reads from elsewhere: outer ones, and constants.
    pub fn captures(&self) -> Vec<Id> {
        let mut seen = self.locals();
        let reads = self.nodes.iter().flat_map(Node::reads).chain(self.outputs.iter().copied());
        reads.filter(|&id| seen.insert(id)).collect()
    }
}
