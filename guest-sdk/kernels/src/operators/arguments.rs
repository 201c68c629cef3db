//! Takes an operator's inputs and attributes from a call by name. The methods are named as the
//! kinds in the table.

use tensorpen_abi::{AttrType, AttrValue};

use crate::error::rejected;
use crate::{DType, Error, Result, Value, memory};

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
        one_integer(name, &self.tensor(name)?)
    }

    pub fn optional_int(&mut self, name: &str) -> Result<Option<i64>> {
        self.optional(name)?.map(|value| one_integer(name, &value)).transpose()
    }
}

#[inline(never)]
fn one_integer(name: &str, value: &Value<'_>) -> Result<i64> {
    match *list_of_integers(name, value)? {
        [int] => Ok(int),
        ref ints => Err(rejected!("`{name}` must be one number, not {}", ints.len())),
    }
}

pub(super) fn list_of_integers(name: &str, value: &Value<'_>) -> Result<Vec<i64>> {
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

/// For each kind, a method that requires the attribute and one that does not. A kind has the
/// variant that holds it, the type of its default, and the type that operators take.
macro_rules! kinds {
    ($(
        $required:ident $optional:ident: $Variant:ident, $Default:ty => $Taken:ty,
        |$value:ident| $convert:expr;
    )*) => {$(
        #[inline(never)]
        pub fn $optional(&self, name: &str, default: Option<&'v $Default>) -> Result<Option<$Taken>> {
            Ok(match self.get(name, AttrType::$Variant)? {
                Some(AttrValue::$Variant($value)) => Some($convert),
                _ => default.map(|$value| $convert),
            })
        }

        #[inline(never)]
        pub fn $required(&self, name: &str, default: Option<&'v $Default>) -> Result<$Taken> {
            self.$optional(name, default)?.ok_or_else(|| missing(name))
        }
    )*};
}

#[allow(dead_code)] // The table need not use every kind.
impl<'v> Attributes<'v> {
    fn get(&self, name: &str, ty: AttrType) -> Result<Option<&'v AttrValue>> {
        match self.0.iter().find(|(given, _)| *given == name) {
            Some((_, value)) if value.ty() != ty => {
                Err(rejected!("`{name}` must be of type {ty}, not {}", value.ty()))
            }
            found => Ok(found.map(|(_, value)| value)),
        }
    }

    // ONNX's float attributes are `f32`.
    kinds! {
        int optional_int: Int, i64 => i64, |int| *int;
        float optional_float: Float, f64 => f32, |float| *float as f32;
        string optional_string: String, &'v str => &'v str, |text| &**text;
        ints optional_ints: Ints, [i64] => Vec<i64>, |ints| ints.to_vec();
        floats optional_floats: Floats, [f64] => Vec<f32>,
            |floats| floats.iter().map(|&float| float as f32).collect();
        strings optional_strings: Strings, [&'v str] => Vec<&'v str>,
            |texts| texts.iter().map(|text| &**text).collect();
    }

    pub fn dtype(&self, name: &str, default: Option<&'v i64>) -> Result<i64> {
        self.int(name, default)
    }

    #[inline(never)]
    pub fn flag(&self, name: &str, default: Option<&'v i64>) -> Result<bool> {
        self.int(name, default).map(|int| int != 0)
    }
}

#[cold]
fn missing(name: &str) -> Error {
    rejected!("the attribute `{name}` is missing")
}
