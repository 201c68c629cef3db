//! Small steps with bytes, the kernels' values and their operators.

use tensorpen_guest::{DType, Element, Result, fail, reject};
use tensorpen_kernels::{AttrValue, Executor, Operator, Value};

/// The number of bytes in a tensor.
pub fn byte_len(dtype: DType, shape: &[usize]) -> Result<usize> {
    if shape.contains(&0) {
        return Ok(0);
    }
    match shape.iter().try_fold(dtype.size(), |len, &size| len.checked_mul(size)) {
        Some(len) if len <= isize::MAX as usize => Ok(len),
        _ => reject!("a tensor of {dtype}{shape:?} is too large for a sandbox's memory"),
    }
}

/// A vector of zeros, or an error where the memory for it is refused.
pub fn zeros<T: Clone + Default>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    if vector.try_reserve_exact(len).is_err() {
        fail!("there is no memory left for {len} elements of {} bytes", size_of::<T>());
    }
    vector.resize(len, T::default());
    Ok(vector)
}

/// The elements in bytes that may lie at any address.
pub fn unaligned<T: bytemuck::Pod>(bytes: &[u8]) -> impl Iterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

pub fn scalar<T: Element>(element: T) -> Value<'static> {
    Value::from_vec(Vec::new(), vec![element]).expect("a scalar has one element")
}

pub fn list<T: Element>(elements: Vec<T>) -> Value<'static> {
    Value::from_vec(vec![elements.len()], elements).expect("the shape is the length")
}

/// The elements of a tensor of indices or sizes.
pub fn integers(value: &Value<'_>) -> Result<Vec<i64>> {
    match value.dtype() {
        DType::I32 => Ok(value.data::<i32>()?.iter().map(|&int| int.into()).collect()),
        _ => Ok(value.data()?.to_vec()),
    }
}

/// The one element of the input `name`.
pub fn item<T: Element>(name: &str, value: &Value<'_>) -> Result<T> {
    match value.data() {
        Ok(&[element]) => Ok(element),
        _ => reject!("{name} must be one {}, but is {value:?}", T::DTYPE),
    }
}

/// An operator that this crate relies on.
pub fn operator(name: &str) -> &'static Operator {
    Operator::find(name).unwrap_or_else(|| panic!("the kernels have no operator {name}"))
}

/// The first output of an operator.
pub fn apply<'a>(
    executor: &dyn Executor,
    name: &str,
    inputs: &mut [Option<Value<'a>>],
    attributes: &[(&str, AttrValue)],
) -> Result<Value<'a>> {
    Ok(operator(name).run_for(executor, inputs, attributes, 1)?.swap_remove(0))
}
