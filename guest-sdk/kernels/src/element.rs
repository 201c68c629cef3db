use std::fmt::Debug;

use half::{bf16, f16};
use tensorpen_abi::DType;

mod sealed {
    pub trait Sealed: bytemuck::NoUninit {}
}

/// The Rust type of a dtype's elements.
///
/// Each has `DTYPE.size()` bytes, no padding, and all-zero bytes as its default. Every pattern of
/// bytes is a value, except that a `bool` is 0 or 1.
pub trait Element:
    sealed::Sealed + Default + Debug + PartialOrd + Send + Sync + Copy + 'static
{
    /// The dtype that this type stands for.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($ty:ty => $dtype:ident),*) => {$(
        impl sealed::Sealed for $ty {}
        impl Element for $ty {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements! {
    bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32,
    u64 => U64, f16 => F16, bf16 => BF16, f32 => F32, f64 => F64
}

macro_rules! classes {
    ($(#[$doc:meta] $class:ident: $parent:ident = $($ty:ty),*;)*) => {$(
        #[$doc]
        pub trait $class: $parent {}
        $(impl $class for $ty {})*
    )*};
}

classes! {
    /// Every element type but `bool`.
    Number: Element = i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64;
    /// The numbers that can be negative.
    Signed: Number = i8, i16, i32, i64, f16, bf16, f32, f64;
    /// The floating-point numbers.
    Float: Signed = f16, bf16, f32, f64;
    /// The integers.
    Integer: Number = i8, i16, i32, i64, u8, u16, u32, u64;
    /// The integers that serve as indices.
    Index: Integer = i32, i64;
}
