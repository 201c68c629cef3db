//! Turns the file's graph into the runner's: resolves names, inlines functions, upgrades old
//! nodes, and finds everything that is not supported.

mod control;
mod nodes;
mod order;
mod scopes;
mod upgrade;

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use scopes::{Bound, Scope, ScopeId};
use tensorpen_guest::{Result, reject};

use crate::constant::Table;
use crate::file::{self, Callee, External, Function, MAX_DEPTH, Model};
use crate::graph::{Graph, Id, Node};
use crate::{Custom, Description};

/// The versions of ONNX's own domain whose definitions are known.
const OPSETS: RangeInclusive<i64> = 7..=29;

/// Functions that call others twice would otherwise let a small file ask for endless work.
const MOST_NODES: usize = 1 << 19;

struct Lowering<'p, 'm> {
    model: &'p Model<'m>,
    functions: HashMap<Callee<'m>, &'p Function<'m>>,
    external: External<'p, 'm>,
    scopes: Vec<Scope<'p, 'm>>,
    table: Table<'m>,
    /// The nodes so far of the graph that is being lowered.
    nodes: Vec<Node>,
    nodes_seen: usize,
    custom: Vec<Custom>,
    /// The values whose types are not supported, with the names of those.
    foreign: HashMap<Id, String>,
    unsupported: BTreeSet<String>,
}

pub fn model<'m>(
    model: &Model<'m>,
    external: External<'_, 'm>,
) -> Result<(Description, Graph, Table<'m>)> {
    let mut lowering = Lowering {
        model,
        functions: model.functions.iter().map(|function| (function.callee, function)).collect(),
        external,
        scopes: vec![Scope::new(None, &model.opsets, Vec::new().into(), 0)],
        table: Table::default(),
        nodes: Vec::new(),
        nodes_seen: 0,
        custom: Vec::new(),
        foreign: HashMap::new(),
        unsupported: BTreeSet::new(),
    };
    let source = &model.graph;
    let (inputs, input_ids): (Vec<_>, Vec<_>) =
        lowering.given_inputs(source, 0)?.into_iter().unzip();
    for (input, &id) in inputs.iter().zip(&input_ids) {
        lowering.foreign.extend(input.foreign_type().map(|ty| (id, ty)));
    }
    let graph = lowering.contents(source, 0, input_ids)?;
    for port in inputs.iter().copied().chain(&source.outputs) {
        let refusal = |ty| format!("{ty} as the input or output `{}`", port.name);
        lowering.unsupported.extend(port.foreign_type().map(refusal));
    }
    lowering.check_support()?;
    let description = Description {
        doc: if model.doc.is_empty() { &source.doc } else { &model.doc }.clone(),
        inputs: inputs.iter().map(|input| input.port()).collect(),
        outputs: source.outputs.iter().map(file::ValueInfo::port).collect(),
        custom: lowering.custom,
    };
    Ok((description, graph, lowering.table))
}

impl<'p, 'm> Lowering<'p, 'm> {
    fn check_support(&self) -> Result<()> {
        if self.unsupported.is_empty() {
            return Ok(());
        }
        let mut message = String::from("the model uses what is not supported: ");
        message += &Vec::from_iter(self.unsupported.iter().map(String::as_str)).join(", ");
        if !self.custom.is_empty() {
            message += "; and operators that are not built in: ";
            message += &Vec::from_iter(self.custom.iter().map(Custom::to_string)).join(", ");
        }
        let (oldest, newest) = OPSETS.into_inner();
        reject!("{message}. Export it without these, at an opset from {oldest} to {newest}")
    }

    /// Defines a graph's initializers and inputs in its new scope, and gives the inputs that are
    /// no initializers.
    fn given_inputs(
        &mut self,
        graph: &'p file::Graph<'m>,
        scope: ScopeId,
    ) -> Result<Vec<(&'p file::ValueInfo<'m>, Id)>> {
        for tensor in &graph.initializers {
            let id = self.tensor(tensor)?;
            self.define(scope, tensor.name, Some(id))?;
        }
        let is_given = |input: &&file::ValueInfo<'m>| !self.scopes[scope].defines(input.name);
        let given: Vec<_> = graph.inputs.iter().filter(is_given).collect();
        given.into_iter().map(|input| Ok((input, self.variable(scope, input.name)?))).collect()
    }

    fn tensor(&mut self, tensor: &file::Tensor<'m>) -> Result<Id> {
        if file::dtype(tensor.element).is_none() {
            return Ok(self.foreign_value(file::dtype_name(tensor.element)));
        }
        Ok(self.table.add_constant(tensor.constant(self.external)?))
    }

    /// Stands for a value of an unsupported type, so that the nodes that read it can be named.
    fn foreign_value(&mut self, ty: String) -> Id {
        let id = self.table.add_variable();
        self.foreign.insert(id, ty);
        id
    }

    /// A graph that was written in the scope `outer`, for a node in the scope `user`.
    fn subgraph(
        &mut self,
        graph: &'p file::Graph<'m>,
        outer: ScopeId,
        user: ScopeId,
    ) -> Result<Graph> {
        let Scope { opsets, ref arguments, .. } = self.scopes[outer];
        let scope =
            self.enter(Scope::new(Some(outer), opsets, arguments.clone(), self.deeper(user)?));
        let inputs = self.given_inputs(graph, scope)?.into_iter().map(|(_, id)| id).collect();
        let graph = self.contents(graph, scope, inputs);
        self.scopes.pop();
        graph
    }

    fn contents(
        &mut self,
        graph: &'p file::Graph<'m>,
        scope: ScopeId,
        inputs: Vec<Id>,
    ) -> Result<Graph> {
        let outer_nodes = std::mem::take(&mut self.nodes);
        self.node_list(&graph.nodes, scope)?;
        let mut outputs = Vec::new();
        for file::ValueInfo { name, .. } in &graph.outputs {
            let Some(Some(id)) = self.look_up(scope, name) else {
                reject!("nothing in the graph makes its output `{name}`");
            };
            let refusal = |ty| format!("{ty} as the input or output `{name}`");
            self.unsupported.extend(self.foreign.get(&id).map(refusal));
            outputs.push(id);
        }
        Ok(Graph::new(inputs, std::mem::replace(&mut self.nodes, outer_nodes), outputs))
    }

    fn node_list(&mut self, nodes: &'p [file::Node<'m>], scope: ScopeId) -> Result<()> {
        for node in order::sorted(nodes)? {
            self.nodes_seen += 1;
            if self.nodes_seen > MOST_NODES {
                reject!(
                    "with its functions inlined, the model has more than {MOST_NODES} nodes; split it"
                );
            }
            let (inputs, attributes) = (self.inputs(node, scope)?, self.attributes(node, scope));
            let outputs = match self.functions.get(&node.callee) {
                Some(function) => self.inline(function, node, scope, inputs, attributes)?,
                None => self.node(node, scope, inputs, &attributes)?,
            };
            for (index, name) in
                node.outputs.iter().enumerate().filter(|(_, name)| !name.is_empty())
            {
                let Some(&id) = outputs.get(index) else {
                    reject!("{} has more outputs than its operator gives", node.label());
                };
                self.define(scope, name, Some(id))?;
            }
        }
        Ok(())
    }

    fn inline(
        &mut self,
        function: &'p Function<'m>,
        call: &file::Node<'m>,
        caller: ScopeId,
        inputs: Vec<Option<Id>>,
        mut arguments: Vec<Bound<'p, 'm>>,
    ) -> Result<Vec<Id>> {
        if inputs.len() > function.inputs.len() {
            reject!("{} has more inputs than its function takes", call.label());
        }
        // The first of a name counts, so defaults come last.
        let scope = self.scopes.len();
        arguments.extend(function.defaults.iter().map(|default| Bound::new(default, scope)));
        self.enter(Scope::new(None, &function.opsets, arguments.into(), self.deeper(caller)?));
        for (index, name) in function.inputs.iter().enumerate() {
            self.define(scope, name, inputs.get(index).copied().flatten())?;
        }
        self.node_list(&function.nodes, scope)?;
        let output = |name: &&str| match self.look_up(scope, name) {
            Some(Some(id)) => Ok(id),
            _ => reject!("nothing in the function {} makes its output `{name}`", call.callee.name),
        };
        let outputs = function.outputs.iter().take(call.outputs.len()).map(output).collect();
        self.scopes.pop();
        outputs
    }

    fn deeper(&self, scope: ScopeId) -> Result<usize> {
        match self.scopes[scope].depth {
            MAX_DEPTH => reject!(
                "the model's subgraphs and functions nest more than {MAX_DEPTH} deep, or a \
                 function calls itself; flatten it"
            ),
            depth => Ok(depth + 1),
        }
    }
}
