//! A typed function for each general operator, made from the kernels' table.

use tensorpen_kernels::{Value, for_each_operator, operators};

use super::{Float, Index, Integer, Number, Signed};
use crate::parallel::Threads;
use crate::tensor::values::{borrow, offer, take};
use crate::{Element, Result, Tensor};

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
        borrow(self)
    }
}

impl<T: Element> Operand<T> for Tensor<T> {}
impl<T: Element> Lend for Tensor<T> {
    fn lend(&mut self) -> Value<'_> {
        offer(self)
    }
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
        let $name = $name.map(borrow);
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
    ($results:ident; $name:ident: list) => { $results.into_iter().map(take).collect() };
    ($results:ident; $name:ident: tensor) => { take($results) };
    ($results:ident; $($name:ident: tensor),*) => {{
        let ($($name),*) = $results;
        Ok(($(take($name)?),*))
    }};
    ($results:ident; $($name:ident: $kind:ident),*) => {{
        let [$($name),*] = $results.try_into().expect("all the outputs were asked for");
        Ok(($(take($name)?),*))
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
