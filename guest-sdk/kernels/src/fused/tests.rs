use std::f64::consts::{PI, SQRT_2};

use super::*;
use crate::testing::{Hosted, Threads, assert_near, bits, random};
use crate::{Executor, Matrix, Serial, View, simd};

fn packed(b: Matrix<'_>) -> Vec<f32> {
    let [k, n] = b.sizes();
    let mut packed = vec![f32::NAN; packed_matrix_len(k, n).unwrap()];
    pack_matrix(&Threads(2), b, &mut packed).unwrap();
    packed
}

fn check_linear(sizes @ [m, k, n]: [usize; 3], activation: Activation, twin: fn(f64) -> f64) {
    let (x, w, bias, residual) =
        (random(1, m * k), random(2, k * n), random(3, n), random(4, m * n));
    let result = |at: usize| {
        let term = |step| f64::from(x[at / n * k + step]) * f64::from(w[step * n + at % n]);
        twin((0..k).map(term).sum::<f64>() + f64::from(bias[at % n]) + f64::from(residual[at]))
    };
    let expected: Vec<f64> = (0..m * n).map(result).collect();
    let weights = packed(Matrix::new(&w, k, n).unwrap());
    let flipped: Vec<f32> = (0..k * n).map(|at| w[at % k * n + at / k]).collect();
    assert!(packed(Matrix::new(&flipped, n, k).unwrap().transposed()) == weights);

    let epilogue = Epilogue { bias: Some(&bias), residual: Some(&residual), activation };
    let run = |executor: &dyn Executor| {
        linear(executor, View::new(&[1, m, k], &x).unwrap(), &weights, [k, n], epilogue).unwrap()
    };
    let (got, tolerance) = (run(&Serial), 1e-6 * (k + 1) as f64);
    assert_eq!(got.shape(), [1, m, n]);
    assert_near(got.data(), &expected, tolerance, &(sizes, activation));
    assert_near(run(&Hosted(2)).data(), &expected, tolerance, &sizes);
    assert!(bits(run(&Threads(3)).data()) == bits(got.data()), "{sizes:?}");
}

#[test]
fn packed_products_match_the_plain_one() {
    for m in [0, 1, 6] {
        for k in [0, 1, 4, 35] {
            for n in [0, 1, 8, 21] {
                check_linear([m, k, n], Activation::None, |x| x);
            }
        }
    }
    for sizes in [[9, 391, 75], [11, 18, 531], [523, 9, 17]] {
        check_linear(sizes, Activation::RELU, |x| x.max(0.0));
    }
}

#[test]
fn activations_match_their_definitions() {
    let check = |activation, twin| check_linear([7, 40, 23], activation, twin);
    check(Activation::Clip { min: -1.0, max: 0.5 }, |x| x.clamp(-1.0, 0.5));
    check(Activation::LeakyRelu { alpha: 0.25 }, |x| x.max(x / 4.0));
    check(Activation::Gelu, |x| x / 2.0 * (1.0 + libm::erf(x / SQRT_2)));
    check(Activation::GeluTanh, |x| {
        x / 2.0 * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
    });
    check(Activation::Sigmoid, |x| 1.0 / (1.0 + (-x).exp()));
    check(Activation::Silu, |x| x / (1.0 + (-x).exp()));
    check(Activation::HardSwish, |x| x * (x / 6.0 + 0.5).clamp(0.0, 1.0));
    check(Activation::Tanh, f64::tanh);
}

fn plain_softmax(row: &[f64]) -> Vec<f64> {
    let max = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let sum: f64 = row.iter().map(|x| (x - max).exp()).sum();
    row.iter().map(|x| (x - max).exp() / sum).collect()
}

#[test]
fn softmax_keeps_the_precision_of_small_values() {
    for len in [1, 3, 32, 67, 133, 2051] {
        for special in [0.0, -200.0, f32::MIN, f32::NEG_INFINITY, f32::INFINITY, f32::NAN] {
            let mut row: Vec<f32> = random(5, len).iter().map(|x| x * 20.0).collect();
            row[len / 3] = special;
            let expected = plain_softmax(&row.iter().map(|&x| x.into()).collect::<Vec<_>>());
            let place = row.as_mut_ptr();
            // SAFETY: the row has `len` values.
            unsafe { simd::softmax(place, place, len) };
            for (got, expected) in row.iter().zip(expected) {
                assert_near(&[*got], &[expected], 6e-6 * expected + 1e-37, &(len, special));
            }
        }
    }
}

#[test]
fn attention_matches_its_definition() {
    // The batch size, the heads, the queries, the keys, and the sizes of a key and a value.
    for sizes @ [batch, heads, queries, keys, d, dv] in
        [[2, 3, 7, 5, 3, 6], [1, 1, 1, 9, 4, 1], [1, 2, 67, 70, 17, 9], [1, 1, 35, 2100, 2, 2]]
    {
        let shapes =
            [[batch, queries, heads * d], [batch, keys, heads * d], [batch, keys, heads * dv]];
        let [q, k, v] = [0, 1, 2].map(|at| random(at as u64, shapes[at].iter().product()));
        for mask_shape in
            [[batch, 1, 1, keys], [1, heads, queries, keys], [1, 1, queries, 1], [0; 4]]
        {
            let mask = random(3, mask_shape.iter().product());
            let bias = |place: [usize; 4]| {
                let at = place
                    .iter()
                    .zip(mask_shape)
                    .fold(0, |at, (index, size)| at * size + index % size.max(1));
                mask.get(at).map_or(0.0, |&value| f64::from(value))
            };
            let mut expected = Vec::new();
            for at in 0..batch * queries * heads {
                let (item, query, head) = (at / heads / queries, at / heads % queries, at % heads);
                let row = |key: usize| (item * keys + key) * heads + head;
                let score = |key| {
                    let term = |i| f64::from(q[at * d + i]) * f64::from(k[row(key) * d + i]);
                    0.75 * (0..d).map(term).sum::<f64>() + bias([item, head, query, key])
                };
                let weights = plain_softmax(&(0..keys).map(score).collect::<Vec<_>>());
                let term = |key: usize, i| weights[key] * f64::from(v[row(key) * dv + i]);
                expected.extend((0..dv).map(|i| (0..keys).map(|key| term(key, i)).sum::<f64>()));
            }
            let run = |executor: &dyn Executor| {
                let view = |at: usize| View::new(&shapes[at], [&q, &k, &v][at]).unwrap();
                let mask = (!mask.is_empty()).then(|| View::new(&mask_shape, &mask).unwrap());
                attention(executor, view(0), view(1), view(2), heads, 0.75, mask).unwrap()
            };
            let got = run(&Serial);
            assert_eq!(got.shape(), [batch, queries, heads * dv]);
            assert_near(got.data(), &expected, 2e-6, &(sizes, mask_shape));
            assert_near(run(&Hosted(2)).data(), &expected, 2e-6, &sizes);
            assert!(bits(run(&Threads(5)).data()) == bits(got.data()), "{sizes:?}");
        }
    }
}

#[test]
fn what_does_not_fit_is_refused() {
    let zeros = [0.0; 32];
    let view =
        |shape: &'static [usize]| View::new(shape, &zeros[..shape.iter().product()]).unwrap();
    let (x, none) = (view(&[1, 2, 4]), Epilogue::default());
    for (outcome, cause) in [
        (linear(&Serial, x, &zeros[1..], [4, 8], none), "take 32 values, not 31"),
        (linear(&Serial, x, &zeros, [3, 8], none), "the inner sizes differ"),
        (attention(&Serial, x, x, x, 3, 1.0, None), "do not fit 3 heads"),
        (attention(&Serial, x, x, view(&[1, 3, 4]), 2, 1.0, None), "do not fit 2 heads"),
        (attention(&Serial, x, x, x, 2, 1.0, Some(view(&[3]))), "does not broadcast"),
    ] {
        let error = outcome.unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}
