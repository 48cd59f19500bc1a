//! The ground robots, and the variants of them that a world can ask for.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum GroundRobot {
    /// A differential base that carries an arm.
    Car,
    Dog,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a ground robot: use car or dog")]
pub struct UnknownGroundRobot(String);

impl FromStr for GroundRobot {
    type Err = UnknownGroundRobot;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "car" => Ok(Self::Car),
            "dog" => Ok(Self::Dog),
            _ => Err(UnknownGroundRobot(name.to_owned())),
        }
    }
}

impl fmt::Display for GroundRobot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Car => "car",
            Self::Dog => "dog",
        })
    }
}

/// A world's `[ground]` table. Each robot takes the keys that concern it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GroundSetup {
    /// By default stamped on the car, and plain on a quadruped.
    pub cmd_vel: Option<TwistKind>,
    /// The base has no time-out.
    pub keeps_last_velocity: bool,
    pub laser: bool,
    pub quadruped: Quadruped,
    /// A Go2 whose firmware always reports mode 0.
    pub constant_mode: bool,
    pub gripper: GripperInterface,
    /// A stand-in for Nav2, which plans nothing and avoids nothing.
    pub nav2: bool,
    /// It drives through these on the way to every goal.
    pub nav2_via: Vec<[f64; 2]>,
    /// How near a goal is near enough, in metres and in radians. Nav2's own default is 0.25.
    pub nav2_tolerance: f64,
    /// The middleware that the action servers run on.
    pub dds: Dds,
}

impl Default for GroundSetup {
    fn default() -> Self {
        Self {
            cmd_vel: None,
            keeps_last_velocity: false,
            laser: true,
            quadruped: Quadruped::Go2,
            constant_mode: false,
            gripper: GripperInterface::Trajectory,
            nav2: false,
            nav2_via: Vec::new(),
            nav2_tolerance: 0.04,
            dds: Dds::Cyclone,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TwistKind {
    Stamped,
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quadruped {
    Go2,
    CmdVel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GripperInterface {
    Trajectory,
    Position,
    Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dds {
    Cyclone,
    FastDds,
}
