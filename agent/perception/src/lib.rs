//! From detections to objects and obstacles in the world frame.
//!
//! A frame and the pose at its moment make a [`Sight`], which places each [`Detection`].
//! [`Memory`] merges the placed detections into objects, and what the depth image shows beyond
//! those becomes nameless obstacles. [`Perception`] runs all that on a thread of its own.

mod bounds;
mod clutter;
mod handle;
mod history;
mod keeper;
mod memory;
mod shared;
mod sight;
mod worker;

use std::sync::Arc;

pub use bounds::Bounds;
use glam::DVec3;
pub use handle::Perception;
pub use history::PoseHistory;
use leo_camera::Frame;
use leo_robot::{RobotTime, gate::Obstacle, ground::Scan};
pub use memory::{Memory, Object, is_called, is_person, plain};
pub use sight::{Placement, Sight};

#[derive(Clone, Debug, PartialEq)]
pub struct Detection {
    pub name: String,
    pub confidence: f32,
    /// Left, top, right and bottom.
    pub box_px: [f32; 4],
}

pub trait Detect: Send {
    fn label(&self) -> String;

    fn is_simulated(&self) -> bool;

    fn detect(&mut self, frame: &Frame) -> Result<Vec<Detection>, String>;

    /// Whether it can find things of this name. An open-vocabulary detector adds the word.
    fn learn(&mut self, name: &str) -> Result<bool, String>;
}

/// A detection, with what is known of its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    /// The object in memory. A detection without a position has none, nor has a first glimpse at
    /// the very edge of the picture.
    pub id: Option<String>,
    pub name: String,
    pub confidence: f32,
    /// The object's centre, from this view together with the earlier ones.
    pub position: Option<DVec3>,
    /// The position comes from the ray to the ground, and not from depth.
    pub estimated: bool,
    /// The yaw that would face it.
    pub bearing_deg: f64,
    pub box_px: [f32; 4],
}

#[derive(Clone, Debug)]
pub struct View {
    pub frame: Arc<Frame>,
    pub seen: Vec<Seen>,
}

/// Follows each frame that was understood.
#[derive(Clone, Debug)]
pub struct Update {
    pub frame_at: RobotTime,
    /// All that the gate should keep away from, nearest first.
    pub obstacles: Vec<Obstacle>,
    /// For a ground robot, this takes the place of nameless obstacles.
    pub floor_scan: Option<Scan>,
}
