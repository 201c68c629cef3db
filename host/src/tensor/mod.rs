//! Tensors in this process's memory, and the budgets that they count against.

mod address_range;
mod budget;
mod charged;
mod element;
mod lent;
pub(crate) mod pages;
mod recycling;
mod storage;

use std::{fmt, sync::Arc};

pub(crate) use budget::{Budget, Charge, Footprint, Reclaim, charge_mappings};
pub(crate) use charged::{Account, Charged, ChargedDraft};
pub use element::Element;
pub(crate) use element::add_into;
pub(crate) use lent::Lent;
pub(crate) use recycling::Recycler;
pub(crate) use storage::{SharedFile, Storage};
use tensorpen_abi::MAX_RANK;

use crate::{DType, Error, ErrorKind, Result};

#[cfg(target_endian = "big")]
compile_error!(
    "tensors cross the sandbox's boundary as they are, so the host must be little-endian"
);

/// An array in this process's memory, in row-major order. It never changes, and clones share it.
#[derive(Clone)]
pub struct Tensor(Arc<Draft>);

/// A tensor that is still being written.
pub(crate) struct Draft {
    dtype: DType,
    shape: Box<[usize]>,
    storage: Storage,
}

/// The bytes in a tensor of this dtype and shape, or why there can be no such tensor.
pub(crate) fn byte_len(dtype: DType, shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        let rank = shape.len();
        return Err(Error::invalid(format!(
            "a tensor has at most {MAX_RANK} dimensions, not {rank}"
        )));
    }
    // As in NumPy, the other dimensions of an empty tensor must not overflow either.
    let mut sizes = shape.iter().filter(|&&size| size != 0);
    match sizes.try_fold(dtype.size(), |bytes, &size| bytes.checked_mul(size)) {
        Some(bytes) if isize::try_from(bytes).is_ok() => {
            Ok(if shape.contains(&0) { 0 } else { bytes })
        }
        _ => Err(Error::new(
            ErrorKind::LimitExceeded,
            format!("a tensor of {dtype}{shape:?} is too large for any machine"),
        )),
    }
}

impl Draft {
    /// Charges the process's budget, then allocates. Large drafts take memory only as they fill.
    pub fn zeroed(dtype: DType, shape: &[usize]) -> Result<Self> {
        Ok(Self { dtype, shape: shape.into(), storage: Storage::zeroed(byte_len(dtype, shape)?)? })
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn bytes(&self) -> &[u8] {
        self.storage.bytes()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.storage.bytes_mut()
    }

    pub fn pages_mut(&mut self) -> Option<&mut pages::Pages> {
        self.storage.pages_mut()
    }

    /// Whether pages may be moved here.
    pub fn allow_for_moves(&mut self) -> bool {
        self.storage.allow_for_moves()
    }

    /// Where the pages go when the tensor is dropped unchanged. `None` frees them.
    pub fn recycle_to(&mut self, home: Option<&Arc<Recycler>>) {
        self.storage.set_home(home.map(Arc::downgrade).unwrap_or_default());
    }

    /// For a draft whose bools are known to be 0 or 1.
    fn finish_as_is(self) -> Tensor {
        Tensor(Arc::new(self))
    }

    pub fn finish(mut self) -> Tensor {
        normalize(self.dtype, self.bytes_mut());
        self.finish_as_is()
    }
}

/// Any byte but 0 in a bool tensor becomes 1.
pub(crate) fn normalize(dtype: DType, bytes: &mut [u8]) {
    if dtype != DType::Bool {
        return;
    }
    for chunk in bytes.chunks_mut(4096) {
        // Reading first leaves pages that were never written unallocated.
        if chunk.iter().fold(0, |bits, byte| bits | byte) > 1 {
            chunk.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
    }
}

impl Tensor {
    /// A tensor of these elements.
    pub fn from_slice<T: Element>(shape: &[usize], elements: &[T]) -> Result<Self> {
        Self::from_bytes(T::DTYPE, shape, T::bytes_of(elements))
    }

    /// A tensor of these little-endian elements.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        let (needed, given) = (byte_len(dtype, shape)?, bytes.len());
        if needed != given {
            let (elements, found) = (needed / dtype.size(), given as f64 / dtype.size() as f64);
            return Err(Error::invalid(format!(
                "{dtype}{shape:?} has {elements} elements, but the data has {found}"
            )));
        }
        let mut draft = Draft::zeroed(dtype, shape)?;
        draft.bytes_mut().copy_from_slice(bytes);
        Ok(draft.finish())
    }

    /// A tensor whose elements `element` computes from their row-major index.
    pub fn from_fn<T: Element>(
        shape: &[usize],
        mut element: impl FnMut(usize) -> T,
    ) -> Result<Self> {
        let mut draft = Draft::zeroed(T::DTYPE, shape)?;
        for (index, bytes) in draft.bytes_mut().chunks_exact_mut(size_of::<T>()).enumerate() {
            bytes.copy_from_slice(T::bytes_of(&[element(index)]));
        }
        Ok(draft.finish())
    }

    /// A tensor of zeros.
    pub fn zeros(dtype: DType, shape: &[usize]) -> Result<Self> {
        Ok(Draft::zeroed(dtype, shape)?.finish())
    }

    /// A tensor of rank 0.
    pub fn scalar<T: Element>(value: T) -> Result<Self> {
        Self::from_slice(&[], &[value])
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// The size of each dimension, outermost first.
    pub fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    /// The elements as little-endian bytes.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.bytes()
    }

    /// The elements, if they have type `T`.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        if self.dtype() != T::DTYPE {
            return Err(Error::invalid(format!(
                "the tensor holds {}, not {}",
                self.dtype(),
                T::DTYPE
            )));
        }
        T::elements_of(self.as_bytes())
            .ok_or_else(|| Error::internal("a tensor's bytes are not elements of its dtype"))
    }

    pub(crate) fn storage(&self) -> &Storage {
        &self.0.storage
    }

    /// The tensor as a draft again, if nothing else can see it.
    pub(crate) fn into_draft(self) -> Result<Draft, Self> {
        match Arc::try_unwrap(self.0) {
            Ok(draft) if draft.storage.is_private() => Ok(draft),
            Ok(draft) => Err(Self(Arc::new(draft))),
            Err(shared) => Err(Self(shared)),
        }
    }

    /// The bytes to change in place, after a copy if anything else can see them.
    pub(crate) fn make_mut(&mut self) -> Result<&mut [u8]> {
        if !Arc::get_mut(&mut self.0).is_some_and(|draft| draft.storage.is_private()) {
            *self = Self::from_bytes(self.dtype(), self.shape(), self.as_bytes())?;
        }
        let draft = Arc::get_mut(&mut self.0).ok_or_else(|| Error::internal("a copy is shared"))?;
        draft.storage.forget_reuse();
        draft.recycle_to(None);
        Ok(draft.bytes_mut())
    }
}

/// Tensors are equal if their dtypes, shapes and bits are.
impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        self.dtype() == other.dtype()
            && self.shape() == other.shape()
            && self.as_bytes() == other.as_bytes()
    }
}

impl Eq for Tensor {}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({}{:?})", self.dtype(), self.shape())
    }
}
