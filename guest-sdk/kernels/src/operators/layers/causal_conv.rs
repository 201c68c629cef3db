//! A convolution along time that can go on where it stopped.

use super::checks::{at_least, choice, expect_shape, sizes};
use super::compute::Compute;
use crate::strided::rearrange;
use crate::tasks::by_rows;
use crate::{Executor, Result, Value, shape};

pub fn causal_conv_with_state<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    weight: Value<'a>,
    bias: Option<Value<'a>>,
    past: Option<Value<'a>>,
    activation: &str,
    dilation: i64,
) -> Result<(Value<'a>, Value<'a>)> {
    let (compute, dtype) = (Compute(executor), input.dtype());
    let gated = choice("activation", activation, &["none", "silu", "swish"])? > 0;
    let [batch, channels, len] = sizes("input", &input, "[batch, channels, length]")?;
    let [_, _, taps] = sizes("weight", &weight, "[channels, 1, taps]")?;
    let weight = compute.parameter("weight", weight, &[channels, 1, taps.max(1)])?;
    let bias = compute.parameter_or(0.0, "bias", bias, &[channels])?;
    let dilation = at_least(1, "dilation", if taps == 1 { dilation.min(1) } else { dilation })?;
    let state_shape = [batch, channels, shape::count(&[taps - 1, dilation])?];
    let past = past.map_or_else(|| compute.zeros(&state_shape, dtype), Ok)?;
    expect_shape("past_state", &past, &state_shape)?;
    let joined = compute.concat(vec![past, input], 2)?;
    let (samples, width) = (compute.doubles(joined.borrowed())?, joined.shape()[2]);
    let y = by_rows(executor, &[batch, channels, len], len, 32, &|row, out: &mut [f64]| {
        out.fill(bias[row % channels]);
        for (tap, weight) in weight[row % channels * taps..][..taps].iter().enumerate() {
            let samples = &samples[row * width + tap * dilation..];
            out.iter_mut().zip(samples).for_each(|(sum, sample)| *sum += weight * sample);
        }
        out.iter_mut().filter(|_| gated).for_each(|sum| *sum /= 1.0 + libm::exp(-*sum));
    })?;
    let strides = shape::strides(joined.shape());
    Ok((compute.cast(y, dtype)?, rearrange(executor, joined, len, state_shape.to_vec(), &strides)?))
}
