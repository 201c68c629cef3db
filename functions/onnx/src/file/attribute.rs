//! `AttributeProto`.

use tensorpen_guest::Result;
use tensorpen_kernels::AttrValue;

use super::wire::{Field, damaged};
use super::{Graph, Parser, Tensor};
use crate::values::unaligned;

pub struct Attribute<'m> {
    pub name: &'m str,
    pub payload: Payload<'m>,
}

pub enum Payload<'m> {
    Plain(AttrValue),
    Tensor(Box<Tensor<'m>>),
    Graph(Box<Graph<'m>>),
    /// In a function, the attribute of this name that its caller gave.
    Reference(&'m str),
    /// Types, lists of tensors or graphs, and strings that are not text.
    Other,
}

impl<'m> Parser<'m> {
    pub(super) fn attribute(&mut self, field: Field<'m>) -> Result<Attribute<'m>> {
        let (mut name, mut reference, mut ty, mut nested) = ("", "", 0, None);
        let (mut ints, mut floats, mut strings) = (Vec::new(), Vec::new(), Vec::new());
        let mut fields = field.message()?;
        while let Some((number, field)) = fields.read()? {
            match number {
                1 => name = field.text()?,
                2 | 7 => floats.extend(unaligned::<f32>(field.floats(4)?).map(f64::from)),
                3 | 8 => field.each_int(&mut |int| ints.push(int))?,
                4 | 9 => strings.push(str::from_utf8(field.bytes()?).ok().map(str::to_owned)),
                5 => nested = Some(Payload::Tensor(self.tensor(field)?.into())),
                6 => nested = Some(Payload::Graph(self.graph(field)?.into())),
                20 => ty = field.int()?,
                21 => reference = field.text()?,
                22 => nested = Some(Payload::Tensor(self.sparse_tensor(field)?.into())),
                _ => {}
            }
        }
        // A writer may leave out a value that is zero or empty.
        let payload = match (ty, strings.into_iter().collect::<Option<Vec<_>>>()) {
            _ if !reference.is_empty() => Payload::Reference(reference),
            (0, _) => return Err(damaged("an attribute has no type")),
            (1, _) => Payload::Plain(floats.pop().unwrap_or_default().into()),
            (2, _) => Payload::Plain(ints.pop().unwrap_or_default().into()),
            (3, Some(mut strings)) => Payload::Plain(strings.pop().unwrap_or_default().into()),
            (4 | 5 | 11, _) => nested.ok_or_else(|| damaged("an attribute has no value"))?,
            (6, _) => Payload::Plain(floats.into()),
            (7, _) => Payload::Plain(ints.into()),
            (8, Some(strings)) => Payload::Plain(strings.into()),
            _ => Payload::Other,
        };
        Ok(Attribute { name, payload })
    }
}
