//! Operators on tensors, with ONNX's definitions. They are linked into the function, so nothing
//! crosses the sandbox's boundary, and they use the call's threads when the work is large.
//!
//! Inputs and attributes come in ONNX's order. Pass a tensor by reference to keep it, or by value
//! to let the result take its memory.
//!
//! ```
//! use tensorpen_guest::prelude::*;
//!
//! let x = Tensor::from_vec([2, 2], vec![1.0_f32, -2.0, 3.0, 4.0])?;
//! let positive = ops::relu(ops::add(&x, Tensor::scalar(1.0))?)?;
//! let sums = ops::reduce_sum(positive, Some(&[1]), false, false)?;
//! assert_eq!(sums.as_slice(), [2.0, 9.0]);
//! # Ok::<(), Error>(())
//! ```

use crate::kernels::{AttrValue, Operator, Value, for_each_operator, operators};
pub use crate::kernels::{Float, Index, Integer, Number, Signed};
use crate::parallel::Threads;
use crate::tensor::with_element;
use crate::{AnyTensor, Element, Result, Tensor};

/// An operator's input: a [`Tensor<T>`], or a reference to one.
pub trait Operand<T>: sealed::Lend {}

mod sealed {
    pub trait Lend {
        /// Gives the elements away if they are this one's to give, and lends them otherwise.
        fn lend(&mut self) -> super::Value<'_>;
    }
}
use sealed::Lend;

impl<T: Element> Operand<T> for &Tensor<T> {}
impl<T: Element> Lend for &Tensor<T> {
    fn lend(&mut self) -> Value<'_> {
        self.view().into()
    }
}

impl<T: Element> Operand<T> for Tensor<T> {}
impl<T: Element> Lend for Tensor<T> {
    fn lend(&mut self) -> Value<'_> {
        if self.is_shared() { self.view().into() } else { give(std::mem::replace(self, empty())) }
    }
}

impl Lend for AnyTensor {
    fn lend(&mut self) -> Value<'_> {
        const SAME: &str = "the element type was chosen by the dtype";
        if self.is_shared() {
            return with_element!(self.dtype(), T => self.downcast_ref::<T>().expect(SAME).view().into());
        }
        let tensor = std::mem::replace(self, empty::<u8>().into());
        with_element!(tensor.dtype(), T => give(tensor.downcast::<T>().expect(SAME)))
    }
}

fn empty<T: Element>() -> Tensor<T> {
    Vec::new().into()
}

#[inline(never)]
fn give<T: Element>(tensor: Tensor<T>) -> Value<'static> {
    tensor.into_array().into()
}

#[inline(never)]
fn typed<T: Element>(value: Value<'_>) -> Result<Tensor<T>> {
    Ok(value.into_array()?.into())
}

/// Runs an operator on tensors whose dtypes are known only at run time.
///
/// The arguments are those of [`Operator::run`]. An input may be left empty, since a result can
/// take its memory. This links the operator's code for every dtype.
pub fn run(
    operator: &Operator,
    inputs: &mut [Option<AnyTensor>],
    attributes: &[(&str, AttrValue)],
) -> Result<Vec<AnyTensor>> {
    let mut values: Vec<_> =
        inputs.iter_mut().map(|input| input.as_mut().map(Lend::lend)).collect();
    let results = operator.run(&Threads, &mut values, attributes)?.into_iter();
    results
        .map(|value| with_element!(value.dtype(), T => typed::<T>(value).map(Into::into)))
        .collect()
}

macro_rules! input_type {
    (tensor $T:ident) => { impl Operand<$T> };
    (optional $T:ident) => { Option<&Tensor<$T>> };
    (list $T:ident) => { impl IntoIterator<Item = impl Operand<$T>> };
    (int $T:ident) => { i64 };
    (optional_int $T:ident) => { Option<i64> };
    (ints $T:ident) => { &[i64] };
    (optional_ints $T:ident) => { Option<&[i64]> };
}

/// Rebinds a parameter as what the kernel takes.
macro_rules! prepare {
    ($name:ident: tensor) => {
        let mut $name = $name;
        let $name = $name.lend();
    };
    ($name:ident: optional) => {
        let $name = $name.map(|tensor| tensor.view().into());
    };
    ($name:ident: list) => {
        let mut $name = Vec::from_iter($name);
        let $name = $name.iter_mut().map(Lend::lend).collect();
    };
    ($name:ident: ints) => {
        let $name = $name.to_vec();
    };
    ($name:ident: optional_ints) => {
        let $name = $name.map(<[i64]>::to_vec);
    };
    ($name:ident: floats) => {
        let $name = $name.to_vec();
    };
    ($name:ident: $other:ident) => {};
}

macro_rules! attribute_type {
    (int) => { i64 };
    (flag) => { bool };
    (float) => { f32 };
    (string) => { &str };
    (ints) => { &[i64] };
    (floats) => { &[f32] };
    (optional_int) => { Option<i64> };
    (optional_float) => { Option<f32> };
    (optional_string) => { Option<&str> };
    (optional_ints) => { Option<&[i64]> };
}

macro_rules! fixed_value {
    (dtype; $Result:ident) => {
        $Result::DTYPE.code().into()
    };
    (flag = $default:literal; $($rest:tt)*) => {
        $default != 0
    };
    ($kind:ident = $default:literal; $($rest:tt)*) => {
        $default
    };
}

macro_rules! output_type {
    (list $T:ident) => { Vec<Tensor<$T>> };
    (tensor $T:ident) => { Tensor<$T> };
    ($($kind:ident $T:ident),*) => { ($(Tensor<$T>),*) };
}

macro_rules! outputs {
    ($results:ident; $name:ident: list) => { $results.into_iter().map(typed).collect() };
    ($results:ident; $name:ident: tensor) => { typed($results) };
    ($results:ident; $($name:ident: tensor),*) => {{
        let ($($name),*) = $results;
        Ok(($(typed($name)?),*))
    }};
    ($results:ident; $($name:ident: $kind:ident),*) => {{
        let [$($name),*] = $results.try_into().expect("all the outputs were asked for");
        Ok(($(typed($name)?),*))
    }};
}

/// Passes on the entries that have a typed function.
macro_rules! functions {
    ($(
        $(#[doc = $doc:literal])*
        $Name:ident $function:ident $(<$($T:ident: $Class:tt),*>)?
        ($($inputs:tt)*) $([$($attributes:tt)*])? $({$($fixed:tt)*})? -> ($($outputs:tt)*)
        $(where $($Other:ident: $OtherClass:tt),*)? $(as $by_name:ident)?;
    )*) => {$(
        function! {
            [$($by_name)?] $(#[doc = $doc])* $Name $function $(<$($T: $Class),*>)?
            ($($inputs)*) $([$($attributes)*])? $({$($fixed)*})? -> ($($outputs)*)
        }
    )*};
}

macro_rules! function {
    ([by_name] $($entry:tt)*) => {};
    (
        [] $(#[doc = $doc:literal])*
        $Name:ident $function:ident $(<$($T:ident: $Class:ident),*>)?
        ($($input:ident: $input_kind:ident $input_dtype:ident),*)
        $([$($attribute:ident: $kind:ident $(= $default:expr)?),*])?
        $({$($fixed:tt)*})?
        -> ($($output:ident: $output_kind:ident $output_dtype:ident),*)
    ) => {
        $(#[doc = $doc])*
        #[doc = ""]
        #[doc = concat!(
            "This is ONNX's `", stringify!($Name), "`.",
            $($($(" There, `", stringify!($attribute), "` is ", stringify!($default), " by default.",)?)*)?
        )]
        #[allow(non_snake_case, clippy::too_many_arguments)]
        pub fn $function $(<$($T: $Class),*>)? (
            $($input: input_type!($input_kind $input_dtype),)*
            $($($attribute: attribute_type!($kind),)*)?
        ) -> Result<output_type!($($output_kind $output_dtype),*)> {
            $(prepare!($input: $input_kind);)*
            $($(prepare!($attribute: $kind);)*)?
            let results = call!(
                operators::$function::<linked!($($($T)*)?)>,
                ($($input,)* $($($attribute,)*)?),
                {$($($fixed)*)?},
                ($($output_dtype)*),
                $($output_kind)*
            )?;
            outputs!(results; $($output: $output_kind),*)
        }
    };
}

/// Operators without a dtype variable work on `bool`.
macro_rules! linked {
    () => { bool };
    ($T:ident) => { $T };
    ($T:ident $($others:ident)*) => { ($T, linked!($($others)*)) };
}

macro_rules! call {
    ($function:expr, ($($argument:ident,)*), {$($fixed:ident: $kind:ident $(= $default:literal)?),*}, ($Result:ident $($rest:ident)*), $(tensor)* $(list)?) => {
        $function(&Threads, $($argument,)* $(fixed_value!($kind $(= $default)?; $Result),)*)
    };
    // Some outputs are optional, and all are wanted.
    ($function:expr, ($($argument:ident,)*), {$($fixed:ident: $kind:ident = $default:literal),*}, $dtypes:tt, $($output:ident)*) => {
        $function(
            &Threads,
            $($argument,)*
            $(fixed_value!($kind = $default;),)*
            [$(stringify!($output)),*].len(),
        )
    };
}

for_each_operator!(functions);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::f16;

    #[test]
    fn every_kind_of_argument_reaches_its_operator() -> Result<()> {
        let x = Tensor::from_vec([2, 3], vec![1.0f32, 6.0, 2.0, 5.0, 3.0, 4.0])?;
        let (values, indices) = top_k(&x, 2, -1, true)?;
        assert_eq!(values.as_slice(), [6.0, 2.0, 5.0, 4.0]);
        assert_eq!(indices.as_slice(), [1, 2, 0, 2]);
        let parts = split(&x, Some(&[1, 2]), 1, None)?;
        assert_eq!(concat(&parts, 1)?, x);
        assert_eq!(concat(parts, 1)?, x);
        assert_eq!(transpose(&x, Some(&[1, 0]))?.as_slice(), [1.0, 5.0, 6.0, 3.0, 2.0, 4.0]);
        assert_eq!(slice(&x, &[1, -1], &[2, 0], None, Some(&[1, -1]))?.as_slice(), [4.0, 3.0]);
        let clipped = clip(&x, None, Some(&Tensor::scalar(2.0)))?;
        assert_eq!(clipped.as_slice(), [1.0, 2.0, 2.0, 2.0, 2.0, 2.0]);
        assert_eq!(
            gemm(&x, &x, None, 2.0, 1.0, false, true)?.as_slice(),
            [82.0, 62.0, 62.0, 100.0]
        );
        let small = not(greater(&x, Tensor::scalar(2.0))?)?;
        assert_eq!(select(small, &x, Tensor::scalar(0.0))?.as_slice()[..3], [1.0, 0.0, 2.0]);
        Ok(())
    }

    /// These go through a dtype that the caller never names, whose code must be linked too.
    #[test]
    fn operators_link_the_dtypes_that_they_work_in() -> Result<()> {
        let bytes = Tensor::from(vec![3u8, 4]);
        let halves: Tensor<f16> = cast(&bytes)?;
        assert_eq!(matmul(&halves, &halves)?.item()?, f16::from_f32(25.0));
        assert_eq!(reduce_l2(&halves, None, false, false)?.item()?, f16::from_f32(5.0));
        assert_eq!(reduce_l2(&bytes, None, false, false)?.item()?, 5);
        assert_eq!(reduce_mean(&bytes, None, false, false)?.item()?, 3);
        assert_eq!(pow(&bytes, Tensor::scalar(2i16))?.as_slice(), [9, 16]);
        assert_eq!(pow(&bytes, Tensor::scalar(0.5f32))?.as_slice(), [1, 2]);
        assert_eq!(pow(&halves, &bytes)?.as_slice(), [27.0, 256.0].map(f16::from_f32));
        let row = bytes.reshape([1, 2])?;
        assert_eq!(gemm(&row, &row, None, 0.5, 1.0, false, true)?.item()?, 12);
        let doubles: Tensor<f64> = cast(halves)?;
        let (y, mean, _) = layer_normalization(&doubles, &doubles, None, -1, 0.0)?;
        assert_eq!((y.as_slice(), mean.item()?), (&[-3.0, 4.0][..], 3.5));
        Ok(())
    }

    #[test]
    fn operators_that_work_in_64_bits_link_those() -> Result<()> {
        let (x, indices) = (Tensor::from(vec![3u8, 0, 3]), Tensor::from(vec![2i32, 2, 0]));
        assert_eq!(cum_sum(&x, 0, false, false)?.as_slice(), [3, 3, 6]);
        assert_eq!(scatter_elements(&x, &indices, &x, 0, "add")?.as_slice(), [6, 0, 6]);
        let large = Tensor::from(vec![u64::MAX, 0, 1]);
        assert_eq!(scatter_elements(&large, &indices, &large, 0, "max")?.as_slice()[2], u64::MAX);
        assert_eq!(non_zero(&x)?.as_slice(), [0, 2]);
        let (values, _, _, counts) = unique(&x, None, true)?;
        assert_eq!((values.as_slice(), counts.as_slice()), (&[0, 3][..], &[1, 2][..]));
        let [start, limit, delta] = [1.0, 2.0, 0.5].map(|x| Tensor::scalar(f16::from_f32(x)));
        let steps = range(start, limit, delta)?;
        assert_eq!(steps.as_slice(), [1.0, 1.5].map(f16::from_f32));
        let hot = one_hot(Tensor::scalar(1u8), Tensor::scalar(2.0f32), &steps, -1)?;
        assert_eq!(hot, steps);
        assert_eq!(det(Tensor::from_vec([2, 2], vec![1.0f32, 2.0, 3.0, 4.0])?)?.item()?, -2.0);
        Ok(())
    }
}
