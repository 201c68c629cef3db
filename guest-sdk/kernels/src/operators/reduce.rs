//! The reductions.

use super::arithmetic::{add, div, divide_by, sub};
use super::broadcast::compute;
use super::cast::convert;
use super::dtypes::{Linked, dispatch, narrow, require_float, unsupported, widen};
use super::fold::Fold;
use super::loops::{LIGHT, unary};
use super::scalar::{Arithmetic, Ordered};
use super::unary::{abs, exp, log, sqrt, square};
use crate::error::rejected;
use crate::{DType, Executor, Result, Value, shape};

/// The marked axes, and what to run them on. Its methods keep those axes, with a size of 1.
pub(super) struct Reduction<'r> {
    pub executor: &'r dyn Executor,
    pub marked: Vec<bool>,
}

macro_rules! folds {
    ($($name:ident: $T:ident in $class:tt => $identity:expr, $f:expr;)*) => {$(
        pub fn $name<'a, S: Linked>(&self, x: Value<'a>) -> Result<Value<'a>> {
            let fold = dispatch!(S, x.dtype(), $T: $class => Fold::new($identity, $f));
            fold.ok_or_else(|| unsupported(x.dtype()))?.apply(self.executor, x, &self.marked)
        }
    )*};
}

impl Reduction<'_> {
    folds! {
        sum: T in numbers => T::ZERO, T::plus;
        product: T in numbers => T::ONE, T::times;
        max: T in ordered => T::LOWEST, T::greater;
        min: T in ordered => T::HIGHEST, T::lesser;
    }

    fn mean<'a, S: Linked>(&self, x: Value<'a>) -> Result<Value<'a>> {
        let (executor, dtype, len) = (self.executor, x.dtype(), x.len());
        if dtype.is_float() {
            let sum = self.sum::<S>(x)?;
            let count = len / sum.len().max(1);
            return divide_by::<S>(executor, sum, count);
        }
        // Integers are summed in 64 bits, since a mean fits where a sum does not.
        let wide = match dtype {
            DType::Bool => return Err(unsupported(dtype)),
            DType::U64 => dtype,
            _ => DType::I64,
        };
        let sum = self.sum::<(S, i64)>(convert::<(S, i64)>(executor, x, wide)?)?;
        if len == 0 && sum.len() > 0 {
            return Err(rejected!("integer division by zero: there are no elements to average"));
        }
        let count = Value::from_vec(Vec::new(), vec![(len / sum.len().max(1)) as i64])?;
        let mean = div::<(S, i64)>(executor, sum, convert::<(S, i64)>(executor, count, wide)?)?;
        convert::<(S, i64)>(executor, mean, dtype)
    }

    fn l1<'a, S: Linked>(&self, x: Value<'a>) -> Result<Value<'a>> {
        self.sum::<S>(abs::<S>(self.executor, x)?)
    }

    fn sum_square<'a, S: Linked>(&self, x: Value<'a>) -> Result<Value<'a>> {
        self.sum::<S>(square::<S>(self.executor, x)?)
    }

    fn l2<'a, S: Linked>(&self, x: Value<'a>) -> Result<Value<'a>> {
        let (executor, dtype) = (self.executor, x.dtype());
        let x =
            convert::<(S, f64)>(executor, x, if dtype.is_float() { dtype } else { DType::F64 })?;
        let norm = sqrt::<(S, f64)>(executor, self.sum_square::<(S, f64)>(x)?)?;
        convert::<(S, f64)>(executor, norm, dtype)
    }

    fn log_sum<'a, S: Linked>(&self, x: Value<'a>) -> Result<Value<'a>> {
        log::<S>(self.executor, self.sum::<S>(x)?)
    }

    fn log_sum_exp<'a, S: Linked>(&self, x: Value<'a>) -> Result<Value<'a>> {
        let executor = self.executor;
        require_float(x.dtype())?;
        let shift = compute::<S>(executor, &mut [self.max::<S>(x.borrowed())?], &|dtype| {
            dispatch!(S, dtype, T: floats => {
                unary::<LIGHT, T, T>(|max| if max.is_finite() { max } else { 0.0 })
            })
        })?;
        let powers = exp::<S>(executor, sub::<S>(executor, x, shift.borrowed())?)?;
        add::<S>(executor, self.log_sum::<S>(powers)?, shift.borrowed())?.into_owned()
    }

    /// Drops the marked axes from a result, unless they are to be kept.
    pub fn finish<'a>(&self, result: Value<'a>, keep_dims: bool) -> Result<Value<'a>> {
        if keep_dims {
            return Ok(result);
        }
        let kept = result.shape().iter().zip(&self.marked).filter(|(_, marked)| !**marked);
        let shape = kept.map(|(&size, _)| size).collect();
        result.reshaped(shape)
    }
}

type Method<'r, 'a> = fn(&Reduction<'r>, Value<'a>) -> Result<Value<'a>>;

fn reduce<'r, 'a, S: Linked>(
    executor: &'r dyn Executor,
    data: Value<'a>,
    axes: Option<Vec<i64>>,
    [keep_dims, none_means_none]: [bool; 2],
    method: Method<'r, 'a>,
) -> Result<Value<'a>> {
    let (dtype, rank) = (data.dtype(), data.rank());
    let axes = shape::axes(&axes.unwrap_or_default(), rank)?;
    let all = axes.is_empty() && !none_means_none;
    let marked = (0..rank).map(|axis| all || axes.contains(&axis)).collect();
    let reduction = Reduction { executor, marked };
    let result = method(&reduction, widen::<S>(executor, data)?)?;
    reduction.finish(narrow::<S>(executor, result, dtype)?, keep_dims)
}

macro_rules! reductions {
    ($($name:ident => $method:ident;)*) => {$(
        pub fn $name<'a, S: Linked>(
            executor: &dyn Executor,
            data: Value<'a>,
            axes: Option<Vec<i64>>,
            keep_dims: bool,
            noop_with_empty_axes: bool,
        ) -> Result<Value<'a>> {
            reduce::<S>(executor, data, axes, [keep_dims, noop_with_empty_axes], Reduction::$method::<S>)
        }
    )*};
}

reductions! {
    reduce_sum => sum;
    reduce_prod => product;
    reduce_max => max;
    reduce_min => min;
    reduce_mean => mean;
    reduce_l1 => l1;
    reduce_l2 => l2;
    reduce_sum_square => sum_square;
    reduce_log_sum => log_sum;
    reduce_log_sum_exp => log_sum_exp;
}
