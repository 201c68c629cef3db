//! The values that are known at load.

use std::borrow::Cow;

use tensorpen_guest::{DType, Element, Result};
use tensorpen_kernels::Value;

use crate::graph::Id;
use crate::values;

/// A tensor whose bytes are, wherever possible, still those in the model's file. They need not be
/// aligned, and there are as many as the shape takes.
#[derive(Clone, Debug)]
pub struct Constant<'m> {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub bytes: Cow<'m, [u8]>,
}

impl Constant<'_> {
    pub fn scalar<T: Element>(element: T) -> Self {
        Self { shape: Vec::new(), ..Self::list(&[element]) }
    }

    pub fn list<T: Element>(elements: &[T]) -> Self {
        let bytes = bytemuck::cast_slice(elements).to_vec().into();
        Self { dtype: T::DTYPE, shape: vec![elements.len()], bytes }
    }

    pub fn from_value(value: &Value<'_>) -> Self {
        let bytes = value.bytes().to_vec().into();
        Self { dtype: value.dtype(), shape: value.shape().to_vec(), bytes }
    }

    pub fn value(&self) -> Result<Value<'_>> {
        Ok(Value::from_bytes(self.dtype, &self.shape, &self.bytes)?)
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.dtype.size()
    }

    /// A copy of the elements, if they have this type.
    pub fn elements<T: Element + bytemuck::Pod>(&self) -> Option<Vec<T>> {
        (self.dtype == T::DTYPE).then(|| values::unaligned(&self.bytes).collect())
    }
}

/// What is known about a value. Derived weights are computed only as they are written into the
/// block of weights, so that loading holds no further copy.
#[derive(Clone, Debug)]
pub enum Known<'m> {
    /// Only a run knows the value.
    Nothing,
    Constant(Constant<'m>),
    /// A constant `f32` matrix, in the product's layout.
    Packed {
        source: Id,
        transposed: bool,
    },
    /// A constant `f32` tensor, with each entry of its first axis multiplied by a factor.
    Scaled {
        source: Id,
        factors: Vec<f32>,
    },
}

/// Every value of a model and its subgraphs, by id.
#[derive(Default)]
pub struct Table<'m>(pub Vec<Known<'m>>);

impl<'m> Table<'m> {
    pub fn add(&mut self, known: Known<'m>) -> Id {
        self.0.push(known);
        self.0.len() - 1
    }

    pub fn add_variable(&mut self) -> Id {
        self.add(Known::Nothing)
    }

    pub fn add_constant(&mut self, constant: Constant<'m>) -> Id {
        self.add(Known::Constant(constant))
    }

    pub fn constant(&self, id: Id) -> Option<&Constant<'m>> {
        match &self.0[id] {
            Known::Constant(constant) => Some(constant),
            _ => None,
        }
    }
}
