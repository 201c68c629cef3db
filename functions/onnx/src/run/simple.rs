//! Operators that are a few of the kernels' in a row.

use tensorpen_guest::{DType, Result, reject};
use tensorpen_kernels::{Executor, Value};

use super::{Tensors, missing, position, typed};
use crate::graph::Node;
use crate::values::{apply, item, list, scalar};

fn optional<'v>(inputs: &mut Tensors<'v>, index: usize) -> Option<Value<'v>> {
    inputs.get_mut(index)?.take()
}

fn required<'v>(inputs: &mut Tensors<'v>, index: usize) -> Result<Value<'v>> {
    optional(inputs, index).ok_or_else(|| missing(index))
}

fn cast<'v>(executor: &dyn Executor, value: Value<'v>, to: DType) -> Result<Value<'v>> {
    apply(executor, "Cast", &mut [Some(value)], &[("to", i64::from(to.code()).into())])
}

pub fn cast_like<'v>(executor: &dyn Executor, inputs: &mut Tensors<'v>) -> Result<Vec<Value<'v>>> {
    Ok(vec![cast(executor, required(inputs, 0)?, required(inputs, 1)?.dtype())?])
}

/// Keeps every element, as inference does.
pub fn dropout<'v>(executor: &dyn Executor, inputs: &mut Tensors<'v>) -> Result<Vec<Value<'v>>> {
    let data = required(inputs, 0)?;
    if optional(inputs, 2).map(|mode| item("`training_mode`", &mode)).transpose()? == Some(true) {
        let ratio = optional(inputs, 1).unwrap_or(scalar(0.5));
        if item::<f64>("`ratio`", &cast(executor, ratio, DType::F64)?)? != 0.0 {
            reject!("Dropout in training mode is not supported: export the model for inference");
        }
    }
    let shape = list(data.shape().iter().map(|&size| size as i64).collect());
    Ok(vec![data, apply(executor, "Expand", &mut [Some(scalar(true)), Some(shape)], &[])?])
}

pub fn flattened<'v>(
    executor: &dyn Executor,
    node: &Node,
    inputs: &mut Tensors<'v>,
) -> Result<Vec<Value<'v>>> {
    let data = required(inputs, 0)?;
    let shape = data.shape().to_vec();
    let axis = position("axis", typed("axis", node.int("axis", 1))?, shape.len())? as i64;
    let rows = apply(executor, "Flatten", &mut [Some(data)], &[("axis", axis.into())])?;
    let operator = typed("operator", node.string("operator", ""))?;
    Ok(vec![apply(executor, operator, &mut [Some(rows)], &[])?.reshaped(shape)?])
}
