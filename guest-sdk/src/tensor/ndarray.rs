//! Views and conversions for `ndarray`.

use ndarray::{Array, ArrayView, ArrayViewMut, Dimension};

use crate::{Element, Error, Result, Tensor, reject};

impl<T: Element> Tensor<T> {
    /// Borrows this as an `ndarray` view. Fails unless `D`, such as `Ix2`, fits the rank.
    pub fn as_ndarray<D: Dimension>(&self) -> Result<ArrayView<'_, T, D>> {
        ArrayView::from_shape(dimension::<D>(self.shape())?, self.as_slice())
            .map_err(Error::rejected)
    }

    /// Borrows this as an `ndarray` view, to change it. Fails unless `D` fits the rank.
    pub fn as_ndarray_mut<D: Dimension>(&mut self) -> Result<ArrayViewMut<'_, T, D>> {
        let dimension = dimension::<D>(self.shape())?;
        ArrayViewMut::from_shape(dimension, self.as_mut_slice()).map_err(Error::rejected)
    }
}

fn dimension<D: Dimension>(shape: &[usize]) -> Result<D> {
    if let Some(rank) = D::NDIM.filter(|&rank| rank != shape.len()) {
        reject!("expected {rank} dimensions, but the shape is {shape:?}");
    }
    let mut dimension = D::zeros(shape.len());
    shape.iter().enumerate().for_each(|(axis, &size)| dimension[axis] = size);
    Ok(dimension)
}

/// Takes over the elements if they are in row-major order, and copies them otherwise.
impl<T: Element, D: Dimension> From<Array<T, D>> for Tensor<T> {
    fn from(array: Array<T, D>) -> Self {
        let (shape, len) = (array.shape().to_vec(), array.len());
        let elements = if array.is_standard_layout() {
            // A sliced array still owns the elements around its own.
            let (mut elements, start) = array.into_raw_vec_and_offset();
            let start = start.unwrap_or(0);
            elements.truncate(start + len);
            elements.drain(..start);
            elements
        } else {
            array.iter().copied().collect()
        };
        Self::from_parts(&shape, elements)
    }
}
