//! Rewrites nodes of old opsets in terms of the newest definitions, which the kernels have. Most
//! new versions only add types, or attributes whose defaults keep the old meaning.

use tensorpen_guest::{Result, reject};
use tensorpen_kernels::AttrValue;

use super::Lowering;
use crate::constant::Constant;
use crate::graph::{Id, Node, Op, Own};

pub fn newest_name(name: &str) -> &str {
    match name {
        "Scatter" => "ScatterElements",
        "Upsample" => "Resize",
        name => name,
    }
}

/// Float attributes are `f32` in the file, so nothing is lost.
pub fn narrow(floats: &[f64]) -> Vec<f32> {
    floats.iter().map(|&float| float as f32).collect()
}

impl Lowering<'_, '_> {
    pub(super) fn upgrade(&mut self, node: &mut Node, name: &str, opset: i64) -> Result<()> {
        match (name, opset) {
            ("BatchNormalization", ..14) => {
                node.remove("spatial");
                if node.outputs.len() > 1 {
                    self.unsupported.insert(format!("{name} of opset {opset} in training mode"));
                    node.outputs.truncate(1);
                }
            }
            ("Clip", ..11) => {
                self.float_to_input(node, "min", f32::MIN, 1)?;
                self.float_to_input(node, "max", f32::MAX, 2)?;
            }
            ("DFT", ..20) => {
                let axis = node.remove("axis").unwrap_or(1.into());
                node.set("axis", axis);
                self.move_to_input(node, "axis", 2)?;
            }
            ("HammingWindow", ..29) => {
                node.set("alpha", 25.0 / 46.0);
                node.set("beta", 21.0 / 46.0);
            }
            ("Hardmax" | "LogSoftmax" | "Softmax", ..13) if node.int("axis", 1) != Some(-1) => {
                node.op = Op::Own(Own::Flattened);
                node.set("operator", name);
            }
            ("Pad", ..11) => {
                self.move_to_input(node, "pads", 1)?;
                self.float_to_input(node, "value", 0.0, 2)?;
            }
            ("Resize", ..11) | ("Upsample", _) => self.resize(node, name)?,
            ("RoiAlign", ..16) => node.set("coordinate_transformation_mode", "output_half_pixel"),
            ("Slice", ..10) => {
                self.move_to_input(node, "starts", 1)?;
                self.move_to_input(node, "ends", 2)?;
                self.move_to_input(node, "axes", 3)?;
            }
            ("Split", _) => {
                self.move_to_input(node, "split", 1)?;
                if node.input(1).is_none() && node.attribute("num_outputs").is_none() {
                    node.set("num_outputs", node.outputs.len() as i64);
                }
            }
            ("Squeeze", ..13) if node.ints("axes", &[]) == Some(&[]) => drop(node.remove("axes")),
            ("ReduceSum" | "Squeeze" | "Unsqueeze", ..13) => self.move_to_input(node, "axes", 1)?,
            (_, ..18) if name.starts_with("Reduce") => self.move_to_input(node, "axes", 1)?,
            ("TopK", ..10) => self.move_to_input(node, "k", 1)?,
            _ => {}
        }
        Ok(())
    }

    fn move_to_input(&mut self, node: &mut Node, attribute: &str, index: usize) -> Result<()> {
        let constant = match node.remove(attribute) {
            None => return Ok(()),
            Some(AttrValue::Int(int)) => Constant::scalar(int),
            Some(AttrValue::Ints(ints)) => Constant::list(&ints),
            Some(AttrValue::Floats(floats)) => Constant::list(&narrow(&floats)),
            Some(other) => reject!("{} has a `{attribute}` of type {}", node.label, other.ty()),
        };
        node.set_input(index, self.table.add_constant(constant));
        Ok(())
    }

    /// The new input has the dtype of the first.
    fn float_to_input(
        &mut self,
        node: &mut Node,
        name: &str,
        default: f32,
        index: usize,
    ) -> Result<()> {
        let (Some(float), Some(data)) = (node.float(name, default), node.input(0)) else {
            reject!("{} must have an input, and a float as its `{name}`", node.label);
        };
        node.remove(name);
        let float = self.table.add_constant(Constant::scalar(float));
        let cast = self.emit(&node.label, Op::Own(Own::CastLike), &[float, self.same_dtype(data)]);
        node.set_input(index, cast);
        Ok(())
    }

    /// A value with the dtype of this one: for a product its weights, which makes the dtype known at
    /// load, so that a Clip after it can be fused.
    fn same_dtype(&self, id: Id) -> Id {
        /// A product's maker is close behind, and the bound keeps the search from being quadratic.
        const NEARBY: usize = 8;
        let recent = self.nodes.iter().rev().take(NEARBY);
        recent.fold(id, |id, node| match node {
            _ if node.outputs != [id] => id,
            _ if node.is("Conv") || node.is("Gemm") || node.is("MatMul") => {
                node.input(1).unwrap_or(id)
            }
            _ if node.is("Add") || node.is("BatchNormalization") => node.input(0).unwrap_or(id),
            _ => id,
        })
    }

    fn resize(&mut self, node: &mut Node, name: &str) -> Result<()> {
        self.move_to_input(node, "scales", 1)?;
        let [Some(mut data), Some(mut scales)] = *node.inputs else {
            reject!("{} must have an input and scales", node.label);
        };
        node.set("coordinate_transformation_mode", "asymmetric");
        match node.string("mode", "nearest") {
            Some("bilinear") => node.set("mode", "linear"),
            // Opset 10 rounds up along the axes that shrink, and down along the others.
            Some("nearest") if name == "Resize" => {
                let one = self.table.add_constant(Constant::scalar(1f32));
                let shrinking = self.emit(&node.label, Op::kernel("Min"), &[scales, one]);
                scales = self.emit(&node.label, Op::kernel("Max"), &[scales, one]);
                let mut shrink = node.clone();
                shrink.set("nearest_mode", "ceil");
                shrink.inputs = vec![Some(data), None, Some(shrinking)];
                data = self.table.add_variable();
                shrink.outputs = vec![data];
                self.nodes.push(shrink);
            }
            _ => {}
        }
        node.set("nearest_mode", "floor");
        node.inputs = vec![Some(data), None, Some(scales)];
        Ok(())
    }
}
