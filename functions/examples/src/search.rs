//! Exact nearest neighbours at the speed of a matrix product.
//!
//! `|q - t|² = |q|² + |t|² - 2 q·t` turns distances into a product, but in `f32` its terms can
//! cancel. So it only gives a lower bound here, which rules out nearly every row. The rest are
//! measured directly, in `f64`.

use std::iter::Sum;
use std::ops::{AddAssign, Range};

use tensorpen_guest::ops::{Matrix, matmul_into};
use tensorpen_guest::prelude::*;

use crate::row;

/// A squared distance and a row's number, so that of two equally near rows the earlier is less.
pub type Neighbour = (f64, usize);

/// Rows and queries are compared in blocks of at most this many, which bounds the memory.
const BLOCK: usize = 512;
/// A large `k` gets fewer queries to a block.
const MAX_NEIGHBOURS_HELD: usize = 1 << 20;
const QUERIES_PER_TASK: usize = 16;
/// This many bounds are tested at once, which the compiler turns into SIMD.
const LANES: usize = 16;

/// Calls `found` with the `k` rows nearest to each query in turn. They come in no order.
///
/// Both matrices are finite and equally wide, and `k` is from 1 to the number of rows.
pub fn for_each_query(
    rows: &Tensor<f32>,
    queries: &Tensor<f32>,
    k: usize,
    mut found: impl FnMut(&[Neighbour]),
) -> Result<()> {
    let ([row_count, width], [query_count, _]) = (rows.dims()?, queries.dims()?);
    let centre = mean(rows.as_slice(), width);
    let (mut row_block, mut query_block) = (Block::default(), Block::default());
    let (mut products, mut heaps) = (Vec::new(), Vec::new());

    for query_range in ranges(query_count, (MAX_NEIGHBOURS_HELD / k).clamp(1, BLOCK)) {
        query_block.fill(queries.as_slice(), query_range.clone(), &centre);
        heaps.clear();
        heaps.resize(query_range.len() * k, (f64::INFINITY, usize::MAX));
        for row_range in ranges(row_count, BLOCK) {
            row_block.fill(rows.as_slice(), row_range.clone(), &centre);
            products.resize(query_range.len() * row_range.len(), 0.0);
            matmul_into(query_block.matrix()?, row_block.matrix()?.transposed(), &mut products)?;
            let queries = (queries.as_slice(), query_range.start, query_block.floors.as_slice());
            let rows = (rows.as_slice(), row_range.start, row_block.floors.as_slice());
            let input = (queries, rows, products.as_slice(), width, k);
            parallel::for_each_chunk(&mut heaps, QUERIES_PER_TASK * k, input, offer_rows);
        }
        heaps.chunks(k).for_each(&mut found);
    }
    Ok(())
}

fn ranges(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(step).map(move |start| start..start + step.min(len - start))
}

fn mean(matrix: &[f32], width: usize) -> Vec<f32> {
    let mut sums = vec![0.0; width];
    let rows = matrix.chunks(width.max(1));
    let count = rows.len() as f64;
    for row in rows {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    sums.iter().map(|sum| (sum / count) as f32).collect()
}

/// Some rows, moved towards the origin so that the bounds are tight.
#[derive(Default)]
struct Block {
    width: usize,
    centred: Vec<f32>,
    /// Each row's squared length, less its share of all the rounding errors in a bound.
    floors: Vec<f32>,
}

impl Block {
    fn fill(&mut self, matrix: &[f32], range: Range<usize>, centre: &[f32]) {
        self.width = centre.len();
        self.centred.clear();
        self.floors.clear();
        // A sum of `width` products, and the few steps around it, lose less than this.
        let relative_error = (self.width + 16) as f32 * 2.0 * f32::EPSILON;
        let underflow = self.width as f32 * f32::MIN_POSITIVE;
        for index in range {
            let start = self.centred.len();
            let values = row(matrix, self.width, index).iter().zip(centre);
            self.centred.extend(values.map(|(value, centre)| value - centre));
            let square = squared_length(&self.centred[start..]);
            let may_overflow = square > f32::MAX / 8.0 || relative_error > 0.5;
            let floor = square * (1.0 - relative_error) - underflow;
            self.floors.push(if may_overflow { f32::NEG_INFINITY } else { floor });
        }
    }

    fn matrix(&self) -> Result<Matrix<'_>> {
        Matrix::new(&self.centred, self.floors.len(), self.width)
    }
}

fn squared_length(values: &[f32]) -> f32 {
    sum_in_lanes(values, values, |a, b| a * b)
}

pub fn squared_distance(a: &[f32], b: &[f32]) -> f64 {
    sum_in_lanes(a, b, |a, b| (f64::from(a) - f64::from(b)).powi(2))
}

/// Keeps several sums at once, which the compiler may not do by itself for floats.
fn sum_in_lanes<T>(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> T) -> T
where
    T: Copy + Default + AddAssign + Sum,
{
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [T::default(); 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] += term(a[lane], b[lane]));
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(&a, &b)| term(a, b))).sum()
}

/// A whole matrix, the number of a block's first row, and the block's floors.
type Side<'a> = (&'a [f32], usize, &'a [f32]);

/// Offers a block of rows to some queries, each of which keeps its `k` nearest in a heap.
fn offer_rows(input: (Side, Side, &[f32], usize, usize), start: usize, heaps: &mut [Neighbour]) {
    let ((queries, first_query, query_floors), (rows, first_row, floors), products, width, k) =
        input;
    for (index, heap) in (start / k..).zip(heaps.chunks_mut(k)) {
        let query = row(queries, width, first_query + index);
        let products = row(products, floors.len(), index);
        let mut next = 0;
        loop {
            let limit = (heap[0].0 as f32).next_up();
            next += count_far(query_floors[index], &floors[next..], &products[next..], limit);
            if next == floors.len() {
                break;
            }
            let number = first_row + next;
            keep_if_nearer(heap, (squared_distance(query, row(rows, width, number)), number));
            next += 1;
        }
    }
}

/// How many of the first rows are surely farther from a query than `limit`.
fn count_far(query_floor: f32, floors: &[f32], products: &[f32], limit: f32) -> usize {
    // A bound that overflowed is NaN or minus infinity, so it rules nothing out.
    let is_far = |(floor, product): (&f32, &f32)| query_floor + floor - 2.0 * product > limit;
    let all_far = |(floors, products): &(&[f32; LANES], &[f32; LANES])| {
        floors.iter().zip(*products).fold(true, |all, pair| all & is_far(pair))
    };
    let groups = floors.as_chunks().0.iter().zip(products.as_chunks().0);
    let skipped = groups.take_while(all_far).count() * LANES;
    skipped
        + floors[skipped..]
            .iter()
            .zip(&products[skipped..])
            .take_while(|&pair| is_far(pair))
            .count()
}

/// The heap has its farthest neighbour first.
fn keep_if_nearer(heap: &mut [Neighbour], candidate: Neighbour) {
    if candidate >= heap[0] {
        return;
    }
    let mut at = 0;
    loop {
        let (left, right) = (2 * at + 1, 2 * at + 2);
        let child = if right < heap.len() && heap[right] > heap[left] { right } else { left };
        match heap.get(child) {
            Some(&farther) if farther > candidate => (heap[at], at) = (farther, child),
            _ => return heap[at] = candidate,
        }
    }
}
