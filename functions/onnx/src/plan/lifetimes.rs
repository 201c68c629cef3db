//! Finds where each value is last needed.

use std::collections::{HashMap, HashSet};

use crate::graph::{Graph, Id, Release};

/// Drops the nodes on which no output depends.
pub fn remove_unused(graph: &mut Graph) {
    let mut needed: HashSet<Id> = graph.outputs.iter().copied().collect();
    graph.nodes.reverse();
    graph.nodes.retain_mut(|node| {
        let is_needed = node.outputs.iter().any(|id| needed.contains(id));
        if is_needed {
            node.bodies.iter_mut().for_each(remove_unused);
            needed.extend(node.reads());
        }
        is_needed
    });
    graph.nodes.reverse();
}

/// A graph releases only its own values, since a body may run again and read the outer ones.
pub fn plan_releases(graph: &mut Graph) {
    let mut unreleased = graph.locals();
    graph.moves = graph.outputs.iter().rev().map(|id| unreleased.remove(id)).collect();
    graph.moves.reverse();
    for node in graph.nodes.iter_mut().rev() {
        node.bodies.iter_mut().for_each(plan_releases);
        let (reads, mut counts) = (node.reads(), HashMap::new());
        reads.iter().for_each(|&id| *counts.entry(id).or_insert(0usize) += 1);
        let is_last = |id: Id| unreleased.contains(&id) && counts[&id] == 1;
        let moves = node.inputs.iter().map(|input| input.is_some_and(is_last)).collect();
        let touched = reads.iter().chain(&node.outputs).copied();
        node.release =
            Release { moves, frees: touched.filter(|id| unreleased.remove(id)).collect() };
    }
}
