//! RNN, GRU and LSTM: their shapes, directions and sequences.

use super::checks::{choice, expect_shape, index_below, sizes};
use super::compute::{Compute, Scalar, filled, in_precision, tabulate};
use super::recurrent_cell::{Activation, Cell, Kind};
use crate::error::rejected;
use crate::operators::arguments::integers;
use crate::{Executor, Result, Value, shape};

/// The inputs and attributes of a layer of any kind.
struct Layer<'a, 't> {
    kind: Kind,
    required: [Value<'a>; 3],
    /// `B`, `sequence_lens`, `initial_h`, `initial_c` and `P`.
    optional: [Option<Value<'a>>; 5],
    /// The alphas and the betas of the activations.
    parameters: [Option<Vec<f32>>; 2],
    activations: Option<Vec<&'t str>>,
    clip: Option<f32>,
    direction: &'t str,
    hidden_size: Option<i64>,
    batch_first: bool,
}

/// How many steps each sample takes.
fn lengths(given: Option<Value<'_>>, batch: usize, steps: usize) -> Result<Vec<usize>> {
    let Some(given) = given else { return filled(&[batch], steps) };
    expect_shape("sequence_lens", &given, &[batch])?;
    let check = |length| index_below(steps.saturating_add(1), "sequence_lens", length);
    integers("sequence_lens", &given)?.into_iter().map(check).collect()
}

/// A matrix of some rows of the weights, which are counted through all directions.
fn rows<'w>(weights: &'w Value<'_>, first: usize, count: usize) -> Result<Value<'w>> {
    fn part<'w, T: Scalar>(weights: &'w Value<'_>, start: usize, len: usize) -> Result<Value<'w>> {
        Ok(Value::from_slice(&weights.data::<T>()?[start..][..len]))
    }
    let depth = weights.shape()[2];
    in_precision!(weights.dtype(), part(weights, first * depth, count * depth))?
        .reshaped(vec![count, depth])
}

fn run(compute: Compute<'_>, layer: Layer<'_, '_>) -> Result<Vec<Value<'static>>> {
    let Layer {
        kind,
        required: [x, w, r],
        optional: [bias, given_lengths, hidden, memory, peepholes],
        batch_first,
        ..
    } = layer;
    let way = choice("direction", layer.direction, &["forward", "reverse", "bidirectional"])?;
    let (directions, dtype) = (1 + way / 2, x.dtype());
    let swap: &[usize] = if batch_first { &[1, 0, 2] } else { &[0, 1, 2] };
    sizes::<3>("X", &x, "[sequence, batch, inputs]")?;
    let x = compute.permute(compute.floats(x)?, swap)?;
    let ([steps, batch, inputs], [_, _, size]) =
        (sizes("X", &x, "")?, sizes("R", &r, "[directions, gates * hidden, hidden]")?);
    if size == 0 || layer.hidden_size.is_some_and(|given| given != size as i64) {
        return Err(rejected!(
            "`hidden_size` must be positive, and the last size of `R`, which is {size}"
        ));
    }
    let width = shape::count(&[kind.gates(), size])?;
    expect_shape("W", &w, &[directions, width, inputs])?;
    expect_shape("R", &r, &[directions, width, size])?;
    let (w, r) = (compute.floats(w)?, compute.floats(r)?);
    let x = x.reshaped(vec![shape::count(&[steps, batch])?, inputs])?;
    let bias = compute.parameter_or(0.0, "B", bias, &[directions, 2 * width])?;
    let peepholes = compute.parameter_or(0.0, "P", peepholes, &[directions, 3 * size])?;
    let state_shape = [directions, batch, size];
    let initial = |name, state: Option<Value<'_>>| {
        let Some(state) = state else { return filled(&state_shape, 0.0) };
        expect_shape(name, &state, &Vec::from_iter(swap.iter().map(|&axis| state_shape[axis])))?;
        compute.doubles(compute.permute(state, swap)?)
    };
    let (mut hidden, mut memory) = (initial("initial_h", hidden)?, initial("initial_c", memory)?);
    let lengths = lengths(given_lengths, batch, steps)?;
    let each = kind.default_activations().len();
    let names = layer.activations.unwrap_or_else(|| kind.default_activations().repeat(directions));
    // The default of an RNN has two, even for one direction.
    if names.len() != each * directions && names.len() != each * 2 {
        return Err(rejected!(
            "`activations` must have {each} names for each direction, but is {names:?}"
        ));
    }
    let activations = Activation::list(&names, layer.parameters)?;
    let clip = layer.clip.map_or(f64::INFINITY, f64::from);
    if clip.is_nan() || clip <= 0.0 {
        return Err(rejected!("`clip` must be positive, not {clip}"));
    }

    let mut y = filled(&[steps, directions, batch, size], 0.0)?;
    for direction in (0..directions).filter(|_| batch > 0) {
        let first = direction * width;
        let projected =
            compute.doubles(compute.times_transposed(x.borrowed(), rows(&w, first, width)?)?)?;
        let cell = Cell {
            compute,
            kind,
            size,
            weights: match kind {
                Kind::Gru { .. } => {
                    vec![rows(&r, first, 2 * size)?, rows(&r, first + 2 * size, size)?]
                }
                _ => vec![rows(&r, first, width)?],
            },
            bias: &bias[direction * 2 * width..],
            peepholes: &peepholes[direction * 3 * size..],
            activations: &activations[direction * each..],
            clip,
        };
        let [hidden, memory] = [&mut hidden, &mut memory]
            .map(|state| &mut state[direction * batch * size..][..batch * size]);
        for step in 0..lengths.iter().copied().max().unwrap_or(0) {
            let time = |sample: usize| {
                let left = lengths[sample].checked_sub(step + 1)?;
                Some(if way == 1 || direction == 1 { left } else { step })
            };
            let inputs = tabulate(batch, |sample| {
                time(sample).map(|time| &projected[(time * batch + sample) * width..])
            })?;
            cell.step(&inputs, hidden, memory)?;
            for (sample, state) in hidden.chunks(size).enumerate() {
                if let Some(time) = time(sample) {
                    y[((time * directions + direction) * batch + sample) * size..][..size]
                        .copy_from_slice(state);
                }
            }
        }
        // ONNX leaves the last state of an empty sequence open. Other runtimes give zeros.
        for sample in (0..batch).filter(|&sample| lengths[sample] == 0) {
            hidden[sample * size..][..size].fill(0.0);
            memory[sample * size..][..size].fill(0.0);
        }
    }
    let y = compute.tensor(&[steps, directions, batch, size], y, dtype)?;
    let mut results = vec![if batch_first { compute.permute(y, &[2, 0, 1, 3])? } else { y }];
    for state in [hidden, memory].into_iter().take(if each == 3 { 2 } else { 1 }) {
        results.push(compute.permute(compute.tensor(&state_shape, state, dtype)?, swap)?);
    }
    Ok(results)
}

pub fn rnn<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    w: Value<'a>,
    r: Value<'a>,
    bias: Option<Value<'a>>,
    lengths: Option<Value<'a>>,
    hidden: Option<Value<'a>>,
    alphas: Option<Vec<f32>>,
    betas: Option<Vec<f32>>,
    activations: Vec<&str>,
    clip: Option<f32>,
    direction: &str,
    hidden_size: Option<i64>,
    batch_first: bool,
    _outputs: usize,
) -> Result<Vec<Value<'a>>> {
    let (required, optional) = ([x, w, r], [bias, lengths, hidden, None, None]);
    let (kind, parameters, activations) = (Kind::Plain, [alphas, betas], Some(activations));
    run(
        Compute(executor),
        Layer {
            kind,
            required,
            optional,
            parameters,
            activations,
            clip,
            direction,
            hidden_size,
            batch_first,
        },
    )
}

pub fn gru<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    w: Value<'a>,
    r: Value<'a>,
    bias: Option<Value<'a>>,
    lengths: Option<Value<'a>>,
    hidden: Option<Value<'a>>,
    alphas: Option<Vec<f32>>,
    betas: Option<Vec<f32>>,
    activations: Option<Vec<&str>>,
    clip: Option<f32>,
    direction: &str,
    hidden_size: Option<i64>,
    batch_first: bool,
    linear_before_reset: bool,
    _outputs: usize,
) -> Result<Vec<Value<'a>>> {
    let (required, optional) = ([x, w, r], [bias, lengths, hidden, None, None]);
    let (kind, parameters) = (Kind::Gru { linear_before_reset }, [alphas, betas]);
    run(
        Compute(executor),
        Layer {
            kind,
            required,
            optional,
            parameters,
            activations,
            clip,
            direction,
            hidden_size,
            batch_first,
        },
    )
}

pub fn lstm<'a, S>(
    executor: &dyn Executor,
    x: Value<'a>,
    w: Value<'a>,
    r: Value<'a>,
    bias: Option<Value<'a>>,
    lengths: Option<Value<'a>>,
    hidden: Option<Value<'a>>,
    memory: Option<Value<'a>>,
    peepholes: Option<Value<'a>>,
    alphas: Option<Vec<f32>>,
    betas: Option<Vec<f32>>,
    activations: Option<Vec<&str>>,
    clip: Option<f32>,
    direction: &str,
    hidden_size: Option<i64>,
    input_forget: bool,
    batch_first: bool,
    _outputs: usize,
) -> Result<Vec<Value<'a>>> {
    let (required, optional) = ([x, w, r], [bias, lengths, hidden, memory, peepholes]);
    let (kind, parameters) = (Kind::Lstm { input_forget }, [alphas, betas]);
    run(
        Compute(executor),
        Layer {
            kind,
            required,
            optional,
            parameters,
            activations,
            clip,
            direction,
            hidden_size,
            batch_first,
        },
    )
}
