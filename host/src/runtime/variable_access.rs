//! A variable as one call holds it: what the call may do, and its writes until it succeeds.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Home, Variable, staging::Staged};
use crate::{
    DType, Error, ErrorKind, Result, Tensor,
    sandbox::{GuestVariable, Write},
    signature::Access,
    tensor::Charged,
};

pub(crate) struct Loan {
    pub variable: Variable,
    /// Shared by the loans of one variable to one call, so that all its writes apply at once.
    staged: Arc<Mutex<Staged>>,
    is_own: bool,
}

/// One call's loans.
#[derive(Default)]
pub(super) struct Loans {
    /// The first of each variable, in the order of the arguments.
    pub firsts: Vec<Arc<Loan>>,
    /// Their places, by the variable's identity.
    places: BTreeMap<usize, usize>,
}

impl Loan {
    /// Of a variable that the guest has made. Nobody outside the call can see it, so its writes
    /// apply at once.
    pub(super) fn own(variable: Variable) -> Arc<Self> {
        Arc::new(Self { variable, staged: Arc::default(), is_own: true })
    }

    /// Of an argument. It is added to the loans of the same call.
    pub(super) fn among(loans: &mut Loans, variable: &Variable, access: Access) -> Arc<Self> {
        let Loans { firsts, places } = loans;
        let first = firsts.get(*places.entry(variable.identity()).or_insert(firsts.len()));
        let variable = variable.for_guest(first.map(|first| first.variable.order()), access);
        let staged = first.map(|first| first.staged.clone());
        let is_first = staged.is_none();
        let loan = Arc::new(Self { variable, staged: staged.unwrap_or_default(), is_own: false });
        firsts.extend(is_first.then(|| loan.clone()));
        loan
    }

    /// Applies the writes of a call that has succeeded. Each variable gets all of its own or none,
    /// and if one of this process lacks the memory for a copy, no variable gets any.
    pub async fn commit_all(loans: &[Arc<Self>]) -> Result<()> {
        for Self { variable, staged, .. } in loans.iter().map(Arc::as_ref) {
            if let (Home::Here { value, .. }, true) = (variable.home(), staged.lock().adds()) {
                value.lock().make_mut(variable.layout().account)?;
            }
        }
        for Self { variable, staged, .. } in loans.iter().map(Arc::as_ref) {
            let Home::Away(remote) = variable.home() else { continue };
            let staged = std::mem::take(&mut *staged.lock());
            // The call's own deadline must not leave it unknown whether the write was applied.
            if let Some(write) = staged.into_one(variable.layout())? {
                remote.write(write, &variable.core().control()).await?;
            }
        }
        loans.iter().try_for_each(|loan| loan.commit_here())
    }

    /// Applies the writes so far, if the variable is in this process.
    pub fn commit_here(&self) -> Result<()> {
        let Home::Here { value, journal } = self.variable.home() else { return Ok(()) };
        let (staged, layout) = (std::mem::take(&mut *self.staged.lock()), self.variable.layout());
        let mut value = value.lock();
        for write in staged.into_writes() {
            if let Some(journal) = journal {
                journal.lock().push(write.clone(), layout)?;
            }
            layout.apply(&mut value, write)?;
        }
        Ok(())
    }

    /// All that was written to a stand-in since it was last asked.
    pub(super) fn take_writes(&self) -> Result<Option<Write>> {
        let Home::Here { journal: Some(journal), .. } = self.variable.home() else {
            return Err(Error::invalid("the variable was not made to keep its writes"));
        };
        std::mem::take(&mut *journal.lock()).into_one(self.variable.layout())
    }

    /// The rows, all in range, and the shape of a tensor that holds them.
    fn check_rows<'a>(&self, rows: &'a Tensor) -> Result<(&'a [i64], Vec<usize>)> {
        let (Some((&count, rest)), Ok(indices), 1) =
            (self.shape().split_first(), rows.as_slice::<i64>(), rows.shape().len())
        else {
            let variable = &self.variable;
            return Err(Error::misuse(format!(
                "{rows:?} cannot name rows of {variable:?}: that takes i64[k], and a rank above 0"
            )));
        };
        match indices
            .iter()
            .find(|&&index| !usize::try_from(index).is_ok_and(|index| index < count))
        {
            Some(index) => Err(Error::new(
                ErrorKind::Rejected,
                format!("row {index} is out of range: the variable has {count}"),
            )),
            None => Ok((indices, [&[indices.len()], rest].concat())),
        }
    }
}

#[async_trait]
impl GuestVariable for Loan {
    fn dtype(&self) -> DType {
        self.variable.dtype()
    }

    fn shape(&self) -> &[usize] {
        self.variable.shape()
    }

    async fn read(&self, rows: Option<Charged>) -> Result<Charged> {
        let (variable, layout) = (&self.variable, self.variable.layout());
        let Some(rows) = rows else { return variable.snapshot().await };
        let ((indices, shape), row) = (self.check_rows(&rows)?, layout.row_bytes());
        let value = match variable.home() {
            Home::Here { value, .. } => value,
            Home::Away(remote) => {
                return remote.read(Some(rows.clone()), &variable.core().control()).await;
            }
        };
        let mut chosen = layout.account.draft(self.dtype(), &shape)?;
        // Under the lock, since a snapshot would make the next write copy the whole variable.
        let value = value.lock();
        for (&index, target) in indices.iter().zip(chosen.draft.bytes_mut().chunks_mut(row.max(1)))
        {
            target.copy_from_slice(&value.as_bytes()[index as usize * row..][..row]);
        }
        drop(value);
        Ok(chosen.finish())
    }

    fn write(&self, write: Write) -> Result<()> {
        let (needed, value, shape) = match &write {
            Write::Assign(value) => (Access::Mut, value, self.shape().to_vec()),
            Write::Add(value) => (Access::Accumulate, value, self.shape().to_vec()),
            Write::ScatterAdd { rows, values } => {
                (Access::Accumulate, values, self.check_rows(rows)?.1)
            }
        };
        let (declared, dtype) = (self.variable.access(), self.dtype());
        if declared < needed {
            return Err(Error::misuse(format!(
                "that needs {needed:?} access, and the signature declares {declared:?}"
            )));
        }
        if (value.dtype(), value.shape()) != (dtype, &shape) {
            return Err(Error::misuse(format!(
                "the value must be {dtype}{shape:?}, but is {:?}",
                **value
            )));
        }
        self.staged.lock().push(write, self.variable.layout())?;
        if self.is_own { self.commit_here() } else { Ok(()) }
    }
}
