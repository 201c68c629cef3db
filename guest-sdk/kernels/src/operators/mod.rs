//! The operators, on values of any dtype. `table` lists them.
//!
//! Each is a function of an executor, its inputs and its attributes, in the table's order. Its
//! type parameter says which dtypes to link.

mod arguments;
mod arithmetic;
mod blocks;
mod broadcast;
mod cast;
mod convolutions;
mod cumulative;
mod determinant;
mod dtypes;
mod fold;
mod gates;
mod gather;
mod halves;
mod layers;
mod linear;
mod logic;
mod loops;
mod movement;
mod ngrams;
mod normalize;
mod packing;
mod pad;
mod patterns;
mod places;
mod ranking;
mod reduce;
mod registry;
mod reshape;
mod scalar;
mod scatter;
mod search;
mod table;
#[cfg(test)]
mod tests;
mod unary;

pub use arithmetic::*;
pub use blocks::*;
pub use cast::*;
pub use convolutions::*;
pub use cumulative::*;
pub use determinant::*;
pub use gates::*;
pub use gather::*;
pub use layers::*;
pub use linear::*;
pub use logic::*;
pub use movement::*;
pub use ngrams::*;
pub use normalize::*;
pub use packing::*;
pub use pad::*;
pub use patterns::*;
pub use ranking::*;
pub use reduce::*;
pub use registry::Operator;
pub use reshape::*;
pub use scatter::*;
pub use search::*;
pub use unary::*;
