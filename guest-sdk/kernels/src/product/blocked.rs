//! The general product: cuts it into blocks for threads, and those into pieces that fit caches.
//!
//! A task packs what it reads into scratch space of its own, so tasks never wait for each other.
//! Each sum runs over `k` in the same pieces however the result is cut.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::tile::{self, COLS, GroupA, GroupB, ROWS, STEPS, Target};
use super::{Batch, Matrix, pack};
use crate::parallel::{self, Shared};
use crate::{Executor, Result, memory};

/// The groups along `k` in one pass. A strip of A then takes 20 KiB of the first-level cache.
const GROUPS: usize = 64;
/// The panels of B in one pass, which take 256 KiB of the second-level cache.
const PANELS: usize = 32;

/// # Safety
/// As for [`super::multiply`], and no size is zero.
pub(super) unsafe fn multiply(
    executor: &dyn Executor,
    a: Matrix<'_>,
    b: Matrix<'_>,
    batch: &Batch<'_>,
    out: *mut f32,
) -> Result<()> {
    let (m, k, n) = (a.rows, a.cols, b.cols);
    let (strips, panels) = (m.div_ceil(ROWS), n.div_ceil(COLS));
    let cost = strips as u64 * panels as u64 * (k as u64 + 8) * 5;
    let threads = parallel::threads_for(executor, cost.saturating_mul(batch.len() as u64));
    let (down, across) = grid(strips, panels, batch.len(), threads);

    let room = panels.div_ceil(across) * k.div_ceil(STEPS).min(GROUPS);
    let slots = if threads == 1 { 1 } else { executor.threads() };
    let mut scratch = memory::reserve::<GroupB>(slots * room)?;
    let scratch = Shared::new(scratch.spare_capacity_mut().as_mut_ptr());
    let out = Shared::new(out);
    let blocks = down * across;
    let work = |units: Range<usize>, thread: usize| {
        // SAFETY: only this task has this thread's slot.
        let scratch = unsafe { std::slice::from_raw_parts_mut(scratch.at(thread * room), room) };
        for unit in units {
            let (index, block) = (unit / blocks, unit % blocks);
            let rows = parallel::share(strips, down, block % down);
            let cols = parallel::share(panels, across, block / down);
            let rows = rows.start * ROWS..m.min(rows.end * ROWS);
            let cols = cols.start * COLS..n.min(cols.end * COLS);
            let (left, right) = batch.operands(index);
            let (a, b) = (a.nth(left), b.nth(right));
            // SAFETY: each block of each product belongs to one unit.
            unsafe { multiply_block(&a, &b, rows, cols, scratch, out.at(index * m * n)) };
        }
    };
    let unit_cost = if threads == 1 { 0 } else { cost.div_ceil(blocks as u64) };
    // SAFETY: `work` allocates nothing, and units write apart.
    unsafe { parallel::for_ranges(executor, batch.len() * blocks, unit_cost, &work) };
    Ok(())
}

/// Into how many blocks to cut each product, down and across. Each cut packs one operand once
/// more, so this looks for the cut with which the last thread ends first.
fn grid(strips: usize, panels: usize, products: usize, threads: usize) -> (usize, usize) {
    let fewest = panels.div_ceil(PANELS);
    let mut best = (u64::MAX, (1, fewest));
    for down in 1..=strips.min(2 * threads - 1) {
        for across in fewest..=panels.min(fewest + 2 * (threads - 1)) {
            let (strips, panels) = (strips.div_ceil(down) as u64, panels.div_ceil(across) as u64);
            // In units of one tile's step: packing a strip costs about 2, and a panel about 2.
            let block = strips * panels + 2 * strips + 2 * panels;
            let time = block * (products * down * across).div_ceil(threads) as u64;
            best = best.min((time, (down, across)));
        }
    }
    best.1
}

/// # Safety
/// These rows and columns of the product at `out` are the caller's to write.
unsafe fn multiply_block(
    a: &Matrix<'_>,
    b: &Matrix<'_>,
    rows: Range<usize>,
    cols: Range<usize>,
    scratch: &mut [MaybeUninit<GroupB>],
    out: *mut f32,
) {
    let mut strip = [MaybeUninit::<GroupA>::uninit(); GROUPS];
    for start in (0..a.cols).step_by(GROUPS * STEPS) {
        let groups = (a.cols - start).div_ceil(STEPS).min(GROUPS);
        let panels = pack::panels(b, cols.clone(), start, groups, scratch);
        for row in rows.clone().step_by(ROWS) {
            let strip = pack::strip(a, row, start, &mut strip[..groups]);
            let out = out.wrapping_add(row * b.cols + cols.start);
            let target = Target { out, stride: b.cols, rows: ROWS.min(rows.end - row) };
            // SAFETY: the target is inside the block, and the first pass initialises it.
            unsafe { multiply_strip(strip, panels, target, cols.len(), start == 0) };
        }
    }
}

/// # Safety
/// As for [`tile::multiply`], with a target that is `width` values wide.
#[inline(never)]
unsafe fn multiply_strip(
    strip: &[GroupA],
    panels: &[GroupB],
    mut target: Target,
    width: usize,
    fresh: bool,
) {
    let mut tile = [[0.0; COLS]; ROWS];
    let spare = Target { out: tile.as_mut_ptr().cast(), stride: COLS, rows: ROWS };
    for (index, panel) in panels.chunks_exact(strip.len()).enumerate() {
        let whole = index < width / COLS;
        // SAFETY: a whole panel's columns are inside the target, and `tile` has room for any.
        unsafe {
            tile::multiply(strip, panel, if whole { target } else { spare }, fresh || !whole)
        };
        target.out = target.out.wrapping_add(if whole { COLS } else { 0 });
    }
    for (row, sums) in tile.iter().enumerate().take(target.rows) {
        for (col, &sum) in sums.iter().enumerate().take(width % COLS) {
            // SAFETY: these are the target's last columns.
            unsafe {
                let out = target.out.add(row * target.stride + col);
                out.write(if fresh { sum } else { *out + sum });
            }
        }
    }
}
