//! Feeds an element-wise loop with inputs that broadcast, on several threads.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use super::dtypes::{Linked, has_halves, narrow, unsupported, widen, working};
use super::loops::{Loop, MAX_INPUTS, MAX_TURN};
use crate::parallel::{self, Shared};
use crate::strided::{Order, copy_bytes};
use crate::{DType, Executor, Result, Value, shape};

/// An input that does not lie in the result's order is copied in blocks of this many elements.
const BLOCK: usize = 1024;
/// Rows at least this long are read where they are.
const LONG_ROW: usize = 128;

/// Applies the loop that `choose` gives for the inputs' one dtype, in its working dtype.
#[inline(never)]
pub(super) fn compute<S: Linked>(
    executor: &dyn Executor,
    inputs: &mut [Value<'_>],
    choose: &dyn Fn(DType) -> Option<Loop>,
) -> Result<Value<'static>> {
    let dtype = inputs[0].dtype();
    inputs.iter().try_for_each(|input| input.expect(dtype))?;
    let inner = choose(working(dtype)).ok_or_else(|| unsupported(dtype))?;
    if const { !has_halves::<S>() } || working(dtype) == dtype {
        return apply(executor, inputs, &inner);
    }
    let mut wide = Vec::new();
    for input in inputs {
        wide.push(widen::<S>(executor, input.borrowed())?);
    }
    narrow::<S>(executor, apply(executor, &mut wide, &inner)?, dtype)
}

/// Applies a loop to its inputs. The result takes the memory of an owned one that fits.
pub(super) fn apply(
    executor: &dyn Executor,
    inputs: &mut [Value<'_>],
    inner: &Loop,
) -> Result<Value<'static>> {
    assert!(inputs.len() == inner.inputs.iter().flatten().count());
    let mut shape = inputs[0].shape().to_vec();
    for (input, &dtype) in inputs.iter().zip(inner.inputs.iter().flatten()) {
        input.expect(dtype)?;
        if input.shape() != shape {
            shape = shape::broadcast_or_reject(&shape, input.shape())?;
        }
    }
    let (len, count) = (shape::count(&shape)?, inputs.len());
    let mut sources = [const { Source::UNUSED }; MAX_INPUTS];
    for (source, input) in sources.iter_mut().zip(&*inputs) {
        let order =
            (len > 0 && input.len() != len).then(|| Order::broadcast(input.shape(), &shape));
        *source = Source { data: Shared::new(input.pointer()), size: input.dtype().size(), order };
    }
    // SAFETY: the tasks write disjoint ranges that cover the result, and allocate nothing. An
    // input whose memory it takes is read only at the places that the same task then writes.
    unsafe {
        let result = Value::recycle(inner.output, shape, inputs)?;
        let out = Shared::new(result.pointer());
        let cost = (BLOCK * usize::from(inner.weight) / 2) as u64;
        parallel::for_ranges(executor, len.div_ceil(BLOCK), cost, &|blocks, _| {
            let range = blocks.start * BLOCK..len.min(blocks.end * BLOCK);
            feed(inner, &sources[..count], range, out.at(0));
        });
        Ok(result)
    }
}

struct Source {
    data: Shared<u8>,
    size: usize,
    /// `None` if the input has the result's order.
    order: Option<Order>,
}

impl Source {
    const UNUSED: Self = Self { data: Shared::new(std::ptr::dangling_mut()), size: 0, order: None };
}

type Block = [u64; BLOCK];

/// One task's copy of a block of an input.
struct Staging {
    block: *mut Block,
    /// The element of the source that fills the block, and how many times, if one does.
    repeats: (usize, usize),
}

impl Source {
    /// How many elements from `at` can be had at once.
    fn reach(&self, at: usize) -> usize {
        let Some(order) = &self.order else { return usize::MAX };
        match order.row() {
            row if row.size < LONG_ROW => BLOCK - at % BLOCK,
            row if row.stride == 0 => (row.size - at % row.size).min(BLOCK - at % BLOCK),
            row => row.size - at % row.size,
        }
    }

    /// The elements of this range, side by side. It is no longer than the reach.
    ///
    /// # Safety
    /// The range is inside the result, and the staging block is this task's own.
    unsafe fn fetch(&self, range: Range<usize>, staging: &mut Staging) -> *const u8 {
        let Some(order) = &self.order else { return self.data.at(range.start * self.size) };
        let block = staging.block.cast();
        if order.row().size >= LONG_ROW {
            let place = order.locate(range.start);
            if order.row().stride != 0 {
                return self.data.at(place * self.size);
            }
            if staging.repeats.0 == place && staging.repeats.1 >= range.len() {
                return block;
            }
            staging.repeats = (place, range.len());
        }
        // SAFETY: the reach is at most a block here, and no element has more than 8 bytes.
        unsafe { order.copy(self.data.at(0), self.size, range, block) };
        block
    }
}

/// Computes this range of the result at `out`.
///
/// # Safety
/// The sources have the loop's dtypes and broadcast to the result, whose range is the caller's to
/// write. A source that shares the result's memory has its order and its element size.
unsafe fn feed(inner: &Loop, sources: &[Source], range: Range<usize>, out: *mut u8) {
    // Apart from the counts, or LLVM clears the blocks along with those.
    let mut blocks = MaybeUninit::<[Block; MAX_INPUTS]>::uninit();
    let blocks = blocks.as_mut_ptr().cast::<Block>();
    let mut stagings: [_; MAX_INPUTS] =
        std::array::from_fn(|index| Staging { block: blocks.wrapping_add(index), repeats: (0, 0) });
    let (mut at, size) = (range.start, inner.output.size());
    while at < range.end {
        let len = sources.iter().fold(range.end - at, |len, source| len.min(source.reach(at)));
        let mut inputs = [std::ptr::dangling(); MAX_INPUTS];
        // SAFETY: each input and the output have `len` elements from `at`.
        unsafe {
            for ((input, source), staging) in inputs.iter_mut().zip(sources).zip(&mut stagings) {
                *input = source.fetch(at..at + len, staging);
            }
            let turns = len >> inner.turn.trailing_zeros();
            let (whole, rest) = (turns * inner.turn, len - turns * inner.turn);
            inner.run(inputs, out.add(at * size), turns);
            if rest > 0 {
                // The last elements take one more turn, among zeros.
                static ZEROS: [u8; MAX_TURN * 8] = [0; _];
                let mut padded = MaybeUninit::<[[u64; MAX_TURN]; MAX_INPUTS + 1]>::uninit();
                let padded = padded.as_mut_ptr().cast::<[u64; MAX_TURN]>();
                let [a, b, c, last] = [0, 1, 2, 3].map(|index| padded.add(index).cast::<u8>());
                for ((input, source), to) in inputs.iter().zip(sources).zip([a, b, c]) {
                    copy_bytes(ZEROS.as_ptr(), to, inner.turn * source.size);
                    copy_bytes(input.add(whole * source.size), to, rest * source.size);
                }
                inner.run([a, b, c].map(<*mut u8>::cast_const), last, 1);
                copy_bytes(last, out.add((at + whole) * size), rest * size);
            }
        }
        at += len;
    }
}
