use half::{bf16, f16};

use crate::DType;

/// A Rust type that a tensor's elements can have. No other crate can implement it.
pub trait Element: sealed::Plain + Copy + Send + Sync + 'static {
    /// The dtype that stands for this type.
    const DTYPE: DType;
}

mod sealed {
    /// With bytemuck's traits as bounds instead, users could come to rely on them.
    pub trait Plain: Sized {
        #[doc(hidden)]
        fn bytes_of(elements: &[Self]) -> &[u8];
        #[doc(hidden)]
        fn elements_of(bytes: &[u8]) -> Option<&[Self]>;
    }
}

macro_rules! elements {
    ($($ty:ty => $dtype:ident),*) => {$(
        impl sealed::Plain for $ty {
            #[inline]
            fn bytes_of(elements: &[Self]) -> &[u8] {
                bytemuck::cast_slice(elements)
            }

            #[inline]
            fn elements_of(bytes: &[u8]) -> Option<&[Self]> {
                bytemuck::checked::try_cast_slice(bytes).ok()
            }
        }

        impl Element for $ty {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(
    bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64, u8 => U8, u16 => U16, u32 => U32,
    u64 => U64, f16 => F16, bf16 => BF16, f32 => F32, f64 => F64
);

/// Adds `addend` to `sum`, element by element. Integers wrap, and bools are or-ed.
pub fn add_into(dtype: DType, sum: &mut [u8], addend: &[u8]) {
    fn each<T: bytemuck::Pod>(sum: &mut [u8], addend: &[u8], add: impl Fn(T, T) -> T) {
        let pairs = bytemuck::cast_slice_mut(sum).iter_mut().zip(bytemuck::cast_slice(addend));
        pairs.for_each(|(sum, &addend)| *sum = add(*sum, addend));
    }
    match (dtype, dtype.size()) {
        (DType::Bool, _) => each::<u8>(sum, addend, |a, b| a | b),
        (DType::F16, _) => each::<f16>(sum, addend, |a, b| a + b),
        (DType::BF16, _) => each::<bf16>(sum, addend, |a, b| a + b),
        (DType::F32, _) => each::<f32>(sum, addend, |a, b| a + b),
        (DType::F64, _) => each::<f64>(sum, addend, |a, b| a + b),
        (_, 1) => each(sum, addend, u8::wrapping_add),
        (_, 2) => each(sum, addend, u16::wrapping_add),
        (_, 4) => each(sum, addend, u32::wrapping_add),
        (_, _) => each(sum, addend, u64::wrapping_add),
    }
}
