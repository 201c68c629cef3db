//! Tensors that change. Each type adds rights to the one that it dereferences to.

use std::ops::Deref;

use crate::host::{self, Fate};
use crate::id::Id;
use crate::value::arguments;
use crate::value::sealed::{FromId, IntoId};
use crate::{DType, Element, HostTensor, Result, Tensor, TensorOf, reject};

/// A variable that the function may read.
///
/// A read shows the writes of the nested calls that have finished. The function's own writes are
/// applied when it succeeds, so it does not see them.
#[derive(Debug)]
pub struct Variable<T> {
    /// The id is a variable's, for which the host gives a dtype and a shape too.
    handle: HostTensor<T>,
}

/// A variable that the function may also add to. Calls that do only that can overlap.
#[derive(Debug)]
pub struct AccumulateVariable<T>(Variable<T>);

/// A variable that the function may also assign. Such calls run in order.
#[derive(Debug)]
pub struct MutVariable<T>(AccumulateVariable<T>);

impl<T: Element> Variable<T> {
    fn id(&self) -> u64 {
        self.handle.any.id.get()
    }

    /// The size of each dimension, which never changes.
    pub fn shape(&self) -> &[u64] {
        self.handle.shape()
    }

    /// Its value now.
    pub fn read(&self) -> Result<Tensor<T>> {
        Tensor::from_id(host::variable_read(self.id()), Fate::Spend)
    }

    /// Its value now, left with the host: to return, to pass on, or to read in ranges.
    pub fn snapshot(&self) -> Result<HostTensor<T>> {
        HostTensor::from_id(host::variable_read(self.id()), Fate::Spend)
    }

    /// These rows of its value. Only they are fetched from wherever the variable lives.
    pub fn rows(&self, rows: &[i64]) -> Result<Tensor<T>> {
        let rows = self.send_rows(rows)?;
        Tensor::from_id(host::variable_rows(self.id(), rows.get()), Fate::Spend)
    }

    fn send_rows(&self, rows: &[i64]) -> Result<Id> {
        let Some(&count) = self.shape().first() else { reject!("a scalar variable has no rows") };
        if let Some(row) = rows.iter().find(|&&row| !u64::try_from(row).is_ok_and(|r| r < count)) {
            reject!("row {row} is outside a variable of {count} rows");
        }
        Ok(Id::new(host::copy(DType::I64, &[rows.len()], bytemuck::cast_slice(rows))))
    }
}

/// Lends the id of `value` to `write`, if it has this shape.
fn write<T>(value: &impl TensorOf<T>, shape: &[u64], mut write: impl FnMut(u64)) -> Result<()> {
    let given = value.host_shape();
    if given != shape {
        reject!("the variable takes a value of shape {shape:?} here, but got one of {given:?}");
    }
    value.lend_id(&mut write);
    Ok(())
}

impl<T: Element> AccumulateVariable<T> {
    /// Adds a tensor of the same shape, when this call succeeds.
    pub fn add(&self, value: &impl TensorOf<T>) -> Result<()> {
        write(value, self.shape(), |value| host::variable_add(self.id(), value))
    }

    /// Adds row `i` of `values` to row `rows[i]`, when this call succeeds. Rows may repeat.
    pub fn scatter_add(&self, rows: &[i64], values: &impl TensorOf<T>) -> Result<()> {
        let rows_id = self.send_rows(rows)?;
        let shape = [&[rows.len() as u64], &self.shape()[1..]].concat();
        write(values, &shape, |values| host::variable_scatter_add(self.id(), rows_id.get(), values))
    }
}

impl<T: Element> MutVariable<T> {
    /// A variable that lasts for this call. Unlike a parameter, it takes writes at once.
    pub fn new(value: Tensor<T>) -> Self {
        let value = Id::new(value.into_id());
        Self::from_id(host::variable_new(value.get()), Fate::Spend)
            .expect("a variable has the dtype of its first value")
    }

    /// Replaces the value by one of the same shape, when this call succeeds.
    pub fn assign(&self, value: &impl TensorOf<T>) -> Result<()> {
        write(value, self.shape(), |value| host::variable_assign(self.id(), value))
    }
}

impl<T> Deref for AccumulateVariable<T> {
    type Target = Variable<T>;

    fn deref(&self) -> &Variable<T> {
        &self.0
    }
}

impl<T> Deref for MutVariable<T> {
    type Target = AccumulateVariable<T>;

    fn deref(&self) -> &AccumulateVariable<T> {
        &self.0
    }
}

impl<T: Element> FromId for Variable<T> {
    fn from_id(id: u64, fate: Fate) -> Result<Self> {
        Ok(Self { handle: HostTensor::from_id(id, fate)? })
    }
}

impl<T: Element> FromId for AccumulateVariable<T> {
    fn from_id(id: u64, fate: Fate) -> Result<Self> {
        Variable::from_id(id, fate).map(Self)
    }
}

impl<T: Element> FromId for MutVariable<T> {
    fn from_id(id: u64, fate: Fate) -> Result<Self> {
        AccumulateVariable::from_id(id, fate).map(Self)
    }
}

arguments! {
    [T] Variable<T>: |variable| variable.handle.any.id;
    [T] AccumulateVariable<T>: |variable| variable.handle.any.id;
    [T] MutVariable<T>: |variable| variable.handle.any.id;
}
