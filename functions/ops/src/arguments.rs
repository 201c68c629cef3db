//! Carries a function's arguments to its operator, and the results back. Every function calls
//! these, so none is inlined.

use tensorpen_guest::ops::{Operation, Operator};
use tensorpen_guest::prelude::*;
use tensorpen_kernels::AttrValue;

#[derive(Default)]
pub struct Arguments {
    inputs: Vec<Option<AnyTensor>>,
    attributes: Vec<(&'static str, AttrValue)>,
}

impl Arguments {
    #[inline(never)]
    pub fn input(&mut self, input: impl Input) {
        input.add_to(&mut self.inputs);
    }

    #[inline(never)]
    pub fn attribute(&mut self, name: &'static str, attribute: impl Attribute) {
        self.attributes.extend(attribute.value().map(|value| (name, value)));
    }

    #[inline(never)]
    pub fn run<R: Results>(self, operator: &Operator) -> Result<R> {
        self.results(operator).map(R::from_list)
    }

    #[inline(never)]
    fn results(self, operator: &Operator) -> Result<Vec<AnyTensor>> {
        let mut operation = Operation::new(*operator);
        for input in self.inputs {
            operation = match input {
                Some(input) => operation.arg(input),
                None => operation.skip_arg(),
            };
        }
        for (name, value) in self.attributes {
            operation = operation.attr(name, value);
        }
        operation.run()
    }
}

pub trait Input {
    fn add_to(self, inputs: &mut Vec<Option<AnyTensor>>);
}

impl Input for AnyTensor {
    fn add_to(self, inputs: &mut Vec<Option<AnyTensor>>) {
        inputs.push(Some(self));
    }
}

impl Input for Option<AnyTensor> {
    fn add_to(self, inputs: &mut Vec<Option<AnyTensor>>) {
        inputs.push(self);
    }
}

impl Input for Vec<AnyTensor> {
    fn add_to(self, inputs: &mut Vec<Option<AnyTensor>>) {
        inputs.extend(self.into_iter().map(Some));
    }
}

pub trait Attribute {
    fn value(self) -> Option<AttrValue>;
}

macro_rules! attributes {
    ($($ty:ty),*) => {$(
        impl Attribute for $ty {
            fn value(self) -> Option<AttrValue> {
                Some(self.into())
            }
        }
    )*};
}

attributes!(i64, f64, String, Vec<i64>, Vec<f64>, Vec<String>);

impl<A: Attribute> Attribute for Option<A> {
    fn value(self) -> Option<AttrValue> {
        self?.value()
    }
}

pub trait Results {
    fn from_list(list: Vec<AnyTensor>) -> Self;
}

impl Results for (Vec<AnyTensor>,) {
    fn from_list(list: Vec<AnyTensor>) -> Self {
        (list,)
    }
}

macro_rules! tuples {
    ($($count:literal: $tuple:ty;)*) => {$(
        impl Results for $tuple {
            fn from_list(list: Vec<AnyTensor>) -> Self {
                let array = <[AnyTensor; $count]>::try_from(list).ok();
                array.expect("the table gives the number of outputs").into()
            }
        }
    )*};
}

tuples! {
    1: (AnyTensor,);
    2: (AnyTensor, AnyTensor);
    3: (AnyTensor, AnyTensor, AnyTensor);
    4: (AnyTensor, AnyTensor, AnyTensor, AnyTensor);
}
