//! The operators by name, for callers that learn names and dtypes at run time.

use std::fmt;

use tensorpen_abi::AttrValue;

use super::arguments::{Attributes, Inputs};
use super::dtypes::Every;
use crate::error::rejected;
use crate::{Executor, Result, Value};

/// The last argument is the number of outputs that the caller wants.
type Entry = for<'a> fn(
    &dyn Executor,
    &mut Inputs<'_, 'a>,
    &Attributes<'_>,
    usize,
) -> Result<Vec<Value<'a>>>;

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
#[derive(Clone, Copy)]
pub struct Operator {
    name: &'static str,
    most_inputs: usize,
    most_outputs: usize,
    attributes: &'static [&'static str],
    entry: Entry,
}

impl Operator {
    /// Every operator.
    #[inline]
    pub const fn all() -> &'static [Operator] {
        OPERATORS
    }

    /// The operator of this name, such as `MatMul`.
    // Inlined, as is `all`, so that only crates that call it compile every operator for every dtype.
    #[inline]
    pub const fn find(name: &str) -> Option<&'static Operator> {
        let mut rest = OPERATORS;
        while let [operator, others @ ..] = rest {
            if operator.name.len() == name.len() && same(operator.name.as_bytes(), name.as_bytes())
            {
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

    /// The names of its attributes.
    pub fn attributes(&self) -> &'static [&'static str] {
        self.attributes
    }

    /// How many inputs it takes at most. For a list, this is `usize::MAX`.
    pub fn most_inputs(&self) -> usize {
        self.most_inputs
    }

    /// How many outputs it gives at most. For a list, this is `usize::MAX`.
    pub fn most_outputs(&self) -> usize {
        self.most_outputs
    }

    /// Takes the inputs, which are in ONNX's order, and gives all the outputs. An optional input is
    /// left out by `None` or by a shorter list, and an attribute that is not given has its default.
    pub fn run<'a>(
        &self,
        executor: &dyn Executor,
        inputs: &mut [Option<Value<'a>>],
        attributes: &[(&str, AttrValue)],
    ) -> Result<Vec<Value<'a>>> {
        self.enter(executor, inputs, attributes, self.most_outputs)
    }

    /// As [`run`](Self::run), but gives only the first `outputs`, which can save work.
    pub fn run_for<'a>(
        &self,
        executor: &dyn Executor,
        inputs: &mut [Option<Value<'a>>],
        attributes: &[(&str, AttrValue)],
        outputs: usize,
    ) -> Result<Vec<Value<'a>>> {
        let wanted = outputs.clamp(1, self.most_outputs);
        let mut results = self.enter(executor, inputs, attributes, wanted)?;
        let loses_parts = self.most_outputs == usize::MAX && results.len() > outputs;
        if results.len() < outputs || loses_parts {
            return Err(rejected!("{} gives {} outputs, not {outputs}", self.name, results.len()));
        }
        results.truncate(outputs);
        Ok(results)
    }

    fn enter<'a>(
        &self,
        executor: &dyn Executor,
        inputs: &mut [Option<Value<'a>>],
        attributes: &[(&str, AttrValue)],
        outputs: usize,
    ) -> Result<Vec<Value<'a>>> {
        let Self { name, most_inputs, attributes: known, entry, .. } = *self;
        if inputs.len() > most_inputs {
            return Err(rejected!(
                "{name} takes at most {most_inputs} inputs, not {}",
                inputs.len()
            ));
        }
        if let Some((unknown, _)) = attributes.iter().find(|(given, _)| !known.contains(given)) {
            return Err(rejected!("{name} has no attribute {unknown:?}: it has {known:?}"));
        }
        entry(executor, &mut Inputs(inputs.iter_mut()), &Attributes(attributes), outputs)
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

macro_rules! default {
    () => {
        None
    };
    ($default:expr) => {
        Some(&$default)
    };
}

/// Calls an operator's function, and makes a list of its outputs.
macro_rules! call {
    ($function:expr, ($($argument:tt)*), $wanted:ident, $name:ident: list) => {
        $function($($argument)*)
    };
    ($function:expr, ($($argument:tt)*), $wanted:ident, $name:ident: tensor) => {
        alone($function($($argument)*))
    };
    ($function:expr, ($($argument:tt)*), $wanted:ident, $($name:ident: tensor),*) => {
        $function($($argument)*).map(|($($name),*)| vec![$($name),*])
    };
    ($function:expr, ($($argument:tt)*), $wanted:ident, $($some_are_optional:tt)*) => {
        $function($($argument)* $wanted)
    };
}

#[inline(never)]
fn alone(result: Result<Value<'_>>) -> Result<Vec<Value<'_>>> {
    result.map(|value| vec![value])
}

macro_rules! registry {
    ($(
        $(#[doc = $doc:literal])*
        $Name:ident $function:ident $(<$($T:ident: $Class:tt),*>)?
        ($($input:ident: $input_kind:ident $input_dtype:ident),*)
        $([$($attribute:ident: $kind:ident $(= $default:expr)?),*])?
        $({$($fixed:ident: $fixed_kind:ident $(= $fixed_default:expr)?),*})?
        -> ($($output:ident: $output_kind:ident $output_dtype:ident),*)
        $(where $($Other:ident: $OtherClass:tt),*)? $(as $by_name:ident)?;
    )*) => {
        #[allow(non_snake_case, unused_variables)]
        const OPERATORS: &[Operator] = &[$(Operator {
            name: stringify!($Name),
            most_inputs: 0 $(+ count!($input_kind))*,
            most_outputs: 0 $(+ count!($output_kind))*,
            attributes: &[$($(stringify!($attribute),)*)? $($(stringify!($fixed),)*)?],
            entry: |executor, inputs, attributes, wanted| call!(
                super::$function::<Every>,
                (
                    executor,
                    $(inputs.$input_kind(stringify!($input))?,)*
                    $($(attributes.$kind(stringify!($attribute), default!($($default)?))?,)*)?
                    $($(attributes.$fixed_kind(stringify!($fixed), default!($($fixed_default)?))?,)*)?
                ),
                wanted,
                $($output: $output_kind),*
            ),
        }),*];
    };
}

crate::for_each_operator!(registry);
