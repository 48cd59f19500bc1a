//! Bodies, things and what happens when they meet. Nothing here knows of ROS.

mod base;
mod battery;
mod body;
mod chain;
mod contact;
mod hand;
mod manipulator;
mod scene;
mod solid;

pub(crate) use base::{Base, Pose, Twist, wrapped};
pub(crate) use battery::Battery;
pub(crate) use body::Body;
pub(crate) use manipulator::Manipulator;
pub(crate) use scene::Scene;
use solid::Solid;
