//! Conversions between dtypes.

use super::broadcast::apply;
use super::dtypes::{Linked, dispatch, unsupported};
use super::halves::Half;
use super::loops::{HEAVY, LIGHT, Loop, unary};
use crate::error::rejected;
use crate::{DType, Element, Executor, Result, Value, bf16, f16};

/// `saturate` and `round_mode` concern only ONNX's 8-bit floats, which are no dtypes here.
pub fn cast<'a, S: Linked>(
    executor: &dyn Executor,
    input: Value<'a>,
    to: i64,
    _saturate: bool,
    _round_mode: &str,
) -> Result<Value<'a>> {
    convert::<S>(executor, input, dtype_of_code("to", to)?)
}

/// The dtype that the attribute `name` gives.
pub(super) fn dtype_of_code(name: &str, code: i64) -> Result<DType> {
    u32::try_from(code).ok().and_then(DType::from_code).ok_or_else(|| {
        let codes = DType::ALL.iter().map(|dtype| format!("{} ({dtype})", dtype.code()));
        let codes = codes.collect::<Vec<_>>().join(", ");
        rejected!("`{name}` is {code}, which is no dtype's code: there are {codes}")
    })
}

#[allow(unsafe_code, clippy::extra_unused_type_parameters)]
pub fn bit_cast<'a, S>(_: &dyn Executor, mut input: Value<'a>, to: i64) -> Result<Value<'a>> {
    let (from, to) = (input.dtype(), dtype_of_code("to", to)?);
    if from.size() != to.size() {
        return Err(rejected!("{from} and {to} differ in size: to convert values, use Cast"));
    }
    if to == DType::Bool && input.bytes().iter().any(|&byte| byte > 1) {
        return Err(rejected!("only 0 and 1 are the bits of a bool: to convert values, use Cast"));
    }
    // SAFETY: both conditions have just been checked.
    unsafe { input.relabel(to) };
    Ok(input)
}

#[inline(never)]
pub(super) fn convert<'a, S: Linked>(
    executor: &dyn Executor,
    input: Value<'a>,
    to: DType,
) -> Result<Value<'a>> {
    let from = input.dtype();
    if from == to {
        return Ok(input);
    }
    let inner = match (from, to) {
        (DType::F32, _) => dispatch!(S, to, H: [f16, bf16] => unary::<LIGHT, f32, H>(H::round)),
        (_, DType::F32) => dispatch!(S, from, H: [f16, bf16] => unary::<LIGHT, H, f32>(H::widen)),
        _ => None,
    };
    let inner = inner.or_else(|| dispatch!(S, from, A: all => loop_from::<S, A>(to)).flatten());
    apply(executor, &mut [input], &inner.ok_or_else(|| unsupported(from))?)
}

fn loop_from<S: Linked, A: Convert>(to: DType) -> Option<Loop> {
    // Only the conversions that models use on large tensors are worth the unrolled code.
    dispatch!(S, to, O: all => if const { is_common(A::DTYPE, O::DTYPE) } {
        unary::<LIGHT, A, O>(A::to)
    } else {
        unary::<HEAVY, A, O>(A::to)
    })
}

const fn is_common(from: DType, to: DType) -> bool {
    use DType::{Bool, F32, F64, I8, I32, I64, U8};
    matches!((from, to), (Bool | U8 | I8 | I32 | I64 | F64, F32) | (F32, U8 | I32 | F64))
}

/// Rounds to nearest. Integers wrap; floats that become integers are cut toward zero and saturate.
pub(super) trait Convert: Element {
    fn to<O: Convert>(self) -> O;
    fn from_i64(value: i64) -> Self;
    fn from_u64(value: u64) -> Self;
    fn from_f32(value: f32) -> Self;
    fn from_f64(value: f64) -> Self;
}

macro_rules! convert {
    ($($ty:ty: $via:ident),*; $widen:path; |$value:ident| $from_f32:expr, $from_other:expr) => {$(
        impl Convert for $ty {
            #[inline(always)]
            fn to<O: Convert>(self) -> O {
                O::$via($widen(self))
            }

            #[inline(always)]
            fn from_f32($value: f32) -> Self {
                $from_f32
            }

            convert!(@ from_i64 i64, from_u64 u64, from_f64 f64; |$value| $from_other);
        }
    )*};
    (@ $($name:ident $source:ty),*; |$value:ident| $body:expr) => {$(
        #[inline(always)]
        fn $name($value: $source) -> Self {
            $body
        }
    )*};
}

convert! {
    i8: from_i64, i16: from_i64, i32: from_i64, i64: from_i64, u8: from_u64, u16: from_u64,
    u32: from_u64, u64: from_u64, f32: from_f32, f64: from_f64;
    Into::into; |value| value as Self, value as Self
}
convert!(bool: from_u64; Into::into; |value| value != 0.0, value as f64 != 0.0);
convert! {
    f16: from_f32, bf16: from_f32;
    widen_one; |value| round_one(value), round_one(round_to_odd(value as f64))
}

/// With [`widen_one`], keeps one copy of the conversion for all the rare pairs of dtypes.
#[inline(never)]
fn round_one<H: Half>(value: f32) -> H {
    H::round(value)
}

#[inline(never)]
fn widen_one<H: Half>(value: H) -> f32 {
    value.widen()
}

/// An `f32` that rounds to a shorter float as `value` itself would: one just off a tie stays so.
#[inline(never)]
fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if !near.is_finite() || f64::from(near) == value {
        return near;
    }
    let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}
