//! The operators, on values of any dtype. `table` lists them.
//!
//! Each is a function of an executor, its inputs and its attributes, in the table's order. Its
//! type parameter says which dtypes to link.
#![allow(missing_docs)]

mod arguments;
mod arithmetic;
mod broadcast;
mod cast;
mod dtypes;
mod fold;
mod linear;
mod logic;
mod loops;
mod movement;
mod normalize;
mod ranking;
mod reduce;
mod registry;
mod reshape;
mod scalar;
mod table;
#[cfg(test)]
mod tests;
mod unary;

pub use arithmetic::*;
pub use cast::*;
pub use linear::*;
pub use logic::*;
pub use movement::*;
pub use normalize::*;
pub use ranking::*;
pub use reduce::*;
pub use registry::Operator;
pub use reshape::*;
pub use unary::*;
