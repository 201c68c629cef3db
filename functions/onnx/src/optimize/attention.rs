//! Attention with several heads, from the transposes that split the heads to the one that joins
//! them. The fused kernel reads each head where it is, and never holds all the scores.

use super::rewriter::{Rewriter, both_orders, operands};
use crate::graph::{Id, Node, Op, Own};

/// Swaps the heads and the positions.
const BY_HEAD: [i64; 4] = [0, 2, 1, 3];
/// Puts the positions last as well.
const BY_HEAD_TRANSPOSED: [i64; 4] = [0, 2, 3, 1];

#[derive(Clone)]
struct Match {
    scale: f32,
    interior: Vec<Id>,
}

/// `softmax(scale * q k^T + mask) v`
pub fn fuse(rewriter: &mut Rewriter<'_, '_>, node: &Node) -> Option<Node> {
    if permutation(node)? != BY_HEAD {
        return None;
    }
    let context = node.input(0)?;
    let (weights, values) = operands(rewriter.made_by(context, "MatMul")?)?;
    let scores = softmax_of(rewriter.maker(weights)?)?;
    let mut start = Match { scale: 1.0, interior: vec![context, weights] };
    let values = start.untransposed(rewriter, values, BY_HEAD).filter(|_| start.scale == 1.0)?;
    let ways: Vec<(Id, Option<Id>)> = match rewriter.made_by(scores, "Add") {
        Some(sum) => {
            start.interior.push(scores);
            both_orders(sum).map(|(product, mask)| (product, Some(mask))).collect()
        }
        None => vec![(scores, None)],
    };
    ways.into_iter().find_map(|(product, mask)| {
        let mut found = start.clone();
        let product = found.unscaled(rewriter, product);
        let (queries, keys) = operands(rewriter.made_by(product, "MatMul")?)?;
        found.interior.push(product);
        let queries = found.untransposed(rewriter, queries, BY_HEAD)?;
        let keys = found.untransposed(rewriter, keys, BY_HEAD_TRANSPOSED)?;
        let inputs: Vec<Id> = [queries, keys, values].into_iter().chain(mask).collect();
        let given = inputs.iter().copied().map(Some).collect();
        let mut fused =
            Node::new(&node.label, Op::Own(Own::Attention), given, node.outputs.clone());
        fused.bodies.push(rewriter.extract(&inputs, &found.interior, node)?);
        fused.set("scale", found.scale);
        (found.scale.is_normal() && found.scale > 0.0).then_some(fused)
    })
}

impl Match {
    /// The value of which this one is a multiple.
    fn unscaled(&mut self, rewriter: &Rewriter<'_, '_>, id: Id) -> Id {
        let factors = rewriter.factors(id);
        let [value] = *factors.values else { return id };
        self.scale *= factors.coefficient;
        self.interior.extend(factors.interior);
        value
    }

    /// The value that one or two transposes, and any scaling after each, turn into this one.
    fn untransposed(
        &mut self,
        rewriter: &Rewriter<'_, '_>,
        mut id: Id,
        wanted: [i64; 4],
    ) -> Option<Id> {
        let mut order = [0, 1, 2, 3];
        for _ in 0..2 {
            let transposed = self.unscaled(rewriter, id);
            let node = rewriter.maker(transposed)?;
            let earlier = permutation(node)?;
            order = order.map(|axis| earlier[axis as usize]);
            self.interior.push(transposed);
            id = node.input(0)?;
            if order == wanted {
                return Some(id);
            }
        }
        None
    }
}

fn permutation(node: &Node) -> Option<[i64; 4]> {
    let order: [i64; 4] = node.ints("perm", &[])?.try_into().ok()?;
    (node.is("Transpose") && (0..4).all(|axis| order.contains(&axis))).then_some(order)
}

/// The input of a Softmax along the last of four axes, where all opsets agree.
fn softmax_of(node: &Node) -> Option<Id> {
    let is_old = node.is_own(Own::Flattened) && node.string("operator", "")? == "Softmax";
    let axis = node.int("axis", if is_old { 1 } else { -1 })?;
    node.input(0).filter(|_| (is_old || node.is("Softmax")) && matches!(axis, -1 | 3))
}
