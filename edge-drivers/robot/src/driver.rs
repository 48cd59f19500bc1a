//! What a driver reports and what it is told.

use std::time::Duration;

use glam::{DQuat, DVec2, DVec3};

use crate::gate::Command;
use crate::ground::{GroundTelemetry, Scan};
use crate::{GeoOrigin, Pose, RobotTime};

const FIX_LIFETIME: Duration = Duration::from_secs(1);
const AT_REST_M_S: f64 = 0.03;
const AT_REST_DEG_S: f64 = 3.0;

/// A position estimate in the world frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fix {
    pub pose: Pose,
    pub velocity_m_s: DVec3,
    pub position_at: RobotTime,
    /// The full attitude. The body's axes are forward, left and up.
    pub world_from_body: DQuat,
    pub attitude_at: RobotTime,
}

impl Fix {
    /// When the older of its two parts was true.
    pub fn at(&self) -> RobotTime {
        self.position_at.min(self.attitude_at)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Telemetry {
    /// When the robot last sent anything.
    pub heard_at: Option<RobotTime>,
    /// The last good estimate, however old.
    pub fix: Option<Fix>,
    /// Names the estimate that is absent or out of date, for when `fix` is.
    pub missing_estimate: &'static str,
    /// Counts estimator resets. The driver keeps the world frame continuous across each.
    pub position_jumps: u32,
    pub geo_origin: Option<GeoOrigin>,
    pub battery_percent: Option<f64>,
    pub armed: bool,
    /// A request to arm may still take effect, or a disarm is not yet seen to be a landing.
    pub arming_or_disarming: bool,
    pub airborne: bool,
    pub mode: &'static str,
    /// We have set the robot's mode, and have not let go of it since.
    pub commanded: bool,
    /// The mode or the arming changed without our asking. It stays set until [`Driver::hand_back`].
    pub taken_over: bool,
    /// The switch that starts a mission. Absent without a current reading.
    pub go_signal: Option<bool>,
    pub ground: GroundTelemetry,
}

impl Telemetry {
    pub fn fresh_fix(&self, now: RobotTime) -> Option<Fix> {
        self.fix
            .filter(|fix| now.saturating_sub(fix.at()) <= FIX_LIFETIME)
    }

    /// For a ground robot, by its last estimate.
    pub fn is_base_at_rest(&self) -> bool {
        let is_slow = |fix: Fix| fix.velocity_m_s.length() <= AT_REST_M_S;
        self.fix.is_some_and(is_slow) && self.ground.yaw_rate_deg_s.abs() <= AT_REST_DEG_S
    }

    pub fn motors_off(&self) -> bool {
        !self.armed && !self.arming_or_disarming
    }
}

/// How far a command has come, by telemetry.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Working,
    /// It is in effect.
    Confirmed,
    /// The robot accepted it, and has no sensor that could show the effect.
    Acknowledged,
    Failed(String),
}

/// A MAVLink message or a ROS 2 topic, for display.
#[derive(Clone, Debug, PartialEq)]
pub struct Topic {
    pub name: String,
    pub kind: String,
    pub rate_hz: Option<f64>,
    pub age_s: Option<f64>,
}

/// A robot at the end of a link. No method may block.
pub trait Driver {
    /// Takes in whatever has arrived.
    fn poll(&mut self, now: RobotTime);

    fn telemetry(&self) -> Telemetry;

    /// Works towards `command`, which is repeated every tick for as long as it is wanted.
    fn command(&mut self, now: RobotTime, command: &Command) -> Progress;

    /// Ends a takeover, on the operator's word.
    fn hand_back(&mut self);

    /// Something that the operator should know, such as the autopilot's own warning.
    fn next_notice(&mut self) -> Option<String>;

    fn next_scan(&mut self) -> Option<Scan> {
        None
    }

    /// Nav2's latest plan for the present goal, in the world frame.
    fn next_planned_path(&mut self) -> Option<Vec<DVec2>> {
        None
    }

    fn topics(&self) -> Vec<Topic> {
        Vec::new()
    }
}
