//! Softmax and its logarithm, where an exporter spelt them out. The operators make one pass
//! instead of five, and keep the digits of probabilities near 1.

use super::rewriter::{Rewriter, operands};
use crate::graph::{Node, Op};

/// With `d = x - max(x)`, either `exp(d) / sum(exp(d))` or `d - log(sum(exp(d)))`.
pub fn fuse(rewriter: &mut Rewriter<'_, '_>, node: &Node) -> Option<Node> {
    let (left, right) = operands(node)?;
    let (name, sum) = match rewriter.made_by(right, "Log") {
        Some(log) if node.is("Sub") => ("LogSoftmax", log.input(0)?),
        None if node.is("Div") => ("Softmax", right),
        _ => return None,
    };
    let (powers, axis) = rewriter.reduction(sum, "ReduceSum")?;
    let shifted = rewriter.made_by(powers, "Exp")?.input(0)?;
    let (x, greatest) = operands(rewriter.made_by(shifted, "Sub")?)?;
    if left != if name == "Softmax" { powers } else { shifted }
        || rewriter.reduction(greatest, "ReduceMax")? != (x, axis)
    {
        return None;
    }
    let mut fused = Node::new(&node.label, Op::kernel(name), vec![Some(x)], node.outputs.clone());
    fused.set("axis", axis);
    Some(fused)
}
