//! Tests on small models that are written here. ONNX's own cases run through the Python backend.

mod bad_files;
mod control;
mod fusion;
mod opsets;
mod writer;

use tensorpen_guest::{AnyTensor, Element, Result, Tensor, reject};
use tensorpen_kernels::Serial;

use crate::{Plan, load};

fn tensor<T: Element>(shape: &[usize], elements: &[T]) -> AnyTensor {
    Tensor::from_vec(shape, elements.to_vec()).unwrap().into()
}

fn ints(elements: &[i64]) -> AnyTensor {
    tensor(&[elements.len()], elements)
}

fn floats(elements: &[f32]) -> AnyTensor {
    tensor(&[elements.len()], elements)
}

fn scalar<T: Element>(element: T) -> AnyTensor {
    tensor(&[], &[element])
}

/// 0, 1, 2 and so on.
fn counting(shape: &[usize]) -> AnyTensor {
    tensor(shape, &Vec::from_iter((0..shape.iter().product()).map(|index: usize| index as f32)))
}

fn run_with(model: &[u8], optimize: bool, inputs: &[AnyTensor]) -> Result<Vec<AnyTensor>> {
    let loaded = load(model, &[], optimize)?;
    let plan = Plan::decode(&loaded.plan)?;
    plan.run(&loaded.weights, inputs.to_vec(), &Serial, &mut |call| reject!("no {}", call.operator))
}

/// The outputs, which optimising must not change.
#[track_caller]
fn run(model: &[u8], inputs: &[AnyTensor]) -> Vec<AnyTensor> {
    let [plain, optimized] = [false, true].map(|on| run_with(model, on, inputs).unwrap());
    assert_eq!(plain.len(), optimized.len());
    optimized.iter().zip(&plain).for_each(|(given, wanted)| assert_close(given, wanted));
    optimized
}

#[track_caller]
fn assert_close(given: &AnyTensor, wanted: &AnyTensor) {
    let (Ok(a), Ok(b)) = (given.downcast_ref::<f32>(), wanted.downcast_ref::<f32>()) else {
        return assert_eq!(given, wanted);
    };
    assert_eq!(a.shape(), b.shape());
    for (a, b) in a.as_slice().iter().zip(b.as_slice()) {
        let is_close = a == b || (a - b).abs() <= 2e-5 * b.abs().max(1.0);
        assert!(is_close || a.is_nan() && b.is_nan(), "{a} is not {b}");
    }
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, parts: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {parts:?}") };
    assert_eq!(error.kind(), tensorpen_guest::ErrorKind::Rejected);
    assert!(parts.iter().all(|part| error.message().contains(part)), "{error}");
}
