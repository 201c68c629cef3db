//! Random graphs of calls, against a twin that works them out one number at a time.

use fastrand::Rng;
use tensorpen::{ErrorKind::Failed, TensorHandle};
use tensorpen_tests::{Place, at_places};

use crate::support::*;

at_places!([Local, Worker, Cluster]: graphs_of_tensors_equal_their_twins);
at_places!([Local, Worker, Cluster]: graphs_with_variables_and_nested_calls_equal_their_twins);

/// A value, or the failures that it depends on.
type Twin = Result<i64, Vec<usize>>;

struct Graph<'a> {
    probe: &'a Probe,
    rng: Rng,
    nodes: Vec<(TensorHandle, Twin)>,
    variables: Vec<(tensorpen::Variable, i64)>,
}

impl Graph<'_> {
    /// Now and then it gives the handle up, which lets the runtime give its value away.
    fn operand(&mut self) -> (TensorHandle, Twin) {
        if self.nodes.is_empty() || self.rng.u8(..8) == 0 {
            let value = self.rng.i64(..);
            let device = self.device();
            return (self.probe.context.tensor_on(int(value), &device).unwrap(), Ok(value));
        }
        let index = self.rng.usize(self.nodes.len().saturating_sub(12)..self.nodes.len());
        if self.rng.u8(..4) == 0 { self.nodes.remove(index) } else { self.nodes[index].clone() }
    }

    fn device(&mut self) -> String {
        self.probe.device(self.rng.usize(..3))
    }

    fn grow(&mut self, number: usize) {
        let (probe, device, (x, twin)) = (self.probe, self.device(), self.operand());
        let begin = |name| probe.begin(name).device(&device);
        // Calls of different lengths end in another order than they began.
        let dawdle = format!("count {}", 1 << self.rng.u8(..17));
        let sorts = if self.variables.is_empty() { 20 } else { 32 };
        let which = self.rng.usize(..self.variables.len().max(1));
        let node = match self.rng.u8(..sorts) {
            0 => {
                let call = begin("step").arg(x).attr("script", format!("fail {number}"));
                (call.one(), twin.and(Err(vec![number])))
            }
            1..=8 => {
                let (times, plus) = (self.rng.i64(..), self.rng.i64(..));
                let call = begin("step").arg(x).attr("times", times).attr("plus", plus);
                let twin = twin.map(|x| x.wrapping_mul(times).wrapping_add(plus));
                (call.attr("script", dawdle).one(), twin)
            }
            9..=15 => {
                let (y, other) = self.operand();
                let twin = match (twin, other) {
                    (Ok(x), Ok(y)) => Ok(x.wrapping_sub(y)),
                    (x, y) => Err([x, y].into_iter().filter_map(Result::err).flatten().collect()),
                };
                (begin("subtract").arg(x).arg(y).one(), twin)
            }
            16 | 17 => (x.copy_to(&device).unwrap(), twin),
            18 | 19 => (begin("unpack").arg(x).run().unwrap().get(1).unwrap(), twin),
            20 | 21 => (begin("relay").arg(x).attr("device", self.device()).one(), twin),
            22..=26 => {
                let (variable, value) = &mut self.variables[which];
                if self.rng.u8(..4) == 0 {
                    variable.assign(x).unwrap();
                    *value = twin.unwrap_or(*value);
                } else {
                    begin("bump").arg(&*variable).arg(x).attr("script", dawdle).run().unwrap();
                    *value = value.wrapping_add(twin.unwrap_or(0));
                }
                return;
            }
            27 | 28 => {
                let (variable, value) = &mut self.variables[which];
                let call = begin("append").arg(&*variable).attr("digit", 7).attr("script", dawdle);
                (call.one(), Ok(std::mem::replace(value, value.wrapping_mul(10).wrapping_add(7))))
            }
            _ => {
                let (variable, value) = &self.variables[which];
                (begin("peek").arg(variable).attr("script", dawdle).one(), Ok(*value))
            }
        };
        self.nodes.push(node);
    }
}

fn check(place: Place, variables: usize) {
    for (seed, slots, queue) in [(1, "64", "1024"), (2, "1", "4"), (3, "3", "40")] {
        let setup = place.setup().devices(3).limit("concurrent_calls", slots);
        let probe = Probe::asynchronous(setup.limit("queued_calls", queue));
        let variable = |i| (probe.context.variable_on(int(0), &probe.device(i)).unwrap(), 0);
        let (rng, variables) = (Rng::with_seed(seed), (0..variables).map(variable).collect());
        let mut graph = Graph { probe: &probe, rng, nodes: Vec::new(), variables };
        (0..800).for_each(|number| graph.grow(number));
        for (handle, twin) in &graph.nodes {
            match twin {
                Ok(value) => assert_eq!(handle.int(), *value, "seed {seed}"),
                Err(causes) => {
                    let error = handle.fetch().fails(Failed, &["`step`"]);
                    assert!(causes.contains(&error.message().parse().unwrap()), "seed {seed}");
                }
            }
        }
        for (variable, value) in &graph.variables {
            assert_eq!(variable.int(), *value, "seed {seed}");
        }
        let good = graph.nodes.iter().filter(|(_, twin)| twin.is_ok()).count();
        assert!((50..graph.nodes.len()).contains(&good), "seed {seed} makes a dull graph");
    }
}

fn graphs_of_tensors_equal_their_twins(place: Place) {
    check(place, 0);
}

fn graphs_with_variables_and_nested_calls_equal_their_twins(place: Place) {
    check(place, 3);
}
