//! Operators on tensors, with ONNX's definitions. They are linked into the function, so nothing
//! crosses the sandbox's boundary, and they use the call's threads when the work is large.
//!
//! Inputs and attributes come in ONNX's order. Pass a tensor by reference to keep it, or by value
//! to let the result take its memory. An operator that has no function here, such as Conv, is run
//! by name, as an [`Operation`].
//!
//! ```
//! use tensorpen_guest::prelude::*;
//!
//! let x = Tensor::from_vec([2, 2], vec![1.0_f32, -2.0, 3.0, 4.0])?;
//! let positive = ops::relu(ops::add(&x, Tensor::scalar(1.0))?)?;
//! let sums = ops::reduce_sum(positive, Some(&[1]), false, false)?;
//! assert_eq!(sums.as_slice(), [2.0, 9.0]);
//! # Ok::<(), Error>(())
//! ```

mod by_name;
mod matrix;
mod typed;

pub use by_name::{AnyOperand, Operation, Operator};
pub use matrix::{Matrix, matmul_into};
pub use tensorpen_kernels::{Float, Index, Integer, Number, Signed};
pub use typed::*;
