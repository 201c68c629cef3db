//! Chooses the dtypes of literals.

use tensorpen::{DType, Tensor, signature::DTypePattern};

use super::{Slot, source::Value};
use crate::{failure::Result, literal::Sort};

pub fn settle(slots: Vec<Slot>) -> Result<Vec<(String, Tensor)>> {
    let mut tensors = Vec::new();
    for Slot { param, values, .. } in &slots {
        // Under a variable it is the same for all of a list, and takes a pass over that.
        let (mut shared, is_shared) = (None, matches!(param.dtype, DTypePattern::Variable { .. }));
        for value in values {
            let tensor = match value {
                Value::Tensor(tensor) => tensor.clone(),
                Value::Literal(literal) => {
                    let dtype = shared.unwrap_or_else(|| dtype_of(value, &param.dtype, &slots));
                    shared = is_shared.then_some(dtype);
                    literal.to_tensor(dtype, &param.name)?
                }
            };
            tensors.push((param.name.clone(), tensor));
        }
    }
    Ok(tensors)
}

/// Values under one dtype variable take the dtype of a file among them, or one that holds them all.
fn dtype_of(literal: &Value, pattern: &DTypePattern, slots: &[Slot]) -> DType {
    let peers: Vec<&Value> = match pattern {
        DTypePattern::Exact(dtype) => return *dtype,
        DTypePattern::Variable { .. } => {
            let alike = slots.iter().filter(|slot| slot.param.dtype == *pattern);
            alike.flat_map(|slot| &slot.values).collect()
        }
        _ => vec![literal],
    };
    let mut sort = None;
    for peer in peers {
        match peer {
            Value::Tensor(tensor) => return tensor.dtype(),
            Value::Literal(literal) => sort = sort.max(literal.sort()),
        }
    }
    let preferred: &[DType] = match sort {
        Some(Sort::Bool) => &[DType::Bool],
        Some(Sort::Int) => &[DType::I64, DType::F32, DType::I32, DType::F64, DType::U64],
        Some(Sort::Float) | None => &[DType::F32, DType::F64, DType::F16, DType::BF16, DType::I64],
    };
    let mut candidates = preferred.iter().chain(DType::ALL.iter().rev()).copied();
    candidates.find(|&dtype| pattern.admits(dtype)).unwrap_or(preferred[0])
}
