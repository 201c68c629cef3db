//! A variable as one call holds it: what the call may do, and its writes until it succeeds.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::Variable;
use crate::{
    DType, Error, ErrorKind, Result, Tensor,
    sandbox::{GuestVariable, Write},
    signature::Access,
    tensor::{Account, Charge, Charged, add_into},
};

const WRITE_OVERHEAD: usize = 256;
/// This many bytes of scattered rows are kept apart even for a small variable.
const MIN_SCATTERED: usize = 64 << 10;

pub(super) struct Loan {
    pub variable: Variable,
    /// Shared by the loans of one variable to one call, so that all its writes apply at once.
    staged: Arc<Mutex<Staged>>,
    is_own: bool,
}

/// Writes are merged as they come, on the guest's time. Applying them cannot be interrupted, and
/// this way it is never more than a pass over the variable.
#[derive(Default)]
struct Staged {
    /// The variable's new value if `replaces`, and otherwise what to add to all of it.
    whole: Option<Charged>,
    replaces: bool,
    /// Rows and their values, while there is no `whole` and these are smaller than it would be.
    scattered: Vec<(Charged, Charged, Charge)>,
    scattered_bytes: usize,
}

impl Loan {
    /// Of a variable that the guest has made. Nobody outside the call can see it, so its writes
    /// apply at once.
    pub fn own(variable: Variable) -> Arc<Self> {
        Arc::new(Self { variable, staged: Arc::default(), is_own: true })
    }

    /// Of an argument. It is added to the loans of the same call.
    pub fn among(loans: &mut Vec<Arc<Self>>, variable: &Variable, access: Access) -> Arc<Self> {
        let first = loans.iter().find(|loan| loan.variable.is(variable));
        let variable = variable.for_guest(first.map(|first| first.variable.order()), access);
        let staged = first.map(|first| first.staged.clone());
        let is_first = staged.is_none();
        let loan = Arc::new(Self { variable, staged: staged.unwrap_or_default(), is_own: false });
        loans.extend(is_first.then(|| loan.clone()));
        loan
    }

    /// Makes the copy that `commit` would need, so that a call that lacks the memory for one of
    /// its variables has written none.
    pub fn reserve(&self) -> Result<()> {
        let staged = self.staged.lock();
        if staged.replaces || (staged.whole.is_none() && staged.scattered.is_empty()) {
            return Ok(());
        }
        self.variable.value().lock().make_mut(self.account()).map(drop)
    }

    /// Applies all the writes or, if there is no memory for a copy, none.
    pub fn commit(&self) -> Result<()> {
        let Staged { whole, replaces, scattered, .. } = std::mem::take(&mut *self.staged.lock());
        let mut value = self.variable.value().lock();
        match whole {
            Some(new) if replaces => *value = new,
            Some(addend) => self.add(&mut value, &addend)?,
            None => scattered
                .iter()
                .try_for_each(|(rows, values, _)| self.scatter(&mut value, rows, values))?,
        }
        Ok(())
    }

    fn stage(&self, write: Write) -> Result<()> {
        let staged = &mut *self.staged.lock();
        match (write, &mut staged.whole) {
            (Write::Assign(value), _) => {
                *staged = Staged { whole: Some(value), replaces: true, ..Staged::default() }
            }
            (Write::Add(addend), Some(whole)) => self.add(whole, &addend)?,
            (Write::Add(addend), None) => self.gather(staged, addend)?,
            (Write::ScatterAdd { rows, values }, Some(whole)) => {
                self.scatter(whole, &rows, &values)?
            }
            (Write::ScatterAdd { rows, values }, None) => {
                let charge =
                    self.account().budget.charge(WRITE_OVERHEAD as u64, "a variable's write")?;
                staged.scattered_bytes +=
                    WRITE_OVERHEAD + rows.as_bytes().len() + values.as_bytes().len();
                staged.scattered.push((rows, values, charge));
                if staged.scattered_bytes > (self.shape()[0] * self.row_bytes()).max(MIN_SCATTERED)
                {
                    self.gather(
                        staged,
                        self.account().draft(self.dtype(), self.shape())?.finish_as_is(),
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Makes `addend` and the scattered rows one addition.
    fn gather(&self, staged: &mut Staged, mut addend: Charged) -> Result<()> {
        for (rows, values, _) in staged.scattered.drain(..) {
            self.scatter(&mut addend, &rows, &values)?;
        }
        staged.whole = Some(addend);
        Ok(())
    }

    fn add(&self, sum: &mut Charged, addend: &Tensor) -> Result<()> {
        add_into(self.dtype(), sum.make_mut(self.account())?, addend.as_bytes());
        Ok(())
    }

    fn scatter(&self, sum: &mut Charged, rows: &Tensor, values: &Tensor) -> Result<()> {
        let (sum, row) = (sum.make_mut(self.account())?, self.row_bytes());
        for (&index, addend) in
            rows.as_slice::<i64>()?.iter().zip(values.as_bytes().chunks(row.max(1)))
        {
            add_into(self.dtype(), &mut sum[index as usize * row..][..row], addend);
        }
        Ok(())
    }

    fn account(&self) -> &Account {
        &self.variable.core().account
    }

    fn row_bytes(&self) -> usize {
        self.shape().iter().skip(1).product::<usize>() * self.dtype().size()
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
        let Some(rows) = rows else { return Ok(self.variable.snapshot()) };
        let ((indices, shape), row) = (self.check_rows(&rows)?, self.row_bytes());
        let mut chosen = self.account().draft(self.dtype(), &shape)?;
        // Under the lock, since a snapshot would make the next write copy the whole variable.
        let value = self.variable.value().lock();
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
        self.stage(write)?;
        if self.is_own { self.commit() } else { Ok(()) }
    }
}
