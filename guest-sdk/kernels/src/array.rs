use crate::{Element, Result, shape};

/// A borrowed tensor: a shape, and its elements in row-major order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View<'a, T> {
    shape: &'a [usize],
    data: &'a [T],
}

impl<'a, T: Element> View<'a, T> {
    /// Fails unless `data` has as many elements as `shape` takes.
    pub fn new(shape: &'a [usize], data: &'a [T]) -> Result<Self> {
        shape::check_len(shape, data.len())?;
        Ok(Self { shape, data })
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &'a [usize] {
        self.shape
    }

    /// The elements.
    pub fn data(&self) -> &'a [T] {
        self.data
    }
}

/// An owned tensor: a shape, and its elements in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Array<T> {
    shape: Vec<usize>,
    data: Vec<T>,
}

impl<T: Element> Array<T> {
    /// Fails unless `data` has as many elements as `shape` takes.
    pub fn new(shape: Vec<usize>, data: Vec<T>) -> Result<Self> {
        shape::check_rank(shape.len())?;
        shape::check_len(&shape, data.len())?;
        Ok(Self { shape, data })
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements.
    pub fn data(&self) -> &[T] {
        &self.data
    }

    /// The shape and the elements.
    pub fn into_parts(self) -> (Vec<usize>, Vec<T>) {
        (self.shape, self.data)
    }
}
