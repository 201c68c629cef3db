//! Puts nodes in an order in which they can run. ONNX asks that of the file, but not every tool
//! that edits graphs keeps to it.

use std::collections::{HashMap, HashSet};

use tensorpen_guest::{Result, reject};

use crate::file::{Graph, Node, Payload};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Waiting,
    Placed,
}

/// The file's order, except that a node moves ahead of the first that needs it.
pub fn sorted<'p, 'm>(nodes: &'p [Node<'m>]) -> Result<Vec<&'p Node<'m>>> {
    let mut makers = HashMap::new();
    for (index, node) in nodes.iter().enumerate() {
        makers.extend(node.outputs.iter().filter(|name| !name.is_empty()).map(|&n| (n, index)));
    }
    let (mut order, mut states) = (Vec::new(), vec![State::Unseen; nodes.len()]);
    for first in 0..nodes.len() {
        let mut path = vec![(first, reads(&nodes[first]))];
        while let Some((index, needs)) = path.last_mut() {
            if states[*index] == State::Placed {
                break;
            }
            states[*index] = State::Waiting;
            let Some(name) = needs.pop() else {
                states[*index] = State::Placed;
                order.push(&nodes[*index]);
                path.pop();
                continue;
            };
            match makers.get(name).map(|&maker| (maker, states[maker])) {
                Some((maker, State::Unseen)) => path.push((maker, reads(&nodes[maker]))),
                Some((maker, State::Waiting)) => reject!(
                    "the graph has a cycle: {} depends on its own output `{name}`",
                    nodes[maker].label()
                ),
                _ => {}
            }
        }
    }
    Ok(order)
}

/// The node's inputs, and the outer names that its subgraphs use.
fn reads<'m>(node: &Node<'m>) -> Vec<&'m str> {
    let mut names = node.inputs.clone();
    for attribute in &node.attributes {
        if let Payload::Graph(graph) = &attribute.payload {
            names.extend(outer_names(graph));
        }
    }
    names
}

fn outer_names<'m>(graph: &Graph<'m>) -> Vec<&'m str> {
    let mut seen: HashSet<&str> = graph.inputs.iter().map(|input| input.name).collect();
    seen.extend(graph.initializers.iter().map(|tensor| tensor.name));
    seen.extend(graph.nodes.iter().flat_map(|node| &node.outputs));
    let outputs = graph.outputs.iter().map(|output| output.name);
    graph.nodes.iter().flat_map(reads).chain(outputs).filter(|name| seen.insert(name)).collect()
}
