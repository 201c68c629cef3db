use std::sync::{Arc, Mutex};

use tensorpen_abi::signature::Access;

use super::calls::write_to;
use super::objects::{Object, give, storage, value};
use crate::tensor::with_element;
use crate::{AnyTensor, Element, bf16, f16};

pub(crate) fn variable_new(tensor: u64) -> u64 {
    Object::Variable(Arc::new(Mutex::new(value(tensor))), Access::Mut).into_id()
}

pub(crate) fn variable_read(id: u64) -> u64 {
    give(value(id))
}

pub(crate) fn variable_rows(id: u64, rows: u64) -> u64 {
    let (whole, rows) = (value(id), value(rows));
    let len = row_len(&whole) * whole.dtype().size();
    let row = |&row: &i64| &whole.as_bytes()[row as usize * len..][..len];
    let bytes: Vec<u8> = rows.buffer.elements().iter().flat_map(row).copied().collect();
    super::copy(whole.dtype(), &[rows.shape(), &whole.shape()[1..]].concat(), &bytes)
}

pub(crate) fn variable_assign(id: u64, new: u64) {
    let (variable, new) = (storage(id), value(new));
    write_to(variable, move |value| *value = new);
}

pub(crate) fn variable_add(id: u64, addend: u64) {
    let (variable, addend) = (storage(id), value(addend));
    write_to(variable, move |total| add_rows(total, &[0], addend.len(), &addend));
}

pub(crate) fn variable_scatter_add(id: u64, rows: u64, values: u64) {
    let (variable, rows, values) = (storage(id), value(rows), value(values));
    write_to(variable, move |total| {
        add_rows(total, rows.buffer.elements(), row_len(&values), &values);
    });
}

fn row_len(tensor: &AnyTensor) -> usize {
    tensor.shape()[1..].iter().product()
}

fn add_rows(total: &mut AnyTensor, rows: &[i64], row_len: usize, values: &AnyTensor) {
    with_element!(total.dtype(), T => {
        let total = total.buffer.elements_mut::<T>();
        for (&row, values) in rows.iter().zip(values.buffer.elements().chunks(row_len.max(1))) {
            for (sum, &value) in total[row as usize * row_len..].iter_mut().zip(values) {
                *sum = sum.plus(value);
            }
        }
    });
}

trait Plus: Element {
    fn plus(self, other: Self) -> Self;
}

macro_rules! plus {
    ($($($ty:ty),+: $operation:expr;)*) => {$($(
        impl Plus for $ty {
            fn plus(self, other: Self) -> Self {
                $operation(self, other)
            }
        }
    )+)*};
}

plus! {
    i8, i16, i32, i64, u8, u16, u32, u64: Self::wrapping_add;
    f16, bf16, f32, f64: std::ops::Add::add;
    bool: std::ops::BitOr::bitor;
}
