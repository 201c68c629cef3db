use tensorpen_guest::prelude::*;

use crate::{check_finite, count_of_rows, search};

/// Gives each query the commonest label among its `k` nearest rows of `train`.
///
/// Distances are Euclidean. Of rows that are equally near, the earlier counts. Of labels that are
/// equally common, the lower wins.
#[function(shapes = "[n, d], [n], [m, d] -> [m]", results = "predicted")]
fn nearest(
    train: Tensor<f32>,
    labels: Tensor<i64>,
    queries: Tensor<f32>,
    #[attr(default = 1)] k: i64,
) -> Result<Tensor<i64>> {
    let k = count_of_rows(k, &train)?;
    check_finite("train", &train)?;
    check_finite("queries", &queries)?;
    let (mut predicted, mut votes) = (Vec::new(), Vec::new());
    search::for_each_query(&train, &queries, k, |neighbours| {
        votes.clear();
        votes.extend(neighbours.iter().map(|&(_, row)| labels.as_slice()[row]));
        votes.sort_unstable();
        // Of equal maxima the last is taken, which in reverse is the lowest label.
        let winners = votes.chunk_by(|a, b| a == b).rev().max_by_key(|same| same.len());
        predicted.extend(winners.map(|same| same[0]));
    })?;
    Ok(predicted.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_a_line(train: &[f32], labels: &[i64], query: f32, k: i64) -> Result<i64> {
        let train = Tensor::from_vec([train.len(), 1], train.to_vec())?;
        nearest(train, labels.to_vec().into(), Tensor::full([1, 1], query)?, k)?.item()
    }

    #[test]
    fn ties_go_to_the_earlier_row_and_the_lower_label() -> Result<()> {
        assert_eq!(on_a_line(&[1.0, -1.0], &[7, 3], 0.0, 1)?, 7);
        assert_eq!(on_a_line(&[1.0, -1.0], &[7, 3], 0.0, 2)?, 3);
        assert_eq!(on_a_line(&[0.0, 5.0, 6.0], &[1, 2, 2], 0.0, 3)?, 2);
        Ok(())
    }
}
