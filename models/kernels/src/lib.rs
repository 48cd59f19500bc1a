//! A quantized transformer layer on the CPU.
//!
//! Every matrix is cut into panels of 16 rows, which lie side by side in a vector's lanes. So no
//! product needs a sum across lanes, and one layout and one body of code serve every instruction
//! set. A token's result is the same to the last bit however tokens are batched or shared out.

mod activations;
mod attention;
mod cache;
mod ceilings;
mod crew;
mod dense;
mod formats;
mod grid;
mod lanes;
mod low_rank;
mod math;
mod matrix;
mod memory;
mod multiply;
mod processor;
mod projection;
#[cfg(test)]
mod tests;

pub use ceilings::Ceilings;
pub use formats::Format;
pub use lanes::InstructionSet;
pub use low_rank::{Factors, LowRank};
pub use matrix::{Layout, Matrix};
pub use processor::{Layer, Processor, Rotation, Shape};
pub use projection::Projection;
