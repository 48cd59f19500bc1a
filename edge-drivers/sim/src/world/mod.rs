//! What a world holds.

mod check;
mod file;
mod ground;
mod scenery;

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::ScheduledFault;
pub use file::WorldError;
pub use ground::{
    Dds, GripperInterface, GroundRobot, GroundSetup, Quadruped, TwistKind, UnknownGroundRobot,
};
pub use scenery::{Facing, Road, Walk};

/// Flat ground at z = 0, and what is on it. The default is the `empty` world.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct World {
    /// The corners of a fence that suits this world. The simulator itself does not enforce it.
    pub fence: Vec<[f64; 2]>,
    /// The size of a tiled floor around the origin. The rest of the ground is grass.
    pub floor: Option<[f64; 2]>,
    #[serde(rename = "road")]
    pub roads: Vec<Road>,
    pub site: Site,
    pub bystanders: Bystanders,
    pub payload: Option<Payload>,
    pub ground: GroundSetup,
    /// Autopilot parameters by name. Each firmware takes those that it has.
    pub parameters: BTreeMap<String, f64>,
    #[serde(rename = "object")]
    pub objects: Vec<Object>,
    #[serde(rename = "fault")]
    pub faults: Vec<ScheduledFault>,
}

/// A solid box whose sides lie along the world's axes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Object {
    pub name: String,
    /// The centre.
    pub position: [f64; 3],
    pub size: [f64; 3],
    /// Movable objects are listed in the truth.
    #[serde(default)]
    pub movable: bool,
    /// What a listener hears nearby.
    #[serde(default)]
    pub says: Option<String>,
    /// Its shape and its class, where the name does not give them.
    pub kind: Option<String>,
    /// By default it faces the origin.
    pub facing: Option<Facing>,
    pub colour: Option<[u8; 3]>,
    /// A picture on its front. A relative path starts at the world file.
    pub photo: Option<PathBuf>,
    /// The simulated detector has no word for it, so only the depth image shows it.
    #[serde(default)]
    pub scenery: bool,
    /// A payload falls inside instead of onto it.
    #[serde(default)]
    pub open_top: bool,
    pub walk: Option<Walk>,
}

/// What the aircraft carries at the start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Payload {
    pub name: String,
    pub size: [f64; 3],
    /// The output, counted from 1, that drives the latch.
    pub servo: u8,
    pub hold_pwm: u16,
    pub release_pwm: u16,
}

impl Default for Payload {
    fn default() -> Self {
        Self {
            name: "payload".to_owned(),
            size: [0.1; 3],
            servo: 9,
            hold_pwm: 1100,
            release_pwm: 1900,
        }
    }
}

/// Where on Earth the world's origin is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Site {
    pub latitude: f64,
    pub longitude: f64,
    /// Above mean sea level.
    pub altitude_m: f64,
    /// The world position of the zero of LOCAL_POSITION_NED.
    pub estimator_origin: [f64; 3],
}

impl Default for Site {
    fn default() -> Self {
        Self {
            latitude: 47.397_742,
            longitude: 8.545_594,
            altitude_m: 488.0,
            estimator_origin: [-7.0, 4.0, -3.0],
        }
    }
}

/// The other systems that are heard on the link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Bystanders {
    pub ground_station: bool,
    pub gimbal: bool,
    pub second_vehicle: bool,
}

impl Default for Bystanders {
    fn default() -> Self {
        Self {
            ground_station: true,
            gimbal: true,
            second_vehicle: false,
        }
    }
}
