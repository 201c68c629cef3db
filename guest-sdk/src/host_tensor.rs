//! Tensors that stay with the host.

use std::fmt;
use std::marker::PhantomData;

use tensorpen_abi::MAX_RANK;

use crate::host::{self, Fate};
use crate::id::Id;
use crate::tensor::check_dtype;
use crate::{AnyTensor, DType, Element, Result, Tensor, reject};

/// A [`HostTensor`] whose dtype is known only at run time.
pub struct AnyHostTensor {
    pub(crate) id: Id,
    dtype: DType,
    shape: Vec<u64>,
}

/// A tensor that stays outside the function's memory, so it can be larger than that.
///
/// Returning it, or passing it to a nested call, copies nothing. It lasts until the call ends.
pub struct HostTensor<T> {
    pub(crate) any: AnyHostTensor,
    element: PhantomData<T>,
}

/// A [`HostTensor`] that is still being written.
pub struct Draft<T>(HostTensor<T>);

impl AnyHostTensor {
    pub(crate) fn new(id: Id) -> Self {
        let (dtype, shape) = host::tensor_info(id.get());
        Self { id, dtype, shape }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> u64 {
        // Sizes that overflow on the way to a zero still give zero.
        self.shape.iter().fold(1, |len, &size| len.wrapping_mul(size))
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Brings the whole tensor into the function's memory.
    pub fn load(&self) -> Result<AnyTensor> {
        host::load(self.id.get(), Fate::Keep)
    }

    /// As [`load`](Self::load), but a large tensor's pages can move.
    pub fn into_tensor(self) -> Result<AnyTensor> {
        host::load(self.id.into_raw(), Fate::Spend)
    }

    /// This as a typed tensor. Fails if it has another dtype.
    pub fn downcast<T: Element>(self) -> Result<HostTensor<T>> {
        check_dtype(T::DTYPE, self.dtype)?;
        Ok(HostTensor { any: self, element: PhantomData })
    }

    fn check_range(&self, start: u64, len: usize) -> Result<()> {
        let total = self.len();
        if start.checked_add(len as u64).is_none_or(|end| end > total) {
            reject!("{len} elements from element {start} are outside a tensor of {total}");
        }
        Ok(())
    }
}

impl<T: Element> HostTensor<T> {
    /// The size of each dimension.
    pub fn shape(&self) -> &[u64] {
        self.any.shape()
    }

    /// The shape as an array, as in `let [n, d] = x.dims()?`. Fails if the rank is another.
    pub fn dims<const RANK: usize>(&self) -> Result<[u64; RANK]> {
        match self.shape().try_into() {
            Ok(dims) => Ok(dims),
            Err(_) => reject!("expected {RANK} dimensions, but the shape is {:?}", self.shape()),
        }
    }

    /// The number of elements.
    pub fn len(&self) -> u64 {
        self.any.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.any.is_empty()
    }

    /// Fills `out` with the elements from number `start` on, in row-major order.
    pub fn read(&self, start: u64, out: &mut [T]) -> Result<()> {
        self.any.check_range(start, out.len())?;
        host::read(self, start, out);
        Ok(())
    }

    /// Brings the whole tensor into the function's memory.
    pub fn load(&self) -> Result<Tensor<T>> {
        self.any.load()?.downcast()
    }

    /// As [`load`](Self::load), but a large tensor's pages can move.
    pub fn into_tensor(self) -> Result<Tensor<T>> {
        self.any.into_tensor()?.downcast()
    }
}

impl<T: Element> Draft<T> {
    /// A draft full of zeros. One that passes the host's memory limit ends the call.
    pub fn zeros(shape: impl AsRef<[u64]>) -> Result<Self> {
        let shape = shape.as_ref();
        let bytes = shape.iter().try_fold(size_of::<T>() as u64, |n, &size| n.checked_mul(size));
        if shape.len() > MAX_RANK || (bytes.is_none() && !shape.contains(&0)) {
            reject!("no tensor can be as large as {}{shape:?}", T::DTYPE);
        }
        let id = Id::new(host::tensor_new(T::DTYPE, shape));
        AnyHostTensor { id, dtype: T::DTYPE, shape: shape.to_vec() }.downcast().map(Self)
    }

    /// Replaces the elements from number `start` on, in row-major order.
    pub fn write(&mut self, start: u64, elements: &[T]) -> Result<()> {
        self.0.any.check_range(start, elements.len())?;
        host::write(self.0.any.id.get(), start, elements);
        Ok(())
    }

    /// Fills `out` with the elements from number `start` on.
    pub fn read(&self, start: u64, out: &mut [T]) -> Result<()> {
        self.0.read(start, out)
    }

    /// Ends the writing.
    pub fn finish(self) -> HostTensor<T> {
        self.0
    }
}

/// Hands the tensor to the host. A large one's pages move.
impl From<AnyTensor> for AnyHostTensor {
    fn from(tensor: AnyTensor) -> Self {
        Self::new(Id::new(host::give(tensor)))
    }
}

/// Hands the tensor to the host. A large one's pages move.
impl<T: Element> From<Tensor<T>> for HostTensor<T> {
    fn from(tensor: Tensor<T>) -> Self {
        Self { any: AnyTensor::from(tensor).into(), element: PhantomData }
    }
}

impl<T> From<HostTensor<T>> for AnyHostTensor {
    fn from(tensor: HostTensor<T>) -> Self {
        tensor.any
    }
}

impl fmt::Debug for AnyHostTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?} on the host", self.dtype, self.shape)
    }
}

impl<T> fmt::Debug for HostTensor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.any.fmt(f)
    }
}

impl<T> fmt::Debug for Draft<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a draft of {:?}", self.0)
    }
}
