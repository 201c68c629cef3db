//! Variables.

use super::Host;
use crate::{
    Result,
    sandbox::{Operand, Write, ids::Entry},
};

pub(super) fn variable_new(caller: Host, id: u64) -> Result<u64> {
    let state = caller.data_mut();
    let value = state.ids.tensor(id)?;
    let variable = state.surroundings()?.clone().new_variable(value)?;
    state.ids.insert(Entry::Operand(Operand::Variable(variable)))
}

pub(super) async fn variable_read(caller: Host<'_, '_>, id: u64) -> Result<u64> {
    let ids = &mut caller.data_mut().ids;
    let value = ids.variable(id)?.read(None).await?;
    ids.insert_tensor(value)
}

pub(super) async fn variable_rows(caller: Host<'_, '_>, id: u64, rows: u64) -> Result<u64> {
    let ids = &mut caller.data_mut().ids;
    let (variable, rows) = (ids.variable(id)?, ids.tensor(rows)?);
    let value = variable.read(Some(rows)).await?;
    ids.insert_tensor(value)
}

pub(super) fn variable_assign(caller: Host, id: u64, value: u64) -> Result<()> {
    let ids = &mut caller.data_mut().ids;
    ids.variable(id)?.write(Write::Assign(ids.tensor(value)?))
}

pub(super) fn variable_add(caller: Host, id: u64, value: u64) -> Result<()> {
    let ids = &mut caller.data_mut().ids;
    ids.variable(id)?.write(Write::Add(ids.tensor(value)?))
}

pub(super) fn variable_scatter_add(caller: Host, id: u64, rows: u64, values: u64) -> Result<()> {
    let ids = &mut caller.data_mut().ids;
    ids.variable(id)?
        .write(Write::ScatterAdd { rows: ids.tensor(rows)?, values: ids.tensor(values)? })
}
