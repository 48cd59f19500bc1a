//! The parts of a world that change.

use std::collections::BTreeMap;

use glam::{DQuat, DVec3, EulerRot};
use leo_sim::{GroundTruth, Truth};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moment {
    /// Simulated seconds, which place whatever walks.
    pub t_s: f64,
    pub position: DVec3,
    pub world_from_body: DQuat,
    /// The centres of the movable objects and the payload, by name.
    pub centres: BTreeMap<String, [f64; 3]>,
    pub holding: Option<String>,
    /// A ground robot's posture, arm and load.
    pub ground: Option<GroundTruth>,
}

impl Moment {
    /// The robot in a world that is as it starts. Pitch is nose up, and roll right side down.
    pub fn posed(position: DVec3, yaw_deg: f64, pitch_deg: f64, roll_deg: f64) -> Self {
        let [yaw, nose_down, roll] = [yaw_deg, -pitch_deg, roll_deg].map(f64::to_radians);
        Self {
            position,
            world_from_body: DQuat::from_euler(EulerRot::ZYX, yaw, nose_down, roll),
            ..Self::default()
        }
    }
}

impl From<&Truth> for Moment {
    fn from(truth: &Truth) -> Self {
        let position = DVec3::new(truth.x, truth.y, truth.z);
        Self {
            t_s: truth.t,
            centres: truth.objects.clone(),
            holding: truth.holding.clone(),
            ground: truth.ground.clone(),
            ..Self::posed(position, truth.yaw, truth.pitch, truth.roll)
        }
    }
}
