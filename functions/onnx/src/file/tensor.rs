//! `TensorProto` and `SparseTensorProto`, with their data in any of its places.

use std::borrow::Cow;

use tensorpen_abi::MAX_RANK;
use tensorpen_guest::{DType, Result, reject};

use super::wire::{Field, Fields, damaged};
use super::{Parser, dtype, dtype_name};
use crate::constant::Constant;
use crate::values;

/// The contents of the files with external data, by location.
pub type External<'e, 'm> = &'e [(&'e str, &'m [u8])];

#[derive(Default)]
pub struct Tensor<'m> {
    pub name: &'m str,
    /// ONNX's code for the type of the elements.
    pub element: i64,
    dims: Vec<i64>,
    data: Data<'m>,
}

enum Data<'m> {
    Raw(&'m [u8]),
    /// The whole message, whose repeated fields have the elements.
    Typed(&'m [u8]),
    External(Extent<'m>),
    Sparse {
        values: Box<Tensor<'m>>,
        indices: Box<Tensor<'m>>,
    },
}

impl Default for Data<'_> {
    fn default() -> Self {
        Self::Raw(&[])
    }
}

#[derive(Default)]
struct Extent<'m> {
    location: &'m str,
    offset: u64,
    length: Option<u64>,
}

impl<'m> Extent<'m> {
    fn parse_entry(&mut self, field: Field<'m>) -> Result<()> {
        let (mut key, mut value, mut fields) = ("", "", field.message()?);
        while let Some((number, field)) = fields.read()? {
            match number {
                1 => key = field.text()?,
                2 => value = field.text()?,
                _ => {}
            }
        }
        let count =
            || value.parse().map_err(|_| damaged("external data has a bad offset or length"));
        match key {
            "location" => self.location = value,
            "offset" => self.offset = count()?,
            "length" => self.length = Some(count()?),
            _ => {}
        }
        Ok(())
    }

    fn check_location(&self, name: &str) -> Result<()> {
        let location = self.location;
        if location.is_empty()
            || location.starts_with('/')
            || location.contains(['\\', '\0'])
            || location.split('/').any(|part| part == "..")
        {
            reject!(
                "the tensor `{name}` has its external data at {location:?}, which is outside the \
                 model's folder: a location is a relative path without `..`"
            );
        }
        Ok(())
    }

    fn bytes(&self, name: &str, len: usize, external: External<'_, 'm>) -> Result<&'m [u8]> {
        let Self { location, offset, length } = *self;
        let Some((_, file)) = external.iter().find(|(given, _)| *given == location) else {
            reject!(
                "the tensor `{name}` has its external data in {location:?}, which was not given"
            );
        };
        let length = length.unwrap_or(len as u64);
        match offset.checked_add(length) {
            Some(end) if end <= file.len() as u64 => Ok(&file[offset as usize..end as usize]),
            _ => reject!(
                "the tensor `{name}` has {length} bytes of external data at offset {offset} of \
                 {location:?}, but that file has only {} bytes: it may be cut short",
                file.len()
            ),
        }
    }
}

impl<'m> Parser<'m> {
    pub(super) fn tensor(&mut self, field: Field<'m>) -> Result<Tensor<'m>> {
        let mut tensor = Tensor { data: Data::Typed(field.bytes()?), ..Tensor::default() };
        let (mut extent, mut is_external, mut fields) =
            (Extent::default(), false, field.message()?);
        while let Some((number, field)) = fields.read()? {
            match number {
                1 => field.each_int(&mut |size| tensor.dims.push(size))?,
                2 => tensor.element = field.int()?,
                8 => tensor.name = field.text()?,
                9 => tensor.data = Data::Raw(field.bytes()?),
                13 => extent.parse_entry(field)?,
                14 => is_external = field.int()? == 1,
                _ => {}
            }
        }
        if is_external {
            extent.check_location(tensor.name)?;
            self.locations.insert(extent.location);
            tensor.data = Data::External(extent);
        }
        Ok(tensor)
    }

    pub(super) fn sparse_tensor(&mut self, field: Field<'m>) -> Result<Tensor<'m>> {
        let (mut values, mut indices) = <(Box<Tensor<'m>>, Box<Tensor<'m>>)>::default();
        let (mut dims, mut fields) = (Vec::new(), field.message()?);
        while let Some((number, field)) = fields.read()? {
            match number {
                1 => *values = self.tensor(field)?,
                2 => *indices = self.tensor(field)?,
                3 => field.each_int(&mut |size| dims.push(size))?,
                _ => {}
            }
        }
        let Tensor { name, element, .. } = *values;
        Ok(Tensor { name, element, dims, data: Data::Sparse { values, indices } })
    }
}

impl<'m> Tensor<'m> {
    pub fn constant(&self, external: External<'_, 'm>) -> Result<Constant<'m>> {
        let Self { name, element, dims, data } = self;
        let Some(dtype) = dtype(*element) else {
            reject!("the tensor `{name}` is of {}, which is not supported", dtype_name(*element));
        };
        if dims.len() > MAX_RANK {
            reject!("the tensor `{name}` has {} dimensions, of at most {MAX_RANK}", dims.len());
        }
        let Ok(shape) = dims.iter().map(|&size| size.try_into()).collect::<Result<Vec<_>, _>>()
        else {
            reject!("the tensor `{name}` has the impossible shape {dims:?}");
        };
        let len = values::byte_len(dtype, &shape)?;
        let bytes = match data {
            Data::Raw(bytes) => Cow::Borrowed(*bytes),
            Data::Typed(message) => typed_data(dtype, message)?,
            Data::External(extent) => extent.bytes(name, len, external)?.into(),
            Data::Sparse { values, indices } => {
                let (values, indices) = (values.constant(external)?, indices.constant(external)?);
                let mut dense = values::zeros(len)?;
                if scatter(&values, &indices, &shape, &mut dense).is_none() {
                    reject!(
                        "the indices of the sparse tensor `{name}` do not fit its shape or values"
                    );
                }
                dense.into()
            }
        };
        if bytes.len() != len {
            let given = bytes.len();
            let reason = format!("`{name}`, of {dtype}{shape:?}, has {given} bytes and not {len}");
            return Err(damaged(&reason));
        }
        Ok(Constant { dtype, shape, bytes })
    }
}

/// Narrow types, the 16-bit floats among them, are the low bits of 32-bit integers.
fn typed_data(dtype: DType, message: &[u8]) -> Result<Cow<'_, [u8]>> {
    let wanted = match dtype {
        DType::F32 => 4,
        DType::I64 => 7,
        DType::F64 => 10,
        DType::U32 | DType::U64 => 11,
        _ => 5,
    };
    let (mut bytes, mut fields, width) = (Cow::Borrowed(&[][..]), Fields(message), dtype.size());
    while let Some((number, field)) = fields.read()? {
        match dtype {
            _ if number != wanted => {}
            DType::F32 | DType::F64 if bytes.is_empty() => bytes = field.floats(width)?.into(),
            DType::F32 | DType::F64 => bytes.to_mut().extend(field.floats(width)?),
            _ => field.each_int(&mut |int| bytes.to_mut().extend(&int.to_le_bytes()[..width]))?,
        }
    }
    Ok(bytes)
}

/// Each value has one index into the flat tensor, or one for each axis.
fn scatter(
    values: &Constant<'_>,
    indices: &Constant<'_>,
    shape: &[usize],
    dense: &mut [u8],
) -> Option<()> {
    let width = values.dtype.size();
    let flat = [dense.len() / width];
    let sizes = match *indices.shape {
        [count] if count == values.len() => &flat,
        [count, rank] if count == values.len() && rank == shape.len() => shape,
        _ => return None,
    };
    let mut indices = indices.elements::<i64>()?.into_iter();
    for value in values.bytes.chunks_exact(width) {
        let mut place = 0usize;
        for &size in sizes {
            let index = usize::try_from(indices.next()?).ok().filter(|&index| index < size)?;
            place = place.checked_mul(size)?.checked_add(index)?;
        }
        dense.chunks_exact_mut(width).nth(place)?.copy_from_slice(value);
    }
    Some(())
}
