//! The kernels' WebAssembly SIMD path, on the sandbox's threads, against plain loops.

use tensorpen::{Context, ContextBuilder, Module, Tensor};
use tensorpen_tests::{cache_dir, guest};

struct Kernels {
    context: Context,
    module: Module,
}

impl Kernels {
    fn new(threads: usize) -> Self {
        Self::with(Context::builder().threads(threads))
    }

    fn with(builder: ContextBuilder) -> Self {
        let context = builder.cache_dir(cache_dir()).build().unwrap();
        let module = context.register_file(guest("guest-kernels")).unwrap();
        Self { context, module }
    }

    fn call(&self, name: &str, inputs: &[(&[usize], &[f32])], flags: &[(&str, bool)]) -> Tensor {
        let mut call = self.module.function(name).unwrap().call();
        for (shape, data) in inputs {
            call = call.arg(self.context.tensor(Tensor::from_slice(shape, data).unwrap()).unwrap());
        }
        let call = flags.iter().fold(call, |call, &(name, flag)| call.attr(name, flag));
        call.run().unwrap().into_one().unwrap().fetch().unwrap()
    }

    /// The product in each of the four ways in which the operands can be stored.
    fn products(&self, a: &[f32], b: &[f32], [m, k, n]: [usize; 3]) -> Vec<Tensor> {
        let (a_flipped, b_flipped) = (flip(a, m, k), flip(b, k, n));
        let mut results = Vec::new();
        for (a_shape, a, turn_a) in [([m, k], a, false), ([k, m], &a_flipped, true)] {
            for (b_shape, b, turn_b) in [([k, n], b, false), ([n, k], &b_flipped, true)] {
                let flags = [("transpose_a", turn_a), ("transpose_b", turn_b)];
                results.push(self.call("product", &[(&a_shape, a), (&b_shape, b)], &flags));
            }
        }
        results
    }

    fn check(&self, a: &[f32], b: &[f32], sizes: [usize; 3]) -> Vec<Tensor> {
        let (results, expected) = (self.products(a, b, sizes), plain(a, b, sizes));
        results.iter().for_each(|got| assert_close(got, &expected, sizes));
        results
    }
}

fn random(seed: u64, len: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| rng.f32() * 2.0 - 1.0).collect()
}

fn flip(data: &[f32], rows: usize, cols: usize) -> Vec<f32> {
    (0..data.len()).map(|at| data[at % rows * cols + at / rows]).collect()
}

fn plain(a: &[f32], b: &[f32], [m, k, n]: [usize; 3]) -> Vec<f64> {
    let mut out = vec![0.0; m * n];
    for (row, step) in (0..m).flat_map(|row| (0..k).map(move |step| (row, step))) {
        for (sum, &value) in out[row * n..][..n].iter_mut().zip(&b[step * n..]) {
            *sum += f64::from(a[row * k + step]) * f64::from(value);
        }
    }
    out
}

fn assert_close(got: &Tensor, expected: &[f64], sizes: [usize; 3]) {
    let got = got.as_slice::<f32>().unwrap().iter().map(|&value| f64::from(value));
    assert_eq!(got.len(), expected.len());
    for (at, (got, &expected)) in got.zip(expected).enumerate() {
        let same = got == expected || (got.is_nan() && expected.is_nan());
        let close = (got - expected).abs() <= 2e-7 * sizes[1] as f64;
        assert!(same || close, "{sizes:?}, element {at}: {got}, not {expected}");
    }
}

#[test]
fn products_of_sizes_around_every_edge_match_plain_loops() {
    let kernels = Kernels::new(1);
    for m in [0, 1, 2, 4, 5, 6, 10, 17] {
        for k in [0, 1, 3, 4, 5, 15, 16, 17, 32, 39, 255, 384, 385] {
            for n in [0, 1, 2, 7, 8, 9, 23, 256, 257] {
                kernels.check(&random(1, m * k), &random(2, k * n), [m, k, n]);
            }
        }
    }
}

#[test]
fn nan_and_infinity_reach_only_their_row_or_column() {
    let kernels = Kernels::new(1);
    for sizes @ [m, k, n] in [[7, 35, 11], [1, 35, 23], [23, 35, 1]] {
        for special in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
            let (mut a, mut b) = (random(3, m * k), random(4, k * n));
            a[m * k - 1] = special;
            kernels.check(&a, &b, sizes);
            (a[m * k - 1], b[k * n - 1]) = (0.0, special);
            kernels.check(&a, &b, sizes);
        }
    }
}

#[test]
fn products_have_the_same_bits_on_any_number_of_threads() {
    let (alone, others) = (Kernels::new(1), [2, 3, 8].map(Kernels::new));
    let shapes = [
        [733, 301, 731],
        [128, 384, 1536],
        [3, 999, 803],
        [803, 999, 3],
        [1, 701, 4803],
        [4803, 701, 1],
    ];
    for sizes @ [m, k, n] in shapes {
        let (a, b) = (random(5, m * k), random(6, k * n));
        let expected = alone.check(&a, &b, sizes);
        for kernels in &others {
            for (got, expected) in kernels.products(&a, &b, sizes).iter().zip(&expected) {
                assert!(got.as_bytes() == expected.as_bytes(), "{sizes:?}");
            }
        }
    }
}

#[test]
fn the_native_product_serves_the_same_module_on_any_number_of_threads() {
    let native = |threads| Kernels::with(Context::builder().threads(threads).native_matmul(true));
    let (sandboxed, alone, others) = (Kernels::new(1), native(1), [2, 3].map(native));
    for sizes @ [m, k, n] in [[531, 300, 19], [17, 777, 531], [100, 300, 100]] {
        let (a, b) = (random(5, m * k), random(6, k * n));
        let expected = alone.check(&a, &b, sizes);
        // It sums in other pieces, which shows that it ran.
        assert!(sandboxed.products(&a, &b, sizes) != expected, "{sizes:?}");
        assert!(others.iter().all(|other| other.products(&a, &b, sizes) == expected), "{sizes:?}");
    }
}

#[test]
fn batches_broadcast() {
    for kernels in [1, 2].map(Kernels::new) {
        for sizes @ [m, k, n] in [[33, 70, 41], [1, 300, 250], [250, 300, 1]] {
            let (a, b) = (random(7, 2 * m * k), random(8, 3 * k * n));
            let got = kernels.call("batched", &[(&[2, 1, m, k], &a), (&[3, k, n], &b)], &[]);
            assert_eq!(got.shape(), [2, 3, m, n]);
            let pairs = a.chunks(m * k).flat_map(|a| b.chunks(k * n).map(move |b| (a, b)));
            assert_close(&got, &Vec::from_iter(pairs.flat_map(|(a, b)| plain(a, b, sizes))), sizes);
        }
    }
}

#[test]
fn operators_write_over_what_the_function_owns_but_never_over_the_callers_tensor() {
    let Kernels { context, module } = Kernels::new(2);
    for len in [1_000, 1 << 20] {
        let data = random(9, len);
        let expected: Vec<f32> = data.iter().map(|x| (2.0 * x + 1.0).max(0.0)).collect();
        let x = context.tensor(Tensor::from_slice(&[len], &data).unwrap()).unwrap();
        let reuses = |x| {
            let outputs = module.function("in_place").unwrap().call().arg(x).run().unwrap();
            let [y, same] = [0, 1].map(|index| outputs.get(index).unwrap().fetch().unwrap());
            assert!(y.as_slice::<f32>().unwrap() == expected);
            same.as_slice::<bool>().unwrap()[0]
        };
        for _ in 0..3 {
            reuses(x.clone());
        }
        assert!(x.fetch().unwrap().as_slice::<f32>().unwrap() == data);
        assert!(reuses(context.tensor(Tensor::from_slice(&[len], &data).unwrap()).unwrap()));
    }
}

#[test]
fn an_operator_that_is_found_in_a_constant_runs_and_is_the_only_one_linked() {
    let inputs: [(&[usize], &[f32]); 2] =
        [(&[1, 1, 3], &[1.0, 2.0, 3.0]), (&[1, 1, 2], &[10.0, 1.0])];
    let got = Kernels::new(1).call("convolve", &inputs, &[]);
    assert_eq!(got.as_slice::<f32>().unwrap(), [1.0, 12.0, 23.0]);
    let module = std::fs::read(guest("guest-kernels")).unwrap();
    let names =
        |attribute: &str| module.windows(attribute.len()).any(|w| w == attribute.as_bytes());
    assert!(names("dilations") && !names("align_corners"));
}
