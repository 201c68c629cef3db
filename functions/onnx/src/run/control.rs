//! If, Loop and Scan. The sandbox's limits end a loop that does not end itself.

use tensorpen_guest::{Result, reject};
use tensorpen_kernels::Value;

use super::containers::stack;
use super::{Datum, Machine, position, typed};
use crate::graph::Node;
use crate::values::{apply, item, scalar};

/// What the steps so far gave for each output that is stacked.
struct Steps<'a>(Vec<Vec<Value<'a>>>);

impl<'a> Steps<'a> {
    fn new(outputs: usize) -> Self {
        Self((0..outputs).map(|_| Vec::new()).collect())
    }

    /// Takes the last of a body's outputs.
    fn record(&mut self, outputs: &mut Vec<Datum<'a>>) -> Result<()> {
        let first = outputs.len() - self.0.len();
        for (steps, output) in self.0.iter_mut().zip(outputs.drain(first..)) {
            steps.push(output.into_tensor()?);
        }
        Ok(())
    }
}

impl<'a> Machine<'a, '_> {
    pub(super) fn branch(&mut self, node: &Node) -> Result<Vec<Datum<'a>>> {
        let holds: bool = item("the condition", self.tensor(node, 0)?)?;
        self.graph(&node.bodies[usize::from(!holds)], Vec::new())
    }

    pub(super) fn repeat(&mut self, node: &Node) -> Result<Vec<Datum<'a>>> {
        let body = &node.bodies[0];
        let limit = self.optional_tensor(node, 0)?.map(|limit| item("the trip count", limit));
        let limit = limit.transpose()?.unwrap_or(i64::MAX);
        let mut condition = match self.take_optional(node, 1)? {
            Some(condition) => condition,
            None => scalar(true).into(),
        };
        let mut states = self.take_all(node, 2..body.inputs.len())?;
        let mut steps = Steps::new(node.outputs.len() - states.len());
        for step in 0..limit {
            if !item::<bool>("the condition", condition.tensor()?)? {
                break;
            }
            states.splice(..0, [scalar(step).into(), condition]);
            states = self.graph(body, states)?;
            condition = states.remove(0);
            steps.record(&mut states)?;
        }
        for (index, steps) in steps.0.into_iter().enumerate() {
            states.push(self.stacked(node, index, steps, 0)?);
        }
        Ok(states)
    }

    pub(super) fn scan(&mut self, node: &Node) -> Result<Vec<Datum<'a>>> {
        let body = &node.bodies[0];
        let scanned = typed("num_scan_inputs", node.int("num_scan_inputs", 0))? as usize;
        let carried = body.inputs.len() - scanned;
        let stacked = node.outputs.len() - carried;
        let (mut sources, mut len) = (Vec::new(), None);
        for index in 0..scanned {
            let shape = self.tensor(node, carried + index)?.shape();
            let axis = setting(node, "scan_input_axes", index, scanned)?;
            let axis = position("axis", axis, shape.len())?;
            match len.replace(shape[axis]) {
                Some(len) if len != shape[axis] => {
                    reject!(
                        "the scanned inputs have the different lengths {len} and {}",
                        shape[axis]
                    )
                }
                _ => sources.push((
                    axis as i64,
                    setting(node, "scan_input_directions", index, scanned)? != 0,
                )),
            }
        }
        let (mut states, mut steps) = (self.take_all(node, 0..carried)?, Steps::new(stacked));
        for step in 0..len.unwrap_or(0) as i64 {
            for (index, &(axis, backward)) in sources.iter().enumerate() {
                let place = scalar(if backward { -1 - step } else { step });
                let inputs =
                    &mut [Some(self.tensor(node, carried + index)?.borrowed()), Some(place)];
                let slice = apply(self.executor, "Gather", inputs, &[("axis", axis.into())])?;
                states.push(slice.into_owned()?.into());
            }
            states = self.graph(body, states)?;
            steps.record(&mut states)?;
        }
        for (index, mut steps) in steps.0.into_iter().enumerate() {
            if setting(node, "scan_output_directions", index, stacked)? != 0 {
                steps.reverse();
            }
            let axis = setting(node, "scan_output_axes", index, stacked)?;
            states.push(self.stacked(node, index, steps, axis)?);
        }
        Ok(states)
    }

    fn stacked(
        &mut self,
        node: &Node,
        index: usize,
        steps: Vec<Value<'a>>,
        axis: i64,
    ) -> Result<Datum<'a>> {
        if !steps.is_empty() {
            return Ok(stack(self.executor, steps, axis)?.into());
        }
        match self.take_optional(node, node.bodies[0].inputs.len() + index)? {
            Some(empty) => Ok(move_first_axis(empty.into_tensor()?, axis)?.into()),
            None => reject!("it took no steps, and its body does not declare its outputs' dtypes"),
        }
    }
}

/// An entry of a list that has `count` entries, or is left out for all zeros.
fn setting(node: &Node, name: &str, index: usize, count: usize) -> Result<i64> {
    match typed(name, node.ints(name, &[]))? {
        [] => Ok(0),
        list if list.len() == count => Ok(list[index]),
        list => reject!("`{name}` has {} entries, not {count}", list.len()),
    }
}

fn move_first_axis(empty: Value<'_>, axis: i64) -> Result<Value<'_>> {
    let mut shape = empty.shape().to_vec();
    let axis = position("axis", axis, shape.len())?;
    shape[..=axis].rotate_left(1);
    Ok(empty.reshaped(shape)?)
}
