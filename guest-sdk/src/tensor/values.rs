//! Converts between tensors and the kernels' values, copying only what is shared or borrowed.

use std::mem;

use tensorpen_kernels::{Array, Value, View};

use super::{AnyTensor, Tensor, with_element};
use crate::{Element, Result};

const FILLED: &str = "a tensor's elements fill its shape";

pub(crate) fn borrow<T: Element>(tensor: &Tensor<T>) -> Value<'_> {
    View::new(tensor.shape(), tensor.as_slice()).expect(FILLED).into()
}

#[inline(never)]
fn give<T: Element>(tensor: Tensor<T>) -> Value<'static> {
    Array::new(tensor.shape().to_vec(), tensor.into_vec()).expect(FILLED).into()
}

/// Gives the elements away and leaves the tensor empty, or lends them if they are shared.
pub(crate) fn offer<T: Element>(tensor: &mut Tensor<T>) -> Value<'_> {
    if tensor.is_shared() { borrow(tensor) } else { give(mem::replace(tensor, Vec::new().into())) }
}

#[inline(never)]
pub(crate) fn take<T: Element>(value: Value<'_>) -> Result<Tensor<T>> {
    let (shape, elements) = value.into_array()?.into_parts();
    Ok(Tensor::from_parts(&shape, elements))
}

pub(crate) fn borrow_any(tensor: &AnyTensor) -> Value<'_> {
    with_element!(tensor.dtype(), T => borrow(Tensor::<T>::wrap_ref(tensor)))
}

/// The tensor as a value that owns its elements.
pub fn give_any(tensor: AnyTensor) -> Value<'static> {
    with_element!(tensor.dtype(), T => give(Tensor::<T>::wrap(tensor)))
}

/// Gives the elements away and leaves the tensor empty, or lends them if they are shared.
pub fn offer_any(tensor: &mut AnyTensor) -> Value<'_> {
    if tensor.is_shared() {
        return borrow_any(tensor);
    }
    give_any(mem::replace(tensor, Tensor::<u8>::from(Vec::new()).into()))
}

/// The value as a tensor.
pub fn take_any(value: Value<'_>) -> Result<AnyTensor> {
    with_element!(value.dtype(), T => take::<T>(value).map(Into::into))
}
