use tensorpen_guest::prelude::*;

use crate::{check_finite, count_of_rows, row, search};

/// Groups the rows of `train` into `k` clusters, by Lloyd's algorithm.
///
/// It starts from row 0 and then, again and again, the row farthest from those already taken. It
/// ends when no row changes its cluster, or after `steps` steps.
#[function(shapes = "[n, d] -> [k, d], [n]", results = "centres, clusters")]
fn kmeans(
    train: Tensor<f32>,
    #[attr(default = 8)] k: i64,
    #[attr(default = 100)] steps: u32,
) -> Result<(Tensor<f32>, Tensor<i64>)> {
    let k = count_of_rows(k, &train)?;
    check_finite("train", &train)?;
    let mut centres = spread_out_rows(&train, k)?;
    let mut clusters = assign(&train, &centres)?;
    for _ in 0..steps {
        move_to_means(&mut centres, &train, &clusters)?;
        let before = std::mem::replace(&mut clusters, assign(&train, &centres)?);
        if clusters == before {
            break;
        }
    }
    Ok((centres, clusters.iter().map(|&cluster| cluster as i64).collect()))
}

fn spread_out_rows(points: &Tensor<f32>, k: usize) -> Result<Tensor<f32>> {
    let ([count, width], points) = (points.dims()?, points.as_slice());
    let (mut taken, mut gaps) = (Vec::new(), vec![f64::INFINITY; count]);
    for _ in 0..k {
        let farthest = (0..count).fold(0, |best, i| if gaps[i] > gaps[best] { i } else { best });
        let newest = row(points, width, farthest);
        taken.extend_from_slice(newest);
        parallel::for_each_chunk(
            &mut gaps,
            1024,
            (points, newest),
            |(points, newest), start, gaps| {
                for (index, gap) in (start..).zip(gaps) {
                    *gap =
                        gap.min(search::squared_distance(newest, row(points, newest.len(), index)));
                }
            },
        );
    }
    Tensor::from_vec([k, width], taken)
}

/// The number of each point's nearest centre.
fn assign(points: &Tensor<f32>, centres: &Tensor<f32>) -> Result<Vec<usize>> {
    let mut clusters = Vec::new();
    search::for_each_query(centres, points, 1, |nearest| clusters.push(nearest[0].1))?;
    Ok(clusters)
}

/// A centre that has no points stays where it is.
fn move_to_means(
    centres: &mut Tensor<f32>,
    points: &Tensor<f32>,
    clusters: &[usize],
) -> Result<()> {
    let [k, width] = centres.dims()?;
    let (mut sums, mut sizes) = (vec![0.0; k * width], vec![0.0; k]);
    for (index, &cluster) in clusters.iter().enumerate() {
        sizes[cluster] += 1.0;
        let point = row(points.as_slice(), width, index);
        sums[cluster * width..].iter_mut().zip(point).for_each(|(sum, &x)| *sum += f64::from(x));
    }
    for (index, (centre, sum)) in centres.as_mut_slice().iter_mut().zip(sums).enumerate() {
        if sizes[index / width] > 0.0 {
            *centre = (sum / sizes[index / width]) as f32;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_two_groups() -> Result<()> {
        let (centres, clusters) =
            kmeans(Tensor::from_vec([4, 1], vec![0.0, 9.0, 1.0, 11.0])?, 2, 9)?;
        assert_eq!(centres.as_slice(), [0.5, 10.0]);
        assert_eq!(clusters.as_slice(), [0, 1, 0, 1]);
        Ok(())
    }
}
