//! Element-wise arithmetic on several inputs.

use super::broadcast::{apply, compute};
use super::cast::{Convert, convert};
use super::dtypes::{Linked, dispatch, narrow, require_float, unsupported, widen};
use super::loops::{HEAVY, LIGHT, binary, unary};
use super::scalar::{Arithmetic, Ordered};
use crate::error::rejected;
use crate::{DType, Executor, Result, Value, shape};

/// Operators that apply a function to pairs of elements of one dtype.
macro_rules! pairwise {
    ($($name:ident: $T:ident in $class:tt => $f:expr;)*) => {$(
        pub fn $name<'a, S: Linked>(
            executor: &dyn Executor,
            a: Value<'a>,
            b: Value<'a>,
        ) -> Result<Value<'a>> {
            compute::<S>(executor, &mut [a, b], &|dtype| {
                dispatch!(S, dtype, $T: $class => binary::<LIGHT, $T, $T, _>($f))
            })
        }
    )*};
}
pub(super) use pairwise;

pairwise! {
    add: T in numbers => T::plus;
    sub: T in numbers => T::minus;
    mul: T in numbers => T::times;
    min_of_two: T in numbers => T::lesser;
    max_of_two: T in numbers => T::greater;
}

pub fn div<'a, S: Linked>(
    executor: &dyn Executor,
    a: Value<'a>,
    b: Value<'a>,
) -> Result<Value<'a>> {
    check_divisor(&a, &b)?;
    compute::<S>(executor, &mut [a, b], &|dtype| {
        dispatch!(S, dtype, T: floats => binary::<LIGHT, T, T, T>(T::over))
            .or_else(|| dispatch!(S, dtype, T: integers => binary::<HEAVY, T, T, T>(T::over)))
    })
}

pub fn modulo<'a, S: Linked>(
    executor: &dyn Executor,
    a: Value<'a>,
    b: Value<'a>,
    fmod: bool,
) -> Result<Value<'a>> {
    check_divisor(&a, &b)?;
    compute::<S>(executor, &mut [a, b], &|dtype| {
        dispatch!(S, dtype, T: numbers => binary::<HEAVY, T, T, T>(move |a, b| {
            if fmod { a.remainder(b) } else { a.modulo(b) }
        }))
    })
}

fn check_divisor(a: &Value<'_>, b: &Value<'_>) -> Result<()> {
    if b.dtype().is_float() || b.dtype() == DType::Bool || a.len() == 0 {
        return Ok(());
    }
    let is_zero = |element: &[u8]| element.iter().all(|&byte| byte == 0);
    match b.bytes().chunks_exact(b.dtype().size()).position(is_zero) {
        Some(index) => Err(rejected!("integer division by zero: element {index} of `B` is 0")),
        None => Ok(()),
    }
}

pub fn pow<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    y: Value<'a>,
) -> Result<Value<'a>> {
    let dtype = x.dtype();
    if dtype == DType::Bool || y.dtype() == DType::Bool {
        return Err(unsupported(DType::Bool));
    }
    if !dtype.is_float() && !y.dtype().is_float() {
        return integer_power::<(S, i64)>(executor, x, y);
    }
    let y = convert::<(S, f64)>(executor, y, DType::F64)?;
    // Models write squares and cubes so, and these need no logarithm.
    if let (true, &[exponent @ (2.0 | 3.0)]) =
        (dtype.is_float() && y.rank() <= x.rank(), y.data::<f64>()?)
    {
        return compute::<S>(executor, &mut [x], &|dtype| {
            dispatch!(S, dtype, T: floats => match exponent {
                2.0 => unary::<LIGHT, T, T>(|x| x * x),
                _ => unary::<LIGHT, T, T>(|x| x * x * x),
            })
        });
    }
    let x = widen::<S>(executor, x)?;
    let inner = dispatch!(S, x.dtype(), T: numbers => {
        binary::<HEAVY, T, f64, T>(|x, y| libm::pow(x.to(), y).to())
    });
    let inner = inner.ok_or_else(|| unsupported(dtype))?;
    narrow::<S>(executor, apply(executor, &mut [x, y], &inner)?, dtype)
}

/// Exact, or wrapped. A negative exponent divides, toward zero.
fn integer_power<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    y: Value<'a>,
) -> Result<Value<'a>> {
    let (dtype, signed) = (x.dtype(), y.dtype() != DType::U64);
    let (x, y) = (convert::<S>(executor, x, DType::I64)?, convert::<S>(executor, y, DType::I64)?);
    if signed && y.data::<i64>()?.iter().any(|&y| y < 0) {
        let divides_by_zero = binary::<HEAVY, i64, i64, bool>(|x, y| x == 0 && y < 0);
        let faults = apply(executor, &mut [x.borrowed(), y.borrowed()], &divides_by_zero)?;
        if faults.data()?.contains(&true) {
            return Err(rejected!("integer division by zero: 0 has no negative powers"));
        }
    }
    let power = binary::<HEAVY, i64, i64, i64>(move |mut base, exponent| {
        if signed && exponent < 0 && base != 1 && (base != -1 || dtype == DType::U64) {
            return 0;
        }
        let (mut power, mut bits) = (1i64, exponent as u64);
        while bits > 0 {
            power = power.wrapping_mul(if bits & 1 == 1 { base } else { 1 });
            (base, bits) = (base.wrapping_mul(base), bits >> 1);
        }
        power
    });
    convert::<S>(executor, apply(executor, &mut [x, y], &power)?, dtype)
}

type Pairwise<'a> = fn(&dyn Executor, Value<'a>, Value<'a>) -> Result<Value<'a>>;

/// Combines all inputs from left to right, and rounds to a half float only at the end.
fn fold<'a, S: Linked>(
    executor: &dyn Executor,
    inputs: Vec<Value<'a>>,
    combine: Pairwise<'a>,
) -> Result<(Value<'a>, DType)> {
    let mut inputs = inputs.into_iter();
    let first = inputs.next().ok_or_else(|| rejected!("there must be at least one input"))?;
    let dtype = first.dtype();
    let mut total = widen::<S>(executor, first)?;
    for input in inputs {
        input.expect(dtype)?;
        total = combine(executor, total, widen::<S>(executor, input)?)?;
    }
    Ok((total, dtype))
}

macro_rules! variadic {
    ($($name:ident => $combine:ident;)*) => {$(
        pub fn $name<'a, S: Linked>(executor: &dyn Executor, inputs: Vec<Value<'a>>) -> Result<Value<'a>> {
            let (total, dtype) = fold::<S>(executor, inputs, $combine::<S>)?;
            narrow::<S>(executor, total, dtype)
        }
    )*};
}

variadic! {
    sum => add;
    min => min_of_two;
    max => max_of_two;
}

pub fn mean<'a, S: Linked>(executor: &dyn Executor, inputs: Vec<Value<'a>>) -> Result<Value<'a>> {
    let count = inputs.len();
    let (total, dtype) = fold::<S>(executor, inputs, add::<S>)?;
    require_float(dtype)?;
    narrow::<S>(executor, divide_by::<S>(executor, total, count)?, dtype)
}

/// For floats only.
pub(super) fn divide_by<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    count: usize,
) -> Result<Value<'a>> {
    compute::<S>(
        executor,
        &mut [x],
        &|dtype| dispatch!(S, dtype, T: floats => unary::<LIGHT, T, T>(move |x| x / count as T)),
    )
}

pub fn clip<'a, S: Linked>(
    executor: &dyn Executor,
    input: Value<'a>,
    min: Option<Value<'a>>,
    max: Option<Value<'a>>,
) -> Result<Value<'a>> {
    let dtype = input.dtype();
    let bound = |name: &str, bound: Option<Value<'a>>| match bound {
        Some(bound) if bound.len() != 1 => {
            Err(rejected!("`{name}` must be one number, but has the shape {:?}", bound.shape()))
        }
        Some(bound) => bound.expect(dtype).and_then(|()| widen::<S>(executor, bound)).map(Some),
        None => Ok(None),
    };
    let (min, max) = (bound("min", min)?, bound("max", max)?);
    compute::<S>(executor, &mut [input], &|dtype| {
        dispatch!(S, dtype, T: numbers => {
            let (min, max) = (item(&min).unwrap_or(T::LOWEST), item(&max).unwrap_or(T::HIGHEST));
            unary::<LIGHT, T, T>(move |x| x.greater(min).lesser(max))
        })
    })
}

fn item<T: Arithmetic>(value: &Option<Value<'_>>) -> Option<T> {
    value.as_ref()?.data().ok()?.first().copied()
}

pub fn prelu<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    slope: Value<'a>,
) -> Result<Value<'a>> {
    shape::check_broadcasts_to("slope", slope.shape(), x.shape())?;
    compute::<S>(executor, &mut [x, slope], &|dtype| {
        dispatch!(S, dtype, T: numbers => binary::<LIGHT, T, T, T>(|x, slope| {
            x.times(if x.lt(&T::ZERO) { slope } else { T::ONE })
        }))
    })
}
