//! A tensor whose pages a trusted guest may borrow for one call.

use parking_lot::Mutex;

use super::{Account, Charged, ChargedDraft, pages::Pages};
use crate::{DType, Error, ErrorKind, Result};

/// Nothing else can see the tensor meanwhile, since it is a draft again.
pub struct Lent {
    pub dtype: DType,
    pub shape: Box<[usize]>,
    account: Account,
    state: Mutex<State>,
}

struct State {
    draft: Option<ChargedDraft>,
    is_away: bool,
}

impl Lent {
    pub fn new(draft: ChargedDraft, account: &Account) -> Self {
        let (dtype, shape) = (draft.draft.dtype(), draft.draft.shape().into());
        let state = Mutex::new(State { draft: Some(draft), is_away: false });
        Self { dtype, shape, account: account.clone(), state }
    }

    pub fn byte_len(&self) -> usize {
        self.shape.iter().product::<usize>() * self.dtype.size()
    }

    /// Lets `work` move the pages away, or back. If it fails, the tensor is lost.
    pub fn move_pages<T>(
        &self,
        away: bool,
        work: impl FnOnce(&mut Pages) -> Result<T>,
    ) -> Result<T> {
        let mut state = self.state.lock();
        state.is_away = true;
        let outcome =
            work(state.draft.as_mut().and_then(|lent| lent.draft.pages_mut()).ok_or_else(lost)?)?;
        state.is_away = away;
        Ok(outcome)
    }

    /// For a guest that wants more of it than to load it once.
    pub fn to_copy(&self) -> Result<Charged> {
        let mut copy = self.account.draft(self.dtype, &self.shape)?;
        let state = self.state.lock();
        let lent = state.draft.as_ref().filter(|_| !state.is_away).ok_or_else(lost)?;
        copy.draft.bytes_mut().copy_from_slice(lent.draft.bytes());
        Ok(copy.finish())
    }

    pub fn take_back(&self) -> Result<Charged> {
        let mut state = self.state.lock();
        state
            .draft
            .take()
            .filter(|_| !state.is_away)
            .map(ChargedDraft::finish_as_is)
            .ok_or_else(lost)
    }
}

fn lost() -> Error {
    Error::new(
        ErrorKind::Io,
        "the tensor was lost, since the system refused to move its pages back",
    )
}
