use std::ops::Deref;

use super::about;
use crate::host::{self, Fate};
use crate::value::sealed::{FromId, IntoId};
use crate::{DType, Result, Tensor, reject};

/// Owns a `&[u8]` parameter, which needs no copy of a shared region as a `Vec` would.
pub struct Bytes(Tensor<u8>);

impl FromId for Bytes {
    fn from_id(id: u64, fate: Fate) -> Result<Self> {
        Tensor::from_id(id, fate).map(Self)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.0.as_slice()
    }
}

fn item<P: FromId>(param: usize, index: usize, name: &str) -> Result<P> {
    P::from_id(host::arg(param, index), Fate::Abandon).map_err(|error| about(name, error))
}

#[inline(never)]
pub fn param<P: FromId>(param: usize, name: &str) -> Result<P> {
    item(param, 0, name)
}

#[inline(never)]
pub fn optional_param<P: FromId>(param: usize, name: &str) -> Result<Option<P>> {
    (host::arg_count(param) > 0).then(|| item(param, 0, name)).transpose()
}

pub fn list_param<P: FromId>(param: usize, name: &str) -> Result<Vec<P>> {
    (0..host::arg_count(param)).map(|index| item(param, index, name)).collect()
}

/// The dtype of the first of these parameters that has a value.
pub fn dtype_code(params: &[usize]) -> Option<u32> {
    let param = *params.iter().find(|&&param| host::arg_count(param) > 0)?;
    Some(host::arg_dtype(param).code())
}

#[cold]
pub fn unlisted_dtype(variable: &str, code: u32) -> Result<()> {
    let name = DType::from_code(code).map_or("this dtype", DType::name);
    reject!("`{variable}` cannot stand for {name}")
}

#[inline(never)]
pub fn result(value: impl IntoId) {
    host::result(value.into_id());
}

pub fn list_result(values: impl IntoIterator<Item = impl IntoId>) {
    values.into_iter().for_each(result);
}
