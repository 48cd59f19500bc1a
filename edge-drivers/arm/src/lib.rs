//! An arm read from its URDF: kinematics, and paths that stay clear.
//!
//! The body frame lies on the floor under the centre of the robot's base: x forward, y left, z up.
//! The tool frame lies between the fingertips: x points out of the hand, and they close along y.

mod arm;
mod chain;
mod clearance;
mod config;
mod grasp;
mod grip;
mod inverse;
mod joints;
mod put;
mod rest;
mod route;
mod shape;
mod urdf;
mod workspace;

pub use arm::{Arm, ArmError, SIMULATED_URDF};
pub use chain::JointLimits;
pub use config::{ArmConfig, Axis};
pub use grasp::Grasp;
pub use grip::Grip;
pub use joints::{ArmStep, Joints, MAX_JOINTS};
pub use route::PlanError;
pub use workspace::{Block, Workspace};
