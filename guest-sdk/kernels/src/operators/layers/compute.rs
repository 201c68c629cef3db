//! The simpler operators from which layers are built.

use std::ops::{Add, Div, Mul, Sub};

use super::checks::expect_shape;
use crate::error::rejected;
pub(super) use crate::memory::{filled, tabulate};
use crate::operators::dtypes::{Every, require_float, working};
use crate::operators::scalar::{Arithmetic, Floating};
use crate::operators::{self, cast, movement};
use crate::{DType, Element, Executor, Result, Value, shape};

/// `f32` or `f64`.
pub(super) trait Scalar:
    Arithmetic
    + Floating
    + bytemuck::Pod
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Into<f64>
{
    fn nearest(value: f64) -> Self;
}

impl Scalar for f32 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Scalar for f64 {
    #[inline(always)]
    fn nearest(value: f64) -> Self {
        value
    }
}

/// Calls the instance of a function on [`Scalar`] that fits a working dtype.
macro_rules! in_precision {
    ($dtype:expr, $function:ident($($argument:expr),* $(,)?)) => {
        if $dtype == $crate::DType::F32 {
            $function::<f32>($($argument),*)
        } else {
            $function::<f64>($($argument),*)
        }
    };
}
pub(super) use in_precision;

pub(super) fn scalar<T: Element>(value: T) -> Result<Value<'static>> {
    Value::from_vec(Vec::new(), vec![value])
}

#[derive(Clone, Copy)]
pub(super) struct Compute<'e>(pub &'e dyn Executor);

macro_rules! binary {
    ($($name:ident)*) => {$(
        pub fn $name(self, a: Value<'_>, b: Value<'_>) -> Result<Value<'static>> {
            operators::$name::<Every>(self.0, a, b)?.into_owned()
        }
    )*};
}

macro_rules! reductions {
    ($($name:ident)*) => {$(
        /// Keeps the axes, and reduces none if there are none.
        pub fn $name(self, x: Value<'_>, axes: &[usize]) -> Result<Value<'static>> {
            let axes = axes.iter().map(|&axis| axis as i64).collect();
            operators::$name::<Every>(self.0, x, Some(axes), true, true)?.into_owned()
        }
    )*};
}

impl Compute<'_> {
    binary!(add sub mul div matmul);
    reductions!(reduce_sum reduce_mean reduce_min reduce_max);

    /// The product of a matrix and the transpose of another.
    pub fn times_transposed(self, a: Value<'_>, b: Value<'_>) -> Result<Value<'static>> {
        operators::gemm::<Every>(self.0, a, b, None, 1.0, 1.0, false, true)?.into_owned()
    }

    pub fn cast(self, x: Value<'_>, to: DType) -> Result<Value<'_>> {
        cast::convert::<Every>(self.0, x, to)
    }

    pub fn permute<'a>(self, x: Value<'a>, axes: &[usize]) -> Result<Value<'a>> {
        movement::permute(self.0, x, axes)
    }

    /// A tensor of floats in the dtype in which arithmetic on it is done.
    #[inline(never)]
    pub fn floats(self, x: Value<'_>) -> Result<Value<'_>> {
        let dtype = x.dtype();
        require_float(dtype)?;
        self.cast(x, working(dtype))
    }

    /// The elements of a tensor of floats.
    #[inline(never)]
    pub fn doubles(self, x: Value<'_>) -> Result<Vec<f64>> {
        require_float(x.dtype())?;
        Ok(self.cast(x, DType::F64)?.into_array()?.into_parts().1)
    }

    /// As [`doubles`](Self::doubles), for an input that must have this shape.
    #[inline(never)]
    pub fn parameter(self, name: &str, x: Value<'_>, shape: &[usize]) -> Result<Vec<f64>> {
        expect_shape(name, &x, shape)?;
        self.doubles(x)
    }

    /// As [`parameter`](Self::parameter), for one that has a default.
    #[inline(never)]
    pub fn parameter_or(
        self,
        default: f64,
        name: &str,
        x: Option<Value<'_>>,
        shape: &[usize],
    ) -> Result<Vec<f64>> {
        x.map_or_else(|| filled(shape, default), |x| self.parameter(name, x, shape))
    }

    /// An input that is one float.
    #[inline(never)]
    pub fn number(self, name: &str, x: Value<'_>) -> Result<f64> {
        match *self.doubles(x)? {
            [number] => Ok(number),
            ref numbers => Err(rejected!("`{name}` must be one number, not {}", numbers.len())),
        }
    }

    /// Undoes [`doubles`](Self::doubles).
    #[inline(never)]
    pub fn tensor(self, shape: &[usize], data: Vec<f64>, dtype: DType) -> Result<Value<'static>> {
        self.cast(Value::from_vec(shape.to_vec(), data)?, dtype)
    }

    #[inline(never)]
    pub fn constant(self, value: f64, dtype: DType) -> Result<Value<'static>> {
        self.cast(scalar(value)?, dtype)
    }

    #[inline(never)]
    pub fn zeros(self, shape: &[usize], dtype: DType) -> Result<Value<'static>> {
        self.cast(Value::from_vec(shape.to_vec(), filled(shape, 0u8)?)?, dtype)
    }

    /// The elements at these places along an axis.
    #[inline(never)]
    pub fn take<'a>(self, x: Value<'a>, axis: usize, places: Vec<i64>) -> Result<Value<'a>> {
        let places = Value::from_vec(vec![places.len()], places)?;
        operators::gather::<Every>(self.0, x, places, axis as i64)
    }

    pub fn concat<'a>(self, parts: Vec<Value<'a>>, axis: usize) -> Result<Value<'a>> {
        operators::concat::<Every>(self.0, parts, axis as i64)
    }

    #[inline(never)]
    pub fn expand<'a>(self, name: &str, x: Value<'a>, to: &[usize]) -> Result<Value<'a>> {
        shape::check_broadcasts_to(name, x.shape(), to)?;
        let strides = crate::strided::broadcast_strides(x.shape(), to.len());
        crate::strided::rearrange(self.0, x, 0, to.to_vec(), &strides)
    }
}
