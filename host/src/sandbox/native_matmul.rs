//! The host call `native_matmul`: the one piece of arithmetic that runs outside the sandbox.
#![allow(unsafe_code)]

use std::{cell::Cell, future::poll_fn, ops::Range, task::Poll};

use tensorpen_abi::{MAX_NATIVE_MATMUL_SIZE, flags::ACCUMULATE};

use super::{Control, Policy, memory::Reservation};
use crate::{Error, Result};

/// The sizes m, k and n; the pointer and two strides of A and of B; the pointer and the row stride
/// of the result; and the flags.
pub type Arguments = (u32, u32, u32, u32, u32, u32, u32, u32, u32, u32, u32, u32);

/// A thread looks at the deadline after about so many multiplications, which take milliseconds.
const WORK_BETWEEN_CHECKS: u64 = 1 << 27;

thread_local!(static UNCHECKED_WORK: Cell<u64> = const { Cell::new(0) });

/// A matrix of `f32` whose every element lies in `bytes`, in the accessible part of the memory.
struct Operand {
    first: *mut f32,
    bytes: Range<u64>,
    strides: [isize; 2],
}

impl Operand {
    /// Neither size is 0.
    fn new(
        memory: &Reservation,
        name: &str,
        ptr: u32,
        sizes: [u32; 2],
        strides: [u32; 2],
    ) -> Result<Self> {
        let reach = |axis: usize| u64::from(sizes[axis] - 1) * u64::from(strides[axis]);
        let len = 4 * (reach(0) + reach(1) + 1);
        let bytes = u64::from(ptr)..u64::from(ptr) + len;
        let first = memory.shared_pointer(bytes.clone()).ok_or_else(|| {
            Error::misuse(format!(
                "the {len} bytes of {name} at {ptr:#x} are outside the guest's memory"
            ))
        })?;
        if !ptr.is_multiple_of(4) {
            return Err(Error::misuse(format!("{name} at {ptr:#x} is not aligned to 4 bytes")));
        }
        Ok(Self { first: first.cast(), bytes, strides: strides.map(|stride| stride as isize) })
    }

    fn overlaps(&self, other: &Self) -> bool {
        self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end
    }
}

pub async fn native_matmul(
    policy: &Policy,
    control: &Control,
    memory: &Reservation,
    arguments: Arguments,
) -> Result<()> {
    if !policy.native_matmul {
        return Err(Error::misuse("the native product is off here: ask `has_native_matmul` first"));
    }
    let work = UNCHECKED_WORK.get() + multiply(memory, arguments)?;
    UNCHECKED_WORK.set(work % WORK_BETWEEN_CHECKS);
    // Ticks reach a guest only at its loops and its own calls, and it need have neither.
    if work >= WORK_BETWEEN_CHECKS {
        control.count_cpu_time();
        control.check()?;
        if control.scope.threads.should_yield() {
            give_way().await;
        }
    }
    Ok(())
}

/// Returns how many multiplications it took, in the whole tiles in which they are made.
fn multiply(memory: &Reservation, arguments: Arguments) -> Result<u64> {
    let (m, k, n, a, a_row, a_col, b, b_row, b_col, out, out_row, flags) = arguments;
    if flags & !ACCUMULATE != 0 {
        return Err(Error::misuse(format!("the flags {flags:#x} are unknown")));
    }
    if [m, k, n].iter().any(|&size| !(1..=MAX_NATIVE_MATMUL_SIZE).contains(&(size as usize))) {
        return Err(Error::misuse(format!(
            "each size must be from 1 to {MAX_NATIVE_MATMUL_SIZE}, but they are {m} x {k} x {n}"
        )));
    }
    let a = Operand::new(memory, "A", a, [m, k], [a_row, a_col])?;
    let b = Operand::new(memory, "B", b, [k, n], [b_row, b_col])?;
    let out = Operand::new(memory, "the result", out, [m, n], [out_row, 1])?;
    if out_row < n || out.overlaps(&a) || out.overlaps(&b) {
        return Err(Error::misuse("the result's rows overlap each other, or an operand"));
    }
    // SAFETY: every element of the three is aligned and in memory that stays readable and writable
    // while the caller's instance runs, and the result's elements are distinct. Other tasks of the
    // guest may write there meanwhile, so we make no reference. Rust leaves such a race undefined,
    // as it does for wasmtime's own `memory.copy`. We rely on the machine code, in which any bytes
    // are an `f32` and no address or branch depends on them, so only the guest's numbers suffer.
    unsafe {
        matrixmultiply::sgemm(
            m as usize,
            k as usize,
            n as usize,
            1.0,
            a.first,
            a.strides[0],
            a.strides[1],
            b.first,
            b.strides[0],
            b.strides[1],
            if flags == ACCUMULATE { 1.0 } else { 0.0 },
            out.first,
            out.strides[0],
            1,
        );
    }
    Ok([m, k, n].iter().map(|size| u64::from(size.next_multiple_of(16))).product())
}

async fn give_way() {
    let mut has_waited = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
