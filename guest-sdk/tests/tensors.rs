//! The parts of the SDK that are the same natively and in the sandbox.

use std::{fmt, io};

use tensorpen_guest::prelude::*;
use tensorpen_guest::{ErrorKind, fs};

#[track_caller]
fn assert_rejected<T: fmt::Debug>(result: Result<T>, cause: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == ErrorKind::Rejected && error.message().contains(cause), "{error:?}");
}

#[test]
fn shapes_of_every_rank_are_kept() -> Result<()> {
    for rank in 0..=64 {
        let shape: Vec<usize> = (0..rank).map(|axis| if axis % 9 == 0 { 2 } else { 1 }).collect();
        let tensor = Tensor::full(&shape, 7u16)?;
        assert_eq!((tensor.shape(), tensor.len()), (&shape[..], shape.iter().product()));
        assert_eq!(HostTensor::from(tensor.clone()).into_tensor()?, tensor);
    }
    assert!(Tensor::<f64>::zeros([usize::MAX, usize::MAX, 0])?.into_vec().is_empty());
    Ok(())
}

#[test]
fn mistakes_name_what_was_expected_and_what_came() -> Result<()> {
    let x = Tensor::from(vec![1i32, 2, 3]);
    assert_rejected(Tensor::<u8>::zeros([1; 65]), "at most 64 dimensions, not 65");
    assert_rejected(Tensor::full([usize::MAX, 2], 0u8), "too large");
    assert_rejected(x.clone().reshape([2, 2]), "[2, 2] takes 4 elements, but there are 3");
    assert_rejected(x.dims::<2>(), "expected 2 dimensions, but the shape is [3]");
    assert_rejected(x.item(), "expected one element");
    assert_rejected(x.as_any().downcast_ref::<u32>(), "of u32, but got one of i32");
    assert_rejected(AnyTensor::from_bytes(DType::F32, [1], &[0; 3]), "takes 4 bytes");
    assert_rejected(Draft::<u32>::zeros([u64::MAX / 2]), "no tensor can be as large");
    assert_rejected(Draft::zeros([3])?.write(u64::MAX, &[1]), "outside a tensor of 3");
    assert_rejected(HostTensor::from(x.clone()).read(2, &mut [0; 2]), "outside a tensor of 3");
    let variable = MutVariable::new(x);
    assert_rejected(variable.rows(&[-1]), "row -1 is outside a variable of 3 rows");
    assert_rejected(variable.assign(&Tensor::scalar(1)), "shape [3] here, but got one of []");
    assert_rejected(variable.scatter_add(&[0, 1], &Tensor::from(vec![1])), "shape [2] here");
    assert_rejected(MutVariable::new(Tensor::scalar(1)).rows(&[]), "a scalar variable");
    Ok(())
}

#[test]
fn conversions_keep_the_allocation() -> Result<()> {
    let mut elements = Vec::with_capacity(100);
    elements.extend([1.5f64, 2.5]);
    let address = elements.as_ptr();
    let any = AnyTensor::from(Tensor::from(elements)).reshape([2, 1])?;
    let elements = ops::identity(any.downcast::<f64>()?)?.into_vec();
    assert_eq!((elements.as_ptr(), elements.capacity()), (address, 100));
    assert_eq!(elements, [1.5, 2.5]);
    Ok(())
}

#[test]
fn bytes_are_little_endian_and_bools_are_valid() -> Result<()> {
    let numbers = AnyTensor::from_bytes(DType::I16, [2], &[9, 1, 0, 0xfe, 0xff][1..])?;
    assert_eq!(format!("{numbers:?}"), "i16[2] [1, -2]");
    assert_eq!(AnyTensor::from_bytes(DType::Bool, [3], &[0, 1, 200])?.as_bytes(), [0, 1, 1]);
    assert_ne!(AnyTensor::zeros(DType::I8, [1])?, AnyTensor::zeros(DType::U8, [1])?);
    Ok(())
}

#[test]
fn a_loop_visits_each_item_once() {
    for (len, chunk_len) in (0..20).flat_map(|len| [1, 3, 19, usize::MAX].map(|chunk| (len, chunk)))
    {
        let mut out = vec![0; len];
        parallel::for_each_chunk_with(
            &mut out,
            chunk_len,
            &mut [0u8; 7],
            100,
            |base, start, out, scratch| {
                (start..).zip(out).for_each(|(index, item)| *item += base + index + scratch.len());
            },
        );
        assert_eq!(out, (103..103 + len).collect::<Vec<_>>());
    }
}

#[test]
fn a_standard_error_brings_its_sources() {
    #[derive(Debug)]
    struct Outer(io::Error);

    impl fmt::Display for Outer {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("no model")
        }
    }

    impl std::error::Error for Outer {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(&self.0)
        }
    }

    let error = Error::from(Outer(fs::read("missing.bin").unwrap_err()));
    assert_eq!(error.kind(), ErrorKind::Failed);
    assert!(error.message().starts_with("no model: missing.bin: "), "{error}");
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarrays_convert_in_logical_order() -> Result<()> {
    use tensorpen_guest::ndarray::{Ix1, Ix2, IxDyn, array, s};

    let matrix = array![[1, 2], [3, 4], [5, 6]];
    assert_eq!(Tensor::from(matrix.clone().reversed_axes()).as_slice(), [1, 3, 5, 2, 4, 6]);
    assert_eq!(Tensor::from(matrix.clone().slice_move(s![1..2, ..])).as_slice(), [3, 4]);
    assert_eq!(Tensor::from(matrix.clone().slice_move(s![..0, ..])).shape(), [0, 2]);
    let mut tensor = Tensor::from(matrix.clone());
    assert_eq!(tensor.as_ndarray::<IxDyn>()?, matrix.into_dyn());
    assert_rejected(tensor.as_ndarray::<Ix1>(), "expected 1 dimensions, but the shape is [3, 2]");
    tensor.as_ndarray_mut::<Ix2>()?.column_mut(0).fill(0);
    assert_eq!(tensor.as_slice(), [0, 2, 0, 4, 0, 6]);
    Ok(())
}
