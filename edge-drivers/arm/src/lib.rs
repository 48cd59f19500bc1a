//! An arm read from its URDF: kinematics, and paths that stay clear.

mod joints;

pub use joints::{ArmStep, Joints, MAX_JOINTS};
