//! How a camera projects, and how it sits on the body.

use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3, EulerRot};
use leo_robot::bounded::{positive, whole};
use serde::Deserialize;

use crate::{CameraError, MAX_SIDE_PX};

const AHEAD_FROM_CAMERA: DMat3 = DMat3::from_cols(DVec3::NEG_Y, DVec3::NEG_Z, DVec3::X);

/// A pinhole camera without distortion. As in OpenCV and ROS, `cx` and `cy` count from the
/// centre of the first pixel.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Intrinsics {
    #[serde(deserialize_with = "whole::<1, MAX_SIDE_PX, _, _>")]
    pub width: u32,
    #[serde(deserialize_with = "whole::<1, MAX_SIDE_PX, _, _>")]
    pub height: u32,
    #[serde(deserialize_with = "positive::<1_000_000, _>")]
    pub fx: f64,
    #[serde(deserialize_with = "positive::<1_000_000, _>")]
    pub fy: f64,
    #[serde(deserialize_with = "positive::<MAX_SIDE_PX, _>")]
    pub cx: f64,
    #[serde(deserialize_with = "positive::<MAX_SIDE_PX, _>")]
    pub cy: f64,
}

impl Intrinsics {
    /// Square pixels, and the axis through the middle. The field of view spans the width.
    pub fn from_fov(width: u32, height: u32, fov_deg: f64) -> Self {
        let focal_px = f64::from(width) / 2.0 / (fov_deg.to_radians() / 2.0).tan();
        let [cx, cy] = [width, height].map(|side| (f64::from(side) - 1.0) / 2.0);
        Self {
            width,
            height,
            fx: focal_px,
            fy: focal_px,
            cx,
            cy,
        }
    }

    /// For the region of interest whose top left pixel is (`x`, `y`).
    pub fn cropped(self, x: u32, y: u32, width: u32, height: u32) -> Self {
        let (cx, cy) = (self.cx - f64::from(x), self.cy - f64::from(y));
        Self {
            width,
            height,
            cx,
            cy,
            ..self
        }
    }

    /// For a sensor that joins blocks of pixels into one. As in ROS, 0 means the same as 1.
    pub fn binned(self, across: u32, down: u32) -> Self {
        let (across, down) = (across.max(1), down.max(1));
        Self {
            width: self.width / across,
            height: self.height / down,
            fx: self.fx / f64::from(across),
            fy: self.fy / f64::from(down),
            cx: (self.cx + 0.5) / f64::from(across) - 0.5,
            cy: (self.cy + 0.5) / f64::from(down) - 0.5,
        }
    }

    pub fn size_px(&self) -> DVec2 {
        DVec2::new(self.width.into(), self.height.into())
    }

    /// The point in the camera's frame that `pixel` shows at a depth of 1 m.
    #[inline]
    pub fn ray(&self, pixel: DVec2) -> DVec3 {
        ((pixel - self.centre_px()) / DVec2::new(self.fx, self.fy)).extend(1.0)
    }

    /// Where a point in front of the camera appears. That may be outside the picture.
    #[inline]
    pub fn project(&self, point: DVec3) -> DVec2 {
        point.truncate() / point.z * DVec2::new(self.fx, self.fy) + self.centre_px()
    }

    #[inline]
    fn centre_px(&self) -> DVec2 {
        DVec2::new(self.cx, self.cy) + 0.5
    }

    pub(crate) fn check(&self) -> Result<(), CameraError> {
        let Self { fx, fy, cx, cy, .. } = *self;
        if fx > 0.0 && fy > 0.0 && (fx + fy + cx + cy).is_finite() {
            return Ok(());
        }
        let cause = format!("the camera is not calibrated: fx={fx} fy={fy} cx={cx} cy={cy}");
        Err(CameraError::Invalid(cause))
    }
}

/// What is known of a camera's projection before its first picture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lens {
    /// Across the picture's width, whatever its size.
    FieldOfView {
        deg: f64,
    },
    Calibrated(Intrinsics),
}

impl Lens {
    pub fn intrinsics(self, (width, height): (u32, u32)) -> Intrinsics {
        match self {
            Self::FieldOfView { deg } => Intrinsics::from_fov(width, height, deg),
            Self::Calibrated(intrinsics) => intrinsics,
        }
    }
}

/// Where the camera is on the body. With all angles zero it looks straight ahead, upright.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "crate::config::MountTable")]
pub struct Mount {
    /// Forward, left and up from the point whose position the robot reports.
    pub position_m: DVec3,
    /// To the left.
    pub pan_deg: f64,
    /// Downwards.
    pub tilt_deg: f64,
    /// Right side down.
    pub roll_deg: f64,
}

impl Mount {
    pub fn from_transform(body_from_camera: DAffine3) -> Self {
        let turned = body_from_camera.matrix3 * AHEAD_FROM_CAMERA.transpose();
        let (pan, tilt, roll) = turned.to_euler(EulerRot::ZYX);
        Self {
            position_m: body_from_camera.translation,
            pan_deg: pan.to_degrees(),
            tilt_deg: tilt.to_degrees(),
            roll_deg: roll.to_degrees(),
        }
    }

    pub fn body_from_camera(&self) -> DAffine3 {
        let [pan, tilt, roll] = [self.pan_deg, self.tilt_deg, self.roll_deg].map(f64::to_radians);
        let turned = DMat3::from_euler(EulerRot::ZYX, pan, tilt, roll);
        DAffine3::from_mat3_translation(turned * AHEAD_FROM_CAMERA, self.position_m)
    }

    pub fn world_from_camera(&self, position: DVec3, world_from_body: DQuat) -> DAffine3 {
        DAffine3::from_rotation_translation(world_from_body, position) * self.body_from_camera()
    }
}
