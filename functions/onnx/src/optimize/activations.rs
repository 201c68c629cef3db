//! Activations that exporters spell out.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::rewriter::{Factors, Rewriter, both_orders, is_near, operands};
use crate::graph::{Id, Node, Op};

pub fn fuse(rewriter: &mut Rewriter<'_, '_>, node: &Node) -> Option<Node> {
    let Factors { coefficient, values, .. } = rewriter.factors_of(node)?;
    let [a, b] = *values else { return None };
    [(a, b), (b, a)].into_iter().find_map(|(x, gate)| {
        let gate = rewriter.maker(gate).filter(|_| rewriter.is_used_once(gate))?;
        let replacement =
            |name| Node::new(&node.label, Op::kernel(name), vec![Some(x)], node.outputs.clone());
        if coefficient == 0.5 {
            let mut gelu = replacement("Gelu");
            gelu.set("approximate", gelu_form(rewriter, x, gate)?);
            return Some(gelu);
        }
        if coefficient != 1.0 || gate.inputs != [Some(x)] {
            return None;
        }
        if gate.is("Sigmoid") {
            return Some(replacement("Swish"));
        }
        let is_hard = gate.is("HardSigmoid")
            && is_near(gate.float("alpha", 0.2)?, 1.0 / 6.0)
            && gate.float("beta", 0.5)? == 0.5;
        is_hard.then(|| replacement("HardSwish"))
    })
}

/// Whether the gate is `1 + erf(x / sqrt(2))`, or `1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))`.
fn gelu_form(rewriter: &Rewriter<'_, '_>, x: Id, gate: &Node) -> Option<&'static str> {
    let (curve, 1.0) = rewriter.with_scalar(gate).filter(|_| gate.is("Add"))? else { return None };
    let curve = rewriter.maker(curve)?;
    let Factors { coefficient, values, .. } = rewriter.factors(curve.input(0)?);
    if curve.is("Erf") {
        return (values == [x] && is_near(coefficient, FRAC_1_SQRT_2)).then_some("none");
    }
    let [sum] = *values else { return None };
    let is_tanh = curve.is("Tanh")
        && is_near(coefficient, FRAC_2_SQRT_PI * FRAC_1_SQRT_2)
        && both_orders(rewriter.made_by(sum, "Add")?)
            .any(|(a, b)| a == x && is_cubic_term(rewriter, x, b));
    is_tanh.then_some("tanh")
}

fn is_cubic_term(rewriter: &Rewriter<'_, '_>, x: Id, term: Id) -> bool {
    let Factors { coefficient, values, .. } = rewriter.factors(term);
    let is_cube = |power| {
        let operands = rewriter.made_by(power, "Pow").and_then(operands);
        operands.is_some_and(|(base, exponent)| base == x && rewriter.scalar(exponent) == Some(3.0))
    };
    is_near(coefficient, 0.044715)
        && (values == [x; 3] || matches!(*values, [power] if is_cube(power)))
}
