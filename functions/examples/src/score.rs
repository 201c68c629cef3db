use tensorpen_guest::prelude::*;

/// Scores each row: its product with the weights, times `scale`.
#[function(shapes = "[n, d], [d] -> [n]")]
fn score(
    x: Tensor<f32>,
    weights: Tensor<f32>,
    #[attr(default = 1.0)] scale: f32,
) -> Result<Tensor<f32>> {
    let logits = ops::matmul(&x, &weights)?;
    Tensor::from_vec(logits.shape(), logits.as_slice().iter().map(|v| v * scale).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scales_each_rows_weighted_sum() -> Result<()> {
        let x = Tensor::from_vec([2, 2], vec![1.0, 2.0, 3.0, 4.0])?;
        assert_eq!(score(x, vec![1.0, 10.0].into(), 2.0)?.as_slice(), [42.0, 86.0]);
        Ok(())
    }
}
