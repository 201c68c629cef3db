//! The table behind the ids that a guest holds.

use std::{
    collections::HashMap,
    hash::{BuildHasher, BuildHasherDefault, Hasher, RandomState},
    sync::Arc,
};

use super::{GuestVariable, NestedCall, Operand};
use crate::{
    Error, Result,
    tensor::{Charged, ChargedDraft, Draft, Lent},
};

pub enum Entry {
    Operand(Operand),
    /// Its bools are normalised as they are written.
    Draft(ChargedDraft),
    /// With the number of its results, once it has been waited for.
    Call(Box<dyn NestedCall>, Option<usize>),
    /// A call or a pending tensor that was waited for.
    Failed(Error),
}

/// Ids count up from a random start and are never used again, so one from an earlier call or
/// another instance names nothing. The table holds only the running call's entries.
pub struct Ids {
    entries: HashMap<u64, Entry, BuildHasherDefault<IdHasher>>,
    next: u64,
    limit: usize,
}

/// The host chooses the keys, so they need spreading but no defence against collisions.
#[derive(Default)]
struct IdHasher(u64);

impl Hasher for IdHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, id: u64) {
        self.0 = (self.0 ^ id).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

impl Ids {
    pub fn new(limit: usize) -> Self {
        let next = RandomState::new().hash_one(0) >> 3 | 1 << 61;
        Self { entries: HashMap::default(), next, limit }
    }

    /// The id that the next entry gets. Those after it follow in order.
    pub fn next(&self) -> u64 {
        self.next
    }

    pub fn insert(&mut self, entry: Entry) -> Result<u64> {
        if self.entries.len() >= self.limit {
            return Err(Error::limit(format_args!("the call holds {} ids", self.limit), "handles"));
        }
        self.entries.insert(self.next, entry);
        self.next += 1;
        Ok(self.next - 1)
    }

    pub fn insert_tensor(&mut self, tensor: Charged) -> Result<u64> {
        self.insert(Entry::Operand(Operand::Tensor(tensor)))
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.entries.shrink_to(64);
    }

    pub fn get(&mut self, id: u64) -> Result<&mut Entry> {
        self.entries.get_mut(&id).ok_or_else(|| unknown(id))
    }

    pub fn remove(&mut self, id: u64) -> Result<Entry> {
        self.entries.remove(&id).ok_or_else(|| unknown(id))
    }

    /// Gives an id that was just removed its entry again, or a later form of it.
    pub fn restore(&mut self, id: u64, entry: Entry) {
        self.entries.insert(id, entry);
    }

    /// The value to pass on. A draft can no longer be written after this.
    pub fn operand(&mut self, id: u64) -> Result<Operand> {
        let operand = self.take_operand(id)?;
        self.restore(id, Entry::Operand(operand.clone()));
        Ok(operand)
    }

    fn take_operand(&mut self, id: u64) -> Result<Operand> {
        match self.remove(id)? {
            Entry::Operand(Operand::Lent(lent)) => lent.to_copy().map(Operand::Tensor),
            Entry::Operand(operand) => Ok(operand),
            Entry::Draft(draft) => Ok(Operand::Tensor(draft.finish_as_is())),
            Entry::Failed(error) => Err(error),
            entry => Err(entry.is_not("a tensor")),
        }
    }

    pub fn tensor(&mut self, id: u64) -> Result<Charged> {
        self.operand(id).and_then(into_tensor)
    }

    pub fn take_tensor(&mut self, id: u64) -> Result<Charged> {
        self.take_operand(id).and_then(into_tensor)
    }

    /// Spends the id if it names a lent tensor and `is_wanted`.
    pub fn take_lent(&mut self, id: u64, is_wanted: bool) -> Option<Arc<Lent>> {
        let Some(Entry::Operand(Operand::Lent(lent))) = self.entries.get(&id) else { return None };
        is_wanted.then(|| lent.clone()).inspect(|_| drop(self.entries.remove(&id)))
    }

    pub fn bytes(&mut self, id: u64) -> Result<&[u8]> {
        if matches!(self.get(id)?, Entry::Operand(Operand::Lent(_))) {
            self.operand(id)?;
        }
        match self.get(id)? {
            Entry::Operand(Operand::Tensor(tensor)) => Ok(tensor.as_bytes()),
            Entry::Draft(draft) => Ok(draft.draft.bytes()),
            entry => Err(entry.is_not("a tensor")),
        }
    }

    pub fn draft(&mut self, id: u64) -> Result<&mut Draft> {
        match self.get(id)? {
            Entry::Draft(draft) => Ok(&mut draft.draft),
            entry => Err(entry.is_not("a draft")),
        }
    }

    pub fn variable(&mut self, id: u64) -> Result<Arc<dyn GuestVariable>> {
        match self.get(id)? {
            Entry::Operand(Operand::Variable(variable)) => Ok(variable.clone()),
            entry => Err(entry.is_not("a variable")),
        }
    }

    pub fn call(&mut self, id: u64) -> Result<&mut dyn NestedCall> {
        match self.get(id)? {
            Entry::Call(call, _) => Ok(call.as_mut()),
            Entry::Failed(error) => Err(error.clone()),
            entry => Err(entry.is_not("a call")),
        }
    }
}

impl Entry {
    pub fn is_not(&self, wanted: &str) -> Error {
        let found = match self {
            Self::Operand(Operand::Tensor(_) | Operand::Lent(_)) => "a finished tensor",
            Self::Operand(Operand::Pending(_)) => "a tensor that was not waited for",
            Self::Operand(Operand::Variable(_)) => "a variable",
            Self::Draft(_) => "a draft",
            Self::Call(..) => "a call",
            Self::Failed(_) => "an error",
        };
        Error::misuse(format!("the id names {found}, not {wanted}"))
    }
}

fn into_tensor(operand: Operand) -> Result<Charged> {
    match operand {
        Operand::Tensor(tensor) => Ok(tensor),
        other => Err(Entry::Operand(other).is_not("a tensor")),
    }
}

fn unknown(id: u64) -> Error {
    Error::misuse(format!("id {id:#x} is not one of this call's: it is spent, stale or made up"))
}
