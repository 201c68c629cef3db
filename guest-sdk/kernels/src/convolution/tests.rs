use super::*;
use crate::Serial;
use crate::fused::Activation;
use crate::testing::{Hosted, Threads, assert_near, bits, random};

/// The sizes of a convolution, with one list for each spatial setting.
#[derive(Clone, Debug)]
struct Case {
    x: Vec<usize>,
    filter: Vec<usize>,
    group: usize,
    strides: Vec<i64>,
    dilations: Vec<i64>,
    pads: Vec<i64>,
}

impl Case {
    fn square(x: [usize; 4], filters: usize, kernel: usize, stride: i64, pad: i64) -> Self {
        let (filter, dilations) = (vec![filters, x[1], kernel, kernel], vec![1; 2]);
        Self {
            x: x.into(),
            filter,
            group: 1,
            strides: vec![stride; 2],
            dilations,
            pads: vec![pad; 4],
        }
    }

    fn settings(&self) -> Convolution<'_> {
        let Self { filter, strides, dilations, pads, .. } = self;
        let group = self.group as i64;
        Convolution { filter_shape: filter, auto_pad: "", dilations, group, pads, strides }
    }

    fn output_shape(&self) -> Vec<usize> {
        let rank = self.strides.len();
        let size = |axis: usize| {
            let padded = self.x[2 + axis] as i64 + self.pads[axis] + self.pads[rank + axis];
            let reach = (self.filter[2 + axis] as i64 - 1) * self.dilations[axis];
            ((padded - reach - 1) / self.strides[axis] + 1) as usize
        };
        [self.x[0], self.filter[0]].into_iter().chain((0..rank).map(size)).collect()
    }

    /// The twin, straight from the definition.
    fn plain(&self, x: &[f32], filter: &[f32]) -> Vec<f64> {
        let (shape, len) = (self.output_shape(), self.filter[1..].iter().product::<usize>());
        let taps: Vec<_> = (0..len).map(|tap| unravel(tap, &self.filter[1..])).collect();
        let result = |at: usize| {
            let place = unravel(at, &shape);
            let first = place[0] * self.x[1] + place[1] / (shape[1] / self.group) * self.filter[1];
            let term = |(tap, &weight): (&Vec<usize>, &f32)| {
                let mut from = first + tap[0];
                for axis in 0..self.strides.len() {
                    let at = place[2 + axis] as i64 * self.strides[axis] - self.pads[axis]
                        + tap[1 + axis] as i64 * self.dilations[axis];
                    let size = self.x[2 + axis];
                    from = from * size + usize::try_from(at).ok().filter(|&at| at < size)?;
                }
                Some(f64::from(x[from]) * f64::from(weight))
            };
            taps.iter().zip(&filter[place[1] * len..]).filter_map(term).sum()
        };
        (0..shape.iter().product()).map(result).collect()
    }

    fn inputs(&self) -> [Vec<f32>; 2] {
        [random(1, self.x.iter().product()), random(2, self.filter.iter().product())]
    }

    fn check(&self, activation: Activation, twin: fn(f64) -> f64) {
        let ([x, filter], shape) = (self.inputs(), self.output_shape());
        let sums = self.plain(&x, &filter);
        let (bias, residual) = (random(3, shape[1]), random(4, sums.len()));
        let plane: usize = shape[2..].iter().product();
        let finish = |at: usize| {
            twin(sums[at] + f64::from(bias[at / plane % shape[1]]) + f64::from(residual[at]))
        };
        let finished: Vec<f64> = (0..sums.len()).map(finish).collect();
        let epilogue = Epilogue { bias: Some(&bias), residual: Some(&residual), activation };
        let run = |executor: &dyn Executor, epilogue| {
            self.settings()
                .run(executor, View::new(&self.x, &x).unwrap(), &filter, epilogue)
                .unwrap()
        };
        // The terms are below 1, so this is in units of a sum's likely size.
        let tolerance = 1e-5 * (self.filter[1..].iter().product::<usize>() as f64).sqrt().max(1.0);
        let got = run(&Serial, epilogue);
        assert_eq!(got.shape(), shape, "{self:?}");
        assert_near(got.data(), &finished, tolerance, self);
        assert!(bits(run(&Threads(3), epilogue).data()) == bits(got.data()), "{self:?}");
        assert_near(run(&Hosted(2), Epilogue::default()).data(), &sums, tolerance, self);

        let wide =
            |values: &[f32]| values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
        let geometry = self.settings().geometry(&self.x).unwrap();
        let got =
            convolve_doubles(&Threads(2), &geometry, &wide(&x), &wide(&filter), None).unwrap();
        assert_near(got.data(), &sums, 1e-12, self);
    }
}

fn unravel(mut at: usize, shape: &[usize]) -> Vec<usize> {
    let mut place = vec![0; shape.len()];
    for (index, size) in place.iter_mut().zip(shape).rev() {
        (*index, at) = (at % size, at / size);
    }
    place
}

#[test]
fn any_rank_and_window_matches_the_definition() {
    let mut rng = fastrand::Rng::with_seed(5);
    for round in 0..120 {
        let (rank, group) = (rng.usize(1..=3), rng.usize(1..=3));
        let channels = if round % 2 == 0 { 1 } else { rng.usize(0..=3) };
        let mut list =
            |len, least, most| (0..len).map(|_| rng.i64(least..=most)).collect::<Vec<_>>();
        let (strides, dilations, pads) = (list(rank, 1, 3), list(rank, 1, 2), list(2 * rank, 0, 2));
        let mut x = vec![rng.usize(1..=2), channels * group];
        let mut filter = vec![rng.usize(1..=6) * group, channels];
        for dilation in &dilations {
            let kernel = rng.usize(1..=6 - rank);
            filter.push(kernel);
            x.push((kernel - 1) * *dilation as usize + rng.usize(1..=[70, 12, 4][rank - 1]));
        }
        Case { x, filter, group, strides, dilations, pads }.check(Activation::RELU, |x| x.max(0.0));
    }
}

#[test]
fn large_blocks_and_single_taps_match_the_definition() {
    let case = Case::square;
    for case in [
        case([1, 45, 5, 6], 7, 3, 1, 1),
        case([2, 9, 23, 25], 8, 1, 1, 0),
        case([1, 3, 37, 35], 9, 3, 2, 1),
    ] {
        case.check(Activation::Tanh, f64::tanh);
    }
}

#[test]
fn winograd_matches_the_definition() {
    let case = Case::square;
    let uneven = Case { pads: vec![0, 2, 1, 0], ..case([2, 17, 8, 9], 16, 3, 1, 0) };
    for case in [case([1, 16, 10, 14], 34, 3, 1, 0), case([1, 19, 11, 7], 17, 3, 1, 1), uneven] {
        assert!(winograd::suits(&case.settings().geometry(&case.x).unwrap()));
        case.check(Activation::RELU, |x| x.max(0.0));
    }
    // More tiles than one block takes.
    case([1, 16, 3, 523], 16, 3, 1, 1).check(Activation::Tanh, f64::tanh);
}

#[test]
fn empty_tensors_keep_their_shapes() {
    for x in [[0, 2, 4, 4], [1, 0, 4, 4], [1, 2, 0, 4]] {
        Case::square(x, 3, 3, 1, 2).check(Activation::None, |x| x);
    }
}

#[test]
fn what_does_not_fit_is_refused() {
    let good = Case::square([1, 4, 5, 5], 6, 3, 1, 0);
    let refusal = |case: Case, epilogue| {
        let [x, filter] = case.inputs();
        let x = View::new(&case.x, &x).unwrap();
        case.settings().run(&Serial, x, &filter, epilogue).unwrap_err().to_string()
    };
    let (none, short) = (Epilogue::default(), Some(&[0.0][..]));
    for (case, epilogue, cause) in [
        (Case { group: 3, ..good.clone() }, none, "a divisor of the 4 channels"),
        (Case { group: 0, ..good.clone() }, none, "`group` is 0"),
        (Case { group: 2, ..good.clone() }, none, "and its second 2"),
        (Case { x: vec![4, 5, 5], ..good.clone() }, none, "the same number of dimensions"),
        (good.clone(), Epilogue { bias: short, ..none }, "bias has 1 elements, but must have 6"),
        (good.clone(), Epilogue { residual: short, ..none }, "must have 54"),
    ] {
        let message = refusal(case, epilogue);
        assert!(message.contains(cause), "{message}");
    }
}
