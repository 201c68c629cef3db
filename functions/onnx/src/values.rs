//! Conversions between bytes, the kernels' values and the SDK's tensors.

use tensorpen_guest::kernels::{Array, AttrValue, Executor, Operator, Value, View};
use tensorpen_guest::{AnyTensor, DType, Element, Result, bf16, f16, fail, reject};

/// The body, with `$T` the element type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_element!($dtype, $T => $body, bool => { type $T = bool; $body })
    };
    ($dtype:expr, $T:ident => $body:expr, bool => $flags:expr) => {
        with_element!(@match $dtype, $T, $body, $flags, I8 i8, I16 i16, I32 i32, I64 i64, U8 u8,
            U16 u16, U32 u32, U64 u64, F16 f16, BF16 bf16, F32 f32, F64 f64)
    };
    (@match $dtype:expr, $T:ident, $body:expr, $flags:expr, $($variant:ident $ty:ty),*) => {
        match $dtype {
            DType::Bool => $flags,
            $(DType::$variant => { type $T = $ty; $body })*
            dtype => unreachable!("{dtype} has no element type"),
        }
    };
}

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

/// A value of these little-endian elements. It borrows them if they are aligned.
pub fn from_bytes<'a>(dtype: DType, shape: &'a [usize], bytes: &'a [u8]) -> Result<Value<'a>> {
    with_element!(dtype, T => match bytemuck::try_cast_slice::<u8, T>(bytes) {
        Ok(elements) => Ok(View::new(shape, elements)?.into()),
        Err(_) => Ok(Array::new(shape.to_vec(), unaligned::<T>(bytes).collect())?.into()),
    }, bool => match as_flags(bytes) {
        Some(flags) => Ok(View::new(shape, flags)?.into()),
        None => Ok(Array::new(shape.to_vec(), bytes.iter().map(|&b| b != 0).collect())?.into()),
    })
}

/// The elements in bytes that may lie at any address.
pub fn unaligned<T: bytemuck::Pod>(bytes: &[u8]) -> impl Iterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

/// Each run views a model's masks anew, and `bytemuck`'s check takes them a byte at a time.
#[allow(unsafe_code)]
fn as_flags(bytes: &[u8]) -> Option<&[bool]> {
    let valid = bytes.iter().fold(0, |bits, byte| bits | byte) <= 1;
    // SAFETY: a `bool` is one byte, and every byte is 0 or 1.
    valid.then(|| unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), bytes.len()) })
}

pub fn bytes<'v>(value: &'v Value<'_>) -> Result<&'v [u8]> {
    with_element!(value.dtype(), T => Ok(bytemuck::cast_slice(value.data::<T>()?)))
}

pub fn view<'v, T: Element>(value: &'v Value<'_>) -> Result<View<'v, T>> {
    Ok(View::new(value.shape(), value.data()?)?)
}

/// Gives the elements away, leaving the tensor empty, or lends them if they are shared.
pub fn from_tensor(tensor: &mut AnyTensor) -> Result<Value<'_>> {
    if tensor.is_shared() {
        return from_bytes(tensor.dtype(), tensor.shape(), tensor.as_bytes());
    }
    owned(std::mem::replace(tensor, AnyTensor::zeros(DType::U8, [0])?))
}

pub fn owned(tensor: AnyTensor) -> Result<Value<'static>> {
    with_element!(tensor.dtype(), T => Ok(tensor.downcast::<T>()?.into_array().into()))
}

pub fn into_tensor(value: Value<'_>) -> Result<AnyTensor> {
    with_element!(value.dtype(), T => Ok(value.into_array::<T>()?.into()))
}

pub fn scalar<T: Element>(element: T) -> Value<'static> {
    Array::new(Vec::new(), vec![element]).expect("a scalar has one element").into()
}

pub fn list<T: Element>(elements: Vec<T>) -> Value<'static> {
    Array::new(vec![elements.len()], elements).expect("the shape is the length").into()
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

/// The same elements in another shape.
pub fn reshape<'a>(value: Value<'a>, shape: &[usize]) -> Result<Value<'a>> {
    let shape = list(shape.iter().map(|&size| size as i64).collect());
    let inputs = &mut [Some(value), Some(shape)];
    apply(&tensorpen_guest::kernels::Serial, "Reshape", inputs, &[("allowzero", 1.into())])
}
