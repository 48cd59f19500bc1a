//! Convolutional networks on the CPU, in f32.
//!
//! A [`Map`] keeps its channels in planes of 16, so joining and splitting maps copies nothing.
//! A [`Conv`] also adds its bias and shortcut and applies its activation, while its output is
//! still in the cache. Work is shared over the current rayon pool, and the result does not
//! depend on the number of threads.
//!
//! Shapes that do not fit together are a mistake of the caller, and panic.

mod conv;
mod direct;
mod finish;
mod map;
mod multiply;
mod plane;
mod resample;
mod simd;
#[cfg(test)]
mod tests;
mod winograd;

pub use conv::{Conv, Geometry, products_so_far};
pub use finish::{Activation, Shortcut};
pub use map::{Map, Picture};
pub use plane::Workspace;

/// A map takes memory for this many channels at a time.
pub const CHANNELS_PER_PLANE: usize = simd::BLOCK;

/// The instructions that the kernels use on this machine.
pub fn instruction_set() -> &'static str {
    simd::Isa::best().name()
}
