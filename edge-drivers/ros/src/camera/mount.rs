//! Where the camera is on the robot, by the transforms.

use glam::{DAffine3, DQuat};
use leo_camera::Mount;
use leo_robot::RobotTime;
use leo_ros_bridge::Bridge;

use crate::config::{CameraConfig, Drive};
use crate::transforms::Transforms;
use crate::{RosConfig, RosError};

/// REP 120's frame on the floor.
const FOOTPRINT: &str = "base_footprint";
const GO2_STANDING_HEIGHT_M: f64 = 0.32;
/// Only a frame whose z axis points up makes a camera look this far skywards.
const SKYWARDS_DEG: f64 = -55.0;
const SHIFTED_M: f64 = 0.03;
const TURNED_DEG: f64 = 2.0;

pub(super) struct Mounting {
    pub transforms: Transforms,
    base_frame: String,
    optical_frame: Option<String>,
    is_on_the_floor: bool,
    base_height_m: Option<f64>,
    usual_height_m: f64,
    /// The camera's frame and its place on the base, as first found.
    found: Option<(String, DAffine3)>,
}

impl Mounting {
    pub fn open(
        bridge: &Bridge,
        config: &RosConfig,
        camera: &CameraConfig,
    ) -> Result<Self, RosError> {
        Ok(Self {
            transforms: Transforms::open(bridge, config)?,
            base_frame: config.base_frame.to_string(),
            optical_frame: camera.optical_frame.as_deref().map(String::from),
            is_on_the_floor: config.body().is_some(),
            base_height_m: camera.base_height_m,
            usual_height_m: if config.drive == Drive::Go2 {
                GO2_STANDING_HEIGHT_M
            } else {
                0.0
            },
            found: None,
        })
    }

    /// A ground robot's position is a point on the floor, so its mount is measured from there.
    pub fn find(&mut self, now: RobotTime, frame_id: &str) -> Result<Mount, String> {
        let frame = self.optical_frame.as_deref().unwrap_or(frame_id);
        let base_from_camera = (self.transforms.lookup(now, &self.base_frame, frame))
            .map_err(|cause| format!("{cause}. Publish it, or give `mount` under [ros.camera]"))?;
        let mut mount = Mount::from_transform(base_from_camera);
        if mount.tilt_deg < SKYWARDS_DEG
            && self.optical_frame.is_none()
            && !frame.contains("optical")
        {
            return Err(format!(
                "its pictures name the frame `{frame:.64}`, whose z axis points up and not out of \
                 the lens. Set `optical_frame` or `mount` under [ros.camera]"
            ));
        }
        if self.is_on_the_floor {
            let floor_from_base = self.transforms.lookup(now, FOOTPRINT, &self.base_frame);
            let measured_m = floor_from_base.ok().map(|base| base.translation.z);
            mount.position_m.z += self
                .base_height_m
                .or(measured_m)
                .unwrap_or(self.usual_height_m);
        }
        self.found = Some((frame.into(), base_from_camera));
        Ok(mount)
    }

    /// Perception takes the mount for fixed, and would misplace all that a moved camera sees.
    pub fn check_unmoved(&self, now: RobotTime) -> Result<(), String> {
        let Some((frame, first)) = &self.found else {
            return Ok(());
        };
        let moved = first.inverse() * self.transforms.lookup(now, &self.base_frame, frame)?;
        let turned_deg = DQuat::from_affine3(&moved)
            .angle_between(DQuat::IDENTITY)
            .to_degrees();
        if moved.translation.length() > SHIFTED_M || turned_deg > TURNED_DEG {
            return Err(format!(
                "`{frame}` has moved on `{}` since leo started, and the camera must stay fixed",
                self.base_frame
            ));
        }
        Ok(())
    }
}
