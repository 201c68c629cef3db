use std::fmt;
use std::marker::PhantomData;

use super::{AnyTensor, Buffer, Shape};
use crate::{Element, Result, reject};

/// A tensor in the function's memory: a shape, and elements in row-major order.
///
/// Large tensors enter and leave the sandbox without a copy. To save an allocation as well,
/// change an argument through [`as_mut_slice`](Self::as_mut_slice) and return it.
#[derive(Clone)]
#[repr(transparent)]
pub struct Tensor<T> {
    any: AnyTensor,
    element: PhantomData<T>,
}

impl<T: Element> Tensor<T> {
    pub(super) fn wrap(any: AnyTensor) -> Self {
        Self { any, element: PhantomData }
    }

    #[allow(unsafe_code)]
    pub(super) fn wrap_ref(any: &AnyTensor) -> &Self {
        // SAFETY: the type is transparent, and the buffer checks the dtype at each access.
        unsafe { &*std::ptr::from_ref(any).cast() }
    }

    pub(super) fn from_parts(shape: &[usize], elements: Vec<T>) -> Self {
        Self::wrap(AnyTensor { shape: Shape::new(shape), buffer: Buffer::from_vec(elements) })
    }

    /// Takes over `elements`. Fails unless there are as many as `shape` takes.
    pub fn from_vec(shape: impl AsRef<[usize]>, elements: Vec<T>) -> Result<Self> {
        AnyTensor::new(shape.as_ref(), Buffer::from_vec(elements)).map(Self::wrap)
    }

    /// A tensor full of zeros.
    pub fn zeros(shape: impl AsRef<[usize]>) -> Result<Self> {
        AnyTensor::zeros(T::DTYPE, shape).map(Self::wrap)
    }

    /// A tensor full of one value.
    pub fn full(shape: impl AsRef<[usize]>, value: T) -> Result<Self> {
        let mut tensor = Self::zeros(shape)?;
        tensor.as_mut_slice().fill(value);
        Ok(tensor)
    }

    /// A tensor with no dimensions and one element.
    pub fn scalar(value: T) -> Self {
        Self::from_parts(&[], vec![value])
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        self.any.shape()
    }

    /// The shape as an array, as in `let [n, d] = x.dims()?`. Fails if the rank is another.
    pub fn dims<const RANK: usize>(&self) -> Result<[usize; RANK]> {
        match self.shape().try_into() {
            Ok(dims) => Ok(dims),
            Err(_) => reject!("expected {RANK} dimensions, but the shape is {:?}", self.shape()),
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.as_slice().len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.any.is_empty()
    }

    /// Whether the elements are a view that the host keeps, so that changing them takes a copy.
    pub fn is_shared(&self) -> bool {
        self.any.is_shared()
    }

    /// The elements.
    pub fn as_slice(&self) -> &[T] {
        self.any.buffer.elements()
    }

    /// The elements, to change. The caller's tensor stays as it was.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self.any.buffer.elements_mut()
    }

    /// The elements, without a copy unless they are [shared](Self::is_shared).
    pub fn into_vec(self) -> Vec<T> {
        self.any.buffer.into_vec()
    }

    /// The only element. Fails if there are more or none.
    pub fn item(&self) -> Result<T> {
        match self.as_slice() {
            [item] => Ok(*item),
            _ => reject!("expected one element, but the shape is {:?}", self.shape()),
        }
    }

    /// The same elements in another shape, without a copy.
    pub fn reshape(self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.any.reshape(shape).map(Self::wrap)
    }

    /// A tensor of the same shape, with `f` applied to each element.
    pub fn map<U: Element>(&self, f: impl FnMut(T) -> U) -> Tensor<U> {
        Tensor::from_parts(self.shape(), self.as_slice().iter().copied().map(f).collect())
    }

    /// Borrows this without its element type.
    pub fn as_any(&self) -> &AnyTensor {
        &self.any
    }
}

/// A tensor with one dimension.
impl<T: Element> From<Vec<T>> for Tensor<T> {
    fn from(elements: Vec<T>) -> Self {
        Self::from_parts(&[elements.len()], elements)
    }
}

/// A tensor with one dimension.
impl<T: Element> FromIterator<T> for Tensor<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Vec::from_iter(elements).into()
    }
}

impl<T: Element> From<Tensor<T>> for AnyTensor {
    fn from(tensor: Tensor<T>) -> Self {
        tensor.any
    }
}

impl<T: Element> PartialEq for Tensor<T> {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape() && self.as_slice() == other.as_slice()
    }
}

impl<T: Element> fmt::Debug for Tensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 64;
        write!(f, "{}{:?} ", T::DTYPE, self.shape())?;
        let mut list = f.debug_list();
        list.entries(self.as_slice().iter().take(SHOWN));
        if self.len() > SHOWN { list.finish_non_exhaustive() } else { list.finish() }
    }
}
