//! The ways from the SDK to the operators. The host's tests compare those with ONNX's reference.

use tensorpen_guest::ops::*;
use tensorpen_guest::{AnyTensor, ErrorKind, Result, Tensor, f16};

#[test]
fn every_kind_of_argument_reaches_its_operator() -> Result<()> {
    let x = Tensor::from_vec([2, 3], vec![1.0f32, 6.0, 2.0, 5.0, 3.0, 4.0])?;
    let (values, indices) = top_k(&x, 2, -1, true)?;
    assert_eq!(values.as_slice(), [6.0, 2.0, 5.0, 4.0]);
    assert_eq!(indices.as_slice(), [1, 2, 0, 2]);
    let parts = split(&x, Some(&[1, 2]), 1, None)?;
    assert_eq!(concat(&parts, 1)?, x);
    assert_eq!(concat(parts, 1)?, x);
    assert_eq!(transpose(&x, Some(&[1, 0]))?.as_slice(), [1.0, 5.0, 6.0, 3.0, 2.0, 4.0]);
    assert_eq!(slice(&x, &[1, -1], &[2, 0], None, Some(&[1, -1]))?.as_slice(), [4.0, 3.0]);
    let clipped = clip(&x, None, Some(&Tensor::scalar(2.0)))?;
    assert_eq!(clipped.as_slice(), [1.0, 2.0, 2.0, 2.0, 2.0, 2.0]);
    assert_eq!(gemm(&x, &x, None, 2.0, 1.0, false, true)?.as_slice(), [82.0, 62.0, 62.0, 100.0]);
    let small = not(greater(&x, Tensor::scalar(2.0))?)?;
    assert_eq!(select(small, &x, Tensor::scalar(0.0))?.as_slice()[..3], [1.0, 0.0, 2.0]);
    Ok(())
}

/// These go through a dtype that the caller never names, whose code must be linked too.
#[test]
fn operators_link_the_dtypes_that_they_work_in() -> Result<()> {
    let bytes = Tensor::from(vec![3u8, 4]);
    let halves: Tensor<f16> = cast(&bytes)?;
    assert_eq!(matmul(&halves, &halves)?.item()?, f16::from_f32(25.0));
    assert_eq!(reduce_l2(&halves, None, false, false)?.item()?, f16::from_f32(5.0));
    assert_eq!(reduce_l2(&bytes, None, false, false)?.item()?, 5);
    assert_eq!(reduce_mean(&bytes, None, false, false)?.item()?, 3);
    assert_eq!(pow(&bytes, Tensor::scalar(2i16))?.as_slice(), [9, 16]);
    assert_eq!(pow(&bytes, Tensor::scalar(0.5f32))?.as_slice(), [1, 2]);
    assert_eq!(pow(&halves, &bytes)?.as_slice(), [27.0, 256.0].map(f16::from_f32));
    let row = bytes.reshape([1, 2])?;
    assert_eq!(gemm(&row, &row, None, 0.5, 1.0, false, true)?.item()?, 12);
    let doubles: Tensor<f64> = cast(halves)?;
    let (y, mean, _) = layer_normalization(&doubles, &doubles, None, -1, 0.0)?;
    assert_eq!((y.as_slice(), mean.item()?), (&[-3.0, 4.0][..], 3.5));
    Ok(())
}

#[test]
fn operators_that_work_in_64_bits_link_those() -> Result<()> {
    let (x, indices) = (Tensor::from(vec![3u8, 0, 3]), Tensor::from(vec![2i32, 2, 0]));
    assert_eq!(cum_sum(&x, 0, false, false)?.as_slice(), [3, 3, 6]);
    assert_eq!(scatter_elements(&x, &indices, &x, 0, "add")?.as_slice(), [6, 0, 6]);
    let large = Tensor::from(vec![u64::MAX, 0, 1]);
    assert_eq!(scatter_elements(&large, &indices, &large, 0, "max")?.as_slice()[2], u64::MAX);
    assert_eq!(non_zero(&x)?.as_slice(), [0, 2]);
    let (values, _, _, counts) = unique(&x, None, true)?;
    assert_eq!((values.as_slice(), counts.as_slice()), (&[0, 3][..], &[1, 2][..]));
    let [start, limit, delta] = [1.0, 2.0, 0.5].map(|x| Tensor::scalar(f16::from_f32(x)));
    let steps = range(start, limit, delta)?;
    assert_eq!(steps.as_slice(), [1.0, 1.5].map(f16::from_f32));
    let hot = one_hot(Tensor::scalar(1u8), Tensor::scalar(2.0f32), &steps, -1)?;
    assert_eq!(hot, steps);
    assert_eq!(det(Tensor::from_vec([2, 2], vec![1.0f32, 2.0, 3.0, 4.0])?)?.item()?, -2.0);
    Ok(())
}

#[test]
fn an_operation_borrows_takes_and_skips_inputs() -> Result<()> {
    const CLIP: Operator = Operator::find("Clip").unwrap();
    let (x, max) = (Tensor::from(vec![1.0f32, 5.0]), AnyTensor::from(Tensor::scalar(2.0f32)));
    let lent = Operation::new(CLIP).arg(&x).skip_arg().arg(&max).run()?;
    assert_eq!(lent, [Tensor::from(vec![1.0f32, 2.0]).into()]);
    assert_eq!(x.as_slice(), [1.0, 5.0]);
    let place = x.as_any().as_bytes().as_ptr();
    let given = Operation::new(CLIP).arg(x).skip_arg().arg(max).run()?;
    assert_eq!((&given, given[0].as_bytes().as_ptr()), (&lent, place));
    Ok(())
}

#[test]
fn an_operation_takes_the_last_attribute_of_a_name_and_rejects_unknown_ones() -> Result<()> {
    const FLATTEN: Operator = Operator::find("Flatten").unwrap();
    let x = Tensor::<u8>::zeros([2, 3, 4])?;
    let flatten = || Operation::new(FLATTEN).arg(&x);
    assert_eq!(flatten().attr("axis", 0).attr("axis", 2).run()?[0].shape(), [6, 4]);
    let error = flatten().attr("axes", [0]).run().unwrap_err();
    assert!(error.kind() == ErrorKind::Rejected && error.message().contains("axes"), "{error}");
    assert!(const { Operator::find("flatten").is_none() });
    Ok(())
}
