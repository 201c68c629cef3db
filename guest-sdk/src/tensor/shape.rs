use std::ops::Deref;

use tensorpen_abi::MAX_RANK;

use crate::{DType, Result, reject};

/// Shapes of up to this many dimensions need no allocation.
pub(crate) const INLINE_RANK: usize = 6;

#[derive(Clone)]
pub(crate) enum Shape {
    Inline { rank: u8, dims: [usize; INLINE_RANK] },
    Heap(Box<[usize]>),
}

impl Shape {
    pub(crate) fn new(sizes: &[usize]) -> Self {
        Self::from_fn(sizes.len(), |axis| sizes[axis])
    }

    fn from_fn(rank: usize, size: impl Fn(usize) -> usize) -> Self {
        if rank > INLINE_RANK {
            return Self::Heap((0..rank).map(size).collect());
        }
        let dims = std::array::from_fn(|axis| if axis < rank { size(axis) } else { 0 });
        Self::Inline { rank: rank as u8, dims }
    }

    /// A host tensor's shape and its length in bytes, if a slice can hold it.
    #[cfg(target_arch = "wasm32")]
    pub(crate) fn from_host(dtype: DType, sizes: &[u64]) -> Result<(Self, usize)> {
        let shape = Self::from_fn(sizes.len(), |axis| sizes[axis] as usize);
        match checked_byte_len(dtype, &shape) {
            Some(len) if sizes.iter().all(|&size| usize::try_from(size).is_ok()) => {
                Ok((shape, len))
            }
            _ => reject!(
                "a tensor of {dtype}{sizes:?} is too large to load, since a slice holds less than \
                 2 GiB: read it in ranges as a `HostTensor`"
            ),
        }
    }
}

impl Deref for Shape {
    type Target = [usize];

    fn deref(&self) -> &[usize] {
        match self {
            Self::Inline { rank, dims } => &dims[..usize::from(*rank)],
            Self::Heap(dims) => dims,
        }
    }
}

fn checked_byte_len(dtype: DType, shape: &[usize]) -> Option<usize> {
    if shape.contains(&0) {
        return Some(0);
    }
    let len = shape.iter().try_fold(dtype.size(), |len, &size| len.checked_mul(size))?;
    isize::try_from(len).is_ok().then_some(len)
}

/// The bytes that a tensor of this dtype and shape takes.
pub(crate) fn byte_len(dtype: DType, shape: &[usize]) -> Result<usize> {
    if shape.len() > MAX_RANK {
        reject!("a tensor has at most {MAX_RANK} dimensions, not {}", shape.len());
    }
    match checked_byte_len(dtype, shape) {
        Some(len) => Ok(len),
        None => reject!("a tensor of {dtype}{shape:?} is too large for a function's memory"),
    }
}
