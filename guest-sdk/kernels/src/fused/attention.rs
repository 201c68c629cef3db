//! Attention, on heads that lie side by side as a projection leaves them.

use crate::error::rejected;
use crate::parallel::{self, Shared, share};
use crate::product::{self, Block};
use crate::simd::{F32x4, Real, each_quad, softmax};
use crate::strided::broadcast_strides;
use crate::{Array, Executor, Matrix, Result, View, memory, scratch, shape};

/// The scores that a task holds at once, which take 256 KiB of the second-level cache.
const SCORES: usize = 1 << 16;
/// Fewer queries than this do not pay for packing the keys and values.
const FEWEST_QUERIES: usize = 32;

/// What is added to the scores: its values, and its strides over batch, head, query and key.
struct Mask<'a> {
    data: &'a [f32],
    strides: [usize; 4],
}

impl<'a> Mask<'a> {
    fn new(mask: Option<View<'a, f32>>, scores: [usize; 4]) -> Result<Self> {
        let Some(mask) = mask else { return Ok(Self { data: &[0.0], strides: [0; 4] }) };
        shape::check_broadcasts_to("mask", mask.shape(), &scores)?;
        let strides = broadcast_strides(mask.shape(), scores.len());
        Ok(Self { data: mask.data(), strides: std::array::from_fn(|axis| strides[axis] as usize) })
    }

    /// Scales a row of scores, and adds the mask.
    ///
    /// # Safety
    /// `scores` points to a value for each of the `keys`, which are the caller's to change.
    unsafe fn apply(&self, row: [usize; 3], scale: f32, scores: *mut f32, keys: usize) {
        let start: usize = row.iter().zip(self.strides).map(|(index, stride)| index * stride).sum();
        let (first, scale) = (F32x4::splat(self.data[start]), F32x4::splat(scale));
        let mask = (self.strides[3] == 1).then(|| self.data[start..][..keys].as_ptr());
        each_quad(
            keys,
            #[inline(always)]
            // SAFETY: both rows have `keys` values.
            |at, count| unsafe {
                let read = |from: *const f32| F32x4::read(from.add(at).cast(), count, first);
                (read(scores) * scale + mask.map_or(first, read))
                    .write(scores.add(at).cast(), count);
            },
        );
    }
}

/// `softmax(scale * Q K^T + mask) V` for each head.
///
/// `q` is `[batch, queries, heads * d]`, `k` is `[batch, keys, heads * d]`, `v` is
/// `[batch, keys, heads * dv]`, and the result is `[batch, queries, heads * dv]`. The mask
/// broadcasts to `[batch, heads, queries, keys]`.
pub fn attention(
    executor: &dyn Executor,
    q: View<'_, f32>,
    k: View<'_, f32>,
    v: View<'_, f32>,
    heads: usize,
    scale: f32,
    mask: Option<View<'_, f32>>,
) -> Result<Array<f32>> {
    let [batch, queries, keys, width, v_width] = sizes(q.shape(), k.shape(), v.shape(), heads)?;
    let mask = Mask::new(mask, [batch, heads, queries, keys])?;
    let shape = vec![batch, queries, v_width];
    let len = shape::count(&shape)?;
    let mut result = memory::reserve(len)?;
    if len == 0 || keys == 0 {
        result.resize(len, 0.0);
        return Array::new(shape, result);
    }
    let (d, dv) = (width / heads, v_width / heads);
    let cost = product::cost([queries, d + dv, keys]).saturating_mul((batch * heads) as u64);
    let threads = parallel::threads_for(executor, cost);
    let native = product::native_for(executor, [queries, d, keys]);
    let parts = queries.div_ceil((SCORES / keys).max(FEWEST_QUERIES));
    let parts = parts.max(threads.div_ceil(batch * heads)).min(queries);
    let packing = Block::scratch_len(d, keys, native).max(Block::scratch_len(keys, dv, native));
    let room = shape::count(&[queries.div_ceil(parts), keys])?.saturating_add(packing);
    let out = Shared::new(result.as_mut_ptr());
    let work = |unit: usize, scratch: *mut f32| {
        let (item, head) = (unit / parts / heads, unit / parts % heads);
        let mine = share(queries, parts, unit % parts);
        let (first, rows) = (item * queries + mine.start, mine.len());
        let q = Matrix::strided(&q.data()[first * width + head * d..], rows, d, width);
        let k = Matrix::strided(&k.data()[item * keys * width + head * d..], keys, d, width);
        let v = Matrix::strided(&v.data()[item * keys * v_width + head * dv..], keys, dv, v_width);
        let block = |cols| Block { rows: 0..rows, cols: 0..cols, scratch, native };
        // SAFETY: the scores fit behind the room for packing, and the first product writes them
        // all. These queries of this head belong to this unit.
        unsafe {
            let scores = scratch.add(packing);
            block(keys).multiply(&q, &k.transposed(), (scores, keys), &|_, _| {});
            for (index, query) in mine.enumerate() {
                let row = scores.add(index * keys);
                mask.apply([item, head, query], scale, row, keys);
                softmax(row, row, keys);
            }
            let weights = std::slice::from_raw_parts(scores, rows * keys);
            let weights = Matrix::strided(weights, rows, keys, keys);
            let out = out.at(first * v_width + head * dv);
            block(dv).multiply(&weights, &v, (out, v_width), &|_, _| {});
        }
    };
    // SAFETY: `work` allocates nothing, and the units write all of the result, apart.
    unsafe {
        scratch::for_units(executor, threads, batch * heads * parts, room, &work)?;
        result.set_len(len);
    }
    Array::new(shape, result)
}

/// The batch size, the numbers of queries and keys, and the widths of keys and values.
fn sizes(q: &[usize], k: &[usize], v: &[usize], heads: usize) -> Result<[usize; 5]> {
    if let (&[batch, queries, width], &[_, keys, v_width]) = (q, v)
        && (k, v[0]) == (&[batch, keys, width], batch)
        && (heads > 0 && width > 0 && width % heads == 0 && v_width % heads == 0)
    {
        return Ok([batch, queries, keys, width, v_width]);
    }
    Err(rejected!(
        "queries, keys and values of the shapes {q:?}, {k:?} and {v:?} do not fit {heads} heads: \
         they must be [batch, queries, heads * d], [batch, keys, heads * d] and \
         [batch, keys, heads * dv]"
    ))
}
