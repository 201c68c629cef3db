//! `f32` kernels that do the work of several operators at once, for the graph runner.
#![allow(unsafe_code)]

mod attention;
mod epilogue;
mod linear;
#[cfg(test)]
mod tests;

pub use attention::attention;
pub use epilogue::{Activation, Epilogue};
pub use linear::{linear, pack_matrix, packed_matrix_len};

pub use crate::convolution::Convolution;
