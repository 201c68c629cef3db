//! Holds a call's inputs to what the model declares.

use tensorpen_guest::{AnyTensor, Result, reject};

use crate::{Dim, Port};

/// Symbols are bound anew in each call, and nothing in a plan depends on their sizes.
pub fn check(ports: &[Port], inputs: &[AnyTensor]) -> Result<()> {
    if let Some(port) = ports.get(inputs.len()) {
        reject!("the input `{}` is missing", port.name);
    }
    if inputs.len() > ports.len() {
        reject!("the model takes {} inputs, not {}", ports.len(), inputs.len());
    }
    let mut bound: Vec<(&str, usize, &str)> = Vec::new();
    for (Port { name, dtype, shape }, input) in ports.iter().zip(inputs) {
        if let Some(dtype) = dtype.filter(|&dtype| dtype != input.dtype()) {
            reject!("the input `{name}` must be of {dtype}, not {}", input.dtype());
        }
        let (Some(dims), given) = (shape, input.shape()) else { continue };
        if dims.len() != given.len() {
            reject!(
                "the input `{name}` must have {} dimensions, but has the shape {given:?}",
                dims.len()
            );
        }
        for (axis, (dim, &size)) in dims.iter().zip(given).enumerate() {
            match dim {
                Dim::Size(wanted) if *wanted != size as u64 => reject!(
                    "axis {axis} of the input `{name}` must have the size {wanted}, but the shape is {given:?}"
                ),
                Dim::Symbol(symbol) => match bound.iter().find(|(known, ..)| known == symbol) {
                    None => bound.push((symbol, size, name)),
                    Some((_, first, other)) if *first != size => reject!(
                        "the dimension `{symbol}` is {first} in the input `{other}`, but {size} in `{name}`"
                    ),
                    Some(_) => {}
                },
                _ => {}
            }
        }
    }
    Ok(())
}
