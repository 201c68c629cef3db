//! The `.safetensors` file: the length of a JSON header, that header, and every tensor's elements.
//! The `safetensors` crate checks the header. Its reader wants the file in memory, so we stream.

use std::{
    cmp::Reverse,
    io::{self, Read, Write},
};

use safetensors::{
    Dtype,
    tensor::{Metadata, TensorInfo},
};

use super::{
    bad_file,
    elements::{Description, Layout, Load},
    in_member, read_array, read_header,
};
use crate::{DType, Result, Tensor};

const MAX_HEADER: u64 = 100_000_000;

const DTYPES: [(DType, Dtype); 13] = [
    (DType::Bool, Dtype::BOOL),
    (DType::I8, Dtype::I8),
    (DType::I16, Dtype::I16),
    (DType::I32, Dtype::I32),
    (DType::I64, Dtype::I64),
    (DType::U8, Dtype::U8),
    (DType::U16, Dtype::U16),
    (DType::U32, Dtype::U32),
    (DType::U64, Dtype::U64),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::F32, Dtype::F32),
    (DType::F64, Dtype::F64),
];

/// `len` is the length of the file, where that is known.
pub fn read<T: Load>(mut reader: impl Read, len: Option<u64>) -> Result<Vec<(String, T)>> {
    let header_len = u64::from_le_bytes(read_array(&mut reader)?);
    let header = read_header(&mut reader, header_len, MAX_HEADER)?;
    let metadata: Metadata = serde_json::from_slice(&header).map_err(|error| {
        bad_file(format!("the safetensors header is damaged: {:.400}", error.to_string()))
    })?;

    let needed = metadata.data_len() as u64;
    let held = len.map_or(needed, |len| len.saturating_sub(8 + header_len));
    if held != needed {
        let fault = if held < needed { "cut short" } else { "damaged" };
        return Err(bad_file(format!(
            "the file is {fault}: its tensors take {needed} bytes, and {held} are there"
        )));
    }
    let mut infos: Vec<_> = metadata.tensors().into_iter().collect();
    // The header's check leaves no gaps. Empty tensors share offsets, so their names order them.
    infos.sort_by(|(a, in_a), (b, in_b)| (in_a.data_offsets, a).cmp(&(in_b.data_offsets, b)));
    let described = |(name, info): (String, &TensorInfo)| {
        let description = describe(info).map_err(in_member(&name))?;
        Ok((name, description))
    };
    let members = infos.into_iter().map(described).collect::<Result<Vec<_>>>()?;
    T::check_total(needed)?;

    let load = |(name, description): (String, Description)| {
        let array = T::load(description, Layout::default(), &mut reader);
        let array = array.map_err(in_member(&name))?;
        Ok((name, array))
    };
    members.into_iter().map(load).collect()
}

fn describe(info: &TensorInfo) -> Result<Description> {
    let Some((dtype, _)) = DTYPES.into_iter().find(|(_, theirs)| *theirs == info.dtype) else {
        let content = if info.dtype == Dtype::C64 { "complex numbers" } else { "elements" };
        return Err(bad_file(format!(
            "it holds {content} of type {}, which no tensor can; save them as floats",
            info.dtype
        )));
    };
    let description = Description { dtype, shape: info.shape.clone() };
    description.byte_len().map(|_| description)
}

pub fn write(mut writer: impl Write, tensors: &[(String, Tensor)]) -> io::Result<()> {
    // With the widest elements first, every tensor is aligned for those who map the file.
    let mut tensors: Vec<_> = tensors.iter().collect();
    tensors.sort_by_key(|(_, tensor)| Reverse(tensor.dtype().size()));

    let (mut infos, mut end) = (Vec::new(), 0);
    for (name, tensor) in &tensors {
        let known = DTYPES.into_iter().find(|(ours, _)| *ours == tensor.dtype());
        let (_, dtype) = known.ok_or(io::ErrorKind::Unsupported)?;
        let data_offsets = (end, end + tensor.as_bytes().len());
        end = data_offsets.1;
        infos
            .push((name.clone(), TensorInfo { dtype, shape: tensor.shape().into(), data_offsets }));
    }
    let mut header = serde_json::to_vec(&Metadata::new(None, infos).map_err(io::Error::other)?)?;
    header.resize(header.len().next_multiple_of(8), b' ');
    if header.len() as u64 > MAX_HEADER {
        let len = header.len();
        return Err(io::Error::other(format!(
            "its header takes {len} bytes, and may take {MAX_HEADER}; save fewer tensors in each file"
        )));
    }
    writer.write_all(&(header.len() as u64).to_le_bytes())?;
    writer.write_all(&header)?;
    tensors.iter().try_for_each(|(_, tensor)| writer.write_all(tensor.as_bytes()))
}
