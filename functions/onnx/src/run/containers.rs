//! Sequences and optional values. They exist only inside a graph.

use tensorpen_guest::{Result, reject};
use tensorpen_kernels::{AttrValue, Executor, Value};

use super::{Datum, Machine, position, typed};
use crate::graph::{Node, Own};
use crate::values::{apply, integers, list, operator, scalar};

impl<'a> Machine<'a, '_> {
    pub(super) fn container(&mut self, node: &Node, own: Own) -> Result<Datum<'a>> {
        Ok(match own {
            Own::Optional => self.take_optional(node, 0)?.unwrap_or(Datum::Absent),
            Own::OptionalHasElement => {
                scalar(!matches!(self.peek(node, 0), Err(_) | Ok(Datum::Absent))).into()
            }
            Own::OptionalGetElement => match self.take(node, 0)? {
                Datum::Absent => reject!("the optional value is empty"),
                element => element,
            },
            Own::SequenceEmpty | Own::SequenceConstruct => {
                let mut sequence = Vec::new();
                for (place, element) in
                    self.take_all(node, 0..node.inputs.len())?.into_iter().enumerate()
                {
                    insert(&mut sequence, place, element.into_tensor()?)?;
                }
                Datum::Sequence(sequence)
            }
            Own::SequenceLength => scalar(self.peek(node, 0)?.sequence()?.len() as i64).into(),
            Own::SequenceAt => {
                let sequence = self.peek(node, 0)?.sequence()?;
                let place = position("position", index(self.tensor(node, 1)?)?, sequence.len())?;
                sequence[place].borrowed().into_owned()?.into()
            }
            Own::SequenceErase => {
                let place = self.optional_tensor(node, 1)?.map_or(Ok(-1), index)?;
                let mut sequence = self.take(node, 0)?.into_sequence()?;
                sequence.remove(position("position", place, sequence.len())?);
                Datum::Sequence(sequence)
            }
            Own::SequenceInsert => {
                let mut sequence = self.take(node, 0)?.into_sequence()?;
                let place = match self.optional_tensor(node, 2)?.map(index).transpose()? {
                    Some(place) if place != sequence.len() as i64 => {
                        position("position", place, sequence.len())?
                    }
                    _ => sequence.len(),
                };
                insert(&mut sequence, place, self.take(node, 1)?.into_tensor()?)?;
                Datum::Sequence(sequence)
            }
            Own::ConcatFromSequence => {
                let Some(&AttrValue::Int(axis)) = node.attribute("axis") else {
                    reject!("the attribute `axis` is missing");
                };
                let parts = self.peek(node, 0)?.sequence()?.iter().map(Value::borrowed).collect();
                let join =
                    if typed("new_axis", node.int("new_axis", 0))? == 0 { concat } else { stack };
                join(self.executor, parts, axis)?.into_owned()?.into()
            }
            Own::SplitToSequence => Datum::Sequence(self.split(node)?),
            _ => unreachable!("{own:?} works on tensors"),
        })
    }

    fn split(&self, node: &Node) -> Result<Vec<Value<'static>>> {
        let (data, sizes) = (self.tensor(node, 0)?, self.optional_tensor(node, 1)?);
        let axis = position("axis", typed("axis", node.int("axis", 0))?, data.shape().len())?;
        let (len, axis) = (data.shape()[axis], axis as i64);
        let squeezes = sizes.is_none() && typed("keepdims", node.int("keepdims", 1))? == 0;
        let sizes = match sizes {
            Some(sizes) if !sizes.shape().is_empty() => integers(sizes)?,
            _ => match sizes.map_or(Ok(1), index)? {
                size @ 1.. => {
                    let starts = (0..len).step_by(size.try_into().unwrap_or(usize::MAX));
                    starts.map(|start| size.min((len - start) as i64)).collect()
                }
                size => reject!("cannot split into parts of the size {size}"),
            },
        };
        let inputs = &mut [Some(data.borrowed()), Some(list(sizes))];
        let mut parts = Vec::new();
        for mut part in operator("Split").run(self.executor, inputs, &[("axis", axis.into())])? {
            if squeezes {
                part = apply(
                    self.executor,
                    "Squeeze",
                    &mut [Some(part), Some(list(vec![axis]))],
                    &[],
                )?;
            }
            parts.push(part.into_owned()?);
        }
        Ok(parts)
    }
}

fn index(value: &Value<'_>) -> Result<i64> {
    match *integers(value)? {
        [index] => Ok(index),
        _ => reject!("expected one integer, but got {value:?}"),
    }
}

fn insert<'v>(sequence: &mut Vec<Value<'v>>, place: usize, element: Value<'v>) -> Result<()> {
    if let Some(first) = sequence.first().filter(|first| first.dtype() != element.dtype()) {
        reject!("a sequence of {} cannot hold {element:?}", first.dtype());
    }
    sequence.insert(place, element);
    Ok(())
}

fn concat<'v>(executor: &dyn Executor, parts: Vec<Value<'v>>, axis: i64) -> Result<Value<'v>> {
    let mut parts: Vec<_> = parts.into_iter().map(Some).collect();
    apply(executor, "Concat", &mut parts, &[("axis", axis.into())])
}

/// Joins tensors of one shape along a new axis.
pub fn stack<'v>(executor: &dyn Executor, parts: Vec<Value<'v>>, axis: i64) -> Result<Value<'v>> {
    let widen = |part| apply(executor, "Unsqueeze", &mut [Some(part), Some(list(vec![axis]))], &[]);
    concat(executor, parts.into_iter().map(widen).collect::<Result<_>>()?, axis)
}
