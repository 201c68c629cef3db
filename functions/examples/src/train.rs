//! Data-parallel training: each device works out the gradient of its own share of the rows.

use std::ops::Range;

use tensorpen_guest::ops::{Matrix, matmul_into};
use tensorpen_guest::prelude::*;

use crate::{check_finite, row};

/// Fits softmax regression by gradient descent, on all devices.
///
/// Labels count from 0. A row's scores are its product with all but the last row of `weights`,
/// plus that last row. `loss` is the mean cross-entropy before each step, and `predicted` has the
/// best label for each of the `queries`, if there are any.
#[function(
    shapes = "[n, d], [n], [m, d] -> [_, classes], [steps], [_]",
    results = "weights, loss, predicted",
    callees = "gradient, descend"
)]
fn train(
    train: Tensor<f32>,
    labels: Tensor<i64>,
    queries: Option<Tensor<f32>>,
    #[attr(default = 200)] steps: u32,
    #[attr(default = 1.0)] rate: f32,
) -> Result<(Tensor<f32>, Tensor<f32>, Tensor<i64>)> {
    check_finite("train", &train)?;
    queries.iter().try_for_each(|queries| check_finite("queries", queries))?;
    if !(rate > 0.0 && rate.is_finite()) {
        reject!("`rate` is {rate}, but must be a positive number");
    }
    let ([count, width], classes) = (train.dims()?, class_count(&labels)?);
    // With features from -1 to 1, one rate suits most data.
    let largest = train.as_slice().iter().fold(0.0, |largest, x| x.abs().max(largest));
    let unit = if largest.is_normal() { largest } else { 1.0 };

    let devices = Device::all();
    let mut shares = Vec::new();
    for (index, device) in devices.iter().enumerate() {
        let start = |index: usize| (index as u64 * count as u64 / devices.len() as u64) as usize;
        let rows = start(index)..start(index + 1);
        let x = HostTensor::from(with_ones(&train, rows.clone(), unit)?);
        shares.push((device, x, HostTensor::from(Tensor::from(labels.as_slice()[rows].to_vec()))));
    }

    let weights = MutVariable::new(Tensor::<f32>::zeros([width + 1, classes])?);
    let mut losses = Vec::new();
    for _ in 0..steps {
        // Every device sees the same weights, even if another has already added its part.
        let snapshot = weights.snapshot()?;
        let mut started = Vec::new();
        for (device, x, labels) in &shares {
            let gradient =
                Call::new("gradient").arg(x).arg(labels).arg(&snapshot).on(device).start();
            let descend = Call::new("descend").arg(&weights).arg(&gradient.result(0));
            started.push((gradient.result(1), descend.attr("rate", rate / count as f32).start()));
        }
        let mut total = 0.0;
        for (loss, descend) in started {
            total += loss.wait::<Tensor<f64>>()?.item()?;
            descend.wait()?;
        }
        if !total.is_finite() {
            fail!("the loss overflowed: lower `rate`");
        }
        losses.push((total / count as f64) as f32);
    }

    let mut weights = weights.read()?;
    weights.as_mut_slice()[..width * classes].iter_mut().for_each(|weight| *weight /= unit);
    let predicted = queries.map_or(Ok(Vec::new()), |queries| predict(&queries, &weights))?;
    Ok((weights, losses.into(), predicted.into()))
}

/// The cross-entropy of softmax regression, summed over the rows, and its gradient.
#[function(shapes = "[n, d], [n], [d, classes] -> [d, classes], []", results = "gradient, loss")]
fn gradient(
    x: Tensor<f32>,
    labels: Tensor<i64>,
    weights: Tensor<f32>,
) -> Result<(Tensor<f32>, Tensor<f64>)> {
    let ([count, width], [_, classes]) = (x.dims()?, weights.dims()?);
    if let Some(label) =
        labels.as_slice().iter().find(|&label| !(0..classes as i64).contains(label))
    {
        reject!("the label {label} is not one of {classes} classes, counted from 0");
    }
    // Each row goes from scores to probabilities, and then to how far those are from the label.
    let mut errors = ops::matmul(&x, &weights)?;
    let mut loss = 0.0;
    for (row, &label) in errors.as_mut_slice().chunks_mut(classes.max(1)).zip(labels.as_slice()) {
        let top = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let own = row[label as usize] - top;
        row.iter_mut().for_each(|score| *score = (*score - top).exp());
        let sum: f32 = row.iter().sum();
        row.iter_mut().for_each(|weight| *weight /= sum);
        row[label as usize] -= 1.0;
        loss += f64::from(sum.ln() - own);
    }
    let mut gradient = Tensor::zeros([width, classes])?;
    let x = Matrix::new(x.as_slice(), count, width)?;
    let errors = Matrix::new(errors.as_slice(), count, classes)?;
    matmul_into(x.transposed(), errors, gradient.as_mut_slice())?;
    Ok((gradient, Tensor::scalar(loss)))
}

/// Moves the weights against a gradient.
#[function(shapes = "[...], [...]")]
fn descend(
    weights: &AccumulateVariable<f32>,
    gradient: Tensor<f32>,
    #[attr] rate: f32,
) -> Result<()> {
    weights.add(&gradient.map(|slope| -rate * slope))
}

fn class_count(labels: &Tensor<i64>) -> Result<usize> {
    const MAX_CLASSES: i64 = 1 << 16;
    if let Some(label) = labels.as_slice().iter().find(|&label| !(0..MAX_CLASSES).contains(label)) {
        reject!("the label {label} is not from 0 to {}: number the classes", MAX_CLASSES - 1);
    }
    match labels.as_slice().iter().max() {
        Some(&highest) => Ok(highest as usize + 1),
        None => reject!("`train` has no rows"),
    }
}

/// These rows in this unit, each with a 1 at its end for the bias.
fn with_ones(matrix: &Tensor<f32>, rows: Range<usize>, unit: f32) -> Result<Tensor<f32>> {
    let [_, width] = matrix.dims()?;
    let extended =
        |index| row(matrix.as_slice(), width, index).iter().map(|x| x / unit).chain([1.0]);
    Tensor::from_vec([rows.len(), width + 1], rows.flat_map(extended).collect())
}

fn predict(queries: &Tensor<f32>, weights: &Tensor<f32>) -> Result<Vec<i64>> {
    let ([count, _], [_, classes]) = (queries.dims()?, weights.dims()?);
    let scores = ops::matmul(&with_ones(queries, 0..count, 1.0)?, weights)?;
    let best =
        |row: &[f32]| (0..classes).fold(0, |best, i| if row[i] > row[best] { i } else { best });
    Ok(scores.as_slice().chunks(classes).map(|row| best(row) as i64).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn learns_which_side_a_point_is_on() -> Result<()> {
        let x = Tensor::from_vec([3, 1], vec![-2.0, 1.0, 2.0])?;
        let queries = Tensor::from_vec([2, 1], vec![5.0, -5.0])?;
        let (_, loss, predicted) = train(x, vec![0, 1, 1].into(), Some(queries), 20, 1.0)?;
        assert!((loss.as_slice()[0] - std::f32::consts::LN_2).abs() < 1e-6);
        assert!(loss.as_slice().is_sorted_by(|before, after| after < before));
        assert_eq!(predicted.as_slice(), [1, 0]);
        Ok(())
    }
}
