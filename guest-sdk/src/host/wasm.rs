//! The host calls that take pointers, behind slices.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr::NonNull;

use tensorpen_abi::{AttrValue, REGION_BLOCK, flags};

pub(crate) use super::imports::{
    arg, arg_count, call_result, call_result_count, device_count, device_current, drop_id,
    error_raise, result, variable_add, variable_assign, variable_new, variable_read, variable_rows,
    variable_scatter_add, wait,
};
use super::{Fate, imports};
use crate::tensor::{Buffer, INLINE_RANK, Shape};
use crate::{AnyTensor, DType, Element, HostTensor, Result, runtime};

thread_local! {
    static CALLS: Cell<u64> = const { Cell::new(0) };
}

pub(crate) fn begin_call() {
    if CALLS.replace(CALLS.get() + 1) == 0 {
        runtime::start();
    }
}

/// Tells this call from the instance's earlier ones.
pub(crate) fn call_number() -> u64 {
    CALLS.get()
}

/// The length of an attribute that has a value. Writes its bytes if they fit.
pub(crate) fn attr(index: usize, out: &mut [u8]) -> Option<usize> {
    // SAFETY: the host writes within the slice.
    unsafe { imports::attr(index, out.as_mut_ptr(), out.len()) }.try_into().ok()
}

pub(crate) fn set_error(text: &str) {
    // SAFETY: the host reads within the string.
    unsafe { imports::fail(text.as_ptr(), text.len()) }
}

fn with_info<R>(id: u64, user: impl FnOnce(DType, &[u64]) -> R) -> R {
    let mut code = 0;
    // SAFETY: the host writes one u32, and within the slice.
    let mut ask = |dims: &mut [u64]| unsafe {
        imports::tensor_info(id, &raw mut code, dims.as_mut_ptr(), dims.len())
    };
    let (mut inline, mut heap) = ([0; INLINE_RANK], Vec::new());
    let rank = ask(&mut inline);
    if rank > INLINE_RANK {
        heap.resize(rank, 0);
        ask(&mut heap);
    }
    let dtype = DType::from_code(code).expect("this dtype needs a newer tensorpen-guest");
    user(dtype, inline.get(..rank).unwrap_or(&heap))
}

pub(crate) fn tensor_info(id: u64) -> (DType, Vec<u64>) {
    with_info(id, |dtype, dims| (dtype, dims.to_vec()))
}

pub(crate) fn arg_dtype(param: usize) -> DType {
    with_info(arg(param, 0), |dtype, _| dtype)
}

#[inline(always)]
pub(crate) fn load(id: u64, fate: Fate) -> Result<AnyTensor> {
    let tensor = fetch(id, fate == Fate::Keep);
    // Inlined, so that a module that never spends an id does not import `drop`.
    if fate == Fate::Spend && !tensor.as_ref().is_ok_and(|t| t.as_bytes().len() >= REGION_BLOCK) {
        drop_id(id);
    }
    tensor
}

/// Spends the id if the tensor is large, unless told to `keep` it.
fn fetch(id: u64, keep: bool) -> Result<AnyTensor> {
    let (dtype, layout) = with_info(id, |dtype, dims| (dtype, Shape::from_host(dtype, dims)));
    let (shape, len) = layout?;
    if len < REGION_BLOCK {
        // SAFETY: the host writes the tensor's `len` bytes, and its bools are 0 or 1.
        let buffer =
            unsafe { Buffer::filled(dtype, len, |to| imports::tensor_read(id, 0, to, len)) };
        return Ok(AnyTensor { shape, buffer });
    }
    let (flags, mut shared) = (if keep { flags::KEEP_ID } else { 0 }, 0);
    // SAFETY: the host writes one u32, and into a region that nothing else uses.
    let ptr = NonNull::new(unsafe { imports::tensor_load(id, flags, &raw mut shared) });
    let ptr = ptr.expect("the host ends a call that has no room for the tensor");
    // SAFETY: all of these describe the large tensor that was just loaded.
    let buffer = unsafe { Buffer::from_region(ptr, len, dtype, shared != 0) };
    Ok(AnyTensor { shape, buffer })
}

pub(crate) fn read<T: Element>(tensor: &HostTensor<T>, start: u64, out: &mut [T]) {
    let (id, offset) = (tensor.any.id.get(), start * size_of::<T>() as u64);
    // SAFETY: the host writes within the slice, whole elements of a tensor of `T`.
    unsafe { imports::tensor_read(id, offset, out.as_mut_ptr().cast(), size_of_val(out)) }
}

pub(crate) fn write<T: Element>(id: u64, start: u64, elements: &[T]) {
    let offset = start * size_of::<T>() as u64;
    // SAFETY: the host reads within the slice.
    unsafe { imports::tensor_write(id, offset, elements.as_ptr().cast(), size_of_val(elements)) }
}

pub(crate) fn tensor_new(dtype: DType, shape: &[u64]) -> u64 {
    // SAFETY: the host reads within the slice.
    unsafe { imports::tensor_new(dtype.code(), shape.as_ptr(), shape.len()) }
}

/// # Safety
///
/// With `GIVE_REGION`, `bytes` starts a region that is neither used nor freed afterwards.
unsafe fn tensor_from(dtype: DType, shape: &[usize], bytes: *const [u8], flags: u32) -> u64 {
    let (mut inline, mut heap) = ([0; INLINE_RANK], Vec::new());
    let dims = inline.get_mut(..shape.len()).unwrap_or_else(|| {
        heap.resize(shape.len(), 0);
        &mut heap
    });
    dims.iter_mut().zip(shape).for_each(|(dim, &size)| *dim = size as u64);
    // SAFETY: the host reads within both slices, and the caller answers for the flags.
    unsafe {
        imports::tensor_from(
            dtype.code(),
            dims.as_ptr(),
            dims.len(),
            bytes.cast(),
            bytes.len(),
            flags,
        )
    }
}

pub(crate) fn copy(dtype: DType, shape: &[usize], bytes: &[u8]) -> u64 {
    // SAFETY: no region is given up.
    unsafe { tensor_from(dtype, shape, bytes, 0) }
}

pub(crate) fn give(tensor: AnyTensor) -> u64 {
    if tensor.as_bytes().len() < REGION_BLOCK || tensor.is_shared() {
        return copy(tensor.dtype(), tensor.shape(), tensor.as_bytes());
    }
    let buffer = std::mem::ManuallyDrop::new(tensor.buffer);
    // SAFETY: every buffer this large starts a region, and this one is never dropped.
    unsafe { tensor_from(buffer.dtype(), &tensor.shape, buffer.bytes(), flags::GIVE_REGION) }
}

/// A text from a host call that gives its length, and writes it if it fits.
fn text(ask: impl Fn(&mut [u8]) -> usize) -> String {
    let mut bytes = vec![0; ask(&mut [])];
    ask(&mut bytes);
    String::from_utf8(bytes).expect("the host's texts are UTF-8")
}

pub(crate) fn device_name(index: usize) -> String {
    // SAFETY: the host writes within the slice.
    text(|out| unsafe { imports::device_name(index, out.as_mut_ptr(), out.len()) })
}

pub(crate) fn error_text(id: u64) -> String {
    // SAFETY: the host writes within the slice.
    text(|out| unsafe { imports::error_text(id, out.as_mut_ptr(), out.len()) })
}

pub(crate) fn call_new(callee: &str) -> u64 {
    // SAFETY: the host reads within the string.
    unsafe { imports::call_new(callee.as_ptr(), callee.len()) }
}

pub(crate) fn call_arg(id: u64, name: &str, value: u64) {
    // SAFETY: the host reads within the string.
    unsafe { imports::call_arg(id, name.as_ptr(), name.len(), value) }
}

pub(crate) fn call_attr(id: u64, name: &str, value: &AttrValue) {
    let (ty, mut bytes) = (value.ty().code(), Vec::new());
    value.encode(&mut bytes);
    // SAFETY: the host reads within the string and the vector.
    unsafe { imports::call_attr(id, name.as_ptr(), name.len(), ty, bytes.as_ptr(), bytes.len()) }
}

pub(crate) fn call_start(id: u64, device: &str) {
    // SAFETY: the host reads within the string.
    unsafe { imports::call_start(id, device.as_ptr(), device.len()) }
}
