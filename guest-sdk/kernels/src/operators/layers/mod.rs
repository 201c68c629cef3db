//! The layers of neural networks, and the operators of signal processing.
//!
//! These are called only by name, so they ignore their type parameter and link every dtype. Hot
//! loops exist for `f32` and `f64`; the others are written once, in `f64`.
#![allow(clippy::too_many_arguments, clippy::extra_unused_type_parameters)]

mod attention;
mod causal_conv;
mod checks;
mod columns;
mod compute;
mod einsum;
mod fft;
mod grid;
mod grouped;
mod integer;
mod integer_product;
mod linear_attention;
mod loss;
mod norms;
mod pool;
mod pool_rows;
mod quantize;
mod recurrent;
mod recurrent_cell;
mod regions;
mod resize;
mod resize_axis;
mod rotary;
mod spectrum;
mod suppression;
mod tapers;
mod vectors;

pub use attention::*;
pub use causal_conv::*;
pub use columns::*;
pub use einsum::*;
pub use grid::*;
pub use grouped::*;
pub use integer::*;
pub use linear_attention::*;
pub use loss::*;
pub use norms::*;
pub use pool::*;
pub use quantize::*;
pub use recurrent::*;
pub use regions::*;
pub use resize::*;
pub use rotary::*;
pub use spectrum::*;
pub use suppression::*;
pub use tapers::*;
