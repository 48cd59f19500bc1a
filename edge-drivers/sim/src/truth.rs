//! The simulator's own record of what happened.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use glam::{DQuat, DVec3};
use serde::Serialize;

/// The real state of the world, free of estimator error and link delay.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Truth {
    /// Simulated seconds since the start.
    pub t: f64,
    pub x: f64,
    pub y: f64,
    /// The height of the robot's feet.
    pub z: f64,
    /// Degrees anticlockwise from +x, from -180 to 180.
    pub yaw: f64,
    /// Degrees, right side down.
    pub roll: f64,
    /// Degrees, nose up.
    pub pitch: f64,
    pub speed_m_s: f64,
    /// Touches of an object, and hard touches of the ground.
    pub collisions: u32,
    pub holding: Option<String>,
    /// The centres of the movable objects and the payload.
    pub objects: BTreeMap<String, [f64; 3]>,
    pub armed: bool,
    pub airborne: bool,
    /// The firmware's name for its flight mode, such as `OFFBOARD` or `GUIDED`.
    pub mode: &'static str,
    pub battery_percent: f64,
    pub camera_stale: bool,
    /// Commands that would change the vehicle, counted even when refused.
    pub commands_received: u64,
    /// Setpoints addressed to the vehicle, counted even when ignored.
    pub setpoints_received: u64,
    #[serde(flatten)]
    pub ground: Option<GroundTruth>,
}

/// What only a ground robot has.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GroundTruth {
    /// `standing`, or a Go2's `lying`, `rising`, `locked`, `sinking` or `damped`.
    pub posture: &'static str,
    /// The last velocity that the base accepted: forward and left in m/s, and yaw in degrees
    /// a second.
    pub commanded: [f64; 3],
    /// The arm's joints from the base outwards, in radians.
    pub joints: Vec<f64>,
    /// The gap between the fingers.
    pub gripper_m: Option<f64>,
    /// Which part of the robot last touched what.
    pub last_collision: Option<String>,
    /// Action goals, counted even when refused.
    pub goals_received: u64,
    /// The stand-in for Nav2 is driving.
    pub navigating: bool,
    /// Of the body, from 0 when lying to 1 when standing.
    #[serde(skip)]
    pub raised: f64,
    /// The arm and its fingers in the body's frame, each as two ends and a radius.
    #[serde(skip)]
    pub limbs: Vec<(DVec3, DVec3, f64)>,
    /// How what is held has been turned since it was picked up.
    #[serde(skip)]
    pub load_turn: DQuat,
}

/// JSON lines. Unbuffered, so that a reader or a crash finds every line.
pub struct TruthFile {
    path: PathBuf,
    file: File,
}

impl TruthFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::create(path).map_err(|error| with_path(path, &error))?;
        let path = path.to_owned();
        Ok(Self { path, file })
    }

    pub fn append(&mut self, truth: &Truth) -> io::Result<()> {
        let mut line = serde_json::to_vec(truth)?;
        line.push(b'\n');
        self.file
            .write_all(&line)
            .map_err(|error| with_path(&self.path, &error))
    }
}

fn with_path(path: &Path, error: &io::Error) -> io::Error {
    let message = format!("cannot write the truth file {}: {error}", path.display());
    io::Error::new(error.kind(), message)
}
