//! Cuts products into blocks for threads.

use super::block::Block;
use super::tile::{COLS, ROWS};
use crate::parallel::{self, share};
use crate::{Executor, NativeMatmul, Result, scratch};

/// About how many simple steps a product of these sizes takes.
pub(crate) fn cost([m, k, n]: [usize; 3]) -> u64 {
    (m.div_ceil(ROWS) as u64 * n.div_ceil(COLS) as u64).saturating_mul((k as u64 + 8) * 5)
}

/// The host's product, if there is one and it pays for these sizes.
pub(crate) fn native_for(executor: &dyn Executor, sizes: [usize; 3]) -> Option<NativeMatmul> {
    let pays = sizes.iter().all(|&size| size >= 8) && cost(sizes) >= 1 << 12;
    if pays { executor.native_matmul() } else { None }
}

/// Calls `work(product, block)` for blocks that cover each of `products` results once.
///
/// # Safety
/// No size is 0, and `work` keeps the rules of [`Executor::run`].
pub(crate) unsafe fn for_blocks(
    executor: &dyn Executor,
    sizes @ [m, k, n]: [usize; 3],
    products: usize,
    work: &(dyn Fn(usize, &Block) + Sync),
) -> Result<()> {
    let native = native_for(executor, sizes);
    let threads = parallel::threads_for(executor, cost(sizes).saturating_mul(products as u64));
    // A tile's sizes, and what it costs to pack a strip or a panel, in quarters of a tile.
    let ([height, width], packing) = match native {
        Some(_) => ([16, 16], [6, 6]),
        None => ([ROWS, COLS], [2, 6]),
    };
    let (strips, panels) = (m.div_ceil(height), n.div_ceil(width));
    let fewest = n.div_ceil(Block::width(native));
    let (down, across) = cut([strips, panels], fewest, packing, products, threads);
    let unit = |unit: usize, scratch: *mut f32| {
        let (product, block) = (unit / (down * across), unit % (down * across));
        let (rows, cols) = (share(strips, down, block % down), share(panels, across, block / down));
        let rows = rows.start * height..m.min(rows.end * height);
        let cols = cols.start * width..n.min(cols.end * width);
        work(product, &Block { rows, cols, scratch, native });
    };
    let room = Block::scratch_len(k, panels.div_ceil(across) * width, native);
    // SAFETY: the caller's promise.
    unsafe { scratch::for_units(executor, threads, products * down * across, room, &unit) }
}

/// Into how many blocks to cut each product, down and across. Each cut packs one operand once
/// more, so this looks for the cut with which the last thread ends first.
fn cut(
    [strips, panels]: [usize; 2],
    fewest: usize,
    [strip_cost, panel_cost]: [u64; 2],
    products: usize,
    threads: usize,
) -> (usize, usize) {
    let mut best = (u64::MAX, (1, fewest));
    for down in 1..=strips.min(4 * threads - 3) {
        for across in fewest..=panels.min(fewest + 6 * (threads - 1)) {
            let (strips, panels) = (strips.div_ceil(down) as u64, panels.div_ceil(across) as u64);
            let block = 4 * strips * panels + strip_cost * strips + panel_cost * panels;
            let rounds = (products as u64 * down as u64 * across as u64).div_ceil(threads as u64);
            // Threads do not keep pace, so one waits for about a quarter of another's last block.
            best = best.min(((4 * rounds + 1).saturating_mul(block), (down, across)));
        }
    }
    best.1
}
