//! Losses for classification.

use super::checks::{choice, expect_shape, index_below, planes};
use super::compute::{Compute, filled};
use crate::operators::arguments::integers;
use crate::operators::dtypes::Every;
use crate::{Executor, Result, Value, operators, shape};

pub fn negative_log_likelihood_loss<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    target: Value<'a>,
    weight: Option<Value<'a>>,
    ignored: Option<i64>,
    reduction: &str,
) -> Result<Value<'a>> {
    let (compute, dtype, (batch, classes, places)) =
        (Compute(executor), input.dtype(), planes("input", &input)?);
    choice("reduction", reduction, &["none", "sum", "mean"])?;
    let (shape, inner) = ([&[batch], &places[..]].concat(), shape::product(&places));
    expect_shape("target", &target, &shape)?;
    let (input, weights) =
        (compute.doubles(input)?, compute.parameter_or(1.0, "weight", weight, &[classes])?);
    let (mut losses, mut total_weight) = (filled(&shape, 0.0)?, 0.0);
    for (at, class) in integers("target", &target)?.into_iter().enumerate() {
        if Some(class) != ignored {
            let class = index_below(classes, "target", class)?;
            losses[at] =
                -weights[class] * input[(at / inner * classes + class) * inner + at % inner];
            total_weight += weights[class];
        }
    }
    match reduction {
        "none" => compute.tensor(&shape, losses, dtype),
        "sum" => compute.constant(losses.iter().sum(), dtype),
        _ => compute.constant(losses.iter().sum::<f64>() / total_weight, dtype),
    }
}

pub fn softmax_cross_entropy_loss<'a, S>(
    executor: &dyn Executor,
    scores: Value<'a>,
    labels: Value<'a>,
    weights: Option<Value<'a>>,
    ignored: Option<i64>,
    reduction: &str,
    _outputs: usize,
) -> Result<Vec<Value<'a>>> {
    let (compute, dtype) = (Compute(executor), scores.dtype());
    planes("scores", &scores)?;
    let logs = operators::log_softmax::<Every>(executor, compute.floats(scores)?, 1)?;
    let loss = negative_log_likelihood_loss::<()>(
        executor,
        logs.borrowed(),
        labels,
        weights,
        ignored,
        reduction,
    )?;
    Ok(vec![compute.cast(loss, dtype)?.into_owned()?, compute.cast(logs, dtype)?])
}
