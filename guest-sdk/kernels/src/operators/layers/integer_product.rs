//! The product of matrices of bytes. Both are packed as 16-bit integers less their zero points, so
//! that one instruction takes two steps along `k` for four columns.
#![allow(unsafe_code)]

use super::compute::filled;
use crate::parallel::{self, Shared};
use crate::simd::{I16x8, Sums, hide, pin, unrolled};
use crate::{Executor, Result};

/// A tile of the result is held in eight registers.
const ROWS: usize = 4;
const COLS: usize = 8;
/// The steps along `k` in one group of a packed operand.
const STEPS: usize = 8;
/// A task packs at most so many panels of [`COLS`] columns, which then stay in its cache.
const PANELS: usize = 24;

/// For each pair of steps, that pair of each row, repeated.
type GroupA = [[I16x8; ROWS]; STEPS / 2];
/// For each pair of steps, that pair of each column.
type GroupB = [[I16x8; 2]; STEPS / 2];

/// A matrix stored by rows. An element is its byte, with the bits of `flip` inverted, less a zero
/// point: that of its row in the left operand, and of its column in the right one.
#[derive(Clone, Copy)]
pub(super) struct Bytes<'b> {
    pub data: &'b [u8],
    pub flip: u8,
    /// Bytes as those of `data`.
    pub zeros: &'b [u8],
}

/// The first eight bytes, or all that there are and then `fill`.
#[inline(always)]
fn eight(bytes: &[u8], fill: u8) -> [u8; 8] {
    #[inline(never)]
    fn short(bytes: &[u8], fill: u8) -> [u8; 8] {
        std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(fill))
    }
    bytes.first_chunk().copied().unwrap_or_else(|| short(bytes, fill))
}

/// Steps beyond `k` become zeros, so that it does not matter what B has there.
fn pack_rows(a: Bytes<'_>, k: usize, first: usize, rows: usize, packed: &mut [GroupA]) {
    let flip = I16x8::new([a.flip.into(); 8]);
    for row in 0..rows.min(ROWS) {
        let (data, zero) = (&a.data[(first + row) * k..][..k], a.zeros[first + row]);
        let zeros = I16x8::new([(zero ^ a.flip).into(); 8]);
        for (group, bytes) in packed.iter_mut().zip(data.chunks(STEPS)) {
            let pairs = I16x8::centred(eight(bytes, zero), flip, zeros).splat_pairs();
            unrolled!(pair in [0 1 2 3] { group[pair][row] = pairs[pair] });
        }
    }
}

/// Packs as many panels as fit, from column `first` on. Columns beyond `n` get any values.
fn pack_columns(b: Bytes<'_>, [k, n]: [usize; 2], first: usize, packed: &mut [GroupB]) {
    let (flip, groups) = (I16x8::new([b.flip.into(); 8]), k.div_ceil(STEPS));
    let panels = packed.len() / groups;
    for group in 0..groups {
        let rows: [usize; STEPS] =
            std::array::from_fn(|step| (group * STEPS + step).min(k - 1) * n);
        for panel in 0..panels {
            let (column, packed) = (first + panel * COLS, &mut packed[panel * groups + group]);
            let zeros = I16x8::centred(eight(&b.zeros[column..], 0), flip, I16x8::new([0; 8]));
            unrolled!(pair in [0 1 2 3] {
                let even = I16x8::centred(eight(&b.data[rows[2 * pair] + column..], 0), flip, zeros);
                let odd = I16x8::centred(eight(&b.data[rows[2 * pair + 1] + column..], 0), flip, zeros);
                packed[pair] = even.interleave(odd);
            });
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn add_group(sums: &mut [[Sums; 2]; ROWS], a: &GroupA, b: &GroupB, site: usize) {
    unrolled!(pair in [0 1 2 3] {
        let [left, right] = b[pair];
        unrolled!(row in [0 1 2 3] {
            let (a, sums) = (a[pair][row], &mut sums[row]);
            *sums = [a.dot_add(left, sums[0]), a.dot_add(right, sums[1])];
            pin(sums, (site * STEPS / 2 + pair) * ROWS + row);
        });
    });
}

#[inline(never)]
fn tile(a: &[GroupA], b: &[GroupB]) -> [[i32; COLS]; ROWS] {
    let mut sums = [[Sums::splat(0.0); 2]; ROWS];
    let (mut left, mut a, mut b) = (a.len().min(b.len()), a.as_ptr(), b.as_ptr());
    // SAFETY: `left` groups remain behind both pointers.
    unsafe {
        while left >= 4 {
            unrolled!(group in [0 1 2 3] { add_group(&mut sums, &*a.add(group), &*b.add(group), group) });
            (left, a, b) = (left - 4, hide(a.add(4)), hide(b.add(4)));
        }
        while left > 0 {
            add_group(&mut sums, &*a, &*b, 4);
            (left, a, b) = (left - 1, hide(a.add(1)), hide(b.add(1)));
        }
        // Both types are 128 bytes that may have any value.
        std::mem::transmute(sums)
    }
}

/// Writes the products of `m` x `k` by `k` x `n` matrices over `out`, which is zeros, one after
/// another. `operands(index)` gives those of each product, and runs in a task.
pub(super) fn multiply<'b>(
    executor: &dyn Executor,
    [m, k, n]: [usize; 3],
    operands: &(dyn Fn(usize) -> [Bytes<'b>; 2] + Sync),
    out: &mut [i32],
) -> Result<()> {
    if out.is_empty() || k == 0 {
        return Ok(());
    }
    let (products, groups, panels) = (out.len() / (m * n), k.div_ceil(STEPS), n.div_ceil(COLS));
    let cost = (out.len() as u64).saturating_mul(k as u64) / 8;
    let threads = parallel::threads_for(executor, cost);
    let blocks = panels.div_ceil(PANELS).next_multiple_of(threads.div_ceil(products)).min(panels);
    let (tasks, widest) = (products * blocks, panels.div_ceil(blocks));
    let task_cost = cost / tasks as u64;
    let alone = parallel::threads_for(executor, task_cost * tasks as u64) == 1;
    let (spaces, zero) = (if alone { 1 } else { executor.threads() }, I16x8::new([0; 8]));
    let mut a_spaces: Vec<GroupA> = filled(&[spaces, groups], [[zero; ROWS]; STEPS / 2])?;
    let mut b_spaces: Vec<GroupB> = filled(&[spaces, widest, groups], [[zero; 2]; STEPS / 2])?;
    let (a_spaces, b_spaces) =
        (Shared::new(a_spaces.as_mut_ptr()), Shared::new(b_spaces.as_mut_ptr()));
    let out = Shared::new(out.as_mut_ptr());
    // SAFETY: each task writes its own columns of one product, and allocates nothing. Each thread
    // has its own spaces.
    unsafe {
        parallel::for_ranges(executor, tasks, task_cost, &|tasks, thread| {
            for task in tasks {
                let (own, [a, b]) =
                    (parallel::share(panels, blocks, task % blocks), operands(task / blocks));
                let packed_a = std::slice::from_raw_parts_mut(a_spaces.at(thread * groups), groups);
                let packed_b = std::slice::from_raw_parts_mut(
                    b_spaces.at(thread * widest * groups),
                    own.len() * groups,
                );
                pack_columns(b, [k, n], own.start * COLS, packed_b);
                for first in (0..m).step_by(ROWS) {
                    pack_rows(a, k, first, m - first, packed_a);
                    for (panel, packed_b) in own.clone().zip(packed_b.chunks_exact(groups)) {
                        let (sums, column) = (tile(packed_a, packed_b), panel * COLS);
                        let corner = out.at((task / blocks * m + first) * n + column);
                        unrolled!(row in [0 1 2 3] {
                            if first + row < m && column + COLS <= n {
                                corner.add(row * n).cast::<[i32; COLS]>().write(sums[row]);
                            } else if first + row < m {
                                corner.add(row * n).copy_from_nonoverlapping(sums[row].as_ptr(), n - column);
                            }
                        });
                    }
                }
            }
        });
    }
    Ok(())
}
