//! The product of a mixture of experts, in which each row chooses its matrices.

use super::checks::{expect_shape, index_below, sizes};
use super::compute::{Compute, filled, tabulate};
use crate::operators::arguments::integers;
use crate::operators::dtypes::{Every, require_float};
use crate::{Executor, Result, Value, operators};

pub fn grouped_matmul<'a, S>(
    executor: &dyn Executor,
    input: Value<'a>,
    weights: Value<'a>,
    choices: Value<'a>,
    bias: Option<Value<'a>>,
    transposed: bool,
) -> Result<Value<'a>> {
    let (compute, dtype) = (Compute(executor), input.dtype());
    require_float(dtype)?;
    let [rows, depth] = sizes("input", &input, "[rows, depth]")?;
    let [groups, first, second] = sizes("weights", &weights, "[groups, depth, columns]")?;
    let columns = if transposed { first } else { second };
    let matrix = if transposed { [columns, depth] } else { [depth, columns] };
    expect_shape("weights", &weights, &[groups, matrix[0], matrix[1]])?;
    let [_, each] = sizes("group_indices", &choices, "[rows, choices]")?;
    expect_shape("group_indices", &choices, &[rows, each])?;
    bias.iter().try_for_each(|bias| expect_shape("bias", bias, &[groups, columns]))?;
    let choices = integers("group_indices", &choices)?;
    choices.iter().try_for_each(|&group| index_below(groups, "group_indices", group).map(drop))?;

    // The rows that chose a group are multiplied together, and put back in order at the end.
    let mut order = tabulate(choices.len(), |at| (choices[at] as u64) << 32 | at as u64)?;
    order.sort_unstable();
    let mut products = vec![compute.zeros(&[0, columns], dtype)?];
    for members in order.chunk_by(|a, b| a >> 32 == b >> 32) {
        let of_group = |all: &Value<'_>| {
            compute.take(all.borrowed(), 0, vec![(members[0] >> 32) as i64])?.into_owned()
        };
        let chosen = tabulate(members.len(), |at| (members[at] as u32 as usize / each) as i64)?;
        let (a, b) = (
            compute.take(input.borrowed(), 0, chosen)?,
            of_group(&weights)?.reshaped(matrix.to_vec())?,
        );
        let bias = bias.as_ref().map(of_group).transpose()?;
        products.push(
            operators::gemm::<Every>(executor, a, b, bias, 1.0, 1.0, false, transposed)?
                .into_owned()?,
        );
    }
    let mut places = filled(&[order.len()], 0)?;
    (0..).zip(order).for_each(|(place, member)| places[member as u32 as usize] = place);
    compute.take(compute.concat(products, 0)?, 0, places)?.reshaped(vec![rows, each, columns])
}
