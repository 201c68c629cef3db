//! The operators by name, for callers that learn names and dtypes at run time.

use std::fmt;

use tensorpen_abi::AttrValue;

use super::arguments::{Attributes, Inputs};
use super::dtypes::Every;
use crate::error::rejected;
use crate::{Executor, Result, Value};

type Entry =
    for<'a> fn(&dyn Executor, &mut Inputs<'_, 'a>, &Attributes<'_>) -> Result<Vec<Value<'a>>>;

/// An operator with ONNX's name and newest definition, for every dtype that it takes.
///
/// ```
/// use tensorpen_kernels::{Operator, Serial, View};
///
/// let x = View::new(&[2, 2], &[1, 5, 7, 3])?;
/// let arg_max = Operator::find("ArgMax").unwrap();
/// let results = arg_max.run(&Serial, &mut [Some(x.into())], &[("axis", 1.into())])?;
/// assert_eq!(results[0].data::<i64>()?, [1, 0]);
/// # Ok::<(), tensorpen_kernels::Error>(())
/// ```
pub struct Operator {
    name: &'static str,
    most_inputs: usize,
    attributes: &'static [&'static str],
    entry: Entry,
}

impl Operator {
    /// Every operator.
    pub const fn all() -> &'static [Operator] {
        OPERATORS
    }

    /// The operator of this name, such as `MatMul`.
    pub const fn find(name: &str) -> Option<&'static Operator> {
        let mut rest = OPERATORS;
        while let [operator, others @ ..] = rest {
            if same(operator.name.as_bytes(), name.as_bytes()) {
                return Some(operator);
            }
            rest = others;
        }
        None
    }

    /// ONNX's name for it.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Takes the inputs, which are in ONNX's order, and gives all the outputs. An optional input is
    /// left out by `None` or by a shorter list, and an attribute that is not given has its default.
    pub fn run<'a>(
        &self,
        executor: &dyn Executor,
        inputs: &mut [Option<Value<'a>>],
        attributes: &[(&str, AttrValue)],
    ) -> Result<Vec<Value<'a>>> {
        let Self { name, most_inputs, attributes: known, entry } = *self;
        if inputs.len() > most_inputs {
            return Err(rejected!(
                "{name} takes at most {most_inputs} inputs, not {}",
                inputs.len()
            ));
        }
        if let Some((unknown, _)) = attributes.iter().find(|(given, _)| !known.contains(given)) {
            return Err(rejected!("{name} has no attribute {unknown:?}: it has {known:?}"));
        }
        entry(executor, &mut Inputs(inputs.iter_mut()), &Attributes(attributes))
    }
}

/// `==`, which constants cannot use.
const fn same(mut a: &[u8], mut b: &[u8]) -> bool {
    while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
        if *x != *y {
            return false;
        }
        (a, b) = (a_rest, b_rest);
    }
    a.is_empty() && b.is_empty()
}

impl fmt::Debug for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

macro_rules! count {
    (list) => {
        usize::MAX
    };
    ($other:ident) => {
        1
    };
}

macro_rules! outputs {
    ($call:expr, $name:ident: list) => { $call };
    ($call:expr, $name:ident: tensor) => { alone($call) };
    ($call:expr, $($name:ident: tensor),*) => { $call.map(|($($name),*)| vec![$($name),*]) };
}

#[inline(never)]
fn alone(result: Result<Value<'_>>) -> Result<Vec<Value<'_>>> {
    result.map(|value| vec![value])
}

macro_rules! registry {
    ($(
        $(#[doc = $doc:literal])*
        $Name:ident $function:ident $(<$($T:ident: $Class:ident),*>)?
        ($($input:ident: $input_kind:ident $input_dtype:ident),*)
        $([$($attribute:ident: $kind:ident $(= $default:literal)?),*])?
        $({$($fixed:ident: $fixed_kind:ident $(= $fixed_default:literal)?),*})?
        -> ($($output:ident: $output_kind:ident $output_dtype:ident),*)
        $(where $Other:ident: $OtherClass:ident)?;
    )*) => {
        #[allow(non_snake_case, unused_variables)]
        const OPERATORS: &[Operator] = &[$(Operator {
            name: stringify!($Name),
            most_inputs: 0 $(+ count!($input_kind))*,
            attributes: &[$($(stringify!($attribute),)*)? $($(stringify!($fixed),)*)?],
            entry: |executor, inputs, attributes| {
                let results = super::$function::<Every>(
                    executor,
                    $(inputs.$input_kind(stringify!($input))?,)*
                    $($(attributes.$kind(stringify!($attribute), None$(.or(Some($default)))?)?,)*)?
                    $($(attributes.$fixed_kind(stringify!($fixed), None$(.or(Some($fixed_default)))?)?,)*)?
                );
                outputs!(results, $($output: $output_kind),*)
            },
        }),*];
    };
}

crate::for_each_operator!(registry);
