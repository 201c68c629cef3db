//! A tensor's elements, whatever their type.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use tensorpen_kernels::alignment;

use crate::{DType, Element, Result, fail};

/// A `Vec` whose element type is known only at run time, or a shared region of the host's.
///
/// `ptr` is aligned for `dtype`, and the `len` bytes there are valid elements of it. Unless it is
/// shared, it has `capacity` bytes from the global allocator.
pub(crate) struct Buffer {
    ptr: NonNull<u8>,
    len: usize,
    capacity: usize,
    dtype: DType,
    /// Writing would spoil later loads of the same tensor.
    shared: bool,
}

// SAFETY: a buffer owns plain numbers, as a `Vec` of them would.
unsafe impl Send for Buffer {}
// SAFETY: nothing changes through a shared reference.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub(crate) fn from_vec<T: Element>(vec: Vec<T>) -> Self {
        debug_assert_eq!(alignment(T::DTYPE), align_of::<T>());
        let mut vec = ManuallyDrop::new(vec);
        let (len, capacity) = (vec.len() * size_of::<T>(), vec.capacity() * size_of::<T>());
        let ptr = NonNull::new(vec.as_mut_ptr().cast()).expect("a Vec's pointer is never null");
        Self { ptr, len, capacity, dtype: T::DTYPE, shared: false }
    }

    /// `len` bytes from `allocate`, or `None` if it refuses.
    ///
    /// # Safety
    ///
    /// `allocate` is one of the global allocator's functions. The caller fills the bytes with
    /// valid elements before any is read.
    unsafe fn allocate(
        dtype: DType,
        len: usize,
        allocate: unsafe fn(Layout) -> *mut u8,
    ) -> Option<Self> {
        let layout = Layout::from_size_align(len, alignment(dtype)).ok()?;
        let ptr = match len {
            0 => NonNull::<u64>::dangling().cast(),
            // SAFETY: the size is not zero.
            _ => NonNull::new(unsafe { allocate(layout) })?,
        };
        Some(Self { ptr, len, capacity: len, dtype, shared: false })
    }

    pub(crate) fn zeroed(dtype: DType, len: usize) -> Result<Self> {
        // SAFETY: zero bytes are valid elements of every dtype.
        match unsafe { Self::allocate(dtype, len, alloc::alloc_zeroed) } {
            Some(buffer) => Ok(buffer),
            None => fail!("there is no memory left for a tensor of {len} bytes"),
        }
    }

    /// A buffer whose bytes `fill` writes.
    ///
    /// # Safety
    ///
    /// `fill` writes `len` bytes of valid elements at the pointer that it is given.
    pub(crate) unsafe fn filled(dtype: DType, len: usize, fill: impl FnOnce(*mut u8)) -> Self {
        // SAFETY: `fill` runs before anything reads.
        let Some(buffer) = (unsafe { Self::allocate(dtype, len, alloc::alloc) }) else {
            alloc::handle_alloc_error(Layout::array::<u8>(len).expect("a tensor fits a slice"));
        };
        fill(buffer.ptr.as_ptr());
        buffer
    }

    /// A copy of `bytes`, in which any byte but 0 counts as a true `bool`.
    pub(crate) fn from_bytes(dtype: DType, bytes: &[u8]) -> Self {
        if dtype == DType::Bool {
            return Self::from_vec(bytes.iter().map(|&byte| byte != 0).collect());
        }
        assert!(bytes.len().is_multiple_of(dtype.size()));
        // SAFETY: all the bytes are copied, and any bytes are valid for the other dtypes.
        unsafe { Self::filled(dtype, bytes.len(), |to| to.copy_from(bytes.as_ptr(), bytes.len())) }
    }

    /// Takes over a region.
    ///
    /// # Safety
    ///
    /// `tensor_load` gave `ptr` and `shared` for a tensor of this dtype and of `len` bytes, which
    /// is at least `REGION_BLOCK`. So the allocator will free it as one of its own regions.
    #[cfg(target_arch = "wasm32")]
    pub(crate) unsafe fn from_region(
        ptr: NonNull<u8>,
        len: usize,
        dtype: DType,
        shared: bool,
    ) -> Self {
        Self { ptr, len, capacity: len, dtype, shared }
    }

    pub(crate) fn dtype(&self) -> DType {
        self.dtype
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.shared
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        // SAFETY: the elements are initialised and have no padding.
        unsafe { std::slice::from_raw_parts(self.ptr.as_ptr(), self.len) }
    }

    pub(crate) fn elements<T: Element>(&self) -> &[T] {
        assert!(self.dtype == T::DTYPE);
        // SAFETY: `T` is the one type that has this dtype.
        unsafe { std::slice::from_raw_parts(self.ptr.cast().as_ptr(), self.len / size_of::<T>()) }
    }

    pub(crate) fn elements_mut<T: Element>(&mut self) -> &mut [T] {
        if self.shared {
            *self = self.clone();
        }
        let len = self.elements::<T>().len();
        // SAFETY: `elements` checked the type, and nothing else refers to an unshared buffer.
        unsafe { std::slice::from_raw_parts_mut(self.ptr.cast().as_ptr(), len) }
    }

    pub(crate) fn into_vec<T: Element>(self) -> Vec<T> {
        let mut buffer = ManuallyDrop::new(self);
        let len = buffer.elements_mut::<T>().len();
        let ptr = buffer.ptr.cast().as_ptr();
        // SAFETY: the buffer is unshared now, so it has the layout of a `Vec<T>` of this capacity.
        unsafe { Vec::from_raw_parts(ptr, len, buffer.capacity / size_of::<T>()) }
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        // SAFETY: all the bytes are copied, from valid elements.
        unsafe {
            Self::filled(self.dtype, self.len, |to| to.copy_from(self.ptr.as_ptr(), self.len))
        }
    }
}

impl Drop for Buffer {
    // Every early return drops tensors, so a copy at each would swell a module.
    #[inline(never)]
    fn drop(&mut self) {
        if self.capacity > 0 {
            // SAFETY: this is the layout of the allocation, or that of a region, shared or not,
            // which the allocator passes to `region_free`.
            unsafe {
                let layout =
                    Layout::from_size_align_unchecked(self.capacity, alignment(self.dtype));
                alloc::dealloc(self.ptr.as_ptr(), layout);
            }
        }
    }
}
