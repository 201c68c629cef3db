//! The inner loops of element-wise operators. They know nothing of shapes.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;

use crate::simd::{F32x4, hide};
use crate::{DType, Element};

pub(super) const MAX_INPUTS: usize = 3;
/// The most elements that a loop takes in one turn.
pub(super) const MAX_TURN: usize = 32;

/// What a loop's function takes or gives: an element, a vector, or `()` for no input.
pub(super) trait Item: Copy + 'static {
    const DTYPE: Option<DType>;
    const WIDTH: usize = 1;
}

impl<T: Element> Item for T {
    const DTYPE: Option<DType> = Some(T::DTYPE);
}

impl Item for F32x4 {
    const DTYPE: Option<DType> = Some(DType::F32);
    const WIDTH: usize = 4;
}

impl Item for () {
    const DTYPE: Option<DType> = None;
}

/// How much one element costs, which decides how far its loop is unrolled.
pub(super) type Weight = u8;
/// An instruction or two. LLVM turns a turn's elements into vectors.
pub(super) const LIGHT: Weight = 1;
/// A polynomial on vectors.
pub(super) const MEDIUM: Weight = 4;
/// A call or a division for each element.
pub(super) const HEAVY: Weight = 32;

trait Body: Sync {
    /// # Safety
    /// As for [`Loop::run`].
    unsafe fn run(&self, a: *const u8, b: *const u8, c: *const u8, out: *mut u8, turns: usize);
}

pub(super) struct Loop {
    pub inputs: [Option<DType>; MAX_INPUTS],
    pub output: DType,
    /// The elements in one turn: a power of two. The loop has no code for a part of a turn.
    pub turn: usize,
    pub weight: Weight,
    body: Box<dyn Body>,
}

impl Loop {
    /// # Safety
    /// Each pointer that the loop uses has `turns * self.turn` elements of its dtype. The output
    /// is apart from each input, or has the same address and element size.
    pub unsafe fn run(&self, [a, b, c]: [*const u8; MAX_INPUTS], out: *mut u8, turns: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.body.run(a, b, c, out, turns) }
    }
}

/// Applies `F` to `N` items in each turn.
struct Unrolled<F, Items, const N: usize>(F, std::marker::PhantomData<fn(Items)>);

impl<F, A: Item, B: Item, C: Item, O: Item, const N: usize> Unrolled<F, (A, B, C), N>
where
    F: Fn(A, B, C) -> O,
{
    /// Reads all before it writes, since the output may be an input. Unused items cost nothing.
    ///
    /// # Safety
    /// Each pointer whose item is not `()` has a whole turn.
    #[inline(always)]
    unsafe fn part(
        &self,
        a: *const [A; N],
        b: *const [B; N],
        c: *const [C; N],
        out: *mut [MaybeUninit<O>; N],
        items: Range<usize>,
    ) {
        // SAFETY: each pointer has a whole turn.
        unsafe {
            let (a, b, c) = (a.read_unaligned(), b.read_unaligned(), c.read_unaligned());
            for index in items {
                out.cast::<O>().add(index).write_unaligned(self.0(a[index], b[index], c[index]));
            }
        }
    }
}

impl<F, A: Item, B: Item, C: Item, O: Item, const N: usize> Body for Unrolled<F, (A, B, C), N>
where
    F: Fn(A, B, C) -> O + Sync,
{
    unsafe fn run(&self, a: *const u8, b: *const u8, c: *const u8, out: *mut u8, turns: usize) {
        /// Long turns load at many offsets, which cost nothing only if the pointer is hidden.
        #[inline(always)]
        fn next<T>(pointer: *const T) -> *const T {
            let next = pointer.wrapping_add(1);
            if size_of::<T>() >= 64 { hide(next) } else { next }
        }
        let (mut a, mut b, mut c) = (a.cast::<[A; N]>(), b.cast::<[B; N]>(), c.cast::<[C; N]>());
        let mut out = out.cast::<[MaybeUninit<O>; N]>();
        let end = out.wrapping_add(turns);
        while out != end {
            // SAFETY: the caller's promise.
            unsafe {
                if const { N * O::WIDTH == MAX_TURN } {
                    // All at once would not fit the registers.
                    self.part(a, b, c, out, 0..N / 2);
                    self.part(a, b, c, out, N / 2..N);
                } else {
                    self.part(a, b, c, out, 0..N);
                }
            }
            (a, b, c) = (next(a), next(b), next(c));
            out = hide(out.wrapping_add(1)).cast_mut();
        }
    }
}

pub(super) fn ternary<const WEIGHT: Weight, A: Item, B: Item, C: Item, O: Item>(
    f: impl Fn(A, B, C) -> O + Sync + 'static,
) -> Loop {
    let inputs = [A::DTYPE, B::DTYPE, C::DTYPE];
    let output = const { O::DTYPE.expect("a loop has an output") };
    macro_rules! unrolled_by {
        ($($count:literal)*) => {
            $(if const { items_per_turn::<A, O>(WEIGHT) == $count } {
                let body = Box::new(Unrolled::<_, (A, B, C), $count>(f, std::marker::PhantomData));
                return Loop { inputs, output, turn: $count * O::WIDTH, weight: WEIGHT, body };
            })*
        };
    }
    unrolled_by!(1 2 4 8 16 32);
    unreachable!("a turn has one of those lengths")
}

/// Enough to hide the deadline check. `f32` gets the most code, since it gets the most use.
const fn items_per_turn<A: Item, O: Item>(weight: Weight) -> usize {
    let is_f32 = matches!(A::DTYPE, Some(DType::F32));
    match weight {
        LIGHT if is_f32 && size_of::<O>() == 4 * O::WIDTH => MAX_TURN / O::WIDTH,
        LIGHT if is_f32 => 16,
        LIGHT if size_of::<A>() == 1 && size_of::<O>() == 1 => 16,
        LIGHT if size_of::<A>() == 2 && size_of::<O>() == 2 => 8,
        LIGHT if size_of::<O>() == 4 && size_of::<A>() <= 2 => 8,
        LIGHT => 4,
        MEDIUM if O::WIDTH > 1 => 2,
        _ => 1,
    }
}

pub(super) fn binary<const WEIGHT: Weight, A: Item, B: Item, O: Item>(
    f: impl Fn(A, B) -> O + Sync + 'static,
) -> Loop {
    ternary::<WEIGHT, A, B, (), O>(
        #[inline(always)]
        move |a, b, ()| f(a, b),
    )
}

pub(super) fn unary<const WEIGHT: Weight, A: Item, O: Item>(
    f: impl Fn(A) -> O + Sync + 'static,
) -> Loop {
    ternary::<WEIGHT, A, (), (), O>(
        #[inline(always)]
        move |a, (), ()| f(a),
    )
}
