//! Tensors that count against a context.

use std::{any::Any, ops::Deref, sync::Arc};

use parking_lot::Mutex;

use super::{Budget, Charge, Draft, Footprint, Tensor, byte_len, pages::padded_len};
use crate::{DType, Error, Limits, Result, limits::sizes};

/// What the host spends on a tensor beside its elements, so that empty ones are not free.
const OVERHEAD: u64 = 384;

/// A context's memory budget, and its limit on one tensor.
#[derive(Clone)]
pub struct Account {
    pub budget: Arc<Budget>,
    tensor_size: u64,
}

/// A tensor with its share of a context's budget. Clones share both.
#[derive(Clone)]
pub struct Charged {
    tensor: Tensor,
    charge: Arc<Share>,
}

struct Share {
    _charge: Charge,
    /// What another layer keeps about these very bytes.
    note: Mutex<Option<Arc<dyn Any + Send + Sync>>>,
}

pub struct ChargedDraft {
    pub draft: Draft,
    charge: Arc<Share>,
}

impl Account {
    pub fn new(limits: &Limits, tenant: Option<Arc<Budget>>) -> Self {
        Budget::process().raise_limit_to(limits.memory_budget);
        Self {
            budget: Budget::within(tenant, limits.memory_budget),
            tensor_size: limits.tensor_size,
        }
    }

    /// Pays for what the host keeps beside tensors.
    pub fn footprint(&self, bytes: u64, purpose: &str) -> Result<Footprint> {
        Footprint::new(&self.budget, bytes, purpose)
    }

    fn charge(&self, dtype: DType, shape: &[usize]) -> Result<Arc<Share>> {
        let len = byte_len(dtype, shape)?;
        if len as u64 > self.tensor_size {
            let [bytes, limit] = sizes(len as u64, self.tensor_size);
            let facts = format!("{dtype}{shape:?} takes {bytes}, and a tensor may take {limit}");
            return Err(Error::limit(facts, "tensor_size"));
        }
        let overhead = OVERHEAD + size_of_val(shape) as u64;
        let _charge = self.budget.charge(padded_len(len) as u64 + overhead, "a tensor")?;
        Ok(Arc::new(Share { _charge, note: Mutex::default() }))
    }

    pub fn adopt(&self, tensor: Tensor) -> Result<Charged> {
        Ok(Charged { charge: self.charge(tensor.dtype(), tensor.shape())?, tensor })
    }

    pub fn draft(&self, dtype: DType, shape: &[usize]) -> Result<ChargedDraft> {
        Ok(ChargedDraft { charge: self.charge(dtype, shape)?, draft: Draft::zeroed(dtype, shape)? })
    }
}

impl ChargedDraft {
    /// For a draft whose bools are known to be 0 or 1, which saves reading it all.
    pub fn finish_as_is(self) -> Charged {
        Charged { tensor: self.draft.finish_as_is(), charge: self.charge }
    }

    pub fn finish(self) -> Charged {
        Charged { tensor: self.draft.finish(), charge: self.charge }
    }
}

impl Charged {
    pub fn into_tensor(self) -> Tensor {
        self.tensor
    }

    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.charge) > 1
    }

    /// A value that all clones share. It goes with the last of them, or when the bytes may change.
    pub fn note<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let note = self.charge.note.lock().get_or_insert_with(|| Arc::<T>::default()).clone();
        note.downcast().unwrap_or_default()
    }

    /// The tensor as a draft again, if nothing else can see it.
    pub fn into_draft(self) -> Result<ChargedDraft, Self> {
        let Self { tensor, charge } = self;
        match tensor.into_draft() {
            Ok(draft) => {
                let _note = charge.note.lock().take();
                Ok(ChargedDraft { draft, charge })
            }
            Err(tensor) => Err(Self { tensor, charge }),
        }
    }

    /// The bytes to change in place, after a copy if anything else can see them.
    pub fn make_mut(&mut self, account: &Account) -> Result<&mut [u8]> {
        match Arc::get_mut(&mut self.charge) {
            Some(share) => *share.note.get_mut() = None,
            None => self.charge = account.charge(self.dtype(), self.shape())?,
        }
        self.tensor.make_mut()
    }
}

impl Deref for Charged {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.tensor
    }
}
