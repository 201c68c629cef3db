//! The nodes that fusion makes. Shapes are known only now, so each checks that its kernel fits,
//! and otherwise runs the nodes that it replaced.

use tensorpen_guest::{DType, Result, reject};
use tensorpen_kernels::fused::{self, Activation, Convolution, Epilogue};
use tensorpen_kernels::{AttrValue, Value, View};

use super::{Datum, Machine, typed};
use crate::graph::{Node, Own};
use crate::values::apply;

/// The activation that a node's attributes describe: ONNX's name for it, and its parameters.
pub fn activation(node: &Node) -> Option<Activation> {
    let parameters = match node.attribute("parameters") {
        Some(AttrValue::Floats(floats)) => floats.as_slice(),
        _ => &[],
    };
    Some(match (node.string("activation", "")?, parameters) {
        ("", []) => Activation::None,
        ("Relu", []) => Activation::RELU,
        ("Clip", &[min, max]) => Activation::Clip { min: min as f32, max: max as f32 },
        ("LeakyRelu", &[alpha]) => Activation::LeakyRelu { alpha: alpha as f32 },
        ("Gelu", []) => Activation::Gelu,
        ("GeluTanh", []) => Activation::GeluTanh,
        ("Sigmoid", []) => Activation::Sigmoid,
        ("Swish", []) => Activation::Silu,
        ("HardSwish", []) => Activation::HardSwish,
        ("Tanh", []) => Activation::Tanh,
        _ => return None,
    })
}

/// The settings of a Conv node, unless one has the wrong type.
pub fn convolution<'n>(node: &'n Node, filter_shape: &'n [usize]) -> Option<Convolution<'n>> {
    Some(Convolution {
        filter_shape,
        auto_pad: node.string("auto_pad", "NOTSET")?,
        dilations: node.ints("dilations", &[])?,
        group: node.int("group", 1)?,
        pads: node.ints("pads", &[])?,
        strides: node.ints("strides", &[])?,
    })
}

impl<'a> Machine<'a, '_> {
    pub(super) fn product(&mut self, node: &Node) -> Result<Vec<Datum<'a>>> {
        let (x, weights) =
            (self.tensor(node, 0)?.view::<f32>()?, self.tensor(node, 1)?.view::<f32>()?);
        let settings = node.is_own(Own::Convolution).then(|| convolution(node, weights.shape()));
        let settings = settings.map(|settings| typed("of the window", settings)).transpose()?;
        let size = |name| typed(name, node.int(name, 0)).map(|size| size as usize);
        let shape = match (&settings, x.shape()) {
            (Some(settings), shape) => settings.output_shape(shape)?,
            (None, [rows @ .., _]) => [rows, &[size("n")?]].concat(),
            (None, []) => reject!("a scalar is no operand of a matrix product"),
        };
        let residual = self.optional_tensor(node, 3)?;
        let fits = residual.is_none_or(|residual| residual.shape() == shape);
        let bias = self.optional_tensor(node, 2)?.map(Value::data).transpose()?;
        let mut epilogue = Epilogue { bias, ..Epilogue::default() };
        if fits {
            epilogue.residual = residual.map(Value::data).transpose()?;
            epilogue.activation = typed("activation", activation(node))?;
        }
        let product = Value::from(match settings {
            Some(settings) => settings.run(self.executor, x, weights.data(), epilogue)?,
            None => {
                fused::linear(self.executor, x, weights.data(), [size("k")?, size("n")?], epilogue)?
            }
        });
        if fits {
            return Ok(vec![product.into()]);
        }
        let residual = self.take(node, 3)?;
        self.graph(&node.bodies[0], vec![product.into(), residual])
    }

    pub(super) fn layer_norm(&mut self, node: &Node) -> Result<Vec<Datum<'a>>> {
        let (x, scale) = (self.tensor(node, 0)?, self.tensor(node, 1)?);
        let is_last = |axis| axis == -1 || axis == x.shape().len() as i64 - 1;
        if x.shape().last() != scale.shape().last() || !node.int("axis", -1).is_some_and(is_last) {
            return self.unfused(node);
        }
        let (executor, attributes) = (self.executor, node.kernel_attributes());
        self.on_tensors(node, &|inputs| {
            Ok(vec![apply(executor, "LayerNormalization", inputs, &attributes)?])
        })
    }

    pub(super) fn attention(&mut self, node: &Node) -> Result<Vec<Datum<'a>>> {
        let operands = [self.tensor(node, 0)?, self.tensor(node, 1)?, self.tensor(node, 2)?];
        let mask = self.optional_tensor(node, 3)?;
        let Some(shape) = attention_shape(operands, mask) else { return self.unfused(node) };
        let merged = operands.map(|x| [x.shape()[0], x.shape()[1], x.shape()[2] * x.shape()[3]]);
        let heads = |index: usize| View::new(&merged[index], operands[index].data()?);
        let (mask, scale) =
            (mask.map(Value::view).transpose()?, typed("scale", node.float("scale", 1.0))?);
        let result = fused::attention(
            self.executor,
            heads(0)?,
            heads(1)?,
            heads(2)?,
            shape[2],
            scale,
            mask,
        )?;
        Ok(vec![Value::from(result).reshaped(shape.to_vec())?.into()])
    }

    fn unfused(&mut self, node: &Node) -> Result<Vec<Datum<'a>>> {
        let inputs = self.take_all(node, 0..node.inputs.len())?;
        self.graph(&node.bodies[0], inputs)
    }
}

/// The result's shape, if the kernel takes these: nothing is empty, and only the mask broadcasts.
fn attention_shape(operands: [&Value<'_>; 3], mask: Option<&Value<'_>>) -> Option<[usize; 4]> {
    let is_usable = |x: &Value<'_>| x.dtype() == DType::F32 && !x.shape().contains(&0);
    let [q, k, v] =
        operands.map(|x| <[usize; 4]>::try_from(x.shape()).ok().filter(|_| is_usable(x)));
    let ([batch, queries, heads, size], k, v) = (q?, k?, v?);
    let scores = [batch, heads, queries, k[1]];
    let broadcasts = |mask: &Value<'_>| {
        let mut sizes = mask.shape().iter().rev().zip(scores.iter().rev());
        is_usable(mask)
            && mask.shape().len() <= 4
            && sizes.all(|(from, to)| from == to || *from == 1)
    };
    let fits = k == [batch, v[1], heads, size] && v[..3] == k[..3] && mask.is_none_or(broadcasts);
    fits.then_some([batch, queries, heads, v[3]])
}
