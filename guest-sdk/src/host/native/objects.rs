//! What ids stand for, and the calls on tensors.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tensorpen_abi::signature::Access;

use super::calls::{Failure, Request};
use crate::host::Fate;
use crate::{AnyTensor, DType, Element, HostTensor, Result};

pub(super) type Shared = Arc<Mutex<AnyTensor>>;

#[derive(Clone)]
pub(super) enum Object {
    Tensor(Shared),
    Variable(Shared, Access),
    Request(Arc<Mutex<Request>>),
    /// A call that succeeded, and its results.
    Finished(Vec<Object>),
    /// A call that failed, or one of its results.
    Failed(Failure),
}

static OBJECTS: Mutex<BTreeMap<u64, Object>> = Mutex::new(BTreeMap::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

/// One test's panic must not fail the others.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Object {
    pub(super) fn get(id: u64) -> Object {
        lock(&OBJECTS).get(&id).cloned().expect("an id is valid until it is dropped")
    }

    pub(super) fn set(self, id: u64) {
        lock(&OBJECTS).insert(id, self);
    }

    pub(super) fn into_id(self) -> u64 {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        self.set(id);
        id
    }
}

/// The elements of a tensor or a variable.
pub(super) fn storage(id: u64) -> Shared {
    match Object::get(id) {
        Object::Tensor(storage) | Object::Variable(storage, _) => storage,
        _ => unreachable!("only tensors and variables have elements"),
    }
}

pub(super) fn value(id: u64) -> AnyTensor {
    lock(&storage(id)).clone()
}

pub(crate) fn drop_id(id: u64) {
    lock(&OBJECTS).remove(&id);
}

pub(crate) fn tensor_info(id: u64) -> (DType, Vec<u64>) {
    let storage = storage(id);
    let tensor = lock(&storage);
    (tensor.dtype(), tensor.shape().iter().map(|&size| size as u64).collect())
}

pub(crate) fn load(id: u64, fate: Fate) -> Result<AnyTensor> {
    let tensor = value(id);
    if fate != Fate::Keep {
        drop_id(id);
    }
    Ok(tensor)
}

pub(crate) fn read<T: Element>(tensor: &HostTensor<T>, start: u64, out: &mut [T]) {
    let storage = storage(tensor.any.id.get());
    out.copy_from_slice(&lock(&storage).buffer.elements()[start as usize..][..out.len()]);
}

pub(crate) fn write<T: Element>(id: u64, start: u64, elements: &[T]) {
    let storage = storage(id);
    lock(&storage).buffer.elements_mut()[start as usize..][..elements.len()]
        .copy_from_slice(elements);
}

pub(crate) fn tensor_new(dtype: DType, shape: &[u64]) -> u64 {
    let shape: Vec<usize> = shape.iter().map(|&size| size as usize).collect();
    give(AnyTensor::zeros(dtype, shape).expect("a draft fits the memory"))
}

pub(crate) fn copy(dtype: DType, shape: &[usize], bytes: &[u8]) -> u64 {
    give(AnyTensor::from_bytes(dtype, shape, bytes).expect("the bytes are a tensor's"))
}

pub(crate) fn give(tensor: AnyTensor) -> u64 {
    Object::Tensor(Arc::new(Mutex::new(tensor))).into_id()
}
