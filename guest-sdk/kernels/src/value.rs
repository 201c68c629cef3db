#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::borrow::Cow;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crate::error::rejected;
use crate::{Array, DType, Element, Result, View, memory, shape};

/// A tensor whose dtype is known only at run time, and whose elements are borrowed or owned.
///
/// An operator may write its result over an owned input. One that only changes the shape gives
/// the same elements back.
pub struct Value<'a> {
    shape: Cow<'a, [usize]>,
    elements: Elements,
}

/// `len` valid and aligned elements of `dtype`. If `capacity` is not 0, they are in an owned allocation of so
/// many bytes, laid out as a `Vec` would. Otherwise they are borrowed for the value's lifetime.
struct Elements {
    pointer: NonNull<u8>,
    len: usize,
    capacity: usize,
    dtype: DType,
}

// SAFETY: these are plain numbers, owned or behind a shared borrow.
unsafe impl Send for Elements {}
// SAFETY: nothing changes through a shared reference.
unsafe impl Sync for Elements {}

/// That of a `Vec` of the dtype's elements.
#[inline]
pub fn alignment(dtype: DType) -> usize {
    dtype.size().min(align_of::<u64>())
}

impl Elements {
    fn empty(dtype: DType) -> Self {
        Self { pointer: NonNull::<u64>::dangling().cast(), len: 0, capacity: 0, dtype }
    }
}

impl Drop for Elements {
    #[inline(never)]
    fn drop(&mut self) {
        if self.capacity > 0 {
            // SAFETY: this is the layout with which the elements were allocated.
            unsafe {
                let align = alignment(self.dtype);
                let layout = Layout::from_size_align_unchecked(self.capacity, align);
                alloc::dealloc(self.pointer.as_ptr(), layout);
            }
        }
    }
}

impl<'a> Value<'a> {
    /// A value of these little-endian elements, which it borrows if it can. For `bool`, any byte
    /// but 0 is true.
    pub fn from_bytes(dtype: DType, shape: &'a [usize], bytes: &'a [u8]) -> Result<Self> {
        let (len, pointer) = (shape::count(shape)?, NonNull::from(bytes).cast::<u8>());
        if len.checked_mul(dtype.size()) != Some(bytes.len()) {
            return Err(rejected!("{} bytes are no tensor of {dtype}{shape:?}", bytes.len()));
        }
        // Each run of a model views its masks anew, and without an early exit this is vectors.
        if dtype == DType::Bool && bytes.iter().fold(0, |bits, byte| bits | byte) > 1 {
            return Self::from_vec(shape.to_vec(), memory::tabulate(len, |at| bytes[at] != 0)?);
        }
        if pointer.addr().get().is_multiple_of(alignment(dtype)) {
            let elements = Elements { pointer, len, capacity: 0, dtype };
            return Ok(Self { shape: shape.into(), elements });
        }
        // SAFETY: all the bytes are copied, and any bytes are valid for a dtype wider than `bool`.
        unsafe {
            let copy = Self::uninit(dtype, shape.to_vec())?;
            copy.pointer().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Ok(copy)
        }
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.elements.dtype
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements. Fails if they have another type.
    pub fn data<T: Element>(&self) -> Result<&[T]> {
        self.expect(T::DTYPE)?;
        // SAFETY: `T` is the one type that has this dtype.
        Ok(unsafe { std::slice::from_raw_parts(self.pointer().cast(), self.len()) })
    }

    /// A value that borrows this one, so that an operator leaves it as it is.
    pub fn borrowed(&self) -> Value<'_> {
        Value {
            shape: Cow::Borrowed(&self.shape),
            elements: Elements { capacity: 0, ..self.elements },
        }
    }

    /// A value that borrows nothing. Borrowed elements are copied.
    #[inline(never)]
    pub fn into_owned(self) -> Result<Value<'static>> {
        if self.is_owned() {
            return Ok(Value { shape: self.shape.into_owned().into(), elements: self.elements });
        }
        // SAFETY: all the bytes are copied, from valid elements.
        unsafe {
            let copy = Value::uninit(self.dtype(), self.shape.to_vec())?;
            copy.pointer()
                .copy_from_nonoverlapping(self.pointer(), self.len() * self.dtype().size());
            Ok(copy)
        }
    }

    /// A typed tensor. Fails if the elements have another type; borrowed ones are copied.
    pub fn into_array<T: Element>(self) -> Result<Array<T>> {
        self.expect(T::DTYPE)?;
        let Value { shape, elements } = self.into_owned()?;
        let Elements { pointer, len, capacity, .. } = *ManuallyDrop::new(elements);
        // SAFETY: the elements are owned, and laid out as a `Vec<T>`.
        let data =
            unsafe { Vec::from_raw_parts(pointer.cast().as_ptr(), len, capacity / size_of::<T>()) };
        Array::new(shape.into_owned(), data)
    }

    #[inline(never)]
    pub(crate) fn expect(&self, dtype: DType) -> Result<()> {
        if self.dtype() != dtype {
            return Err(rejected!("expected a tensor of {dtype}, but got one of {}", self.dtype()));
        }
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.elements.len
    }

    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    pub(crate) fn is_owned(&self) -> bool {
        self.elements.capacity > 0
    }

    /// The elements, which may be written only if they are owned.
    pub(crate) fn pointer(&self) -> *mut u8 {
        self.elements.pointer.as_ptr()
    }

    /// The elements' bytes.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the elements are valid and have no padding.
        unsafe { std::slice::from_raw_parts(self.pointer(), self.len() * self.dtype().size()) }
    }

    /// The same elements in another shape.
    #[inline(never)]
    pub fn reshaped(self, shape: Vec<usize>) -> Result<Self> {
        shape::check_rank(shape.len())?;
        shape::check_len(&shape, self.len())?;
        Ok(Self { shape: shape.into(), elements: self.elements })
    }

    /// Room for a result.
    ///
    /// # Safety
    /// The caller writes valid elements before any is read.
    pub(crate) unsafe fn uninit(dtype: DType, shape: Vec<usize>) -> Result<Self> {
        shape::check_rank(shape.len())?;
        let (len, mut elements) = (shape::count(&shape)?, Elements::empty(dtype));
        if len > 0 {
            let refusal = || memory::refusal(len, dtype.size());
            let capacity = len.checked_mul(dtype.size()).ok_or_else(refusal)?;
            let layout =
                Layout::from_size_align(capacity, alignment(dtype)).map_err(|_| refusal())?;
            // SAFETY: the size is not zero.
            let pointer = NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(refusal)?;
            elements = Elements { pointer, len, capacity, dtype };
        }
        Ok(Self { shape: shape.into(), elements })
    }

    /// Room for a result: the memory of the first of `inputs` that is owned and fits, which is
    /// left empty, or else new memory.
    ///
    /// # Safety
    /// As for [`uninit`](Self::uninit).
    pub(crate) unsafe fn recycle(
        dtype: DType,
        shape: Vec<usize>,
        inputs: &mut [Value<'_>],
    ) -> Result<Self> {
        let len = shape::count(&shape)?;
        let fits = |input: &&mut Value<'_>| {
            input.is_owned() && input.len() == len && input.dtype().size() == dtype.size()
        };
        let Some(input) = inputs.iter_mut().find(fits) else {
            // SAFETY: the caller's promise.
            return unsafe { Self::uninit(dtype, shape) };
        };
        let empty = Value { shape: Cow::Borrowed(&[0]), elements: Elements::empty(input.dtype()) };
        let mut elements = std::mem::replace(input, empty).elements;
        elements.dtype = dtype;
        Ok(Self { shape: shape.into(), elements })
    }

    /// Reads the same bytes as another dtype.
    ///
    /// # Safety
    /// The dtype has the same size, and if it is `bool`, every byte is 0 or 1.
    pub(crate) unsafe fn relabel(&mut self, dtype: DType) {
        self.elements.dtype = dtype;
    }

    /// Takes over `data`. Fails unless it has as many elements as `shape` takes.
    pub fn from_vec<T: Element>(shape: Vec<usize>, data: Vec<T>) -> Result<Self> {
        Array::new(shape, data).map(Self::from)
    }

    /// A list that borrows its elements.
    pub(crate) fn from_slice<T: Element>(data: &'a [T]) -> Self {
        let pointer = NonNull::from(data).cast();
        let elements = Elements { pointer, len: data.len(), capacity: 0, dtype: T::DTYPE };
        Self { shape: vec![data.len()].into(), elements }
    }

    /// Borrows this as a typed tensor. Fails if the elements have another type.
    pub fn view<T: Element>(&self) -> Result<View<'_, T>> {
        View::new(&self.shape, self.data()?)
    }
}

impl<'a, T: Element> From<View<'a, T>> for Value<'a> {
    fn from(view: View<'a, T>) -> Self {
        let (pointer, len) = (NonNull::from(view.data()).cast(), view.data().len());
        let elements = Elements { pointer, len, capacity: 0, dtype: T::DTYPE };
        Self { shape: view.shape().into(), elements }
    }
}

impl<T: Element> From<Array<T>> for Value<'_> {
    fn from(array: Array<T>) -> Self {
        let (shape, data) = array.into_parts();
        let mut data = ManuallyDrop::new(data);
        let pointer =
            NonNull::new(data.as_mut_ptr().cast()).expect("a Vec's pointer is never null");
        let capacity = data.capacity() * size_of::<T>();
        let elements = Elements { pointer, len: data.len(), capacity, dtype: T::DTYPE };
        Self { shape: shape.into(), elements }
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:?}", self.dtype(), self.shape())
    }
}
