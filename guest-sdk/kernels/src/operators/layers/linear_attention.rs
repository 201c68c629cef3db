//! Attention that keeps a matrix for each head, in place of all keys and values.

use super::checks::{at_least, choice, divide, expect_shape, misshapen, sizes};
use super::compute::{Compute, filled};
use super::vectors::{self, splat};
use crate::error::rejected;
use crate::operators::dtypes::require_float;
use crate::strided::rearrange;
use crate::tasks::update_rows;
use crate::{DType, Executor, Result, Value, shape};

#[inline(never)]
fn add_scaled(to: &mut [f32], factor: f32, from: &[f32]) {
    let factor = splat(factor);
    vectors::update(
        to,
        [Some(from), None],
        #[inline(always)]
        |to, from, _| to + factor * from,
    );
}

/// Adds the product of a vector and a matrix to `out`.
fn recall(vector: &[f32], state: &[f32], out: &mut [f32]) {
    for (&factor, row) in vector.iter().zip(state.chunks(out.len())) {
        add_scaled(out, factor, row);
    }
}

fn singles(compute: Compute<'_>, x: Value<'_>) -> Result<Vec<f32>> {
    require_float(x.dtype())?;
    Ok(compute.cast(x, DType::F32)?.into_array()?.into_parts().1)
}

/// The elements of `decay` or `beta`, and which of the `widths` they have for each token.
fn rates(
    compute: Compute<'_>,
    name: &str,
    given: Option<Value<'_>>,
    needed: bool,
    tokens: [usize; 2],
    widths: [usize; 2],
) -> Result<Option<(Vec<f32>, usize)>> {
    if given.is_some() != needed {
        return Err(rejected!(
            "this `update_rule` {} `{name}`",
            if needed { "needs" } else { "takes no" }
        ));
    }
    let Some(given) = given else { return Ok(None) };
    match *given.shape() {
        [batch, len, width] if [batch, len] == tokens && widths.contains(&width) => {
            Ok(Some((singles(compute, given)?, width)))
        }
        _ => Err(misshapen(
            name,
            &given,
            &format!("[{}, {}, {} or {}]", tokens[0], tokens[1], widths[0], widths[1]),
        )),
    }
}

pub fn linear_attention<'a, S>(
    executor: &dyn Executor,
    query: Value<'a>,
    key: Value<'a>,
    value: Value<'a>,
    past: Option<Value<'a>>,
    decay: Option<Value<'a>>,
    beta: Option<Value<'a>>,
    _chunk_size: i64,
    kv_num_heads: i64,
    q_num_heads: i64,
    scale: f32,
    update_rule: &str,
    v_num_heads: i64,
    outputs: usize,
) -> Result<Vec<Value<'a>>> {
    let (compute, dtype) = (Compute(executor), query.dtype());
    let rule = choice("update_rule", update_rule, &["linear", "gated", "delta", "gated_delta"])?;
    let [batch, len, q_width] = sizes("query", &query, "[batch, sequence, hidden]")?;
    let [_, _, v_width] = sizes("value", &value, "[batch, sequence, hidden]")?;
    let k_size = divide(q_width, "q_num_heads", q_num_heads)?;
    // Either several query heads read one state, or several states share a query and a key.
    let readers = divide(q_num_heads as usize, "kv_num_heads", kv_num_heads)?;
    let heads = match at_least(0, "v_num_heads", v_num_heads)? {
        0 => kv_num_heads as usize,
        heads if readers == 1 => heads,
        _ => return Err(rejected!("with `v_num_heads`, `q_num_heads` must equal `kv_num_heads`")),
    };
    let (sharers, v_size) = (
        divide(heads, "kv_num_heads", kv_num_heads)?,
        divide(v_width, "v_num_heads", heads as i64)?,
    );
    if k_size == 0 || v_size == 0 {
        return Err(rejected!("the heads of `query` and `value` must not be empty"));
    }
    expect_shape("key", &key, &[batch, len, q_width / readers])?;
    expect_shape("value", &value, &[batch, len, v_width])?;
    let decay = rates(
        compute,
        "decay",
        decay,
        rule % 2 == 1,
        [batch, len],
        [heads, shape::count(&[heads, k_size])?],
    )?;
    let beta = rates(compute, "beta", beta, rule >= 2, [batch, len], [heads, 1])?;
    let (state_shape, state_dtype) =
        ([batch, heads, k_size, v_size], past.as_ref().map_or(dtype, Value::dtype));
    let past = past
        .map(|past| {
            expect_shape("past_state", &past, &state_shape).and_then(|()| singles(compute, past))
        })
        .transpose()?;
    let (query, key, value) =
        (singles(compute, query)?, singles(compute, key)?, singles(compute, value)?);
    let scale = if scale == 0.0 { 1.0 / (k_size as f32).sqrt() } else { scale };

    // One task has a row for each head: its state, then for each token what was read and kept.
    let (matrix, read) = (shape::count(&[k_size, v_size])?, shape::count(&[readers, v_size])?);
    let step = read.saturating_add(if outputs > 2 { matrix } else { 0 });
    let row = shape::count(&[len, step])?.saturating_add(matrix);
    let mut rows = filled(&[batch, heads, row], 0.0f32)?;
    update_rows(executor, &mut rows, [row, v_size], k_size, &|index, row, update| {
        let ((state, steps), head) = (row.split_at_mut(matrix), index % heads);
        if let Some(past) = &past {
            state.copy_from_slice(&past[index * matrix..][..matrix]);
        }
        for (token, step) in (index / heads * len..).zip(steps.chunks_mut(step)) {
            let shared = (token * heads + head) / sharers * k_size;
            let key = &key[shared..][..k_size];
            if let Some((decay, width)) = &decay {
                for (at, row) in state.chunks_mut(v_size).enumerate() {
                    let at = if *width == heads { head } else { head * k_size + at };
                    let factor = libm::expf(decay[token * width + at]);
                    row.iter_mut().for_each(|value| *value *= factor);
                }
            }
            let value = &value[token * v_width + head * v_size..][..v_size];
            if let Some((beta, width)) = &beta {
                update.fill(0.0);
                recall(key, state, update);
                let beta = beta[token * width + head % width];
                update
                    .iter_mut()
                    .zip(value)
                    .for_each(|(known, value)| *known = beta * (value - *known));
            } else {
                update.copy_from_slice(value);
            }
            state.chunks_mut(v_size).zip(key).for_each(|(row, &key)| add_scaled(row, key, update));
            let (reads, kept) = step.split_at_mut(read);
            for (out, query) in
                reads.chunks_mut(v_size).zip(query[shared * readers..].chunks(k_size))
            {
                recall(query, state, out);
                out.iter_mut().for_each(|out| *out *= scale);
            }
            kept.copy_from_slice(&state[..kept.len()]);
        }
    })?;
    let rows = Value::from_vec(vec![rows.len()], rows)?;
    let part = |start, len, width, shape: &[usize], dtype| {
        let strides = [heads.wrapping_mul(row), step, row, 1].map(|stride| stride as isize);
        let part =
            rearrange(executor, rows.borrowed(), start, vec![batch, len, heads, width], &strides)?;
        compute.cast(part, dtype)?.reshaped(shape.to_vec())?.into_owned()
    };
    let mut results = vec![
        part(matrix, len, read, &[batch, len, shape::count(&[heads, read])?], dtype)?,
        part(0, 1, matrix, &state_shape, state_dtype)?,
    ];
    if outputs > 2 {
        results.push(part(
            matrix.saturating_add(read),
            len,
            matrix,
            &[batch, len, heads, k_size, v_size],
            state_dtype,
        )?);
    }
    Ok(results)
}
