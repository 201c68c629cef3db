//! Scaled dot-product attention, with its caches and masks.

use std::ops::Range;

use super::checks::{at_least, divide, expect_shape, misshapen};
use super::compute::{Compute, Scalar, in_precision, tabulate};
use super::vectors::update;
use crate::error::rejected;
use crate::operators::arguments::integers;
use crate::operators::cast::dtype_of_code;
use crate::operators::dtypes::{Every, require_float};
use crate::tasks::map_rows;
use crate::{DType, Executor, Result, Value, operators, shape};

/// Which keys each query may see, and what is added to their scores.
struct Visibility<'v> {
    /// Batch, heads, queries and keys.
    shape: [usize; 4],
    /// Its rows may be shorter than those of the scores, which hides the other keys.
    bias: Option<Value<'v>>,
    /// How many keys of each sample are no padding.
    lengths: Option<Vec<i64>>,
    past: usize,
    /// How far a query sees before and after its own position.
    reach: [Option<i64>; 2],
}

impl Visibility<'_> {
    fn keys(&self, row: usize) -> Range<usize> {
        let [_, heads, queries, keys] = self.shape;
        let length = self.lengths.as_ref().map(|lengths| lengths[row / queries / heads]);
        let offset = length.map_or(self.past as i64, |length| length - queries as i64);
        let position = offset + (row % queries) as i64;
        let end = self.reach[1]
            .map_or(i64::MAX, |after| position.saturating_add(after).saturating_add(1));
        let end = end.min(length.unwrap_or(keys as i64)).max(0);
        let start = self.reach[0].map_or(0, |before| position.saturating_sub(before));
        start.clamp(0, end) as usize..end as usize
    }
}

/// Adds the bias to the scores, and hides keys. Also says which queries see none.
fn hide_keys<T: Scalar>(
    executor: &dyn Executor,
    scores: Value<'_>,
    visibility: &Visibility<'_>,
) -> Result<(Value<'static>, Vec<bool>)> {
    let [rows @ .., keys] = visibility.shape;
    let bias = visibility.bias.as_ref().map(Value::view::<T>).transpose()?;
    let scores = map_rows::<T>(executor, scores, keys, 1, &|index, row| {
        let mut seen = visibility.keys(index);
        if let Some(bias) = bias {
            let (&len, outer) = bias.shape().split_last().expect("a mask is no scalar");
            let bias = &bias.data()[shape::broadcast_source(outer, &rows, index) * len..][..len];
            update(
                &mut row[..len],
                [Some(bias), None],
                #[inline(always)]
                |score, bias, _| score + bias,
            );
            seen.end = seen.end.min(len);
        }
        row[..seen.start].fill(T::LOWEST);
        row[seen.end..].fill(T::LOWEST);
    })?;
    let data = scores.data::<T>()?;
    let blind = tabulate(data.len() / keys.max(1), |row| {
        data[row * keys..][..keys].iter().all(|&score| score == T::LOWEST)
    })?;
    Ok((scores, blind))
}

fn clear_rows<T: Scalar>(
    executor: &dyn Executor,
    x: Value<'_>,
    chosen: &[bool],
) -> Result<Value<'static>> {
    let len = x.shape()[3];
    map_rows::<T>(executor, x, len, 0, &|index, row| {
        if chosen[index] {
            row.fill(T::ZERO);
        }
    })
}

/// An input as [batch, heads, sequence, head size].
fn split_heads<'a>(
    compute: Compute<'_>,
    name: &str,
    x: Value<'a>,
    attribute: &str,
    heads: Option<i64>,
) -> Result<Value<'a>> {
    match (x.shape(), heads) {
        (&[_, found, _, _], Some(heads)) if found as i64 != heads => {
            Err(rejected!("`{attribute}` is {heads}, but `{name}` has {found} heads"))
        }
        ([_, _, _, _], _) => Ok(x),
        (&[batch, len, hidden], Some(heads)) => {
            let shape = vec![batch, len, heads as usize, divide(hidden, attribute, heads)?];
            compute.permute(x.reshaped(shape)?, &[0, 2, 1, 3])
        }
        ([_, _, _], None) => {
            Err(rejected!("`{name}` has 3 dimensions, so `{attribute}` is needed"))
        }
        _ => {
            Err(misshapen(name, &x, "[batch, heads, sequence, size] or [batch, sequence, hidden]"))
        }
    }
}

/// The mask as numbers to add.
fn bias_from<'a>(
    compute: Compute<'_>,
    mask: Value<'a>,
    shape: [usize; 4],
    dtype: DType,
) -> Result<Value<'a>> {
    let Some(&len) = mask.shape().last() else {
        return Err(misshapen("attn_mask", &mask, "[..., keys]"));
    };
    if len > shape[3] {
        return Err(rejected!("`attn_mask` covers {len} keys, but there are {}", shape[3]));
    }
    shape::check_broadcasts_to("attn_mask", mask.shape(), &shape::with_size(&shape, 3, len))?;
    if mask.dtype() != DType::Bool {
        return compute.cast(mask, dtype);
    }
    let (open, closed) =
        (compute.constant(0.0, dtype)?, compute.constant(f64::NEG_INFINITY, dtype)?);
    operators::select::<Every>(compute.0, mask, open, closed)
}

fn key_lengths(lengths: &Value<'_>, [batch, _, _, keys]: [usize; 4]) -> Result<Vec<i64>> {
    expect_shape("nonpad_kv_seqlen", lengths, &[batch])?;
    let lengths = integers("nonpad_kv_seqlen", lengths)?;
    match lengths.iter().find(|length| !(0..=keys as i64).contains(length)) {
        Some(length) => {
            Err(rejected!("`nonpad_kv_seqlen` holds {length}, but there are {keys} keys"))
        }
        None => Ok(lengths),
    }
}

pub fn attention<'a, S>(
    executor: &dyn Executor,
    q: Value<'a>,
    k: Value<'a>,
    v: Value<'a>,
    mask: Option<Value<'a>>,
    past_key: Option<Value<'a>>,
    past_value: Option<Value<'a>>,
    lengths: Option<Value<'a>>,
    is_causal: bool,
    kv_num_heads: Option<i64>,
    left_window_size: i64,
    q_num_heads: Option<i64>,
    shown_stage: i64,
    right_window_size: i64,
    scale: Option<f32>,
    softcap: f32,
    softmax_precision: Option<i64>,
    outputs: usize,
) -> Result<Vec<Value<'a>>> {
    let (compute, dtype, packed) = (Compute(executor), q.dtype(), q.rank() == 3);
    k.expect(dtype)?;
    require_float(v.dtype())?;
    if !(0..=3).contains(&shown_stage) {
        return Err(rejected!("`qk_matmul_output_mode` must be from 0 to 3, not {shown_stage}"));
    }
    let q = compute.floats(split_heads(compute, "Q", q, "q_num_heads", q_num_heads)?)?;
    let mut k = split_heads(compute, "K", k, "kv_num_heads", kv_num_heads)?;
    let mut v = split_heads(compute, "V", v, "kv_num_heads", kv_num_heads)?;
    let ([batch, heads, queries, size], working) =
        ([0, 1, 2, 3].map(|axis| q.shape()[axis]), q.dtype());
    let (kv_heads, fresh, v_size) = (k.shape()[1], k.shape()[2], v.shape()[3]);
    expect_shape("K", &k, &[batch, kv_heads, fresh, size])?;
    expect_shape("V", &v, &[batch, kv_heads, fresh, v_size])?;
    let sharers = divide(heads, "kv_num_heads", kv_heads as i64)?;
    match (past_key, past_value) {
        (None, None) => {}
        (Some(past_key), Some(past_value)) if lengths.is_none() => {
            let past = past_key.shape().get(2).copied().unwrap_or(0);
            expect_shape("past_key", &past_key, &[batch, kv_heads, past, size])?;
            expect_shape("past_value", &past_value, &[batch, kv_heads, past, v_size])?;
            (k, v) =
                (compute.concat(vec![past_key, k], 2)?, compute.concat(vec![past_value, v], 2)?);
        }
        _ => {
            return Err(rejected!(
                "give both `past_key` and `past_value`, or neither, and not with `nonpad_kv_seqlen`"
            ));
        }
    }
    let keys = k.shape()[2];
    let shape = [batch, heads, queries, keys];
    let reach = |name, size: i64| {
        at_least(-1, name, size.min(i32::MAX.into())).map(|_| (size >= 0).then_some(size))
    };
    let after = reach("right_window_size", right_window_size)?;
    let visibility = Visibility {
        shape,
        bias: mask.map(|mask| bias_from(compute, mask, shape, working)).transpose()?,
        lengths: lengths.map(|lengths| key_lengths(&lengths, shape)).transpose()?,
        past: keys - fresh,
        reach: [
            reach("left_window_size", left_window_size)?,
            if is_causal { Some(0) } else { after },
        ],
    };
    let precise =
        softmax_precision.map(|code| dtype_of_code("softmax_precision", code)).transpose()?;
    precise.map_or(Ok(()), require_float)?;

    let mut shown = None;
    let mut show = |stage, scores: &Value<'_>| -> Result<()> {
        if outputs > 3 && stage == shown_stage {
            shown = Some(compute.cast(scores.borrowed(), dtype)?.into_owned()?);
        }
        Ok(())
    };
    // The queries of the heads that share keys are the rows of one matrix.
    let stacked = |last| Ok(vec![batch, kv_heads, shape::count(&[sharers, queries])?, last]);
    let scale = scale.map_or(1.0 / (size as f64).sqrt(), f64::from);
    let q = compute.mul(q, compute.constant(scale, working)?)?.reshaped(stacked(size)?)?;
    let turned = compute.floats(compute.permute(k.borrowed(), &[0, 1, 3, 2])?)?;
    let mut scores = compute.matmul(q, turned)?.reshaped(shape.to_vec())?;
    show(0, &scores)?;
    if softcap > 0.0 {
        let cap = compute.constant(softcap.into(), working)?;
        let squashed = operators::tanh::<Every>(executor, compute.div(scores, cap.borrowed())?)?;
        scores = compute.mul(squashed, cap)?;
    }
    show(1, &scores)?;
    let (scores, blind) = in_precision!(working, hide_keys(executor, scores, &visibility))?;
    show(2, &scores)?;
    let scores = compute.cast(scores, precise.unwrap_or(working))?;
    let weights = compute.cast(operators::softmax::<Every>(executor, scores, -1)?, working)?;
    let weights = in_precision!(working, clear_rows(executor, weights, &blind))?;
    show(3, &weights)?;
    let y =
        compute.matmul(weights.reshaped(stacked(keys)?)?, compute.cast(v.borrowed(), working)?)?;
    let mut y = compute.cast(y, dtype)?.reshaped(vec![batch, heads, queries, v_size])?;
    if packed {
        let shape = vec![batch, queries, shape::count(&[heads, v_size])?];
        y = compute.permute(y, &[0, 2, 1, 3])?.reshaped(shape)?;
    }
    Ok([y, k, v].into_iter().chain(shown).collect())
}
