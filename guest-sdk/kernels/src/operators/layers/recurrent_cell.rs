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
    /// The recurrent weights as [size, gates * size]. A GRU's last gate has a matrix of its own.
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
        self.compute.doubles(self.compute.matmul(state, weights)?)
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
        let (size, gates) = (self.size, self.kind.gates());
        let (recalled, recalled_gates) =
            (self.project(hidden, 0)?, self.weights[0].shape()[1] / size);
        let given = |at: usize, gate: usize| {
            let place = gate * size + at % size;
            inputs[at / size].map_or(0.0, |input| input[place] + self.bias[place])
        };
        let state_bias = |at: usize, gate: usize| self.bias[(gates + gate) * size + at % size];
        let sum = |at: usize, gate: usize| {
            given(at, gate)
                + recalled[(at / size * recalled_gates + gate) * size + at % size]
                + state_bias(at, gate)
        };
        let running = (0..hidden.len()).filter(|at| inputs[at / size].is_some());
        match self.kind {
            Kind::Plain => running.for_each(|at| hidden[at] = self.gate(0, sum(at, 0))),
            Kind::Gru { linear_before_reset } => {
                let reset = tabulate(hidden.len(), |at| self.gate(0, sum(at, 1)))?;
                let read = tabulate(hidden.len(), |at| {
                    hidden[at] * if linear_before_reset { 1.0 } else { reset[at] }
                })?;
                let recalled = self.project(&read, 1)?;
                for at in running {
                    let recalled = (recalled[at] + state_bias(at, 2))
                        * if linear_before_reset { reset[at] } else { 1.0 };
                    let (update, candidate) =
                        (self.gate(0, sum(at, 0)), self.gate(1, given(at, 2) + recalled));
                    hidden[at] = (1.0 - update) * candidate + update * hidden[at];
                }
            }
            Kind::Lstm { input_forget } => {
                for at in running {
                    let gate = |gate: usize, memory: f64| {
                        self.gate(
                            0,
                            sum(at, gate) + self.peepholes[gate * size + at % size] * memory,
                        )
                    };
                    let input = gate(0, memory[at]);
                    let forget = if input_forget { 1.0 - input } else { gate(2, memory[at]) };
                    memory[at] = forget * memory[at] + input * self.gate(1, sum(at, 3));
                    hidden[at] = gate(1, memory[at]) * self.activations[2].of(memory[at]);
                }
            }
        }
        Ok(())
    }
}
