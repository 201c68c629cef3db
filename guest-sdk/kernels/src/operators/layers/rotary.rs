//! Rotary position embeddings.

use super::checks::{at_least, divide, expect_shape, index_below, misshapen, sizes};
use super::compute::{Compute, Scalar, in_precision};
use crate::error::rejected;
use crate::operators::arguments::integers;
use crate::tasks::map_rows;
use crate::{Executor, Result, Value};

/// Turns pairs of elements in each head, by the angles of the token that `token(head)` names.
fn rotate<T: Scalar>(
    executor: &dyn Executor,
    x: Value<'_>,
    [cos, sin]: [&Value<'_>; 2],
    [size, pairs]: [usize; 2],
    interleaved: bool,
    token: &(dyn Fn(usize) -> usize + Sync),
) -> Result<Value<'static>> {
    let (cos, sin) = (cos.data::<T>()?, sin.data::<T>()?);
    map_rows::<T>(executor, x, size, 2, &|head, row| {
        let start = token(head) * pairs;
        let angles = cos[start..][..pairs].iter().zip(&sin[start..]);
        let turn = |x: T, y: T, (&cos, &sin): (&T, &T)| [cos * x - sin * y, sin * x + cos * y];
        if interleaved {
            for (pair, angle) in row.as_chunks_mut::<2>().0.iter_mut().zip(angles) {
                *pair = turn(pair[0], pair[1], angle);
            }
        } else {
            let (first, second) = row.split_at_mut(pairs);
            for ((x, y), angle) in first.iter_mut().zip(second).zip(angles) {
                [*x, *y] = turn(*x, *y, angle);
            }
        }
    })
}

pub fn rotary_embedding<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    cos: Value<'a>,
    sin: Value<'a>,
    positions: Option<Value<'a>>,
    interleaved: bool,
    num_heads: Option<i64>,
    rotated: i64,
) -> Result<Value<'a>> {
    let (compute, dtype, packed) = (Compute(executor), x.dtype(), x.rank() == 3);
    let (batch, heads, len, size) = match (x.shape(), num_heads) {
        (&[batch, heads, len, size], _) => (batch, heads, len, size),
        (&[batch, len, hidden], Some(heads)) => {
            (batch, heads as usize, len, divide(hidden, "num_heads", heads)?)
        }
        _ => {
            return Err(misshapen(
                "X",
                &x,
                "[batch, heads, sequence, size] or, with `num_heads`, [batch, sequence, hidden]",
            ));
        }
    };
    let rotated = if rotated == 0 { size } else { at_least(0, "rotary_embedding_dim", rotated)? };
    if rotated > size || rotated % 2 == 1 {
        return Err(rejected!(
            "cannot rotate {rotated} elements of heads of {size}: `rotary_embedding_dim` must be even and no greater"
        ));
    }
    let pairs = rotated / 2;
    expect_shape("sin_cache", &sin, cos.shape())?;
    let positions = match positions {
        Some(positions) => {
            let [known, _] = sizes("cos_cache", &cos, "[positions, pairs]")?;
            expect_shape("cos_cache", &cos, &[known, pairs])?;
            let positions = integers(
                "position_ids",
                &compute.expand("position_ids", positions, &[batch, len])?,
            )?;
            positions
                .iter()
                .try_for_each(|&at| index_below(known, "position_ids", at).map(drop))?;
            Some(positions)
        }
        None => None,
    };
    let angles = |name, cache: Value<'a>| {
        cache.expect(dtype)?;
        if positions.is_some() {
            return compute.floats(cache);
        }
        let [samples, tokens, _] = sizes(name, &cache, "[batch, sequence, pairs]")?;
        expect_shape(name, &cache, &[samples, tokens, pairs])?;
        compute.expand(name, compute.floats(cache)?, &[batch, len, pairs])
    };
    let (cos, sin, x) = (angles("cos_cache", cos)?, angles("sin_cache", sin)?, compute.floats(x)?);
    let token = |head: usize| {
        let token = if packed { head / heads } else { head / len / heads * len + head % len };
        positions.as_ref().map_or(token, |positions| positions[token] as usize)
    };
    let y = in_precision!(
        x.dtype(),
        rotate(executor, x, [&cos, &sin], [size, pairs], interleaved, &token)
    )?;
    compute.cast(y, dtype)
}
