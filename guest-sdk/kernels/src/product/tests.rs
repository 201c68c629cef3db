use super::*;
use crate::Serial;
use crate::testing::{Hosted, Threads, bits, random};

/// The plain twin, for operands stored by rows.
fn plain(a: &[f32], b: &[f32], [m, k, n]: [usize; 3]) -> Vec<f32> {
    let term = |at: usize, step| f64::from(a[at / n * k + step]) * f64::from(b[step * n + at % n]);
    (0..m * n).map(|at| (0..k).map(|step| term(at, step)).sum::<f64>() as f32).collect()
}

fn flip(data: &[f32], rows: usize, cols: usize) -> Vec<f32> {
    (0..data.len()).map(|at| data[at % rows * cols + at / rows]).collect()
}

fn assert_close(got: &[f32], expected: &[f32], [m, k, n]: [usize; 3]) {
    assert_eq!(got.len(), expected.len());
    for (at, (&got, &expected)) in got.iter().zip(expected).enumerate() {
        let close = (got - expected).abs() <= 1e-6 * k as f32;
        let same = got == expected || (got.is_nan() && expected.is_nan());
        assert!(close || same, "{m} x {k} x {n}, element {at}: {got}, not {expected}");
    }
}

/// The product in each of the four ways in which the operands can be stored.
fn products(executor: &dyn Executor, a: &[f32], b: &[f32], [m, k, n]: [usize; 3]) -> Vec<Vec<f32>> {
    let (a_flipped, b_flipped) = (flip(a, m, k), flip(b, k, n));
    let mut results = Vec::new();
    for a in [Matrix::new(a, m, k), Matrix::new(&a_flipped, k, m).map(Matrix::transposed)] {
        for b in [Matrix::new(b, k, n), Matrix::new(&b_flipped, n, k).map(Matrix::transposed)] {
            let mut out = vec![f32::NAN; m * n];
            gemm(executor, a.clone().unwrap(), b.unwrap(), &mut out).unwrap();
            results.push(out);
        }
    }
    results
}

fn check(a: &[f32], b: &[f32], sizes: [usize; 3]) {
    let expected = plain(a, b, sizes);
    for got in [products(&Serial, a, b, sizes), products(&Hosted(1), a, b, sizes)].concat() {
        assert_close(&got, &expected, sizes);
    }
}

#[test]
fn sizes_around_every_edge_match_the_plain_product() {
    for m in [0, 1, 2, 4, 5, 6, 11, 21] {
        for k in [0, 1, 3, 4, 5, 31, 32, 37, 128, 133] {
            for n in [0, 1, 2, 7, 8, 9, 23] {
                check(&random(1, m * k), &random(2, k * n), [m, k, n]);
            }
        }
    }
    for [m, k, n] in
        [[3, 261, 1030], [9, 391, 9], [8, 9, 523], [523, 9, 8], [1, 9, 4101], [4101, 6, 1]]
    {
        check(&random(3, m * k), &random(4, k * n), [m, k, n]);
    }
}

#[test]
fn nan_and_infinity_reach_only_their_row_or_column() {
    for [m, k, n] in [[7, 35, 11], [1, 35, 11], [7, 35, 1]] {
        for special in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            let (mut a, mut b) = (random(5, m * k), random(6, k * n));
            a[m * k - 1] = special;
            check(&a, &b, [m, k, n]);
            (a[m * k - 1], b[k * n - 1]) = (0.0, special);
            check(&a, &b, [m, k, n]);
        }
    }
}

#[test]
fn bits_do_not_depend_on_the_thread_count() {
    for [m, k, n] in [[53, 261, 83], [3, 130, 803], [603, 130, 3], [1, 401, 703], [703, 401, 1]] {
        let (a, b) = (random(7, m * k), random(8, k * n));
        let expected = bits(&products(&Serial, &a, &b, [m, k, n]).concat());
        for threads in [2, 3, 7] {
            let got = products(&Threads(threads), &a, &b, [m, k, n]).concat();
            assert!(bits(&got) == expected, "{m} x {k} x {n} on {threads} threads");
        }
    }
}

#[test]
fn batches_broadcast() {
    for sizes @ [m, k, n] in [[33, 70, 41], [1, 300, 250], [250, 300, 1]] {
        let (a, b) = (random(9, 2 * m * k), random(10, 3 * k * n));
        let (a_shape, b_shape) = ([2, 1, m, k], [3, k, n]);
        let (left, right) = (View::new(&a_shape, &a).unwrap(), View::new(&b_shape, &b).unwrap());
        let got = matmul(&Threads(4), left, right).unwrap();
        assert_eq!(got.shape(), [2, 3, m, n]);
        let pairs = a.chunks(m * k).flat_map(|a| b.chunks(k * n).map(move |b| (a, b)));
        let expected: Vec<f32> = pairs.flat_map(|(a, b)| plain(a, b, sizes)).collect();
        assert_close(got.data(), &expected, sizes);
    }
}

#[test]
fn shapes_follow_numpy() {
    let product = |a: &[usize], b: &[usize]| {
        let ones = |shape: &[usize]| vec![1.0; shape.iter().product()];
        matmul(&Serial, View::new(a, &ones(a))?, View::new(b, &ones(b))?)
    };
    let cases: [[&[usize]; 3]; 7] = [
        [&[3], &[3], &[]],
        [&[3], &[2, 3, 4], &[2, 4]],
        [&[2, 4, 3], &[3], &[2, 4]],
        [&[2, 4, 3], &[1, 1, 3, 5], &[1, 2, 4, 5]],
        [&[0, 4, 3], &[3, 5], &[0, 4, 5]],
        [&[1, 4, 3], &[0, 3, 5], &[0, 4, 5]],
        [&[2, 4, 0], &[2, 0, 5], &[2, 4, 5]],
    ];
    for [a, b, shape] in cases {
        let got = product(a, b).unwrap();
        assert_eq!(got.shape(), shape);
        assert!(got.data().iter().all(|&value| value == a[a.len() - 1] as f32));
    }
    let refusals: [(&[usize], &[usize], &str); 4] = [
        (&[2, 3], &[4, 5], "[2, 3] and [4, 5]: the inner sizes differ"),
        (&[2, 1, 1], &[3, 1, 1], "do not broadcast"),
        (&[], &[1], "scalar"),
        (&[usize::MAX, 0], &[0, 2], "too many"),
    ];
    for (a, b, cause) in refusals {
        let error = product(a, b).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
