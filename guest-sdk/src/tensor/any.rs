use std::fmt;

use super::{Buffer, Shape, Tensor, byte_len, with_element};
use crate::{DType, Element, Result, reject};

/// A [`Tensor`] whose dtype is known only at run time.
#[derive(Clone)]
pub struct AnyTensor {
    pub(crate) shape: Shape,
    pub(crate) buffer: Buffer,
}

impl AnyTensor {
    pub(crate) fn new(shape: &[usize], buffer: Buffer) -> Result<Self> {
        let (dtype, given) = (buffer.dtype(), buffer.bytes().len());
        let wanted = byte_len(dtype, shape)?;
        if given != wanted {
            let (wanted, given) = (wanted / dtype.size(), given / dtype.size());
            reject!("the shape {shape:?} takes {wanted} elements, but there are {given}");
        }
        Ok(Self { shape: Shape::new(shape), buffer })
    }

    /// A tensor full of zeros.
    pub fn zeros(dtype: DType, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        Self::new(shape, Buffer::zeroed(dtype, byte_len(dtype, shape)?)?)
    }

    /// A copy of little-endian elements. For `bool`, any byte but 0 is true.
    pub fn from_bytes(dtype: DType, shape: impl AsRef<[usize]>, bytes: &[u8]) -> Result<Self> {
        let shape = shape.as_ref();
        let wanted = byte_len(dtype, shape)?;
        if bytes.len() != wanted {
            reject!("{dtype}{shape:?} takes {wanted} bytes, but there are {}", bytes.len());
        }
        Self::new(shape, Buffer::from_bytes(dtype, bytes))
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.buffer.dtype()
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.as_bytes().len() / self.dtype().size()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.as_bytes().is_empty()
    }

    /// Whether the elements are a view that the host keeps, so that changing them takes a copy.
    pub fn is_shared(&self) -> bool {
        self.buffer.is_shared()
    }

    /// The elements' bytes, in row-major order.
    pub fn as_bytes(&self) -> &[u8] {
        self.buffer.bytes()
    }

    /// The same elements in another shape, without a copy.
    pub fn reshape(self, shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::new(shape.as_ref(), self.buffer)
    }

    /// This as a typed tensor, without a copy. Fails if it has another dtype.
    pub fn downcast<T: Element>(self) -> Result<Tensor<T>> {
        check_dtype(T::DTYPE, self.dtype())?;
        Ok(Tensor::wrap(self))
    }

    /// Borrows this as a typed tensor. Fails if it has another dtype.
    pub fn downcast_ref<T: Element>(&self) -> Result<&Tensor<T>> {
        check_dtype(T::DTYPE, self.dtype())?;
        Ok(Tensor::wrap_ref(self))
    }
}

impl fmt::Debug for AnyTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_element!(self.dtype(), T => Tensor::<T>::wrap_ref(self).fmt(f))
    }
}

impl PartialEq for AnyTensor {
    fn eq(&self, other: &Self) -> bool {
        self.dtype() == other.dtype()
            && with_element!(self.dtype(), T => Tensor::<T>::wrap_ref(self) == Tensor::wrap_ref(other))
    }
}

pub(crate) fn check_dtype(wanted: DType, given: DType) -> Result<()> {
    if wanted != given {
        reject!("expected a tensor of {wanted}, but got one of {given}");
    }
    Ok(())
}
