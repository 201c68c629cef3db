//! Layer normalisation, as exporters wrote it before opset 17.

use super::rewriter::{Rewriter, both_orders, operands};
use crate::graph::{Id, Node, Op, Own};

/// `(x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon) * scale + bias`
pub fn fuse(rewriter: &mut Rewriter<'_, '_>, node: &Node) -> Option<Node> {
    if !node.is("Add") {
        return None;
    }
    let (scaled, bias) = with_row(rewriter, node)?;
    let (normal, scale) = with_row(rewriter, rewriter.made_by(scaled, "Mul")?)?;
    let (centred, deviation) = operands(rewriter.made_by(normal, "Div")?)?;
    let shifted = rewriter.made_by(deviation, "Sqrt")?.input(0)?;
    let (variance, epsilon) = rewriter.with_scalar(rewriter.made_by(shifted, "Add")?)?;
    let (squares, axis) = rewriter.reduction(variance, "ReduceMean")?;
    let centred_too = root(rewriter, squares)?;
    let (x, mean) = operands(rewriter.made_by(centred, "Sub")?)?;
    if operands(rewriter.made_by(centred_too, "Sub")?)? != (x, mean)
        || rewriter.reduction(mean, "ReduceMean")? != (x, axis)
        || rewriter.floats(scale)?.shape != rewriter.floats(bias)?.shape
    {
        return None;
    }
    let inputs = [x, scale, bias];
    let interior =
        [mean, centred, centred_too, squares, variance, shifted, deviation, normal, scaled];
    let mut fused = Node::new(
        &node.label,
        Op::Own(Own::LayerNorm),
        inputs.map(Some).into(),
        node.outputs.clone(),
    );
    fused.bodies.push(rewriter.extract(&inputs, &interior, node)?);
    fused.set("axis", axis);
    fused.set("epsilon", epsilon);
    Some(fused)
}

/// The other operand of a commutative node, and the constant of one dimension that is one of them.
fn with_row(rewriter: &Rewriter<'_, '_>, node: &Node) -> Option<(Id, Id)> {
    both_orders(node).find(|&(_, row)| rewriter.floats(row).is_some_and(|row| row.shape.len() == 1))
}

/// What a value is the square of.
fn root(rewriter: &Rewriter<'_, '_>, squares: Id) -> Option<Id> {
    let node = rewriter.maker(squares)?;
    let (a, b) = operands(node)?;
    (node.is("Mul") && a == b || node.is("Pow") && rewriter.scalar(b) == Some(2.0)).then_some(a)
}
