//! Operators by name, on tensors of any dtype.

use std::borrow::Cow;
use std::fmt;

use tensorpen_abi::AttrValue;

use crate::parallel::Threads;
use crate::tensor::values::{borrow_any, offer_any, take_any};
use crate::{AnyTensor, Element, Result, Setting, Tensor};

/// A built-in operator, for every dtype that it takes. An [`Operation`] runs it.
#[derive(Clone, Copy)]
pub struct Operator(tensorpen_kernels::Operator);

impl Operator {
    /// The operator that has this name in ONNX, such as `Conv`.
    ///
    /// Call it in a `const`, and the module holds the code of that operator alone. Called at run
    /// time, it links them all, which takes over a megabyte.
    // Inlined, so that only the crates that call it compile operators for every dtype.
    #[inline]
    pub const fn find(name: &str) -> Option<Operator> {
        match tensorpen_kernels::Operator::find(name) {
            Some(operator) => Some(Operator(*operator)),
            None => None,
        }
    }

    /// ONNX's name for it.
    pub fn name(&self) -> &'static str {
        self.0.name()
    }
}

impl fmt::Debug for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One use of an [`Operator`], while it is put together.
///
/// ```
/// use tensorpen_guest::ops::{Operation, Operator};
/// use tensorpen_guest::prelude::*;
///
/// const MAX_POOL: Operator = Operator::find("MaxPool").unwrap();
///
/// let x = Tensor::from_vec([1, 1, 4], vec![1.0_f32, 5.0, 2.0, 3.0])?;
/// let results = Operation::new(MAX_POOL).arg(&x).attr("kernel_shape", [2]).run()?;
/// assert_eq!(results[0].downcast_ref::<f32>()?.as_slice(), [5.0, 5.0, 3.0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing runs until `run`"]
pub struct Operation<'a> {
    operator: Operator,
    inputs: Vec<Option<Cow<'a, AnyTensor>>>,
    attributes: Vec<(&'a str, AttrValue)>,
}

impl<'a> Operation<'a> {
    /// Begins with no inputs, and with every attribute at its default.
    pub fn new(operator: Operator) -> Self {
        Self { operator, inputs: Vec::new(), attributes: Vec::new() }
    }

    /// Passes the next input, in ONNX's order. Each item of a list counts as one.
    pub fn arg(mut self, tensor: impl AnyOperand<'a>) -> Self {
        self.inputs.push(Some(tensor.hold()));
        self
    }

    /// Leaves out an optional input. Those at the end need not be named so.
    pub fn skip_arg(mut self) -> Self {
        self.inputs.push(None);
        self
    }

    /// Passes an attribute, in place of any earlier one of that name. Its type must be ONNX's: a
    /// float is not written as an integer, and a flag is the integer 0 or 1.
    pub fn attr(mut self, name: &'a str, value: impl Setting) -> Self {
        self.attributes.retain(|(earlier, _)| *earlier != name);
        self.attributes.push((name, value.to_attr()));
        self
    }

    /// Runs the operator, and gives all of its results, the optional ones too.
    pub fn run(mut self) -> Result<Vec<AnyTensor>> {
        let inputs = self.inputs.iter_mut().map(|input| {
            input.as_mut().map(|tensor| match tensor {
                Cow::Borrowed(tensor) => borrow_any(tensor),
                Cow::Owned(tensor) => offer_any(tensor),
            })
        });
        let results =
            self.operator.0.run(&Threads, &mut Vec::from_iter(inputs), &self.attributes)?;
        results.into_iter().map(take_any).collect()
    }
}

/// An input of an [`Operation`]: a [`Tensor`] or an [`AnyTensor`], or a reference to one.
pub trait AnyOperand<'a>: Hold<'a> {}

impl<'a, T: Hold<'a>> AnyOperand<'a> for T {}

mod sealed {
    pub trait Hold<'a> {
        fn hold(self) -> super::Cow<'a, super::AnyTensor>;
    }
}
use sealed::Hold;

impl<'a> Hold<'a> for AnyTensor {
    fn hold(self) -> Cow<'a, AnyTensor> {
        Cow::Owned(self)
    }
}

impl<'a> Hold<'a> for &'a AnyTensor {
    fn hold(self) -> Cow<'a, AnyTensor> {
        Cow::Borrowed(self)
    }
}

impl<'a, T: Element> Hold<'a> for Tensor<T> {
    fn hold(self) -> Cow<'a, AnyTensor> {
        Cow::Owned(self.into())
    }
}

impl<'a, T: Element> Hold<'a> for &'a Tensor<T> {
    fn hold(self) -> Cow<'a, AnyTensor> {
        Cow::Borrowed(self.as_any())
    }
}
