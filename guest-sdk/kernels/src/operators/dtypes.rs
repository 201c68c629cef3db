//! Chooses code by dtype, and links only the code that a caller can need.

use super::cast::convert;
use crate::error::rejected;
use crate::{DType, Element, Error, Executor, Result, Value};

/// The dtypes for which an operator's code is linked: an element type, a pair of such sets, or
/// [`Every`]. So a function that adds `f32` carries no loops for the other twelve.
pub trait Linked {
    /// One bit for each dtype's code.
    const MASK: u32;
}

/// All dtypes.
pub struct Every;

impl Linked for Every {
    const MASK: u32 = u32::MAX;
}

impl<T: Element> Linked for T {
    const MASK: u32 = 1 << T::DTYPE.code() | 1 << working(T::DTYPE).code();
}

impl<A: Linked, B: Linked> Linked for (A, B) {
    const MASK: u32 = A::MASK | B::MASK;
}

/// `S`, and the dtypes that [`widest`] gives for it.
pub(super) type Wide<S> = (S, (i64, f64));

/// The dtype of 64 bits that holds every value of this one. Operators that are seldom hot work in it.
pub(super) fn widest(dtype: DType) -> DType {
    match dtype {
        DType::U64 => dtype,
        _ if dtype.is_float() => DType::F64,
        _ => DType::I64,
    }
}

/// Whether `S` holds a dtype that is not its own working dtype.
pub(super) const fn has_halves<S: Linked>() -> bool {
    S::MASK & (1 << DType::F16.code() | 1 << DType::BF16.code()) != 0
}

/// `Some` of the body, with `$T` the element type of `$dtype`, if the class and `$S` hold that.
/// Only `all` has `f16` and `bf16`, since arithmetic on them is done in `f32`.
macro_rules! dispatch {
    ($S:ty, $dtype:expr, $T:ident: floats => $body:expr) => {
        dispatch!($S, $dtype, $T: [f32, f64] => $body)
    };
    ($S:ty, $dtype:expr, $T:ident: integers => $body:expr) => {
        dispatch!($S, $dtype, $T: [i8, i16, i32, i64, u8, u16, u32, u64] => $body)
    };
    ($S:ty, $dtype:expr, $T:ident: signed => $body:expr) => {
        dispatch!($S, $dtype, $T: [i8, i16, i32, i64, f32, f64] => $body)
    };
    ($S:ty, $dtype:expr, $T:ident: numbers => $body:expr) => {
        dispatch!($S, $dtype, $T: [i8, i16, i32, i64, u8, u16, u32, u64, f32, f64] => $body)
    };
    ($S:ty, $dtype:expr, $T:ident: ordered => $body:expr) => {
        dispatch!($S, $dtype, $T: [bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64] => $body)
    };
    ($S:ty, $dtype:expr, $T:ident: all => $body:expr) => {
        dispatch!($S, $dtype, $T: [
            bool, i8, i16, i32, i64, u8, u16, u32, u64, $crate::f16, $crate::bf16, f32, f64
        ] => $body)
    };
    ($S:ty, $dtype:expr, $T:ident: [$($ty:ty),*] => $body:expr) => {{
        let dtype: $crate::DType = $dtype;
        $(if const { <$S as Linked>::MASK >> <$ty as $crate::Element>::DTYPE.code() & 1 == 1 }
            && dtype == <$ty as $crate::Element>::DTYPE
        {
            type $T = $ty;
            Some($body)
        } else)* {
            None
        }
    }};
}
pub(super) use dispatch;

/// As [`dispatch`] on floats, with `$V` the `Real` for the dtype.
macro_rules! dispatch_real {
    ($S:ty, $dtype:expr, $V:ident => $body:expr) => {
        dispatch!($S, $dtype, T: floats => {
            type $V = <T as $crate::operators::scalar::Floating>::Vector;
            $body
        })
    };
}
pub(super) use dispatch_real;

/// The dtype in which arithmetic on this one is done.
pub(super) const fn working(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
}

/// The value in its working dtype.
#[inline(never)]
pub(super) fn widen<'a, S: Linked>(executor: &dyn Executor, value: Value<'a>) -> Result<Value<'a>> {
    if const { has_halves::<S>() } && working(value.dtype()) != value.dtype() {
        return convert::<S>(executor, value, DType::F32);
    }
    Ok(value)
}

/// Undoes [`widen`] for the result of inputs of this dtype.
#[inline(never)]
pub(super) fn narrow<'a, S: Linked>(
    executor: &dyn Executor,
    value: Value<'a>,
    dtype: DType,
) -> Result<Value<'a>> {
    if const { has_halves::<S>() } && working(dtype) != dtype && value.dtype() == DType::F32 {
        return convert::<S>(executor, value, dtype);
    }
    Ok(value)
}

#[cold]
pub(super) fn unsupported(dtype: DType) -> Error {
    rejected!("this operator is not defined for {dtype}: cast the input first")
}

pub(super) fn require_float(dtype: DType) -> Result<()> {
    if dtype.is_float() { Ok(()) } else { Err(unsupported(dtype)) }
}
