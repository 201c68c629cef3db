//! One step of a recurrent layer, for all samples.

use super::compute::{Compute, tabulate};
use crate::error::rejected;
use crate::{Result, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Plain,
    Gru { linear_before_reset: bool },
    Lstm { input_forget: bool },
}

impl Kind {
    pub fn gates(self) -> usize {
        match self {
            Self::Plain => 1,
            Self::Gru { .. } => 3,
            Self::Lstm { .. } => 4,
        }
    }

    pub fn default_activations(self) -> &'static [&'static str] {
        match self {
            Self::Plain => &["Tanh"],
            Self::Gru { .. } => &["Sigmoid", "Tanh"],
            Self::Lstm { .. } => &["Sigmoid", "Tanh", "Tanh"],
        }
    }
}

/// A function of an element, alpha and beta.
type Formula = fn(f64, f64, f64) -> f64;

/// Each activation, with the defaults of the parameters that it takes.
const ACTIVATIONS: [(&str, &[f32], Formula); 11] = [
    ("Relu", &[], |x, _, _| if x < 0.0 { 0.0 } else { x }),
    ("Tanh", &[], |x, _, _| libm::tanh(x)),
    ("Sigmoid", &[], |x, _, _| 1.0 / (1.0 + libm::exp(-x))),
    ("Affine", &[1.0, 0.0], |x, alpha, beta| alpha * x + beta),
    ("LeakyRelu", &[0.01], |x, alpha, _| if x < 0.0 { alpha * x } else { x }),
    ("ThresholdedRelu", &[1.0], |x, alpha, _| if x <= alpha { 0.0 } else { x }),
    ("ScaledTanh", &[1.0, 1.0], |x, alpha, beta| alpha * libm::tanh(beta * x)),
    ("HardSigmoid", &[0.2, 0.5], |x, alpha, beta| (alpha * x + beta).clamp(0.0, 1.0)),
    ("Elu", &[1.0], |x, alpha, _| if x < 0.0 { alpha * libm::expm1(x) } else { x }),
    ("Softsign", &[], |x, _, _| x / (1.0 + x.abs())),
    ("Softplus", &[], |x, _, _| x.max(0.0) + libm::log1p(libm::exp(-x.abs()))),
];

#[derive(Clone, Copy)]
pub(super) struct Activation(Formula, [f64; 2]);

impl Activation {
    /// The alphas and the betas go, in order, to the activations that take one.
    pub fn list(names: &[&str], parameters: [Option<Vec<f32>>; 2]) -> Result<Vec<Self>> {
        let mut parameters = parameters.map(|list| list.unwrap_or_default().into_iter());
        let find = |name: &&str| {
            let Some(&(_, defaults, formula)) =
                ACTIVATIONS.iter().find(|known| known.0.eq_ignore_ascii_case(name))
            else {
                return Err(rejected!(
                    "there is no activation {name:?}: there are {:?}",
                    ACTIVATIONS.map(|known| known.0)
                ));
            };
            let parameter = |at: usize| {
                defaults
                    .get(at)
                    .map_or(0.0, |&default| parameters[at].next().unwrap_or(default).into())
            };
            Ok(Self(formula, [0, 1].map(parameter)))
        };
        names.iter().map(find).collect()
    }

    fn of(self, x: f64) -> f64 {
        (self.0)(x, self.1[0], self.1[1])
    }
}

/// What one direction of a layer knows.
pub(super) struct Cell<'c> {
    pub compute: Compute<'c>,
    pub kind: Kind,
    pub size: usize,
    /// The recurrent weights as [gates * size, size]. A GRU's last gate has a matrix of its own.
    pub weights: Vec<Value<'c>>,
    /// For the inputs, and then for the state.
    pub bias: &'c [f64],
    pub peepholes: &'c [f64],
    pub activations: &'c [Activation],
    pub clip: f64,
}

impl Cell<'_> {
    fn project(&self, state: &[f64], matrix: usize) -> Result<Vec<f64>> {
        let (weights, shape) =
            (self.weights[matrix].borrowed(), [state.len() / self.size, self.size]);
        let state = self.compute.cast(crate::View::new(&shape, state)?.into(), weights.dtype())?;
        self.compute.doubles(self.compute.times_transposed(state, weights)?)
    }

    fn gate(&self, activation: usize, x: f64) -> f64 {
        self.activations[activation].of(x.clamp(-self.clip, self.clip))
    }

    /// Advances the states. `inputs` has for each sample its projected input, or `None` if its
    /// sequence has ended.
    pub fn step(
        &self,
        inputs: &[Option<&[f64]>],
        hidden: &mut [f64],
        memory: &mut [f64],
    ) -> Result<()> {
        let (size, width) = (self.size, self.kind.gates() * self.size);
        let (mut sums, recalled) = (self.project(hidden, 0)?, self.weights[0].shape()[0]);
        let (input_bias, state_bias) = self.bias.split_at(width);
        let running =
            || inputs.iter().enumerate().filter_map(|(sample, input)| Some((sample, (*input)?)));
        for (sample, input) in running() {
            let terms = input.iter().zip(input_bias).zip(state_bias);
            for (sum, ((input, first), second)) in
                sums[sample * recalled..][..recalled].iter_mut().zip(terms)
            {
                *sum += input + first + second;
            }
        }
        let mut candidates = Vec::new();
        if let Kind::Gru { linear_before_reset } = self.kind {
            sums.iter_mut().for_each(|sum| *sum = self.gate(0, *sum));
            let reset = |at: usize| {
                if linear_before_reset { 1.0 } else { sums[(at / size + 1) * size + at] }
            };
            candidates = self.project(&tabulate(hidden.len(), |at| hidden[at] * reset(at))?, 1)?;
        }
        for (sample, input) in running() {
            let sums = &sums[sample * recalled..];
            for (unit, at) in (0..size).zip(sample * size..) {
                hidden[at] = match self.kind {
                    Kind::Plain => self.gate(0, sums[unit]),
                    Kind::Gru { linear_before_reset } => {
                        let (update, last) = (sums[unit], 2 * size + unit);
                        let reset = if linear_before_reset { sums[size + unit] } else { 1.0 };
                        let sum = input[last]
                            + input_bias[last]
                            + (candidates[at] + state_bias[last]) * reset;
                        (1.0 - update) * self.gate(1, sum) + update * hidden[at]
                    }
                    Kind::Lstm { input_forget } => {
                        let gate = |gate: usize, memory: f64| {
                            self.gate(
                                0,
                                sums[gate * size + unit]
                                    + self.peepholes[gate * size + unit] * memory,
                            )
                        };
                        let input = gate(0, memory[at]);
                        let forget = if input_forget { 1.0 - input } else { gate(2, memory[at]) };
                        memory[at] =
                            forget * memory[at] + input * self.gate(1, sums[3 * size + unit]);
                        gate(1, memory[at]) * self.activations[2].of(memory[at])
                    }
                };
            }
        }
        Ok(())
    }
}
