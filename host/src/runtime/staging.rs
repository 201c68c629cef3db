//! Writes to one variable that wait to be applied.

use crate::{
    DType, Result, Tensor,
    sandbox::Write,
    tensor::{Account, Charged, Footprint, add_into},
};

const WRITE_OVERHEAD: usize = 256;
/// This many bytes of scattered rows are kept apart even for a small variable.
const MIN_SCATTERED: usize = 64 << 10;

/// A variable's dtype and shape, and who pays for its copies.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    pub account: &'a Account,
    pub dtype: DType,
    pub shape: &'a [usize],
}

/// Writes are merged as they come, on the guest's time. Applying them cannot be interrupted, and
/// this way it is never more than a pass over the variable.
#[derive(Default)]
pub(crate) struct Staged {
    /// The variable's new value if `replaces`, and otherwise what to add to all of it.
    whole: Option<Charged>,
    replaces: bool,
    /// Rows and their values, while there is no `whole` and these are smaller than it would be.
    scattered: Vec<(Charged, Charged, Footprint)>,
    scattered_bytes: usize,
}

impl Staged {
    /// Whether applying them writes into the variable's present value.
    pub(super) fn adds(&self) -> bool {
        !self.replaces && (self.whole.is_some() || !self.scattered.is_empty())
    }

    /// The write must fit the variable.
    pub(super) fn push(&mut self, write: Write, layout: Layout) -> Result<()> {
        match (write, &mut self.whole) {
            (Write::Assign(value), _) => {
                *self = Self { whole: Some(value), replaces: true, ..Self::default() }
            }
            (write, Some(whole)) => layout.apply(whole, write)?,
            (Write::Add(addend), None) => self.gather(addend, layout)?,
            (Write::ScatterAdd { rows, values }, None) => {
                let Layout { account, dtype, shape } = layout;
                let charge = account.footprint(WRITE_OVERHEAD as u64, "a variable's write")?;
                self.scattered_bytes +=
                    WRITE_OVERHEAD + rows.as_bytes().len() + values.as_bytes().len();
                self.scattered.push((rows, values, charge));
                if self.scattered_bytes > (shape[0] * layout.row_bytes()).max(MIN_SCATTERED) {
                    self.gather(account.draft(dtype, shape)?.finish_as_is(), layout)?;
                }
            }
        }
        Ok(())
    }

    /// Makes `addend` and the scattered rows one addition.
    fn gather(&mut self, mut addend: Charged, layout: Layout) -> Result<()> {
        for (rows, values, _) in self.scattered.drain(..) {
            layout.scatter(&mut addend, &rows, &values)?;
        }
        self.whole = Some(addend);
        Ok(())
    }

    pub(super) fn into_writes(self) -> impl Iterator<Item = Write> {
        let whole = self.whole.map(if self.replaces { Write::Assign } else { Write::Add });
        let scattered = self.scattered.into_iter();
        whole
            .into_iter()
            .chain(scattered.map(|(rows, values, _)| Write::ScatterAdd { rows, values }))
    }

    /// All of them as one, which another process can apply at once.
    pub(super) fn into_one(self, layout: Layout) -> Result<Option<Write>> {
        if self.scattered.len() < 2 {
            return Ok(self.into_writes().next());
        }
        let rows = joined(self.scattered.iter().map(|(rows, ..)| rows), DType::I64, &[], layout)?;
        let values = self.scattered.iter().map(|(_, values, _)| values);
        let values = joined(values, layout.dtype, &layout.shape[1..], layout)?;
        Ok(Some(Write::ScatterAdd { rows, values }))
    }
}

fn joined<'a>(
    parts: impl Iterator<Item = &'a Charged> + Clone,
    dtype: DType,
    row: &[usize],
    layout: Layout,
) -> Result<Charged> {
    let count = parts.clone().map(|part| part.shape()[0]).sum();
    let mut all = layout.account.draft(dtype, &[&[count], row].concat())?;
    let mut rest = all.draft.bytes_mut();
    for bytes in parts.map(|part| part.as_bytes()) {
        let place;
        (place, rest) = rest.split_at_mut(bytes.len());
        place.copy_from_slice(bytes);
    }
    Ok(all.finish_as_is())
}

impl Layout<'_> {
    pub fn row_bytes(self) -> usize {
        self.shape.iter().skip(1).product::<usize>() * self.dtype.size()
    }

    pub fn apply(self, value: &mut Charged, write: Write) -> Result<()> {
        match write {
            Write::Assign(new) => *value = new,
            Write::Add(addend) => {
                add_into(self.dtype, value.make_mut(self.account)?, addend.as_bytes())
            }
            Write::ScatterAdd { rows, values } => self.scatter(value, &rows, &values)?,
        }
        Ok(())
    }

    fn scatter(self, sum: &mut Charged, rows: &Tensor, values: &Tensor) -> Result<()> {
        let (sum, row) = (sum.make_mut(self.account)?, self.row_bytes());
        for (&index, addend) in
            rows.as_slice::<i64>()?.iter().zip(values.as_bytes().chunks(row.max(1)))
        {
            add_into(self.dtype, &mut sum[index as usize * row..][..row], addend);
        }
        Ok(())
    }
}
