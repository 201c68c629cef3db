//! Tensors in the function's own memory.

mod any;
mod buffer;
#[cfg(feature = "ndarray")]
mod ndarray;
mod shape;
mod typed;
pub(crate) mod values;

pub use any::AnyTensor;
pub(crate) use any::check_dtype;
pub(crate) use buffer::Buffer;
#[cfg(target_arch = "wasm32")]
pub(crate) use shape::INLINE_RANK;
pub(crate) use shape::{Shape, byte_len};
pub use typed::Tensor;

/// Evaluates `$body` with `$T` standing for the element type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::tensor::with_element!(@ $dtype, $T, $body; Bool bool, I8 i8, I16 i16, I32 i32,
            I64 i64, U8 u8, U16 u16, U32 u32, U64 u64, F16 $crate::f16, BF16 $crate::bf16, F32 f32,
            F64 f64)
    };
    (@ $dtype:expr, $T:ident, $body:expr; $($variant:ident $ty:ty),*) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $ty;
                $body
            })*
            other => unreachable!("no element type has the dtype {other}"),
        }
    };
}
pub(crate) use with_element;
