//! Products and convolutions with constant weights. Each starts as a fused node of its own, and
//! then takes in what follows it: batch normalisation or a bias, a residual, and an activation.

use std::collections::HashMap;

use super::rewriter::{Rewriter, both_orders};
use crate::constant::{Constant, Known};
use crate::graph::{Id, Node, Op, Own};
use crate::run::fusions;

const WEIGHTS: usize = 1;
const BIAS: usize = 2;
const RESIDUAL: usize = 3;

/// The packed form of each matrix or its transpose, so that layers that share weights still do.
pub type Packings = HashMap<(Id, bool), Id>;

pub fn fuse(rewriter: &mut Rewriter<'_, '_>, node: &Node, packings: &mut Packings) -> Option<Node> {
    let Op::Kernel(operator) = node.op else { return None };
    let mut fused = match operator.name() {
        "MatMul" | "Gemm" => linear(rewriter, node, packings),
        "Conv" => convolution(rewriter, node),
        "BatchNormalization" => with_normalization(rewriter, node),
        "Add" => both_orders(node)
            .find_map(|(product, other)| with_bias(rewriter, product, other))
            .or_else(|| {
                both_orders(node)
                    .find_map(|(product, other)| with_residual(rewriter, node, product, other))
            }),
        _ => with_activation(rewriter, node),
    }?;
    fused.outputs.clone_from(&node.outputs);
    Some(fused)
}

fn linear(rewriter: &mut Rewriter<'_, '_>, node: &Node, packings: &mut Packings) -> Option<Node> {
    let (x, source) = (node.input(0)?, node.input(WEIGHTS)?);
    let transposed = node.int("transB", 0)? != 0;
    let [k @ (1..), n @ (1..)] = *rewriter.floats(source)?.shape else { return None };
    let (k, n) = if transposed { (n, k) } else { (k, n) };
    // Packing pads both sizes, which would multiply the memory of a thin matrix.
    let packed_len = tensorpen_kernels::fused::packed_matrix_len(k, n).ok()?;
    if packed_len - k * n > (k * n / 4).max(1024)
        || node.int("transA", 0)? != 0
        || node.float("alpha", 1.0)? != 1.0
    {
        return None;
    }
    let mut fused = Node::new(&node.label, Op::Own(Own::Linear), vec![Some(x)], Vec::new());
    if let Some(bias) = node.input(BIAS) {
        let shape = &rewriter.floats(bias)?.shape;
        if node.float("beta", 1.0)? != 1.0 || (*shape != [n] && *shape != [1, n]) {
            return None;
        }
        fused.set_input(BIAS, bias);
    }
    let pack = || rewriter.table.add(Known::Packed { source, transposed });
    fused.set_input(WEIGHTS, *packings.entry((source, transposed)).or_insert_with(pack));
    fused.set("k", k as i64);
    fused.set("n", n as i64);
    Some(fused)
}

fn convolution(rewriter: &Rewriter<'_, '_>, node: &Node) -> Option<Node> {
    let filter = rewriter.floats(node.input(WEIGHTS)?).filter(|filter| filter.len() > 0)?;
    let [channels, _, ref window @ ..] = *filter.shape else { return None };
    let declared = node.ints("kernel_shape", &[])?;
    let has_bias = |bias| rewriter.floats(bias).is_some_and(|bias| bias.shape == [channels]);
    let is_sound = node.input(0).is_some()
        && fusions::convolution(node, &filter.shape).is_some()
        && (declared.is_empty()
            || declared.iter().copied().eq(window.iter().map(|&size| size as i64)))
        && node.input(BIAS).is_none_or(has_bias);
    is_sound.then(|| Node { op: Op::Own(Own::Convolution), ..node.clone() })
}

/// The fused node that makes a value for one reader only, and has no activation yet.
fn open_product(rewriter: &Rewriter<'_, '_>, id: Id) -> Option<Node> {
    let node = rewriter.maker(id).filter(|_| rewriter.is_used_once(id))?;
    let is_product = node.is_own(Own::Linear) || node.is_own(Own::Convolution);
    (is_product && node.attribute("activation").is_none()).then(|| node.clone())
}

fn with_normalization(rewriter: &mut Rewriter<'_, '_>, node: &Node) -> Option<Node> {
    let mut fused = open_product(rewriter, node.input(0)?)?;
    if !fused.is_own(Own::Convolution)
        || fused.input(RESIDUAL).is_some()
        || node.int("training_mode", 0)? != 0
    {
        return None;
    }
    let source = fused.input(WEIGHTS)?;
    let channels = rewriter.floats(source)?.shape[0];
    let row = |id| rewriter.floats(id).filter(|row| row.shape == [channels])?.elements::<f32>();
    let [scale, shift, mean, variance] = [1, 2, 3, 4].map(|index| row(node.input(index)?));
    let (mut factors, shift, mean, variance) = (scale?, shift?, mean?, variance?);
    let mut bias = match fused.input(BIAS) {
        Some(bias) => rewriter.floats(bias)?.elements()?,
        None => vec![0.0; channels],
    };
    let epsilon = node.float("epsilon", 1e-5)?;
    for channel in 0..channels {
        factors[channel] /= (variance[channel] + epsilon).sqrt();
        bias[channel] = (bias[channel] - mean[channel]) * factors[channel] + shift[channel];
    }
    // Scaling a filter that others use too would store it once for each.
    if !rewriter.is_used_once(source) || !factors.iter().all(|factor| factor.is_finite()) {
        return None;
    }
    fused.set_input(WEIGHTS, rewriter.table.add(Known::Scaled { source, factors }));
    fused.set_input(BIAS, rewriter.table.add_constant(Constant::list(&bias)));
    Some(fused)
}

/// A constant with one number for each column or channel, which adds no axis to the result.
fn with_bias(rewriter: &Rewriter<'_, '_>, product: Id, bias: Id) -> Option<Node> {
    let shape = &rewriter.floats(bias)?.shape;
    let mut fused = open_product(rewriter, product)?;
    let fits = if fused.is_own(Own::Linear) {
        *shape == [fused.int("n", 0)? as usize]
    } else {
        let filter = &rewriter.floats(fused.input(WEIGHTS)?)?.shape;
        let mut wanted = vec![1; filter.len()];
        wanted[1] = filter[0];
        *shape == wanted || *shape == wanted[1..]
    };
    let is_free = fused.input(BIAS).is_none() && fused.input(RESIDUAL).is_none();
    fused.set_input(BIAS, bias);
    (fits && is_free).then_some(fused)
}

fn with_residual(
    rewriter: &mut Rewriter<'_, '_>,
    sum: &Node,
    product: Id,
    residual: Id,
) -> Option<Node> {
    let mut fused =
        open_product(rewriter, product).filter(|fused| fused.input(RESIDUAL).is_none())?;
    fused.set_input(RESIDUAL, residual);
    fused.bodies = vec![rewriter.enclose(&[product, residual], vec![sum.clone()])];
    Some(fused)
}

fn with_activation(rewriter: &mut Rewriter<'_, '_>, node: &Node) -> Option<Node> {
    let Op::Kernel(operator) = node.op else { return None };
    let bound = |index, open: f32| node.input(index).map_or(Some(open), |id| rewriter.scalar(id));
    let (name, parameters) = match operator.name() {
        name @ ("Relu" | "Sigmoid" | "HardSwish" | "Tanh") => (name, Vec::new()),
        "Clip" => {
            let (min, max) = (bound(1, f32::NEG_INFINITY)?, bound(2, f32::INFINITY)?);
            (min <= max).then(|| ("Clip", vec![min, max]))?
        }
        "LeakyRelu" => ("LeakyRelu", vec![node.float("alpha", 0.01)?]),
        "Gelu" if node.string("approximate", "none")? == "none" => ("Gelu", Vec::new()),
        "Gelu" if node.string("approximate", "none")? == "tanh" => ("GeluTanh", Vec::new()),
        "Swish" if node.float("alpha", 1.0)? == 1.0 => ("Swish", Vec::new()),
        _ => return None,
    };
    let mut fused = open_product(rewriter, node.input(0)?)?;
    if let [body] = &mut *fused.bodies {
        body.nodes.push(node.clone());
        body.outputs.clone_from(&node.outputs);
    }
    fused.set("activation", name);
    fused.set("parameters", parameters.into_iter().map(f64::from).collect::<Vec<_>>());
    Some(fused)
}
