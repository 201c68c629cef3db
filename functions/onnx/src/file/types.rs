//! `ValueInfoProto`, and the codes of dtypes.

use tensorpen_guest::{DType, Result};

use super::wire::Field;
use crate::{Dim, Port};

/// A graph's input or output.
#[derive(Default)]
pub struct ValueInfo<'m> {
    pub name: &'m str,
    /// ONNX's code, or 0 if there is none.
    element: i64,
    shape: Option<Vec<Dim>>,
    /// What the value is, if not a tensor.
    container: Option<&'static str>,
}

pub fn dtype(code: i64) -> Option<DType> {
    DType::from_code(code.try_into().ok()?)
}

/// ONNX's name for an element type that is no [`DType`].
pub fn dtype_name(code: i64) -> String {
    let name = match code {
        8 => "string",
        14 => "complex64",
        15 => "complex128",
        17 => "float8e4m3fn",
        18 => "float8e4m3fnuz",
        19 => "float8e5m2",
        20 => "float8e5m2fnuz",
        21 => "uint4",
        22 => "int4",
        23 => "float4e2m1",
        24 => "float8e8m0",
        25 => "uint2",
        26 => "int2",
        _ => return format!("element type {code}"),
    };
    name.to_owned()
}

impl<'m> ValueInfo<'m> {
    pub(super) fn parse(field: Field<'m>) -> Result<Self> {
        let (mut info, mut fields) = (Self::default(), field.message()?);
        while let Some((number, field)) = fields.read()? {
            match number {
                1 => info.name = field.text()?,
                2 => info.parse_type(field)?,
                _ => {}
            }
        }
        Ok(info)
    }

    fn parse_type(&mut self, field: Field<'m>) -> Result<()> {
        let mut fields = field.message()?;
        while let Some((number, field)) = fields.read()? {
            match number {
                1 => self.parse_tensor_type(field)?,
                4 => self.container = Some("a sequence"),
                5 => self.container = Some("a map"),
                7 => self.container = Some("an opaque value"),
                8 => self.container = Some("a sparse tensor"),
                9 => self.container = Some("an optional value"),
                _ => {}
            }
        }
        Ok(())
    }

    fn parse_tensor_type(&mut self, field: Field<'m>) -> Result<()> {
        let mut fields = field.message()?;
        while let Some((number, field)) = fields.read()? {
            match number {
                1 => self.element = field.int()?,
                2 => self.shape = Some(shape(field)?),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn port(&self) -> Port {
        Port { name: self.name.to_owned(), dtype: dtype(self.element), shape: self.shape.clone() }
    }

    /// The value's type, if no caller can give or take one of that.
    pub fn foreign_type(&self) -> Option<String> {
        let is_foreign = self.element != 0 && dtype(self.element).is_none();
        self.container.map(str::to_owned).or_else(|| is_foreign.then(|| dtype_name(self.element)))
    }
}

fn shape(field: Field<'_>) -> Result<Vec<Dim>> {
    let (mut shape, mut fields) = (Vec::new(), field.message()?);
    while let Some((number, field)) = fields.read()? {
        if number == 1 {
            shape.push(dim(field)?);
        }
    }
    Ok(shape)
}

/// Exporters spell "unknown" in several ways, and mean no two of those to be equal.
fn dim(field: Field<'_>) -> Result<Dim> {
    let (mut dim, mut fields) = (Dim::Unknown, field.message()?);
    while let Some((number, field)) = fields.read()? {
        match number {
            1 => dim = u64::try_from(field.int()?).map_or(Dim::Unknown, Dim::Size),
            2 => match field.text()? {
                "" | "?" | "None" | "-1" => dim = Dim::Unknown,
                name => dim = Dim::Symbol(name.to_owned()),
            },
            _ => {}
        }
    }
    Ok(dim)
}
