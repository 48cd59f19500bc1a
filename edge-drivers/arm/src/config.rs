//! The `[arm]` table.

use std::path::PathBuf;

use glam::{DAffine3, DMat3, DVec3};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::ArmError;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArmConfig {
    pub urdf: PathBuf,
    /// The URDF's root link if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_link: Option<String>,
    /// Where that link is: ahead of the base's centre, to its left, and above the floor.
    #[serde(default, deserialize_with = "offset")]
    pub base_link_at_m: [f64; 3],
    #[serde(default, deserialize_with = "angle")]
    pub base_link_yaw_deg: f64,
    pub tool_link: String,
    /// The point between the fingertips, in the tool link's frame.
    #[serde(default, deserialize_with = "offset")]
    pub tool_offset_m: [f64; 3],
    /// The tool link's axis that points out of the hand.
    pub approach_axis: Axis,
    /// The tool link's axis along which the fingers close.
    pub closing_axis: Axis,
    #[serde(deserialize_with = "thousandths::<5, 500, _>")]
    pub gripper_opening_m: f64,
    /// From the palm to the point between the fingertips.
    #[serde(default = "finger_length_m")]
    #[serde(deserialize_with = "thousandths::<15, 500, _>")]
    pub finger_length_m: f64,
    /// Half the thickness of the links.
    #[serde(default = "link_radius_m")]
    #[serde(deserialize_with = "thousandths::<5, 300, _>")]
    pub link_radius_m: f64,
    /// The base, as an upright cylinder: the arm stays out of it, and folds above it to travel.
    #[serde(deserialize_with = "thousandths::<50, 3000, _>")]
    pub base_radius_m: f64,
    #[serde(deserialize_with = "thousandths::<0, 3000, _>")]
    pub base_height_m: f64,
    /// Joint positions for resting and carrying. One is searched for if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest: Option<Vec<f64>>,
    /// How much of the URDF's joint speeds to use.
    #[serde(default = "speed_share")]
    #[serde(deserialize_with = "thousandths::<10, 1000, _>")]
    pub speed_share: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Axis {
    X,
    Y,
    Z,
    #[serde(rename = "-x")]
    MinusX,
    #[serde(rename = "-y")]
    MinusY,
    #[serde(rename = "-z")]
    MinusZ,
}

impl Axis {
    fn direction(self) -> DVec3 {
        match self {
            Self::X => DVec3::X,
            Self::Y => DVec3::Y,
            Self::Z => DVec3::Z,
            Self::MinusX => DVec3::NEG_X,
            Self::MinusY => DVec3::NEG_Y,
            Self::MinusZ => DVec3::NEG_Z,
        }
    }
}

impl ArmConfig {
    /// Goes with [`SIMULATED_URDF`](crate::SIMULATED_URDF).
    pub fn simulated() -> Self {
        Self {
            urdf: "arms/simulated.urdf".into(),
            base_link: None,
            base_link_at_m: [0.0; 3],
            base_link_yaw_deg: 0.0,
            tool_link: "tool".into(),
            tool_offset_m: [0.0; 3],
            approach_axis: Axis::X,
            closing_axis: Axis::Y,
            gripper_opening_m: 0.12,
            finger_length_m: 0.07,
            link_radius_m: 0.03,
            base_radius_m: 0.35,
            base_height_m: 0.18,
            rest: Some(vec![0.0, -1.3, 1.7, 0.0, 1.7, 0.0]),
            speed_share: 1.0,
        }
    }

    pub(crate) fn body_from_base_link(&self) -> DAffine3 {
        DAffine3::from_mat3_translation(
            DMat3::from_rotation_z(self.base_link_yaw_deg.to_radians()),
            self.base_link_at_m.into(),
        )
    }

    pub(crate) fn tool_link_from_tool(&self) -> Result<DAffine3, ArmError> {
        let (x, y) = (
            self.approach_axis.direction(),
            self.closing_axis.direction(),
        );
        if x.dot(y) != 0.0 {
            return Err(ArmError::new(
                "approach_axis and closing_axis must be different axes",
            ));
        }
        Ok(DAffine3::from_cols(
            x,
            y,
            x.cross(y),
            self.tool_offset_m.into(),
        ))
    }
}

fn finger_length_m() -> f64 {
    0.05
}

fn link_radius_m() -> f64 {
    0.04
}

fn speed_share() -> f64 {
    0.3
}

fn within<E: Error>(value: f64, least: f64, most: f64) -> Result<f64, E> {
    if (least..=most).contains(&value) {
        Ok(value)
    } else {
        Err(E::custom(format!(
            "must be from {least} to {most}, not {value}"
        )))
    }
}

/// A number from `LEAST` to `MOST` thousandths.
fn thousandths<'de, const LEAST: u32, const MOST: u32, D: Deserializer<'de>>(
    input: D,
) -> Result<f64, D::Error> {
    let value = f64::deserialize(input)?;
    within(value, f64::from(LEAST) / 1e3, f64::from(MOST) / 1e3)
}

fn angle<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    within(f64::deserialize(input)?, -360.0, 360.0)
}

fn offset<'de, D: Deserializer<'de>>(input: D) -> Result<[f64; 3], D::Error> {
    let values = Vec::<f64>::deserialize(input)?;
    for &value in &values {
        within::<D::Error>(value, -3.0, 3.0)?;
    }
    <[f64; 3]>::try_from(values).map_err(|_| D::Error::custom("must be three numbers: [x, y, z]"))
}
