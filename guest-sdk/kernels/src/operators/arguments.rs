//! Takes an operator's inputs and attributes from a call by name. The methods are named as the
//! kinds in the table.

use tensorpen_abi::{AttrType, AttrValue};

use crate::error::rejected;
use crate::{DType, Result, Value, memory};

pub(super) struct Inputs<'i, 'a>(pub std::slice::IterMut<'i, Option<Value<'a>>>);

impl<'a> Inputs<'_, 'a> {
    pub fn optional(&mut self, _name: &str) -> Result<Option<Value<'a>>> {
        Ok(self.0.next().and_then(Option::take))
    }

    #[inline(never)]
    pub fn tensor(&mut self, name: &str) -> Result<Value<'a>> {
        self.optional(name)?.ok_or_else(|| rejected!("the input `{name}` is missing"))
    }

    pub fn list(&mut self, name: &str) -> Result<Vec<Value<'a>>> {
        (0..self.0.len()).map(|_| self.tensor(name)).collect()
    }

    #[inline(never)]
    pub fn ints(&mut self, name: &str) -> Result<Vec<i64>> {
        list_of_integers(name, &self.tensor(name)?)
    }

    #[inline(never)]
    pub fn optional_ints(&mut self, name: &str) -> Result<Option<Vec<i64>>> {
        self.optional(name)?.map(|value| list_of_integers(name, &value)).transpose()
    }

    pub fn int(&mut self, name: &str) -> Result<i64> {
        match *self.ints(name)? {
            [int] => Ok(int),
            ref ints => Err(rejected!("`{name}` must be one number, not {}", ints.len())),
        }
    }
}

fn list_of_integers(name: &str, value: &Value<'_>) -> Result<Vec<i64>> {
    if value.rank() > 1 {
        return Err(rejected!("`{name}` must be a list, but has the shape {:?}", value.shape()));
    }
    integers(name, value)
}

/// The elements of a tensor of indices or sizes.
pub(super) fn integers(name: &str, value: &Value<'_>) -> Result<Vec<i64>> {
    let mut integers = memory::reserve(value.len())?;
    match value.dtype() {
        DType::I64 => integers.extend_from_slice(value.data()?),
        DType::I32 => integers.extend(value.data::<i32>()?.iter().map(|&int| i64::from(int))),
        dtype => return Err(rejected!("`{name}` must be of i64 or i32, not {dtype}")),
    }
    Ok(integers)
}

pub(super) struct Attributes<'v>(pub &'v [(&'v str, AttrValue)]);

impl<'v> Attributes<'v> {
    fn get(&self, name: &str, ty: AttrType) -> Result<Option<&'v AttrValue>> {
        match self.0.iter().find(|(given, _)| *given == name) {
            Some((_, value)) if value.ty() != ty => {
                Err(rejected!("`{name}` must be of type {ty}, not {}", value.ty()))
            }
            found => Ok(found.map(|(_, value)| value)),
        }
    }

    #[inline(never)]
    pub fn optional_int(&self, name: &str, default: Option<i64>) -> Result<Option<i64>> {
        match self.get(name, AttrType::Int)? {
            Some(AttrValue::Int(int)) => Ok(Some(*int)),
            _ => Ok(default),
        }
    }

    #[inline(never)]
    pub fn int(&self, name: &str, default: Option<i64>) -> Result<i64> {
        required(name, self.optional_int(name, default)?)
    }

    pub fn dtype(&self, name: &str, default: Option<i64>) -> Result<i64> {
        self.int(name, default)
    }

    #[inline(never)]
    pub fn flag(&self, name: &str, default: Option<i64>) -> Result<bool> {
        self.int(name, default).map(|int| int != 0)
    }

    /// ONNX's float attributes are `f32`.
    #[inline(never)]
    pub fn float(&self, name: &str, default: Option<f64>) -> Result<f32> {
        match self.get(name, AttrType::Float)? {
            Some(AttrValue::Float(float)) => Ok(*float as f32),
            _ => required(name, default.map(|float| float as f32)),
        }
    }

    pub fn string(&self, name: &str, default: Option<&'v str>) -> Result<&'v str> {
        match self.get(name, AttrType::String)? {
            Some(AttrValue::String(text)) => Ok(text),
            _ => required(name, default),
        }
    }

    pub fn optional_ints(&self, name: &str, default: Option<Vec<i64>>) -> Result<Option<Vec<i64>>> {
        match self.get(name, AttrType::Ints)? {
            Some(AttrValue::Ints(ints)) => Ok(Some(ints.clone())),
            _ => Ok(default),
        }
    }
}

fn required<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| rejected!("the attribute `{name}` is missing"))
}
