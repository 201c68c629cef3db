//! Computes at load what depends only on constants.

use tensorpen_guest::Result;
use tensorpen_kernels::{Operator, Serial};

use crate::constant::{Constant, Known, Table};
use crate::graph::{Graph, Node, Op, Own};

/// By how many bytes a node's results may outgrow its inputs.
const GROWTH: usize = 64 << 10;

/// The bytes that folding may make in all, beyond twice those that the model came with.
const ALLOWANCE: usize = 16 << 20;

pub fn fold(graph: &mut Graph, table: &mut Table<'_>) {
    let held = total_bytes((0..table.0.len()).filter_map(|id| table.constant(id)));
    fold_within(graph, table, &mut held.saturating_mul(2).saturating_add(ALLOWANCE));
}

fn total_bytes<'c>(constants: impl IntoIterator<Item = &'c Constant<'c>>) -> usize {
    constants.into_iter().fold(0, |sum, constant| sum.saturating_add(constant.bytes.len()))
}

fn fold_within(graph: &mut Graph, table: &mut Table<'_>, budget: &mut usize) {
    graph.nodes.retain_mut(|node| {
        node.bodies.iter_mut().for_each(|body| fold_within(body, table, budget));
        if node.is_own(Own::CastLike)
            && let [data, Some(like)] = *node.inputs
            && let Some(like) = table.constant(like)
        {
            (node.op, node.inputs) = (Op::kernel("Cast"), vec![data]);
            node.attributes = vec![("to".to_owned(), i64::from(like.dtype.code()).into())];
        }
        let Some(results) = results(node, table, budget) else { return true };
        for (&id, result) in node.outputs.iter().zip(results) {
            table.0[id] = Known::Constant(result);
        }
        false
    });
}

fn results(node: &Node, table: &Table<'_>, budget: &mut usize) -> Option<Vec<Constant<'static>>> {
    let Op::Kernel(operator) = node.op else { return None };
    let inputs: Vec<_> =
        node.inputs.iter().flatten().map(|&id| table.constant(id)).collect::<Option<_>>()?;
    let read = total_bytes(inputs.iter().copied());
    let width = match node.int("to", 0).and_then(crate::file::dtype) {
        Some(dtype) => dtype.size(),
        None => inputs.get(usize::from(node.is("Where")))?.dtype.size(),
    };
    let most = most_elements(operator.name(), &inputs)?.checked_mul(width)?;
    if most > read.saturating_add(GROWTH) {
        return None;
    }
    *budget = budget.checked_sub(most.max(read))?;
    compute(operator, node, table).ok()
}

fn compute(operator: &Operator, node: &Node, table: &Table<'_>) -> Result<Vec<Constant<'static>>> {
    let value =
        |id: &Option<_>| id.and_then(|id| table.constant(id)).map(Constant::value).transpose();
    let mut inputs: Vec<_> = node.inputs.iter().map(value).collect::<Result<_>>()?;
    let results =
        operator.run_for(&Serial, &mut inputs, &node.kernel_attributes(), node.outputs.len())?;
    Ok(results.iter().map(Constant::from_value).collect())
}

/// A bound on the results' elements, for the operators that have a simple one. It is found before
/// the operator runs, so that a small file cannot make loading large or slow.
fn most_elements(operator: &str, inputs: &[&Constant<'_>]) -> Option<usize> {
    let first = inputs.first()?.len();
    match operator {
        "Shape" | "Size" => Some(tensorpen_abi::MAX_RANK),
        "Abs" | "Cast" | "Ceil" | "Clip" | "Cos" | "Exp" | "Flatten" | "Floor" | "Log" | "Neg"
        | "Not" | "Reciprocal" | "Reshape" | "Sigmoid" | "Sin" | "Slice" | "Split" | "Sqrt"
        | "Squeeze" | "Tanh" | "Transpose" | "Trilu" | "Unsqueeze" => Some(first),
        "Concat" => inputs.iter().try_fold(0usize, |sum, input| sum.checked_add(input.len())),
        "Add" | "And" | "Div" | "Equal" | "Greater" | "GreaterOrEqual" | "Less" | "LessOrEqual"
        | "Max" | "Min" | "Mod" | "Mul" | "Or" | "Pow" | "Sub" | "Where" => broadcast_len(inputs),
        "Gather" => first.checked_mul(inputs.get(1)?.len()),
        "Expand" | "Tile" => {
            let mut factors = inputs.get(1)?.elements::<i64>()?.into_iter();
            factors.try_fold(first, |len, factor| len.checked_mul(factor.try_into().ok()?))
        }
        _ => None,
    }
}

fn broadcast_len(inputs: &[&Constant<'_>]) -> Option<usize> {
    let rank = inputs.iter().map(|input| input.shape.len()).max()?;
    (0..rank).try_fold(1usize, |len, axis| {
        len.checked_mul(*inputs.iter().filter_map(|input| input.shape.iter().nth_back(axis)).max()?)
    })
}
