//! The shapes of a batched product.

use crate::error::rejected;
use crate::{Error, Result, shape};

/// Products of `m` x `k` by `k` x `n` matrices. The sizes hold only if the result is not empty.
pub(super) struct Plan<'a> {
    pub shape: Vec<usize>,
    pub batch: Batch<'a>,
    pub m: usize,
    pub k: usize,
    pub n: usize,
}

/// The leading dimensions of the operands and of the result.
pub(crate) struct Batch<'a> {
    pub a: &'a [usize],
    pub b: &'a [usize],
    pub out: Vec<usize>,
}

/// Two operands' shapes, as NumPy's `matmul` reads them.
pub(crate) struct Shapes<'a> {
    pub batch: Batch<'a>,
    /// A vector on the left has no rows, and one on the right no columns.
    pub rows: Option<usize>,
    pub depth: usize,
    pub cols: Option<usize>,
}

impl<'a> Shapes<'a> {
    pub fn new(a: &'a [usize], b: &'a [usize]) -> Result<Self> {
        let (a_batch, rows, k) = match *a {
            [ref batch @ .., m, k] => (batch, Some(m), k),
            [k] => (&[][..], None, k),
            [] => return Err(cannot(a, b, "a scalar is no matrix; use Mul")),
        };
        let (b_batch, depth, cols) = match *b {
            [ref batch @ .., k, n] => (batch, k, Some(n)),
            [k] => (&[][..], k, None),
            [] => return Err(cannot(a, b, "a scalar is no matrix; use Mul")),
        };
        if k != depth {
            return Err(mismatch(a, b));
        }
        let out = shape::broadcast(a_batch, b_batch)
            .ok_or_else(|| cannot(a, b, "the leading dimensions do not broadcast"))?;
        Ok(Self { batch: Batch { a: a_batch, b: b_batch, out }, rows, depth, cols })
    }

    pub fn result(&self) -> Vec<usize> {
        [&self.batch.out, self.rows.as_slice(), self.cols.as_slice()].concat()
    }
}

impl<'a> Plan<'a> {
    pub fn new(a: &'a [usize], b: &'a [usize]) -> Result<Self> {
        let shapes = Shapes::new(a, b)?;
        let (shape, batch) = (shapes.result(), shapes.batch);
        let (m, k, n) = (shapes.rows.unwrap_or(1), shapes.depth, shapes.cols.unwrap_or(1));
        if shape::count(&shape)? > 0 && batch.b.iter().all(|&size| size == 1) {
            // With one right operand, the left ones are the rows of one tall matrix.
            return Ok(Self { shape, batch: Batch::SINGLE, m: batch.len() * m, k, n });
        }
        Ok(Self { shape, batch, m, k, n })
    }
}

impl Batch<'_> {
    pub const SINGLE: Self = Self { a: &[], b: &[], out: Vec::new() };

    pub fn len(&self) -> usize {
        self.out.iter().product()
    }

    /// Which matrices of the two operands give product number `index`.
    pub fn operands(&self, index: usize) -> (usize, usize) {
        let source = |from| shape::broadcast_source(from, &self.out, index);
        (source(self.a), source(self.b))
    }
}

pub(crate) fn mismatch(a: &[usize], b: &[usize]) -> Error {
    cannot(a, b, "the inner sizes differ")
}

fn cannot(a: &[usize], b: &[usize], reason: &str) -> Error {
    rejected!("cannot multiply the shapes {a:?} and {b:?}: {reason}")
}
