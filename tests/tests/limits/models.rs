//! The limits of an ONNX model.

use std::fs::File;

use crate::onnx_graph::OnnxGraph;
use tensorpen::{Function, Result, Tensor};
use tensorpen_tests::{Place, Site, scratch};

use crate::{support::*, table::Row};

fn load(site: &Site, graph: OnnxGraph) -> Result<Function> {
    site.context.load_bytes(&graph.into_model(), &[])
}

/// Loads the model, which must give its first input back.
fn run(site: &Site, graph: OnnxGraph) -> Result<()> {
    let (model, x) = (load(site, graph)?, Tensor::scalar(true)?);
    let call = model.signature().params.iter().fold(site.call(&model), |call, _| call.arg(&x));
    assert_eq!(call.tensors(), [x]);
    Ok(())
}

#[test]
fn onnx_file() {
    let (row, site, folder) = (Row::named("ONNX file"), Place::Local.site(), scratch());
    let path = folder.path().join("model.onnx");
    File::create(&path).unwrap().set_len(row.most() as u64).unwrap();
    row.refuses(site.context.load(path), &["2 GiB", "external data"]);
}

#[test]
fn nodes() {
    let site = Place::Local.site();
    Row::named("Nodes").is_edge_of(&["split it"], |count| {
        let link = |graph: OnnxGraph, n: usize| {
            graph.node("Identity", &[&n.to_string()], &(n + 1).to_string())
        };
        run(&site, (0..count).fold(OnnxGraph::new().input("0"), link).output(&count.to_string()))
    });
}

#[test]
fn depth() {
    let site = Place::Local.site();
    let leaf = || OnnxGraph::new().node("Identity", &["x"], "y").output("y");
    Row::named("Depth of a model").is_edge_of(&["flatten it"], |depth| {
        let wrap = |inner, _| OnnxGraph::new().branch("x", [inner, leaf()], "y").output("y");
        run(&site, (0..depth).fold(leaf(), wrap).input("x"))
    });
}

#[test]
fn inputs_and_their_names() {
    let site = Place::Worker.site();
    Row::named("Inputs of a model").is_edge_of(&["split it"], |count| {
        let graph = OnnxGraph::new().node("Identity", &["0"], "y").output("y");
        run(&site, (0..count).fold(graph, |graph, n| graph.input(&n.to_string())))
    });
    Row::named("Name in a model").is_edge_of(&["rename it"], |len| {
        let name = "n".repeat(len);
        run(&site, OnnxGraph::new().input(&name).node("Identity", &[&name], "y").output("y"))
    });
}
