//! Rewrites a graph so that it runs faster. A rewrite that does not apply leaves its nodes as they
//! are, so errors still come from the operators, when and if those run.

mod activations;
mod attention;
mod folding;
mod layer_norm;
mod products;
mod rewriter;
mod softmax;

use rewriter::Rewriter;

use crate::constant::Table;
use crate::graph::Graph;
use crate::plan::remove_unused;

pub fn graph(graph: &mut Graph, table: &mut Table<'_>) {
    remove_unused(graph);
    folding::fold(graph, table);
    fuse(graph, table, &mut products::Packings::new());
}

fn fuse(graph: &mut Graph, table: &mut Table<'_>, packings: &mut products::Packings) {
    for body in graph.nodes.iter_mut().flat_map(|node| &mut node.bodies) {
        fuse(body, table, packings);
    }
    Rewriter::apply(graph, table, &mut activations::fuse);
    Rewriter::apply(graph, table, &mut layer_norm::fuse);
    Rewriter::apply(graph, table, &mut softmax::fuse);
    Rewriter::apply(graph, table, &mut attention::fuse);
    Rewriter::apply(graph, table, &mut |rewriter, node| products::fuse(rewriter, node, packings));
}
