//! Packs small codes into words along an axis, and takes them out again.

use super::cast::convert;
use super::dtypes::{Linked, unsupported};
use crate::error::rejected;
use crate::{DType, Executor, Result, Value, memory, shape};

/// Each `group` codes are the digits of a number to the base `radix`, which takes `width` bits.
struct Layout {
    radix: u64,
    group: usize,
    width: u64,
    word_bits: u64,
}

impl Layout {
    fn new(word: DType, bits: Option<i64>, group: Option<i64>, radix: Option<i64>) -> Result<Self> {
        let (radix, group) = match (bits, radix, group) {
            (Some(bits @ 1..=8), None, None) => (1 << bits, 1),
            (None, Some(radix @ 2..=256), Some(group @ 1..)) => (radix, group),
            _ => {
                return Err(rejected!(
                    "give either `bits` from 1 to 8, or a `radix` from 2 to 256 and a `group_size`"
                ));
            }
        };
        let Some(values) = u32::try_from(group).ok().and_then(|group| radix.checked_pow(group))
        else {
            return Err(rejected!("a group of {group} codes below {radix} does not fit 63 bits"));
        };
        let (width, word_bits) = (u64::from((values - 1).ilog2()) + 1, 8 * word.size() as u64);
        Ok(Self { radix: radix as u64, group: group as usize, width, word_bits })
    }

    /// How many words hold so many codes.
    fn words(&self, codes: usize) -> Result<usize> {
        let bits = (codes.div_ceil(self.group) as u64).checked_mul(self.width);
        let words = bits.and_then(|bits| bits.div_ceil(self.word_bits).try_into().ok());
        words.ok_or_else(|| rejected!("{codes} codes are too many for one axis"))
    }

    /// Calls `visit` for each part of group number `group` that lies in one word, with that word,
    /// the part's first bit there, and its first bit in the group.
    fn parts(&self, group: usize, visit: &mut dyn FnMut(usize, u64, u64)) {
        let mut done = 0;
        while done < self.width {
            let at = group as u64 * self.width + done;
            visit((at / self.word_bits) as usize, at % self.word_bits, done);
            done += self.word_bits - at % self.word_bits;
        }
    }
}

/// Where an entry of a line along `axis` lies.
fn indexer(sizes: &[usize], axis: usize) -> impl Fn(usize, usize) -> usize + use<> {
    let (len, inner) = (sizes[axis], shape::product(&sizes[axis + 1..]));
    move |line, entry| (line / inner * len + entry) * inner + line % inner
}

pub fn pack<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    axis: i64,
    bits: Option<i64>,
    group_size: Option<i64>,
    output_type: i64,
    radix: Option<i64>,
) -> Result<Value<'a>> {
    let named = |word: &DType| i64::from(word.code()) == output_type;
    let Some(word) = [DType::U8, DType::U32].into_iter().find(named) else {
        return Err(rejected!("`output_type` is {output_type}, not 2 (u8) or 12 (u32)"));
    };
    let (layout, codes) = (Layout::new(word, bits, group_size, radix)?, x.data::<u8>()?);
    if let Some(code) = codes.iter().find(|&&code| u64::from(code) >= layout.radix) {
        return Err(rejected!("the code {code} is not below {}", layout.radix));
    }
    let axis = shape::axis(axis, x.rank())?;
    let count = x.shape()[axis];
    let sizes = shape::with_size(x.shape(), axis, layout.words(count)?);
    let (code_at, word_at) = (indexer(x.shape(), axis), indexer(&sizes, axis));
    let mut words = memory::filled(&sizes, 0u32)?;
    for line in 0..codes.len() / count.max(1) {
        for (group, first) in (0..count).step_by(layout.group).enumerate() {
            let digits =
                (first..count.min(first + layout.group)).map(|at| codes[code_at(line, at)]);
            let number = digits.rfold(0, |number, digit| number * layout.radix + u64::from(digit));
            // Bits beyond a word's end are dropped here, or by the conversion below.
            layout.parts(group, &mut |word, shift, done| {
                words[word_at(line, word)] |= ((number >> done) << shift) as u32;
            });
        }
    }
    convert::<S>(executor, Value::from_vec(sizes, words)?, word)
}

pub fn unpack<'a, S: Linked>(
    executor: &dyn Executor,
    x: Value<'a>,
    count: i64,
    axis: i64,
    bits: Option<i64>,
    group_size: Option<i64>,
    radix: Option<i64>,
) -> Result<Value<'a>> {
    if !matches!(x.dtype(), DType::U8 | DType::U32) {
        return Err(unsupported(x.dtype()));
    }
    let layout = Layout::new(x.dtype(), bits, group_size, radix)?;
    let (axis, count) = (shape::axis(axis, x.rank())?, shape::size(count)?);
    let (needed, given) = (layout.words(count)?, x.shape()[axis]);
    if needed != given {
        return Err(rejected!("{count} codes take {needed} words, but axis {axis} has {given}"));
    }
    let sizes = shape::with_size(x.shape(), axis, count);
    let (word_at, code_at) = (indexer(x.shape(), axis), indexer(&sizes, axis));
    let x = convert::<S>(executor, x, DType::U32)?;
    let (words, mut codes) = (x.data::<u32>()?, memory::filled(&sizes, 0u8)?);
    for line in 0..codes.len() / count.max(1) {
        for (group, first) in (0..count).step_by(layout.group).enumerate() {
            let mut number = 0;
            layout.parts(group, &mut |word, shift, done| {
                number |= (u64::from(words[word_at(line, word)]) >> shift) << done;
            });
            number &= (1 << layout.width) - 1;
            for at in first..count.min(first + layout.group) {
                codes[code_at(line, at)] = (number % layout.radix) as u8;
                number /= layout.radix;
            }
        }
    }
    Value::from_vec(sizes, codes)
}
