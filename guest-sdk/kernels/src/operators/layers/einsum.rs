//! Einstein summation, as one matrix product for each operand after the first.

use super::compute::Compute;
use crate::error::rejected;
use crate::operators::dtypes::{unsupported, working};
use crate::strided::rearrange;
use crate::{DType, Executor, Result, Value, shape};

/// A letter's code, or for an axis of the ellipsis a smaller number: `ELLIPSIS_END` less how many
/// axes from the end it is. So the ellipsis sorts first, as an implicit result wants it.
type Label = usize;
const ELLIPSIS_END: Label = b'A' as Label;
const LABELS: usize = 128;

/// The labels of a term, where the ellipsis stands for `spare(letters)` axes.
fn labels(term: &str, spare: &dyn Fn(usize) -> usize) -> Result<Vec<Label>> {
    let parts = term.split_once("...");
    let (head, tail) = parts.unwrap_or((term, ""));
    if !head.bytes().chain(tail.bytes()).all(|byte| byte.is_ascii_alphabetic()) {
        return Err(rejected!(
            "the term {term:?} of `equation` may have only letters and one \"...\""
        ));
    }
    let spare = parts.map_or(0, |_| spare(head.len() + tail.len()));
    let ellipsis = ELLIPSIS_END - spare..ELLIPSIS_END;
    Ok(head.bytes().map(Label::from).chain(ellipsis).chain(tail.bytes().map(Label::from)).collect())
}

struct Equation {
    inputs: Vec<Vec<Label>>,
    output: Vec<Label>,
    sizes: [usize; LABELS],
}

impl Equation {
    fn parse(equation: &str, operands: &[Value<'_>]) -> Result<Self> {
        let equation = equation.replace(' ', "");
        let sides = equation.split_once("->");
        let terms = sides.map_or(&*equation, |(terms, _)| terms).split(',');
        if terms.clone().count() != operands.len() {
            return Err(rejected!(
                "`equation` has {} terms, but there are {} inputs",
                terms.count(),
                operands.len()
            ));
        }
        let (mut inputs, mut sizes, mut uses) = (Vec::new(), [1; LABELS], [0; LABELS]);
        for (term, operand) in terms.zip(operands) {
            let shape = operand.shape();
            shape::check_rank(shape.len())?;
            let labels = labels(term, &|letters| shape.len().saturating_sub(letters))?;
            if labels.len() != shape.len() {
                return Err(rejected!(
                    "the term {term:?} of `equation` does not fit the shape {shape:?}"
                ));
            }
            for (axis, (&label, &size)) in labels.iter().zip(shape).enumerate() {
                // Sizes of 1 broadcast between operands, but a diagonal needs a square.
                let first = labels.iter().position(|&other| other == label).unwrap_or(axis);
                if shape[first] != size || (size != 1 && sizes[label] != 1 && sizes[label] != size)
                {
                    return Err(rejected!(
                        "axis {axis} of the term {term:?} has the size {size}, which differs from that of its other uses"
                    ));
                }
                sizes[label] = if size == 1 { sizes[label] } else { size };
                uses[label] += 1;
            }
            inputs.push(labels);
        }
        let spare = uses[..ELLIPSIS_END].iter().filter(|&&uses| uses > 0).count();
        let output = match sides {
            Some((_, term)) => labels(term, &|_| spare)?,
            None => (0..LABELS)
                .filter(|&label| uses[label] == 1 || (label < ELLIPSIS_END && uses[label] > 0))
                .collect(),
        };
        if !output.iter().all(|&label| std::mem::take(&mut uses[label]) > 0) {
            return Err(rejected!(
                "the result of {equation:?} repeats a letter, or has one that no input has"
            ));
        }
        Ok(Self { inputs, output, sizes })
    }

    fn shape(&self, labels: &[Label]) -> Vec<usize> {
        labels.iter().map(|&label| self.sizes[label]).collect()
    }
}

/// A tensor in which each of the labels has a stride. No label has the size 1.
struct Term<'a> {
    value: Value<'a>,
    strides: [isize; LABELS],
    labels: Vec<Label>,
}

impl<'a> Term<'a> {
    /// A label that repeats walks along the diagonal.
    fn new(value: Value<'a>, axes: &[Label]) -> Self {
        let (mut strides, mut labels) = ([0; LABELS], Vec::new());
        for ((&label, &size), stride) in
            axes.iter().zip(value.shape()).zip(shape::strides(value.shape()))
        {
            if size > 1 {
                labels.extend((strides[label] == 0).then_some(label));
                strides[label] += stride;
            }
        }
        Self { value, strides, labels }
    }

    fn only(&self, wanted: &dyn Fn(&Label) -> bool) -> Vec<Label> {
        self.labels.iter().copied().filter(wanted).collect()
    }

    /// A tensor with one axis for each group of labels, summed over all other labels.
    fn arrange(
        self,
        compute: Compute<'_>,
        equation: &Equation,
        groups: &[&[Label]],
    ) -> Result<Value<'a>> {
        let kept = groups.concat();
        let summed = self.only(&|label| !kept.contains(label));
        let order = [kept, summed.clone()].concat();
        let strides = Vec::from_iter(order.iter().map(|&label| self.strides[label]));
        let mut value = rearrange(compute.0, self.value, 0, equation.shape(&order), &strides)?;
        if !summed.is_empty() {
            value = compute
                .reduce_sum(value, &Vec::from_iter(order.len() - summed.len()..order.len()))?;
        }
        value.reshaped(groups.iter().map(|group| shape::product(&equation.shape(group))).collect())
    }
}

pub fn einsum<'a, S>(
    executor: &dyn Executor,
    operands: Vec<Value<'a>>,
    equation: &str,
) -> Result<Value<'a>> {
    let (compute, equation) = (Compute(executor), Equation::parse(equation, &operands)?);
    let (dtype, shape) = (operands[0].dtype(), equation.shape(&equation.output));
    if dtype == DType::Bool {
        return Err(unsupported(dtype));
    }
    operands.iter().try_for_each(|operand| operand.expect(dtype))?;
    if equation.sizes.contains(&0) {
        return compute.zeros(&shape, dtype);
    }
    let mut terms = Vec::new();
    for (operand, labels) in operands.into_iter().zip(&equation.inputs).rev() {
        terms.push(Term::new(compute.cast(operand, working(dtype))?, labels));
    }
    let mut left = terms.pop().expect("an equation has a term");
    while let Some(right) = terms.pop() {
        let needed = |label: &Label| {
            equation.output.contains(label) || terms.iter().any(|term| term.labels.contains(label))
        };
        let batch = left.only(&|label| right.labels.contains(label) && needed(label));
        let inner = left.only(&|label| right.labels.contains(label) && !needed(label));
        let rows = left.only(&|label| !right.labels.contains(label) && needed(label));
        let columns = right.only(&|label| !left.labels.contains(label) && needed(label));
        let a = left.arrange(compute, &equation, &[&batch, &rows, &inner])?;
        let b = right.arrange(compute, &equation, &[&batch, &inner, &columns])?;
        let product = if inner.is_empty() { compute.mul(a, b) } else { compute.matmul(a, b) }?;
        let labels = [batch, rows, columns].concat();
        left = Term::new(product.reshaped(equation.shape(&labels))?, &labels);
    }
    compute.cast(left.arrange(compute, &equation, &[&equation.output])?.reshaped(shape)?, dtype)
}
