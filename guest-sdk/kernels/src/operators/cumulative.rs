//! Running totals along an axis.

use super::cast::convert;
use super::dtypes::{Linked, Wide, require_float, unsupported};
use super::scalar::Arithmetic;
use crate::{DType, Element, Executor, Result, Value, memory, shape};

#[derive(Clone, Copy)]
struct Scan {
    axis: i64,
    exclusive: bool,
    reverse: bool,
}

impl Scan {
    /// Works in `T`, and rounds each total once. Integers of every width wrap as they do in `i64`.
    fn apply<'a, S: Linked, T: Element>(
        self,
        executor: &dyn Executor,
        x: Value<'a>,
        identity: T,
        combine: impl Fn(T, T) -> T,
    ) -> Result<Value<'a>> {
        let (dtype, axis) = (x.dtype(), shape::axis(self.axis, x.rank())?);
        if dtype == DType::Bool {
            return Err(unsupported(dtype));
        }
        if x.len() == 0 {
            return Ok(x);
        }
        let wide = convert::<Wide<S>>(executor, x, T::DTYPE)?;
        let (sizes, mut elements) = wide.into_array::<T>()?.into_parts();
        let (len, inner) = (sizes[axis], shape::product(&sizes[axis + 1..]));
        let mut totals = memory::reserve(inner)?;
        let advance = |element: &mut T, total: &mut T| {
            let earlier = std::mem::replace(total, combine(*total, *element));
            *element = if self.exclusive { earlier } else { *total };
        };
        for plane in elements.chunks_exact_mut(len * inner) {
            if inner == 1 && !self.reverse {
                plane.iter_mut().fold(identity, |mut total, element| {
                    advance(element, &mut total);
                    total
                });
                continue;
            }
            totals.clear();
            totals.resize(inner, identity);
            for step in 0..len {
                let row = if self.reverse { len - 1 - step } else { step };
                for (element, total) in plane[row * inner..].iter_mut().zip(&mut totals) {
                    advance(element, total);
                }
            }
        }
        convert::<Wide<S>>(executor, Value::from_vec(sizes, elements)?, dtype)
    }
}

macro_rules! scans {
    ($($name:ident: $identity:ident, $combine:ident;)*) => {$(
        pub fn $name<'a, S: Linked>(
            executor: &dyn Executor,
            x: Value<'a>,
            axis: i64,
            exclusive: bool,
            reverse: bool,
        ) -> Result<Value<'a>> {
            let scan = Scan { axis, exclusive, reverse };
            if x.dtype().is_float() {
                scan.apply::<S, _>(executor, x, f64::$identity, f64::$combine)
            } else {
                scan.apply::<S, _>(executor, x, i64::$identity, i64::$combine)
            }
        }
    )*};
}

scans! {
    cum_sum: ZERO, plus;
    cum_prod: ONE, times;
}

pub fn log_cum_sum_exp<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    axis: i64,
) -> Result<Value<'a>> {
    require_float(x.dtype())?;
    let scan = Scan { axis, exclusive: false, reverse: false };
    scan.apply::<S, _>(executor, x, f64::NEG_INFINITY, |a, b| {
        // Equal infinities have no difference.
        let gap = if a == b { 0.0 } else { (a - b).abs() };
        a.max(b) + libm::log1p(libm::exp(-gap))
    })
}
